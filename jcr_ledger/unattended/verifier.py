"""Having the whole ledger verified while recording goes on. `verify` leaves its verdict where `status` finds it."""

import subprocess
import time
from datetime import UTC, datetime, timedelta

from jcr_ledger.access.last_verify import last_verify
from jcr_ledger.places import Places
from jcr_ledger.processes import start_own
from jcr_ledger.record.event import utc_text

# After a run comes a rest this many times as long, and at least a minute, which bounds the cost.
REST_PER_RUN, MIN_REST_SECONDS = 50, 60.0


class Verifier:
    """Runs once a day if `daily`. A write by another program needs no run, since the next import checks for that."""

    def __init__(self, places: Places, daily: bool) -> None:
        self._places, self._daily = places, daily
        self._process: subprocess.Popen[bytes] | None = None
        self._started = self._next = 0.0

    def tick(self) -> None:
        now = time.monotonic()
        if self._process and self._process.poll() is not None:
            self._process, self._next = None, now + max(MIN_REST_SECONDS, REST_PER_RUN * (now - self._started))
        if not self._process and now >= self._next and self._is_stale():
            self._started = now
            self._process = start_own("verify", f"--ledger={self._places.ledger}")

    def _is_stale(self) -> bool:
        if not self._daily:
            return False
        last = last_verify(self._places)
        return not last or last.at < utc_text(datetime.now(UTC) - timedelta(days=1))

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
