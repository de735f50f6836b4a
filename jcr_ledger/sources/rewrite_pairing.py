"""Pairs the steps that are read from a version with those recorded from others, so that only differences are added.

A step is paired by the first of these that applies:

1. It was read from the very same line. How that line is redacted today does not matter.
2. It has the same columns and the same text. An erased step is known by its columns alone.
3. Its line has not changed, but its recorded twin came from an earlier spelling of that line. Kind and time decide.
"""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass

from jcr_ledger.record.event import Event
from jcr_ledger.record.snapshot import Origin
from jcr_ledger.record.texts import salted_digest
from jcr_ledger.sources.ancestry import Ancestry

_KEYED_PLACEHOLDER = re.compile(rb"\[[a-z0-9-]+:[0-9a-f]{6}\]")


@dataclass(slots=True)
class EarlierStep:
    event: Event
    salt: bytes
    # Of the line that it was read from.
    mark: bytes | None
    # The version in which it is marked as gone.
    gone_in: int | None = None
    # Whether the file had it before this import, or had lost it. With neither, only another copy has it.
    was_held: bool = False
    was_lost: bool = False
    is_paired: bool = False


def _kind(event: Event) -> tuple[Hashable, ...]:
    return event.intent, event.actor, event.timestamp, event.agent_id, event.tool_name, event.call_id


def _likeness(event: Event) -> tuple[Hashable, ...]:
    how = event.outcome, event.decided_by, event.model, event.input_tokens, event.output_tokens
    return *_kind(event), event.size, *how


def earlier_steps(ancestry: Ancestry, recorded: Iterable[tuple[Event, bytes]]) -> list[EarlierStep]:
    """`recorded` is the source's events in order, each with its salt."""
    steps: dict[str | None, EarlierStep] = {}
    for event, salt in recorded:
        if event.intent in ("removal", "reinstatement"):
            steps[event.parent_event_id].gone_in = event.version if event.intent == "removal" else None
        else:
            steps[event.event_id] = EarlierStep(event, salt, ancestry.marks(event.version or 0).get(event.line or 0))
    return list(steps.values())


class RewritePairing:
    """For a file that held `origin` until now. After an append, only steps that it did not hold can be paired."""

    def __init__(self, ancestry: Ancestry, recorded: Iterable[tuple[Event, bytes]], origin: Origin, change: str):
        self._change, self._new_marks = change, dict[int, bytes]()
        self._old_marks = {line: mark for line, mark in ancestry.marks(origin.version).items() if line <= origin.lines}
        self._unchanged = set(self._old_marks.values())
        self._steps = earlier_steps(ancestry, recorded)
        self._waiting: defaultdict[Hashable, deque[EarlierStep]] = defaultdict(deque)
        held_lines: dict[int | None, int] = {each.version: each.lines for each in ancestry.back_from(origin)}
        for step in self._steps:
            event = step.event
            step.was_lost = step.gone_in in held_lines
            is_inherited = (event.line or 0) <= held_lines.get(event.version, -1) or step.mark in self._unchanged
            step.was_held = is_inherited and not step.was_lost
            if change != "appended" or not step.was_held:
                self._waiting[step.mark, event.intent, event.call_id].append(step)
                self._waiting[_likeness(event)].append(step)
                if step.was_held and (change == "unknown" or step.mark not in self._unchanged):
                    self._waiting[_kind(event)].append(step)

    def expect(self, first_line: int, marks: list[bytes]) -> None:
        """The lines that are about to be read."""
        self._new_marks = dict(enumerate(marks, first_line))
        if self._change in ("converted", "restarted", "put_back"):
            self._new_marks = {line: self._old_marks.get(line, mark) for line, mark in self._new_marks.items()}

    def pair(self, event: Event, text: str | None) -> EarlierStep | None:
        value = None if text is None else text.encode()

        def has_the_text(step: EarlierStep) -> bool:
            digest = step.event.input_digest or step.event.output_digest
            return value is None or not step.salt or salted_digest(step.salt, value) == digest

        mark = self._new_marks.get(event.line or 0, b"")
        if step := self._take((mark, event.intent, event.call_id)) or self._take(_likeness(event), has_the_text):
            return step
        # Under a new privacy key no mark can be compared, and each placeholder is another.
        has_new_placeholder = self._change == "unknown" and _KEYED_PLACEHOLDER.search(value or b"")
        return self._take(_kind(event)) if mark in self._unchanged or has_new_placeholder else None

    def _take(self, key: Hashable, fits: Callable[[EarlierStep], bool] = lambda step: True) -> EarlierStep | None:
        waiting = self._waiting.get(key)
        while waiting and waiting[0].is_paired:
            waiting.popleft()
        step = next((each for each in waiting or () if not each.is_paired and fits(each)), None)
        if step:
            step.is_paired = True
        return step

    def missing(self) -> Iterator[Event]:
        """The steps that the file held and that have not turned up, unless they are marked as gone already."""
        return (step.event for step in self._steps if step.was_held and not step.is_paired and not step.gone_in)
