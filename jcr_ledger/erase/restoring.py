"""Applying remembered erasures again, to a ledger that was restored from an older backup or started over.

Each step changes nothing the second time, and the batches are deleted last, so an interrupted run can be repeated.
"""

from collections.abc import Iterator

from jcr_ledger.access.remembered import Batch, SessionLoss, missing_batches, read_batch
from jcr_ledger.access.writing import writing
from jcr_ledger.erase.eraser import Eraser, steps_of
from jcr_ledger.erase.finishing import finish
from jcr_ledger.erase.redaction import redact_with_patterns
from jcr_ledger.erase.scrubbing import commit_erasure
from jcr_ledger.erase.sessions import Plan
from jcr_ledger.erase.value import erase_traced_values
from jcr_ledger.places import Places
from jcr_ledger.record.erasure import ABSENT_STEPS, LINE_TRACES, SESSION_ERASURES, Erasure, step_name
from jcr_ledger.sources.settings import load_privacy
from jcr_ledger.store.database import reading
from jcr_ledger.store.erased_steps import AbsentSteps, ErasedSteps
from jcr_ledger.store.erasures import proven_line_traces
from jcr_ledger.store.writer import Writer

_CAUSE = "restore"


def erase_again(places: Places) -> set[str] | None:
    """Return the sessions that lost content, or None if the ledger lacked no erasure."""
    with reading(places.ledger) as db:
        if not missing_batches(db, places):
            return None
    with writing(places, to_erase_again=True) as writer:
        paths = missing_batches(writer.db, places)
        sessions = {each for path in paths for each in _apply(writer, places, read_batch(path))}
        finish(writer, places)
        for path in paths:
            path.unlink()
    return sessions


def _apply(writer: Writer, places: Places, batch: Batch) -> Iterator[str]:
    """Each step builds on what the one before it committed."""
    for step in (_restore_traces, _erase_lines, _keep_lines_out, _erase_values, _erase_holders):
        step(eraser := Eraser(writer, _CAUSE), batch)
        commit_erasure(writer, places)
        yield from eraser.erasures.kinds
    if batch.applied_patterns:
        redact_with_patterns(eraser := Eraser(writer, "patterns"), load_privacy(places.config))
        commit_erasure(writer, places)
        yield from eraser.erasures.kinds


def _restore_traces(eraser: Eraser, batch: Batch) -> None:
    for session_id, loss in batch.sessions.items():
        held = proven_line_traces(eraser.db, eraser.writer.checkpoint, session_id)
        for traces in loss.traces:
            if traces not in held:
                eraser.record(LINE_TRACES + session_id, traces)


def _erase_lines(eraser: Eraser, batch: Batch) -> None:
    plan = Plan(eraser)
    for session_id, loss in batch.sessions.items():
        if loss.before:
            plan.add_again(session_id, loss.before, loss.is_whole)
            for step_key, intent in map(str.split, loss.steps):
                plan.add_copies(session_id, step_key, intent)
    plan.carry_out()


def _keep_lines_out(eraser: Eraser, batch: Batch) -> None:
    """What was imported after the backup is not there to be erased, and the next import would bring it."""
    erased = ErasedSteps(eraser.db, eraser.writer.checkpoint)
    for session_id, loss in batch.sessions.items():
        if loss.before:
            if all((each.before or "") < loss.before for each in erased.erasures(session_id)):
                kind = "session" if loss.is_whole else "before"
                eraser.record(SESSION_ERASURES + session_id, Erasure(kind, [], loss.before, _CAUSE))
            if absent := _absent(loss, erased):
                eraser.record(ABSENT_STEPS, AbsentSteps(session_id, absent))


def _absent(loss: SessionLoss, erased: ErasedSteps) -> list[str]:
    steps = map(str.split, loss.steps)
    return sorted(step_name(key, intent) for key, intent in steps if intent not in erased.origins(key))


def _erase_values(eraser: Eraser, batch: Batch) -> None:
    if batch.values:
        erase_traced_values(eraser, batch.values)


def _erase_holders(eraser: Eraser, batch: Batch) -> None:
    """A trace cannot find the start of a value at the end of a preview, but the step that held it is known."""
    for session_id, loss in batch.sessions.items():
        if loss.holders and not (history := eraser.history(session_id)).is_whole:
            steps = [
                each for each in steps_of(history) if step_name(each[1].step_key or "", each[1].intent) in loss.holders
            ]
            eraser.erase(history, "steps", steps, [])
