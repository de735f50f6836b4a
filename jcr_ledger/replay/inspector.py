"""Everything that the ledger knows of one event."""

import sqlite3
from dataclasses import dataclass

from jcr_ledger.record.event import COLUMNS, Event, holds_its_hash
from jcr_ledger.record.texts import Detail
from jcr_ledger.replay import timeline
from jcr_ledger.replay.reasons import Cause
from jcr_ledger.replay.session import Replay
from jcr_ledger.replay.spilled import spilled_output
from jcr_ledger.replay.timeline import TimelineStep
from jcr_ledger.store.content import read_text
from jcr_ledger.store.proofs import EVENT_COLUMNS
from jcr_ledger.store.readings import current_event_id

EVENT_SQL = "SELECT * FROM events WHERE event_id = :event"
_HASHES = ("event_hash", "previous_event_hash", "input_digest", "output_digest", "text_digest")
_EFFECTS = "SELECT kind, label, value FROM call_effects WHERE seq = ?"
_SOURCE_PATH = "SELECT path FROM versions WHERE source_id = ? AND version = ? ORDER BY seq DESC LIMIT 1"


@dataclass
class KeptEvent:
    """An event, and what is kept beside it. `is_whole` is false if only a preview of its value was kept."""

    seq: int
    event: Event
    value: str | None
    is_whole: bool
    cwd: str | None
    details: list[Detail]
    path: str | None
    source_line: str | None

    def fields(self) -> dict[str, object]:
        return {"seq": self.seq} | {name: getattr(self.event, name) for name in COLUMNS if name not in _HASHES}

    def hashes(self) -> dict[str, str]:
        values = {name: getattr(self.event, name) for name in _HASHES}
        return {name: f"sha256:{v.hex()}" if isinstance(v, bytes) else v for name, v in values.items() if v}


@dataclass
class Inspection:
    own: KeptEvent
    # Its row of the timeline. The ledger's own events have none.
    step: TimelineStep | None
    # What a hook saw run, if that is not what the model asked for.
    ran: KeptEvent | None
    result: KeptEvent | None
    # The request, proposal, plan and prompt, and then the calls down to, but without, the event.
    causes: list[Cause]
    trail: list[TimelineStep]
    # The files, requests and risks that a call's input shows, and whatever else the event tells of.
    details: list[Detail]


def find_event(db: sqlite3.Connection, event_id: str | None) -> tuple[int, Event] | None:
    row = db.execute(f"SELECT seq, {EVENT_COLUMNS} FROM events WHERE event_id = ?", (event_id,)).fetchone()
    return (row[0], Event(*row[1:])) if row else None


def fault_in(db: sqlite3.Connection, event_id: str | None) -> str | None:
    """What is wrong with one row by itself, as the end of a sentence. Only `verify` can say that it was signed."""
    if not (found := find_event(db, event_id)):
        return None
    seq, event = found
    if not holds_its_hash(event):
        return "was changed after it was hashed"
    text = read_text(db, seq)
    if text and not text.matches(event.text_digest):
        return "had its text changed after it was hashed"
    return None


def inspect(replay: Replay, event_id: str) -> Inspection | None:
    if not (own := _record(replay, event_id)):
        return None
    step = timeline.find_step(replay.db, current_event_id(replay.db, event_id))
    if not step:
        return Inspection(own, None, None, None, [], [], own.details)
    if step.is_script:
        step.inner_calls = replay.inner_calls.get(step.event_id)
    ran = _record(replay, step.input_event_id) if step.was_changed else None
    above = timeline.trail(replay.db, replay.id, step)
    nearest = step if step.intent in ("tool_call", *timeline.PROMPTS) or not above else above[-1]
    causes = [cause for cause in replay.reasons.of(nearest.event_id) if cause.event_id != step.event_id]
    trail = [each for each in above if each.event_id not in {cause.event_id for cause in causes}]
    replay.fill([step, *trail])
    rows = replay.db.execute(_EFFECTS, (step.seq,))
    effects = [Detail(kind, label, replay.clean(value)) for kind, label, value in rows]
    # An event keeps effects of its own from an earlier release, or where its input is not kept.
    others = [each for each in (ran or own).details if not effects or each.kind not in ("file", "web", "risk")]
    return Inspection(own, step, ran, _record(replay, step.result_event_id), causes, trail, effects + others)


def _record(replay: Replay, event_id: str | None) -> KeptEvent | None:
    db, clean = replay.db, replay.clean
    if not (found := find_event(db, event_id)):
        return None
    seq, event = found
    text, whole = read_text(db, seq), replay.values.whole(event_id)
    whole = spilled_output(db, event.session_id, whole) or whole
    line = replay.values.line(event.source_id, event.version, event.line)
    (path,) = db.execute(_SOURCE_PATH, (event.source_id, event.version)).fetchone() or (None,)
    (folder,) = db.execute("SELECT folder FROM summary_calls WHERE seq = ?", (seq,)).fetchone() or (None,)
    return KeptEvent(
        seq,
        event,
        value=clean(whole) if whole is not None else replay.uncut(text.text if text else None),
        is_whole=whole is not None or event.size is None,
        cwd=clean(folder or text.cwd) if text else None,
        details=[Detail(each.kind, each.label, clean(each.value)) for each in text.details] if text else [],
        path=clean(path),
        source_line=clean(line[1].decode(errors="replace")) if line else None,
    )
