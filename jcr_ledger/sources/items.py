"""A session in a store that its client changes in place, such as a database, as a source that only grows.

Each import appends a line for every item that is new or has changed, and notes the items that the client deleted.
The snapshot events say which item each line is, by a keyed digest of its id.
"""

from collections import deque
from collections.abc import Iterator

from jcr_ledger.clients.contract import DeletedItem, ItemSource
from jcr_ledger.record.snapshot import SnapshotData
from jcr_ledger.sources.changes import Change
from jcr_ledger.sources.fingerprints import Marker, split_marks
from jcr_ledger.sources.history import History
from jcr_ledger.store.content import StoredSnapshot


class ItemChanges:
    """Only a store that was imported before can have lost items, unless it says so. Another may be an older copy."""

    def __init__(self, source: ItemSource, history: History, change: Change, marker: Marker, was_seen: bool) -> None:
        recorded = history.of_version(change.resumed.source_id, change.resumed.version) if change.resumed else []
        self._source, self._marker, self._was_seen = source, marker, was_seen and not source.is_left_behind
        self._marks = {mark for each in recorded for mark in split_marks(each.snapshot.marks)}
        self._held: set[str] = set()
        self._deleted: set[str] = set()
        for data in (SnapshotData.of(each.event) for each in recorded):
            self._held.update(data.items)
            self._deleted = self._deleted.union(data.deleted).difference(data.returned)
        self._present: set[str] = set()
        self._said_deleted: set[str] = set()
        self._unrecorded: deque[str] = deque()

    def lines(self) -> Iterator[bytes]:
        for each in self._source.items():
            item, line = self._marker.text(each[0]), each[1]
            (self._said_deleted if isinstance(each, DeletedItem) else self._present).add(item)
            if self._marker.line(line) not in self._marks:
                self._unrecorded.append(item)
                yield line

    def data(self, lines: int, reached_end: bool) -> SnapshotData:
        """For the chunk that holds the next so many lines."""
        data = SnapshotData(items=[self._unrecorded.popleft() for _ in range(lines)])
        deleted = self._said_deleted.intersection(data.items)
        if reached_end:
            gone = self._held - self._present if self._was_seen else self._held & self._said_deleted
            deleted |= gone - self._deleted
            data.returned = sorted(self._deleted & self._present) if self._was_seen else []
        data.deleted = sorted(deleted)
        self._deleted |= deleted
        return data


def lines_of_items(recorded: list[StoredSnapshot], items: list[str]) -> set[tuple[int | None, int | None]]:
    """The version and number of each line that shows one of these items."""
    wanted = set(items)
    return {
        (each.snapshot.version, number)
        for each in recorded
        for number, item in enumerate(SnapshotData.of(each.event).items, each.snapshot.first_line)
        if item in wanted
    }
