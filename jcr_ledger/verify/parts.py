"""The layers as parts that can run at once, each over the same state of the ledger."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

import msgspec

from jcr_ledger.processes import usable_cores
from jcr_ledger.store.database import open_for_reading
from jcr_ledger.trust.pins import Pin
from jcr_ledger.verify import basic, chain, evidence, policy, replay, signature, store
from jcr_ledger.verify.report import LAYERS, Fault, Finding, Subject

MAX_FINDINGS_PER_PART = 1000
# Fewer events are checked sooner than a process starts.
EVENTS_WORTH_PROCESSES = 15_000
MAX_PROCESSES = 4

# Slowest first, so that the processes finish together.
_PARTS: list[tuple[str, Callable[[Subject], Iterator[Fault]]]] = [
    ("store", store.check_summaries),
    ("basic", basic.check),
    ("evidence", evidence.check_snapshots),
    ("signature", signature.check),
    ("evidence", evidence.check_texts),
    ("store", store.check_storage),
    ("store", store.check_indexes),
    ("chain", chain.check),
    ("replay", replay.check),
    ("policy", policy.check),
]
# These say that the check could not run. Any other error of SQLite's says that the file is wrong.
_NOT_THE_FILES_FAULT = (
    "BUSY", "LOCKED", "NOMEM", "IOERR", "FULL", "CANTOPEN", "PERM", "READONLY", "INTERRUPT", "PROTOCOL",
)  # fmt: skip


def could_not_run(error: Exception) -> bool:
    return getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_").startswith(_NOT_THE_FILES_FAULT)


def check_all(subject: Subject, path: Path | None) -> list[Finding]:
    """With the ledger's `path`, a large one is checked by several processes."""
    done = _in_processes(subject, path) if path and _is_worth_processes(subject.db) else {}
    findings = [each for part in range(len(_PARTS)) for each in (done[part] if part in done else _check(part, subject))]
    return sorted(findings, key=lambda finding: list(LAYERS).index(finding.layer))


def _check(part: int, subject: Subject) -> list[Finding]:
    layer, check = _PARTS[part]
    findings = []
    try:
        for fault in islice(check(subject), MAX_FINDINGS_PER_PART):
            findings.append(Finding.of(layer, fault, subject.db))
    except (sqlite3.DatabaseError, TypeError, ValueError, LookupError, AttributeError, msgspec.MsgspecError) as error:
        if could_not_run(error):
            raise
        findings.append(Finding(layer, "unreadable_record", f"a record is too damaged to check: {str(error)[:120]}"))
    return findings


def _state(db: sqlite3.Connection) -> tuple[int, str] | None:
    """Every honest change of what is verified appends an event, so the last one names the state."""
    try:
        row: tuple[int, str] | None = db.execute("SELECT seq, event_hash FROM events ORDER BY seq DESC").fetchone()
    except sqlite3.DatabaseError:
        return None
    return row


def _is_worth_processes(db: sqlite3.Connection) -> bool:
    return usable_cores() > 1 and (state := _state(db)) is not None and state[0] >= EVENTS_WORTH_PROCESSES


def _in_processes(subject: Subject, path: Path) -> dict[int, list[Finding]]:
    """The parts that the workers finished. The caller checks the rest, should a worker fail or see a later state."""
    from jcr_ledger.pools import Pool

    done: dict[int, list[Finding]] = {}
    start = partial(_start_worker, path, subject.pin, subject.kept, _state(subject.db))
    with suppress(Exception), Pool(min(usable_cores(), MAX_PROCESSES), start) as pool:
        done.update(pool.run(range(len(_PARTS))))
    return done


def _start_worker(
    path: Path, pin: Pin | None, kept: dict[str, str], state: object
) -> Callable[[int], list[tuple[int, list[Finding]]]]:
    db = open_for_reading(path)
    db.execute("BEGIN")
    subject = Subject(db, pin, kept) if _state(db) == state else None
    return lambda part: [(part, _check(part, subject))] if subject else []
