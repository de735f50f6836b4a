"""The newest events of the open transaction, so that the derivation need not read back what was just inserted."""

from collections import deque
from collections.abc import Iterable

import msgspec

from jcr_ledger.record.event import StoredEvent
from jcr_ledger.record.texts import Text

MAX_BYTES = 12 << 20
_EVENT_BYTES = 1200


class RecentInput(msgspec.Struct, gc=False):
    """A call's text, and what a worker has made of it."""

    text: Text
    prepared: bytes | None


class Recent:
    """Both are by `seq`. Whatever is missing here is in the database."""

    def __init__(self) -> None:
        self.events: dict[int, StoredEvent] = {}
        self.inputs: dict[int, RecentInput] = {}
        self._runs: deque[tuple[list[int], int]] = deque()
        self._bytes = 0

    def add(self, events: dict[int, StoredEvent], inputs: dict[int, RecentInput]) -> None:
        size = _EVENT_BYTES * len(events) + sum([len(each.text.text or "") for each in inputs.values()])
        self.events |= events
        self.inputs |= inputs
        self._runs.append((list(events), size))
        self._bytes += size
        self._shrink_to(MAX_BYTES)

    def clear(self) -> None:
        self._shrink_to(0)

    def _shrink_to(self, limit: int) -> None:
        while self._bytes > limit:
            seqs, size = self._runs.popleft()
            self.forget(seqs)
            self._bytes -= size

    def forget(self, seqs: Iterable[int]) -> None:
        for seq in seqs:
            self.events.pop(seq, None)
            self.inputs.pop(seq, None)
