"""Pushing beside the recording, so that a remote which is down or slow holds nothing up."""

import time
from collections.abc import Callable
from threading import Thread

from jcr_ledger.errors import LedgerError
from jcr_ledger.places import Places
from jcr_ledger.remote.settings import remembered
from jcr_ledger.stamps import path_stamp
from jcr_ledger.trust.pins import pin_path

# Each push leaves a few objects on the remote for good.
REST_SECONDS, RETRY_SECONDS = 600.0, 120.0
# launchd kills a service 20 seconds after asking it to stop. The next push takes up one that was cut short.
CLOSING_SECONDS = 15.0


class Pusher:
    """`on_result` gets a remote's address and why its push failed, or None. It is called in the caller's thread."""

    def __init__(self, places: Places, on_result: Callable[[str, str | None], None]) -> None:
        self._places, self._on_result = places, on_result
        self._thread: Thread | None = None
        self._faults: dict[str, str | None] = {}
        # The pin's stamp when the last push that worked began. Every commit changes it.
        self._pushed = self._pushing = ""
        self._next = 0.0

    @property
    def is_busy(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def tick(self) -> None:
        self._collect()
        if time.monotonic() >= self._next:
            self._start()

    def close(self) -> None:
        """Push what is left, if that does not take long."""
        deadline = time.monotonic() + CLOSING_SECONDS
        self._wait(deadline)
        self._start()
        self._wait(deadline)

    def _wait(self, deadline: float) -> None:
        if self._thread:
            self._thread.join(max(0, deadline - time.monotonic()))
        self._collect()

    def _start(self) -> None:
        if not self._thread and (stamp := path_stamp(pin_path(self._places))) != self._pushed and self._has_remotes():
            self._pushing, self._thread = stamp, Thread(target=self._push, name="push", daemon=True)
            self._thread.start()

    def _has_remotes(self) -> bool:
        try:
            return bool(remembered(self._places))
        except (LedgerError, OSError):
            return True  # The push then says what is wrong.

    def _push(self) -> None:
        try:
            from jcr_ledger.remote.push import push_remembered

            self._faults = {"": None} | {
                each.remote.address: each.remote.error for each in push_remembered(self._places)
            }
        except Exception as error:
            self._faults = {"": str(error) if isinstance(error, LedgerError | OSError) else repr(error)}

    def _collect(self) -> None:
        if self._thread is None or self.is_busy:
            return
        has_failed = any(self._faults.values())
        self._thread, self._pushed = None, "" if has_failed else self._pushing
        self._next = time.monotonic() + (RETRY_SECONDS if has_failed else REST_SECONDS)
        for address, fault in self._faults.items():
            self._on_result(address, fault)
