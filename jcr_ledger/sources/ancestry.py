"""How the versions of one source came from each other.

They form a tree. Each but the first has an origin: the part of an earlier version that its file held until then.
Two copies that grow apart are two branches, and each is appended to by itself.
"""

from collections import defaultdict
from collections.abc import Iterator
from io import BytesIO
from typing import NamedTuple

from jcr_ledger.record.snapshot import EXCUSES, Origin, Snapshot, SnapshotData
from jcr_ledger.sources.fingerprints import length_of, split_marks
from jcr_ledger.sources.history import History
from jcr_ledger.store.content import StoredSnapshot


class KeptLine(NamedTuple):
    """`mark` is None for a line that was imported in two parts, and `text` for one that is not kept."""

    number: int
    mark: bytes | None
    text: bytes | None


class Ancestry:
    def __init__(self, history: History, source_id: str) -> None:
        self.history, self.source_id = history, source_id
        self._marks: dict[int, dict[int, bytes]] = {}
        self.snapshots: defaultdict[int, list[StoredSnapshot]] = defaultdict(list)
        self.origins: dict[int, Origin] = {}
        before: Snapshot | None = None
        for each in history.sources.get(source_id, ()):
            version = each.snapshot.version
            if before and version not in self.snapshots:
                # Release 0.1.0 recorded no origin: each version followed the one before.
                self.origins[version] = Origin(before.version, before.lines)
            if origin := SnapshotData.of(each.event).origin:
                self.origins[version] = origin
            self.snapshots[version].append(each)
            before = each.snapshot if each.snapshot.purpose == "import" else before

    def imports(self, version: int) -> list[StoredSnapshot]:
        return [each for each in self.snapshots[version] if each.snapshot.purpose == "import"]

    def change(self, version: int) -> str:
        """How the version came about, as far as is known by now."""
        changes = [each.snapshot.change for each in self.snapshots[version]]
        return next((change for change in changes if change in EXCUSES), changes[0])

    def back_from(self, origin: Origin | None) -> Iterator[Origin]:
        """An origin, that version's own, and so on."""
        while origin:
            yield origin
            origin = self.origins.get(origin.version)

    def marks(self, version: int) -> dict[int, bytes]:
        """By line. One that was imported in two parts has the mark of the first."""
        if version not in self._marks:
            self._marks[version] = dict(reversed(list(self.history.marks(self.source_id, version))))
        return self._marks[version]


def kept_lines(history: History, state: Snapshot) -> Iterator[KeptLine]:
    """Every line of a version up to this snapshot of it."""
    marks: dict[int, bytes | None] = {}
    for _, _, each in history.of_version(state.source_id, state.version):
        if each.bytes_read <= state.bytes_read and not state.is_document:
            for number, mark in enumerate(split_marks(each.marks), each.first_line):
                marks[number] = None if number in marks else mark
    texts = _texts(history, state)
    waiting = next(texts, None)
    for number in range(1, state.lines + 1):
        text, own = None, marks.get(number)
        if waiting and waiting[0] == number:
            text, waiting = waiting[1], next(texts, None)
        was_erased = text == b"\n" and own is not None and length_of(own) > 1
        yield KeptLine(number, own, None if was_erased else text)


def _texts(history: History, state: Snapshot) -> Iterator[tuple[int, bytes]]:
    """A line that was imported before its LF came is joined up again."""
    held: tuple[int, bytes] | None = None
    for (_, _, snapshot), lines in history.chunks(state.source_id, state.version):
        if snapshot.bytes_read > state.bytes_read:
            break
        for number, line in enumerate(BytesIO(lines), snapshot.first_line):
            if held and held[0] == number:
                line = held[1] + line
            elif held:
                yield held
            held = number, line
    if held:
        yield held
