"""Deciding what to report, and remembering that it was."""

import sqlite3
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from filelock import FileLock

from jcr_ledger.access.reading import reading
from jcr_ledger.alerts.alert import Alert, Kind
from jcr_ledger.alerts.memory import Memory, failure_key
from jcr_ledger.alerts.news import News
from jcr_ledger.audit.policy import Policy
from jcr_ledger.errors import LedgerError
from jcr_ledger.places import Places
from jcr_ledger.record.event import utc_text
from jcr_ledger.store import database
from jcr_ledger.trust.files import make_private_folder

# A step that is older than this when it is imported is history.
RECENT = timedelta(days=1)
_LOCK_SECONDS = 2


def _now() -> str:
    return utc_text(datetime.now(UTC))


class Alerter:
    """Make it before the first import. `report` gets each alert, and whether no other watcher has had it."""

    def __init__(self, places: Places, report: Callable[[Alert, bool], None]) -> None:
        self._places, self._report = places, report
        self._memory = Memory.load(places)
        self._first_start: str | None = None
        size = 0
        with suppress(LedgerError, OSError), database.reading(places.ledger) as db:
            if self._holds_last_event(db):
                return
            size, _ = database.last_event(db) or (0, "")
        self._first_start, self._memory.seq, self._memory.event_hash = _now(), size, ""

    def _holds_last_event(self, db: sqlite3.Connection) -> bool:
        sql = "SELECT 1 FROM events WHERE seq = ? AND event_hash = ?"
        return db.execute(sql, (self._memory.seq, self._memory.event_hash)).fetchone() is not None

    def begin(self) -> None:
        """Take what has been imported for history, unless a watcher has run before and is owed its alerts."""
        if self._first_start:
            self._first_start = _now()
            self.check()

    def check(self, policy: Policy | None = None) -> None:
        """Report what was imported since the last check, by this process or any other."""
        memory, since = self._memory, utc_text(datetime.now(UTC) - RECENT)
        with reading(self._places.ledger) as db:
            last = database.last_event(db) or (0, "")
            memory.policy = memory.policy if policy else None
            if last == (memory.seq, memory.event_hash) and memory.policy == (policy and policy.digest):
                return
            if not self._first_start and not self._holds_last_event(db):
                self._first_start, memory.seq = _now(), last[0]
            news = News(db, memory, memory.seq, since, self._first_start)
            steps = News(db, memory, 0, since, self._first_start) if self._first_start else news
            alerts = [*steps.incidents(), *steps.secrets(), *news.rewrites()]
            try:
                alerts += steps.violations(policy, self._places) if policy else ()
            finally:
                # A policy's own check may fail, which must not hold back the rest.
                (memory.seq, memory.event_hash), self._first_start = last, None
                self._publish(alerts)

    def fail(self, what: str, kind: Kind, title: str, cause: str, arguments: tuple[str, ...]) -> None:
        """Report that `what` is failing, unless that was reported and it has not worked since."""
        if self._memory.add(key := failure_key(what), None):
            self._publish([Alert(key, kind, title, cause, arguments, _now())])

    def recover(self, *working: str) -> None:
        for key in self._memory.keys.keys() & map(failure_key, working):
            del self._memory.keys[key]
            self._publish([], forgotten=key)

    def _publish(self, alerts: list[Alert], forgotten: str = "") -> None:
        sent = set[str]()
        # A full disk is when an alert matters most, so it goes out even if it cannot be remembered.
        with suppress(OSError):
            sent = self._save(forgotten)
        for alert in alerts:
            self._report(alert, alert.key not in sent)

    def _save(self, forgotten: str) -> set[str]:
        """Return the keys that were stored before."""
        make_private_folder(self._places.state)
        with FileLock(self._places.state / "alerts.lock", timeout=_LOCK_SECONDS, mode=0o600):
            stored = Memory.load(self._places)
            before, own = set(stored.keys), self._memory
            merged = Memory(own.seq, own.event_hash, own.policy, stored.keys | own.keys)
            merged.keys.pop(forgotten, None)
            for each in (own, merged):
                each.forget_before(utc_text(datetime.now(UTC) - RECENT))
            merged.save(self._places)
        return before
