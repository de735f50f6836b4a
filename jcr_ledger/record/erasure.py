"""What an erasure event says went: the texts and kept lines beside the events in some ranges of `seq`."""

from bisect import bisect_right
from collections.abc import Iterable

import msgspec

from jcr_ledger.record.vocabulary import ERASURE_CHAIN

SESSION_ERASURES = f"{ERASURE_CHAIN}:"


class Erasure(msgspec.Struct, omit_defaults=True):
    """`kind` is `session`, `before`, `value`, or `steps` where a value took with it the steps that held it."""

    kind: str
    ranges: list[tuple[int, int]]
    # Lines older than this stay out, should the source bring them again.
    before: str | None = None

    @classmethod
    def parse(cls, data: str | None) -> "Erasure":
        return msgspec.json.decode(data or "", type=cls)


def as_ranges(numbers: Iterable[int]) -> list[tuple[int, int]]:
    """Runs of consecutive numbers, each as its first and last."""
    ranges: list[tuple[int, int]] = []
    for number in sorted(numbers):
        first = ranges.pop()[0] if ranges and ranges[-1][1] == number - 1 else number
        ranges.append((first, number))
    return ranges


class Erased:
    """The events whose content is gone."""

    def __init__(self, erasures: Iterable[Erasure]) -> None:
        self._firsts: list[int] = []
        self._lasts: list[int] = []
        for first, last in sorted(each for erasure in erasures for each in erasure.ranges):
            if self._lasts and first <= self._lasts[-1]:
                self._lasts[-1] = max(last, self._lasts[-1])
            else:
                self._firsts.append(first)
                self._lasts.append(last)

    def __contains__(self, seq: int) -> bool:
        at = bisect_right(self._firsts, seq)
        return at > 0 and seq <= self._lasts[at - 1]
