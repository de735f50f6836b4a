"""One session, ready to be shown in a page or a file."""

import sqlite3
from collections.abc import Callable, Sequence
from functools import cached_property
from math import ceil
from typing import NamedTuple

from jcr_ledger.replay import timeline
from jcr_ledger.replay.badges import Marks
from jcr_ledger.replay.reasons import Reasons
from jcr_ledger.replay.timeline import TimelineStep
from jcr_ledger.replay.wording import seconds_between
from jcr_ledger.store.kept import Values
from jcr_ledger.store.queries import Record, records

PAGE_STEPS, PAGE_CHARACTERS = 250, 300_000
# What a row of the timeline shows of one text. The inspector has the rest.
ROW_CHARACTERS = 12_000
_TICKS, _LONG_PAUSE = 160, 1800
_PROBLEMS = ("flagged", "denied", "error", "interrupted")
_URGENCY = (*_PROBLEMS, "prompt", "call", "talk")

Redact = Callable[[str], str]


class Tick(NamedTuple):
    """A stretch of the overview: its most telling step, and why."""

    start: int
    step: TimelineStep
    tone: str
    has_prompt: bool


class Replay:
    """`redact` is for a session that was stored raw. Every free text then passes through it, whole."""

    def __init__(
        self, db: sqlite3.Connection, session_id: str, marks: Marks | None = None, redact: Redact | None = None
    ) -> None:
        self.db, self.id, self.values, self._redact = db, session_id, Values(db), redact
        self.marks = {
            event_id: [mark._replace(detail=self.uncut(mark.detail) or "") for mark in found]
            for event_id, found in (marks or {}).items()
        }
        self.reasons = Reasons(db, self.clean)
        # The ledger's own events belong to no session.
        found = records(db, "SELECT * FROM sessions WHERE session_id = ?", (session_id,))
        self.facts: Record = found[0] if found else {}
        if redact:
            self.facts |= {"project": self.clean(self.facts["project"]), "title": self.uncut(self.facts["title"])}

    def clean(self, text: str | None) -> str | None:
        return self._redact(text) if text and self._redact else text

    def uncut(self, preview: str | None) -> str | None:
        """A secret that a preview cuts in two would not be recognised, so a long one loses its last word."""
        may_be_cut = self._redact and preview and len(preview) >= 100
        return self.clean(preview.rpartition(" ")[0] if preview and may_be_cut else preview)

    def whole(self, event_id: str | None) -> str | None:
        return self.clean(self.values.whole(event_id))

    @cached_property
    def steps(self) -> list[TimelineStep]:
        """In reading order, and without their texts until they are filled."""
        steps = [step for step in timeline.outline(self.db, self.id) if step.intent != "turn_end"]
        turns: dict[str | None, int] = {}
        latest, turn = None, 0
        for step in steps:
            if step.intent in timeline.PROMPTS:
                turn = turns[step.event_id] = len(turns) + 1
            elif step.intent == "tool_call" or (step.intent == "agent" and not step.parent_call_event_id):
                # Coming after a prompt does not make a call its doing.
                turn = turns.get(step.prompt_event_id, 0)
            else:
                turn = turns.get(step.parent_event_id, turn)
            step.text, step.turn = self.clean(step.text), turn
            if not step.depth and step.timestamp:
                gap, latest = seconds_between(latest, step.timestamp), step.timestamp
                step.pause = gap if gap >= _LONG_PAUSE else 0
        return steps

    @cached_property
    def changing_calls(self) -> set[str]:
        return {row[0] for row in self.db.execute("SELECT event_id FROM file_changes WHERE session_id = ?", (self.id,))}

    @cached_property
    def inner_calls(self) -> dict[str, int | None]:
        return {step.anchor: step.inner_calls for step in self.steps}

    def damaged_lines(self) -> int:
        sql = "SELECT count(*) FROM damaged_lines WHERE session_id = ?"
        return int(self.db.execute(sql, (self.id,)).fetchone()[0])

    def is_flagged(self, step: TimelineStep) -> bool:
        return any(mark.kind != "routine" for mark in self.marks.get(step.anchor, ()))

    def is_problem(self, step: TimelineStep) -> bool:
        return self.tone(step) in _PROBLEMS or step.intent == "interruption" or bool(step.revises)

    def fill(self, steps: Sequence[TimelineStep]) -> Sequence[TimelineStep]:
        empty = [step for step in steps if step.text is None and step.intent != "agent"]
        timeline.fill(self.db, empty)
        for step in empty if self._redact else ():
            step.text = self.whole(step.input_event_id) or self.uncut(step.text)
            step.requested_input = step.requested_input and self.whole(step.event_id)
            step.output = self.whole(step.result_event_id) or self.uncut(step.output)
        return steps

    @cached_property
    def prompts(self) -> Sequence[TimelineStep]:
        return self.fill([step for step in self.steps if step.intent in timeline.PROMPTS])

    def place_of(self, event_id: str) -> int | None:
        """Where an event shows. A result shows as part of its call."""
        sql = "SELECT call_id FROM events WHERE event_id = ? AND session_id = ?"
        (call_id,) = self.db.execute(sql, (event_id, self.id)).fetchone() or (None,)
        own = (at for at, step in enumerate(self.steps) if step.anchor == event_id)
        its_call = (at for at, step in enumerate(self.steps) if call_id and step.call_id == call_id)
        return next(own, next(its_call, None))

    @cached_property
    def page_starts(self) -> list[int]:
        starts, characters = [0], 0
        for at, step in enumerate(self.steps):
            if at - starts[-1] >= PAGE_STEPS or characters > PAGE_CHARACTERS:
                starts.append(at)
                characters = 0
            characters += min(step.size or 0, ROW_CHARACTERS)
        return starts

    def tone(self, step: TimelineStep) -> str:
        if step.intent == "tool_call" and step.outcome in _PROBLEMS:
            return step.outcome
        if self.is_flagged(step) or step.has_vanished:
            return "flagged"
        if step.intent == "tool_call":
            return "call"
        return "prompt" if step.intent in timeline.PROMPTS else "talk"

    def overview(self) -> list[Tick]:
        """The whole session in at most `_TICKS` stretches."""
        length = ceil(len(self.steps) / _TICKS) or 1
        ticks = []
        for start in range(0, len(self.steps), length):
            stretch = self.steps[start : start + length]
            telling = min(stretch, key=lambda step: _URGENCY.index(self.tone(step)))
            ticks.append(
                Tick(start, telling, self.tone(telling), any(step.intent in timeline.PROMPTS for step in stretch))
            )
        return ticks
