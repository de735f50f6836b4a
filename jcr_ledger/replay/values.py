"""Whole values and source lines for many steps at a time, unpacking each chunk of kept lines once."""

import re
import sqlite3
from collections import deque

from jcr_ledger.record.texts import salted_digest
from jcr_ledger.store.kept import is_salt, kept_chunks, values_in

_STORED = """
    SELECT t.text, t.salt, coalesce(e.input_digest, e.output_digest), e.source_id, e.version, e.line
    FROM events e JOIN texts t ON t.seq = e.seq WHERE e.event_id = ?
"""
_SIDE_FILES = """
    SELECT source_id, version FROM versions
    WHERE session_id = :session AND format = 'side-file' AND substr(path, -length(:name)) = :name
    ORDER BY seq DESC LIMIT 1
"""
# Claude Code moves a large output to a file of its own, and leaves the file's name and a preview.
_SPILLED = re.compile(r"<persisted-output>[^\n]*\n?[^\n]*tool-results[\\/]([\w.-]+)")


class Values:
    """Every method gives None for what was erased or never kept."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._recent: deque[tuple[str, int, int, str, list[bytes]]] = deque(maxlen=6)

    def line(self, source_id: str | None, version: int | None, number: int | None) -> tuple[str, bytes] | None:
        """The source's format, and one of its redacted lines."""
        if source_id is None or version is None or number is None:
            return None
        if found := self._recent_line(source_id, version, number):
            return found
        for chunk in kept_chunks(self._db, source_id, version, number):
            lines = [chunk.lines] if chunk.is_document else chunk.lines.split(b"\n")
            self._recent.appendleft((source_id, version, chunk.first_line, chunk.format, lines))
        return self._recent_line(source_id, version, number)

    def _recent_line(self, source_id: str, version: int, number: int) -> tuple[str, bytes] | None:
        for *place, first, format_name, lines in self._recent:
            if place == [source_id, version] and 0 <= number - first < len(lines) and lines[number - first].strip():
                return format_name, lines[number - first].rstrip(b"\r\n")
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
        found = self.line(source_id, version, number)
        values = values_in(*found) if found else []
        return next((value for value in values if salted_digest(salt, value.encode()) == digest), None)

    def spilled(self, session_id: str, output: str | None) -> str | None:
        """The side file that an output was moved to."""
        if named := _SPILLED.match(output or ""):
            for source_id, version in self._db.execute(_SIDE_FILES, {"session": session_id, "name": named[1]}):
                lines = b"".join(chunk.lines for chunk in kept_chunks(self._db, source_id, version))
                return lines.decode(errors="replace") or None
        return None
