"""What an erasure event says went: the texts and kept lines beside the events in some ranges of `seq`."""

from bisect import bisect_right
from collections.abc import Iterable

import msgspec

from jcr_ledger.record.event import Event
from jcr_ledger.record.vocabulary import ERASURE_CHAIN

SESSION_ERASURES = f"{ERASURE_CHAIN}:"
LINE_TRACES = "ledger:line-traces:"
ABSENT_STEPS = "ledger:absent-steps"
REDACTIONS = "ledger:redactions"
PATTERNS = "ledger:patterns"


class Erasure(msgspec.Struct, omit_defaults=True):
    """One session's loss. docs/format.md describes each `kind` and `cause`."""

    kind: str
    ranges: list[tuple[int, int]]
    # Lines older than this stay out, should the source bring them again.
    before: str | None = None
    # Absent if a person named the session, time or value.
    cause: str | None = None

    @classmethod
    def parse(cls, data: str | None) -> "Erasure":
        return msgspec.json.decode(data or "", type=cls)

    @property
    def takes_lines(self) -> bool:
        """Whether whole lines went, and not only a value in them."""
        return self.kind not in ("value", "steps")


class LineTraces(msgspec.Struct, omit_defaults=True):
    """How later imports know a session's erased lines, and what repeats them. It holds no text."""

    # Keyed digests of the texts on those lines (see `privacy.repeats`), and the privacy key that they need.
    texts: str = ""
    key_id: str = ""
    # How many lines went from the start of each source.
    leading: dict[str, int] = {}
    # Sessions whose erased history this one copied or continues.
    origins: list[str] = []


class LeftOut(msgspec.Struct, omit_defaults=True):
    """Part of a snapshot event's `data`, where the source copies or continues sessions that were erased."""

    erased_origins: list[str] = []
    lines_left_out: int = 0

    @classmethod
    def of(cls, event: Event) -> "LeftOut":
        return msgspec.json.decode(event.data, type=cls) if event.data else cls()


def step_name(step_key: str, intent: str) -> str:
    """The same for every copy of a step. The intent tells a call from its result, which share a key."""
    return f"{step_key} {intent}"


def as_ranges(numbers: Iterable[int]) -> list[tuple[int, int]]:
    """Runs of consecutive numbers, each as its first and last."""
    ranges: list[tuple[int, int]] = []
    for number in sorted(numbers):
        first = ranges.pop()[0] if ranges and ranges[-1][1] == number - 1 else number
        ranges.append((first, number))
    return ranges


class Ranges:
    """The numbers in some runs, each given as its first and last."""

    def __init__(self, ranges: Iterable[tuple[int, int]]) -> None:
        self._firsts: list[int] = []
        self._lasts: list[int] = []
        for first, last in sorted(ranges):
            if self._lasts and first <= self._lasts[-1]:
                self._lasts[-1] = max(last, self._lasts[-1])
            else:
                self._firsts.append(first)
                self._lasts.append(last)

    def __contains__(self, seq: int) -> bool:
        at = bisect_right(self._firsts, seq)
        return at > 0 and seq <= self._lasts[at - 1]


class Erased(Ranges):
    """The events whose content is gone."""

    def __init__(self, erasures: Iterable[Erasure]) -> None:
        super().__init__(each for erasure in erasures for each in erasure.ranges)
