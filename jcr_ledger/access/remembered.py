"""What the trust folder remembers of a ledger's erasures, so that restoring an older backup cannot undo them.

    erasures/<ledger>/<origin>.<seq>.<hash>.json   a batch: the erasures since the batch before, up to that event
    erasures/<ledger>/values.json                  the traces of all erased values, for `hook` and `proxy`

A ledger that lacks a batch's last event lacks its erasures. Like the events, these files hold no text.
"""

import sqlite3
from collections.abc import Iterator
from pathlib import Path

import msgspec

from jcr_ledger.errors import LedgerError
from jcr_ledger.places import Places
from jcr_ledger.privacy.erased import ErasedValues, Trace
from jcr_ledger.record.erasure import ABSENT_STEPS, LINE_TRACES, SESSION_ERASURES, Erasure, LineTraces, step_name
from jcr_ledger.record.event import Event
from jcr_ledger.record.vocabulary import ERASURE_CHAIN
from jcr_ledger.store.erased_steps import AbsentSteps, ErasedSteps
from jcr_ledger.store.erasures import ErasedValue, proven_traces
from jcr_ledger.store.proofs import proven_event
from jcr_ledger.store.writer import Writer
from jcr_ledger.trust.files import write_private

_NEWER_EVENTS = " UNION ALL ".join(
    f"SELECT seq FROM events WHERE session_id >= '{chain}' AND session_id < '{chain}' || char(127) AND seq > ?1"
    for chain in (ERASURE_CHAIN, LINE_TRACES, ABSENT_STEPS)
)
_KEYED_STEPS = """
    SELECT step_key, intent FROM events
    WHERE seq BETWEEN ? AND ? AND step_key IS NOT NULL AND text_digest IS NOT NULL
"""


class SessionLoss(msgspec.Struct, omit_defaults=True):
    """What was erased from one session, in terms that hold in any copy of the ledger."""

    # The time up to which its lines went, and whether that was all of them.
    before: str = ""
    is_whole: bool = False
    traces: list[LineTraces] = []
    # By `step_name`: the steps that went with their lines, and those that went because they held a value.
    steps: set[str] = set()
    holders: set[str] = set()


class Batch(msgspec.Struct, omit_defaults=True):
    sessions: dict[str, SessionLoss] = {}
    values: list[Trace] = []
    applied_patterns: bool = False


def _files(folder: Path, origin: str = "*") -> list[Path]:
    return sorted(folder.glob(f"{origin}.*.*.json"))


def _short(origin: str) -> str:
    return "".join(filter(str.isalnum, origin))[-12:]


def _last_event(path: Path) -> tuple[int, str]:
    _, seq, digits, _ = path.name.split(".")
    return int(seq), digits


def _is_held(db: sqlite3.Connection, path: Path) -> bool:
    sql = "SELECT 1 FROM events WHERE seq = ? AND substr(event_hash, -16) = ?"
    return db.execute(sql, _last_event(path)).fetchone() is not None


def missing_batches(db: sqlite3.Connection, places: Places) -> list[Path]:
    return [path for path in _files(places.erasures) if not _is_held(db, path)]


def batches_elsewhere(db: sqlite3.Connection, places: Places, origin: str) -> Iterator[Path]:
    """Those that this ledger lacks, of the ones remembered while it had another path."""
    for folder in places.erasures.parent.glob("*/"):
        if folder != places.erasures:
            yield from (path for path in _files(folder, _short(origin)) if not _is_held(db, path))


def read_batch(path: Path) -> Batch:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Batch)
    except msgspec.DecodeError as error:
        raise LedgerError(
            f"{path}: it is damaged ({error}). Restore it, or delete it to give up its erasures."
        ) from None


def remember(writer: Writer, places: Places) -> None:
    """Bring the trust folder up to date with the committed ledger."""
    db = writer.db
    held = (_last_event(path)[0] for path in _files(places.erasures) if _is_held(db, path))
    newer = sorted(db.execute(_NEWER_EVENTS, (max(held, default=0),)))
    if proven := [found for (seq,) in newer if (found := proven_event(db, writer.checkpoint, "seq = ?", seq))]:
        seq, last = proven[-1]
        name = f"{_short(writer.checkpoint.origin)}.{seq}.{last.event_hash[-16:]}.json"
        write_private(places.erasures / name, msgspec.json.encode(_batch(writer, [event for _, event in proven])))
    if traces := proven_traces(db, writer.checkpoint):
        content = ErasedValues(writer.keys.privacy, traces).dump()
        if not places.erased_values.exists() or places.erased_values.read_bytes() != content:
            write_private(places.erased_values, content)


def _batch(writer: Writer, events: list[Event]) -> Batch:
    batch, erased = Batch(), ErasedSteps(writer.db, writer.checkpoint)

    def loss_of(session_id: str) -> SessionLoss:
        return batch.sessions.setdefault(session_id, SessionLoss())

    for event in events:
        chain, data = event.session_id, event.data or ""
        if chain == ERASURE_CHAIN:
            batch.values += msgspec.json.decode(data, type=ErasedValue).traces
        elif chain == ABSENT_STEPS:
            absent = msgspec.json.decode(data, type=AbsentSteps)
            loss_of(absent.session_id).steps.update(absent.steps)
        elif chain.startswith(LINE_TRACES):
            loss_of(chain.removeprefix(LINE_TRACES)).traces.append(msgspec.json.decode(data, type=LineTraces))
        else:
            session_id, erasure = chain.removeprefix(SESSION_ERASURES), Erasure.parse(data)
            batch.applied_patterns |= erasure.cause == "patterns"
            # A better redactor's work needs no remembering: the next import does it again.
            if erasure.kind != "value" and erasure.cause != "redactor":
                _add(loss_of(session_id), erasure, erased)
    return batch


def _add(loss: SessionLoss, erasure: Erasure, erased: ErasedSteps) -> None:
    steps = {row for first_and_last in erasure.ranges for row in erased.db.execute(_KEYED_STEPS, first_and_last)}
    if not erasure.takes_lines:
        loss.holders.update(step_name(*step) for step in steps)
        return
    loss.steps.update(step_name(key, intent) for key, intent in steps if intent in erased.origins(key))
    if erasure.before and erasure.before >= loss.before:
        loss.before, loss.is_whole = erasure.before, erasure.kind == "session"
