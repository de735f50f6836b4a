"""Which of a source's lines fall under the erasure of a session or of a time."""

from collections.abc import Container, Sequence

from jcr_ledger.clients.formats import Format
from jcr_ledger.clients.records import timestamp
from jcr_ledger.sources.fingerprints import split_marks
from jcr_ledger.sources.history import History

_TIME_FIELDS = ("timestamp", "time", "ts")


def time_of(reader: Format, line: bytes) -> str | None:
    times = (timestamp(record.get(field)) for record in reader.parse(line).records for field in _TIME_FIELDS)
    return next(filter(None, times), None)


class ErasedLines:
    """A line is old if its time is. One with no time goes with the line before it."""

    def __init__(
        self, reader: Format, is_document: bool, before: str, starts_old: bool, marks: Container[bytes] = ()
    ) -> None:
        self._reader, self._is_document, self._before, self._marks = reader, is_document, before, marks
        self._is_old = starts_old

    @classmethod
    def coming_back(
        cls, history: History, source_id: str, reader: Format, is_document: bool, is_rewrite: bool
    ) -> "ErasedLines | None":
        """Clients copy old lines when they compact, and a rewrite brings all of them again."""
        if not (before := max((erasure.before or "" for erasure in history.erasures), default="")):
            return None
        ends = [erasure.ranges[-1][1] for erasure in history.erasures if erasure.kind == "session"]
        erased = (each for each in history.sources.get(source_id, ()) if 0 < each.seq <= max(ends, default=0))
        marks = {mark for each in erased for mark in split_marks(each.snapshot.marks)}
        # In a rewrite the session's very last moment is old too. In an append it may be new.
        return cls(reader, is_document, before + "~" * is_rewrite, is_rewrite, marks)

    def among(self, lines: bytes, first_line: int, marks: Sequence[bytes] = ()) -> set[int | None]:
        old: set[int | None] = set()
        for at, line in enumerate([lines] if self._is_document else lines.removesuffix(b"\n").split(b"\n")):
            if time := time_of(self._reader, line):
                self._is_old = time < self._before
            if self._is_old or (at < len(marks) and marks[at] in self._marks):
                old.add(first_line + at)
        return old

    def blanked(self, lines: bytes, first_line: int, old: Container[int | None]) -> bytes:
        """Each old line is left empty, so that the others keep their numbers."""
        if self._is_document:
            return b"" if first_line in old else lines
        return b"\n".join(b"" if number in old else line for number, line in enumerate(lines.split(b"\n"), first_line))
