"""The layers as parts that can run at once, each over the same state of the ledger."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

import msgspec

from jcr_ledger.errors import LedgerError
from jcr_ledger.processes import usable_cores
from jcr_ledger.progress import Progress
from jcr_ledger.store.database import last_event, open_for_reading
from jcr_ledger.trust.pins import Pin
from jcr_ledger.verify import basic, chain, derived, evidence, policy, replay, signature, store
from jcr_ledger.verify.report import LAYERS, Fault, Finding, Subject

MAX_FINDINGS_PER_PART = 1000
# Fewer events are checked sooner than a process starts.
EVENTS_WORTH_PROCESSES = 15_000
MAX_PROCESSES = 4

# Slowest first, so that the processes finish together.
_PARTS: list[tuple[str, Callable[[Subject], Iterator[Fault]]]] = [
    ("basic", basic.check),
    ("store", derived.check),
    ("evidence", evidence.check_snapshots),
    ("signature", signature.check),
    ("evidence", evidence.check_texts),
    ("store", store.check_storage),
    ("store", store.check_indexes),
    ("chain", chain.check),
    ("replay", replay.check),
    ("policy", policy.check),
]
# These say that the check could not run.
_NOT_THE_FILES_FAULT = (
    "BUSY", "LOCKED", "NOMEM", "IOERR", "FULL", "CANTOPEN", "PERM", "READONLY", "INTERRUPT", "PROTOCOL",
)  # fmt: skip


def could_not_run(error: Exception) -> bool:
    return getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_").startswith(_NOT_THE_FILES_FAULT)


def check_all(subject: Subject, path: Path | None, progress: Progress) -> list[Finding]:
    """With the ledger's `path`, a large one is checked by several processes."""
    done = _in_processes(subject, path) if path and _is_worth_processes(subject.db) else {}
    findings = []
    for part in range(len(_PARTS)):
        progress(part, len(_PARTS))
        findings += done[part] if part in done else _check(part, subject)
    # An edit that trips up one check also fails a digest in another. If every digest holds, the fault is ours.
    if findings and all(finding.code == "unreadable_record" for finding in findings):
        raise LedgerError(
            f"The check could not run, through a fault in jcr-ledger and not in the ledger: {findings[0].detail}"
        )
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
        code = "corrupt_database" if _is_corruption(error) else "unreadable_record"
        findings.append(Finding(layer, code, f"a record could not be checked: {error!r:.160}"))
    return findings


def _is_corruption(error: Exception) -> bool:
    is_not_text = isinstance(error, UnicodeDecodeError) or str(error).startswith("Could not decode to UTF-8")
    return is_not_text or getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


def _is_worth_processes(db: sqlite3.Connection) -> bool:
    return usable_cores() > 1 and (state := last_event(db)) is not None and state[0] >= EVENTS_WORTH_PROCESSES


def _in_processes(subject: Subject, path: Path) -> dict[int, list[Finding]]:
    """The parts that the workers finished. The caller checks the rest, should a worker fail or see a later state."""
    from jcr_ledger.pools import Pool

    done: dict[int, list[Finding]] = {}
    start = partial(_start_worker, path, subject.pin, subject.kept, last_event(subject.db))
    with suppress(Exception), Pool(min(usable_cores(), MAX_PROCESSES), start) as pool:
        done.update(pool.run(range(len(_PARTS))))
    return done


def _start_worker(
    path: Path, pin: Pin | None, kept: dict[str, str], state: object
) -> Callable[[int], list[tuple[int, list[Finding]]]]:
    db = open_for_reading(path)
    db.execute("BEGIN")
    subject = Subject(db, pin, kept) if last_event(db) == state else None
    return lambda part: [(part, _check(part, subject))] if subject else []
