"""A step's whole value. An event's text may be only a preview; the rest is read again from the kept line."""

import sqlite3
from collections import deque
from io import BytesIO

from jcr_ledger.clients.reader import SHAPE_ERRORS, Identity, ParsedStep
from jcr_ledger.clients.registry import format_named
from jcr_ledger.record.texts import salted_digest
from jcr_ledger.store.chunks import is_salt, kept_chunks

_STORED = """
    SELECT t.text, t.salt, coalesce(e.input_digest, e.output_digest), e.source_id, e.version, e.line
    FROM events e JOIN texts t ON t.seq = e.seq WHERE e.event_id = ?
"""


class Values:
    """Whole values and source lines, or None for what was erased or never kept.

    Keep one for many steps: it holds the last few chunks unpacked.
    """

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._recent: deque[tuple[str, int, int, str, list[bytes]]] = deque(maxlen=6)

    def line(self, source_id: str | None, version: int | None, number: int | None) -> tuple[str, bytes] | None:
        """The source's format, and one of its redacted lines."""
        found = self._with_ending(source_id, version, number)
        return found and (found[0], found[1].rstrip(b"\r\n"))

    def _with_ending(self, source_id: str | None, version: int | None, number: int | None) -> tuple[str, bytes] | None:
        """This does not copy a huge line, which has its chunk to itself."""
        if source_id is None or version is None or number is None:
            return None
        if found := self._recent_line(source_id, version, number):
            return found
        for chunk in kept_chunks(self._db, source_id, version, number):
            lines = [chunk.lines] if chunk.is_document else list(BytesIO(chunk.lines))
            self._recent.appendleft((source_id, version, chunk.first_line, chunk.format, lines))
        return self._recent_line(source_id, version, number)

    def _recent_line(self, source_id: str, version: int, number: int) -> tuple[str, bytes] | None:
        for *place, first, format_name, lines in self._recent:
            at = number - first
            if place == [source_id, version] and 0 <= at < len(lines) and not lines[at].isspace():
                return format_name, lines[at]
        return None

    def whole(self, event_id: str | None) -> str | None:
        """A step's text in full: the one that its digest covers."""
        text, salt, digest, source_id, version, number = (
            self._db.execute(_STORED, (event_id,)).fetchone() or (None,) * 6
        )
        if not isinstance(text, str) or not is_salt(salt):
            return None
        if salted_digest(salt, text.encode()) == digest:
            return text
        found = self._with_ending(source_id, version, number)
        values = values_in(*found) if found else []
        return next((value for value in values if salted_digest(salt, value.encode()) == digest), None)


class _ValueSink(list[str]):
    project: str | None = None

    intent: str | None = None

    def emit(self, step: ParsedStep) -> str:
        if step.value is not None and self.intent in (None, step.intent):
            self.append(step.value)
        return "event"

    def mark(self, text: str) -> str:
        return str(hash(text))

    def recall(self, event_id: str) -> None:
        return None

    def hold(self, text: str) -> int:
        self.append(text)
        return len(self) - 1

    def held(self, line: int) -> str:
        return self[line]


def values_in(format_name: str, line: bytes, intent: str | None = None) -> list[str]:
    """The whole text of each step that a line holds, as far as the line shows by itself."""
    values = _ValueSink()
    values.intent = intent
    reader = format_named(format_name).reader(Identity(""), "", None, values)
    for record in reader.parse(line).records:
        try:
            reader.read(record)
        except SHAPE_ERRORS:
            continue
    return values
