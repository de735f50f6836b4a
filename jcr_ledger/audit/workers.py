"""Auditing a large part of a ledger on several cores. Each worker verifies and reads its sessions for itself."""

import sqlite3
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from jcr_ledger.access.reading import open_for_reading
from jcr_ledger.audit.policy import Policy, policy_from
from jcr_ledger.audit.report import audit_session
from jcr_ledger.places import Places
from jcr_ledger.pools import Pool, Work
from jcr_ledger.processes import usable_cores
from jcr_ledger.store.queries import Record
from jcr_ledger.trust.pins import Pin
from jcr_ledger.verify.session import session_checker

# Fewer calls than this are audited sooner than a worker starts.
CALLS_PER_WORKER = 1500
MAX_WORKERS = 6


def audit_sessions(
    db: sqlite3.Connection, session_ids: list[str], pin: Pin | None, policy: Policy | None, places: Places
) -> Iterator[Record]:
    calls = dict(db.execute("SELECT session_id, CAST(tool_calls AS INTEGER) FROM sessions"))
    size = sum(calls.get(each) or 0 for each in session_ids)
    count = min(usable_cores(), MAX_WORKERS, len(session_ids), size // CALLS_PER_WORKER)
    # With no pin it may be a ledger in memory, which only this process has.
    if count < 2 or pin is None:
        yield from map(_auditor(db, session_ids, pin, policy, places), session_ids)
        return
    start = partial(_start, session_ids, pin, (policy.path, policy.data, policy.digest) if policy else None, places)
    with Pool(count, start) as pool:
        # The largest first, so that none is left to run alone at the end.
        results = pool.run(sorted(session_ids, key=lambda each: -(calls.get(each) or 0)))
        reports: dict[str, Record] = {}
        for session_id in session_ids:
            while session_id not in reports:
                reports.update([next(results)])
            yield reports[session_id]


def _auditor(
    db: sqlite3.Connection, session_ids: list[str], pin: Pin | None, policy: Policy | None, places: Places
) -> Callable[[str], Record]:
    return partial(audit_session, db, session_checker(db, pin), set(session_ids), policy, places)


def _start(
    session_ids: list[str], pin: Pin, policy: tuple[Path, Record, str | None] | None, places: Places
) -> Work[str, tuple[str, Record]]:
    db = open_for_reading(places.ledger)
    db.execute("BEGIN")
    audit = _auditor(db, session_ids, pin, policy_from(*policy, places) if policy else None, places)
    return lambda session_id: [(session_id, audit(session_id))]
