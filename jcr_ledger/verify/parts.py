"""The layers as parts that can run at once, each over the same state of the ledger."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import msgspec

from jcr_ledger.errors import LedgerError
from jcr_ledger.processes import usable_cores
from jcr_ledger.progress import Progress
from jcr_ledger.store.database import last_event, open_for_reading
from jcr_ledger.trust.pins import Pin
from jcr_ledger.verify import basic, chain, derived, evidence, policy, replay, signature, store
from jcr_ledger.verify.report import EVERY_EVENT, LAYERS, Fault, Finding, Subject

MAX_FINDINGS_PER_CHECK = 1000
# Fewer events are checked sooner than a process starts.
EVENTS_WORTH_PROCESSES = 15_000
MAX_PROCESSES = 4

# Each of the checks that take events one by one is cut into stretches of this many, but into no more than so many.
_STRETCH, _MOST_STRETCHES = 16_384, 64
_CACHE_KILOBYTES = 24_000


class _Check(NamedTuple):
    layer: str
    faults: Callable[[Subject], Iterator[Fault]]
    takes_a_stretch: bool = False


class _Part(NamedTuple):
    check: _Check
    stretch: tuple[int, int]


_Results = list[tuple[_Part, list[Finding]]]

# The longest parts first, so that the processes finish together.
_CHECKS = (
    _Check("store", derived.check),
    _Check("store", store.check_indexes),
    _Check("signature", signature.check),
    _Check("chain", chain.check),
    _Check("basic", basic.check, takes_a_stretch=True),
    _Check("store", store.check_storage),
    _Check("evidence", evidence.check_snapshots, takes_a_stretch=True),
    _Check("evidence", evidence.check_texts, takes_a_stretch=True),
    _Check("replay", replay.check),
    _Check("policy", policy.check),
)
# These say that the check could not run.
_NOT_THE_FILES_FAULT = (
    "BUSY", "LOCKED", "NOMEM", "IOERR", "FULL", "CANTOPEN", "PERM", "READONLY", "INTERRUPT", "PROTOCOL",
)  # fmt: skip


def could_not_run(error: Exception) -> bool:
    return getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_").startswith(_NOT_THE_FILES_FAULT)


def check_all(subject: Subject, path: Path | None, progress: Progress) -> list[Finding]:
    """With the ledger's `path`, a large one is checked by several processes."""
    subject.db.execute(f"PRAGMA cache_size = -{_CACHE_KILOBYTES}")
    parts = _parts(events := _size(subject.db))
    is_worth_processes = usable_cores() > 1 and events >= EVENTS_WORTH_PROCESSES
    done = _in_processes(parts, subject, path) if path and is_worth_processes else {}
    by_check: dict[_Check, list[Finding]] = {check: [] for check in _CHECKS}
    for number, part in enumerate(parts):
        progress(number, len(parts))
        by_check[part.check] += done[part] if part in done else _check(part, subject)
    findings = [finding for found in by_check.values() for finding in found[:MAX_FINDINGS_PER_CHECK]]
    # An edit that trips up one check also fails a digest in another. If every digest holds, the fault is ours.
    if findings and all(finding.code == "unreadable_record" for finding in findings):
        raise LedgerError(
            f"The check could not run, through a fault in jcr-ledger and not in the ledger: {findings[0].detail}"
        )
    return sorted(findings, key=lambda finding: list(LAYERS).index(finding.layer))


def _size(db: sqlite3.Connection) -> int:
    last = last_event(db)
    return last[0] if last and isinstance(last[0], int) else 0


def _parts(events: int) -> list[_Part]:
    """The stretches leave no number out, since a forged row may have any."""
    length = max(_STRETCH, events // _MOST_STRETCHES)
    starts = range(length, events, length)
    stretches = list(zip([EVERY_EVENT[0], *starts], [*(start - 1 for start in starts), EVERY_EVENT[1]], strict=True))
    return [_Part(check, each) for check in _CHECKS for each in (stretches if check.takes_a_stretch else [EVERY_EVENT])]


def _check(part: _Part, subject: Subject) -> list[Finding]:
    layer, findings = part.check.layer, []
    try:
        for fault in islice(part.check.faults(replace(subject, stretch=part.stretch)), MAX_FINDINGS_PER_CHECK):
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


def _in_processes(parts: list[_Part], subject: Subject, path: Path) -> dict[_Part, list[Finding]]:
    """The parts that were finished. The caller checks the rest, should a worker fail or see a later state."""
    from jcr_ledger.pools import Pool

    done: dict[_Part, list[Finding]] = {}
    start = partial(_start_worker, path, subject.pin, subject.kept, last_event(subject.db))
    with suppress(Exception), Pool(min(usable_cores(), MAX_PROCESSES) - 1, start, jobs_ahead=2) as pool:
        done.update(pool.run(parts, work_here=partial(_work, subject)))
    return done


def _start_worker(path: Path, pin: Pin | None, kept: dict[str, str], state: object) -> Callable[[_Part], _Results]:
    db = open_for_reading(path)
    db.execute(f"PRAGMA cache_size = -{_CACHE_KILOBYTES}")
    db.execute("BEGIN")
    return partial(_work, Subject(db, pin, kept)) if last_event(db) == state else lambda part: []


def _work(subject: Subject, part: _Part) -> _Results:
    return [(part, _check(part, subject))]
