"""The newest events of the open transaction, so that the derivation need not read back what was just inserted."""

from collections import deque
from collections.abc import Iterable

from jcr_ledger.record.event import StoredEvent
from jcr_ledger.record.texts import Text

MAX_BYTES = 12 << 20
_EVENT_BYTES = 1200


class Recent:
    """All are by `seq`. Whatever is missing here is in the database."""

    def __init__(self) -> None:
        self.events: dict[int, StoredEvent] = {}
        self.texts: dict[int, Text] = {}
        self.prepared: dict[int, bytes] = {}
        self._runs: deque[tuple[list[int], int]] = deque()
        self._bytes = 0

    def add(self, events: dict[int, StoredEvent], texts: dict[int, Text], prepared: dict[int, bytes]) -> None:
        size = _EVENT_BYTES * len(events) + sum([len(text.text or "") for text in texts.values()])
        self.events |= events
        self.texts |= texts
        self.prepared |= prepared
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
            if self.texts.pop(seq, None):
                self.prepared.pop(seq, None)
