"""Sifting a source's lines after the erasure of a session or a period. `erase` and later imports share these rules.

1. A line goes if it is older than the erasure, or if it holds a copy of an erased step.
2. A line with no time goes with the line before it.
3. A summary, such as a compaction writes, goes because it retells what was erased.
4. A line on which someone says or does something new is kept as it is.
5. On any other line, such as a client's bookkeeping, each string that repeats an erased text becomes `[erased]`.

A line that goes is left empty, so that the others keep their numbers.
"""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from jcr_ledger.clients.formats import Format
from jcr_ledger.clients.records import Json, timestamp
from jcr_ledger.privacy.repeats import ErasedTexts

_TIME_FIELDS = ("timestamp", "time", "ts")
_ACTIONS = frozenset({"prompt", "command", "agent_task", "message", "reasoning", "tool_call", "tool_result"})
# These describe the session itself, even where they are read from a line that it copied.
SETTINGS = frozenset({"folder", "fork", "mode_change"})


def time_of(reader: Format, line: bytes) -> str | None:
    return _time_in(reader.parse(line).records)


def _time_in(records: Sequence[Json]) -> str | None:
    times = (timestamp(record.get(field)) for record in records for field in _TIME_FIELDS)
    return next(filter(None, times), None)


class LineStep(NamedTuple):
    """`erased` holds the intents that were erased under the step's key."""

    intent: str
    text: str | None
    time: str | None
    erased: Container[str] = ()

    @property
    def is_copy(self) -> bool:
        return self.intent in self.erased

    @property
    def is_new_action(self) -> bool:
        return self.intent in _ACTIONS and not self.erased


@dataclass
class Sifted:
    lines: bytes
    # The numbers of the lines that went.
    gone: set[int | None] = field(default_factory=set)
    # The line and intent of each step that may keep no text.
    textless: set[tuple[int | None, str]] = field(default_factory=set)


@dataclass
class Sieve:
    """For one version of one source, whose chunks it is given in order."""

    reader: Format
    is_document: bool
    texts: ErasedTexts
    # The session's own lines from before this time were erased.
    before: str = ""
    # Whether the source is read from its start, where its erased lines stand.
    starts_old: bool = False
    # The history that it may have copied was erased up to this time.
    copied_before: str = ""
    # Lines that are known to be erased, by their marks or because they are among the first so many.
    marks: Container[bytes] = ()
    leading: int = 0
    # Whether some erased texts left no digest that can be used, so that any bookkeeping may repeat them.
    lacks_texts: bool = False
    drops_summaries: bool = True

    def __post_init__(self) -> None:
        self._is_old, self._is_copy, self._follows_compaction = self.starts_old, False, False

    def sift(
        self, lines: bytes, first_line: int, steps: Mapping[int | None, list[LineStep]], marks: Sequence[bytes] = ()
    ) -> Sifted:
        sifted, kept = Sifted(b""), []
        for at, line in enumerate([lines] if self.is_document else lines.split(b"\n")):
            number = first_line + at
            own = steps.get(number, [])
            if line and self._goes(line, number, own, at < len(marks) and marks[at] in self.marks):
                line = b""
                sifted.gone.add(number)
                going = [step for step in own if not self._is_copy or self._is_old or step.intent not in SETTINGS]
            elif any(step.is_new_action for step in own):
                going = []
            else:
                line = self.texts.hide(line)
                going = [step for step in own if step.intent not in SETTINGS and (step.text or "") in self.texts]
            sifted.textless.update((number, step.intent) for step in going)
            kept.append(line)
        sifted.lines = b"\n".join(kept)
        return sifted

    def _goes(self, line: bytes, number: int, steps: list[LineStep], is_marked: bool) -> bool:
        records = self.reader.parse(line).records
        time = _time_in(records) or next((step.time for step in steps if step.time), None)
        is_new = any(step.is_new_action for step in steps)
        if time:
            self._is_old = time < self.before
        elif is_new and not self.starts_old:
            self._is_old = False
        if any(step.is_copy for step in steps):
            self._is_copy = True
        elif is_new or (time and time > self.copied_before):
            self._is_copy = False
        may_repeat = self.lacks_texts and not is_new and bool(records)
        is_known = is_marked or (not time and (number <= self.leading or may_repeat))
        return self._is_summary(records, steps) or self._is_old or self._is_copy or is_known

    def _is_summary(self, records: Sequence[Json], steps: list[LineStep]) -> bool:
        """A compaction's summary is its own text, or else the notice that comes next."""
        is_summary = any(map(self.reader.is_summary, records))
        for step in (step for step in steps if step.intent not in SETTINGS):
            is_summary |= self._follows_compaction and step.intent == "notice"
            self._follows_compaction = step.intent == "compaction"
            is_summary |= self._follows_compaction and " " in (step.text or "")
        return is_summary and self.drops_summaries
