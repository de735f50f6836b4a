"""The redacted lines that the ledger keeps of each source, and the values that a line holds.

Lines are checked against their event's digest on the way out. Those erased or never kept are simply absent.
"""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple, TypeGuard

from jcr_ledger.clients.formats import FORMATS
from jcr_ledger.clients.reader import SHAPE_ERRORS, Identity, ParsedStep
from jcr_ledger.errors import TamperedError
from jcr_ledger.record.texts import SALT_BYTES, salted_digest
from jcr_ledger.store.content import unpack_chunk

_CHUNKS = """
    SELECT s.seq, s.first_line, s.lines, s.format, s.is_document, c.data, t.salt, e.output_digest
    FROM snapshots s JOIN chunks c ON c.seq = s.seq JOIN texts t ON t.seq = s.seq JOIN events e ON e.seq = s.seq
    WHERE s.source_id = :source AND s.version = :version AND (:line IS NULL OR :line BETWEEN s.first_line AND s.lines)
    ORDER BY s.first_line, s.bytes_read
"""


class Chunk(NamedTuple):
    first_line: int
    format: str
    is_document: bool
    lines: bytes


def kept_chunks(db: sqlite3.Connection, source_id: str, version: int, line: int | None = None) -> Iterator[Chunk]:
    """One version of a source in order, or only the part that holds `line`."""
    wanted = {"source": source_id, "version": version, "line": line}
    for seq, first_line, last_line, format_name, is_document, data, salt, digest in db.execute(_CHUNKS, wanted):
        lines = unpack_chunk(data)
        if lines is None or not is_salt(salt) or salted_digest(salt, lines) != digest:
            message = f"kept lines {first_line} to {last_line} of source {source_id} were changed"
            raise TamperedError(message, "evidence_digest_mismatch", seq)
        if lines:
            yield Chunk(first_line, format_name, bool(is_document), lines)


def is_salt(value: object) -> TypeGuard[bytes]:
    # With a longer salt, the start of what it covers could be moved into it unnoticed.
    return isinstance(value, bytes) and len(value) == SALT_BYTES


class _Values(list[str]):
    def emit(self, step: ParsedStep) -> str:
        if step.value is not None:
            self.append(step.value)
        return "event"

    def mark(self, text: str) -> str:
        return str(hash(text))

    def recall(self, event_id: str) -> None:
        return None


def values_in(format_name: str, line: bytes) -> list[str]:
    """The whole text of each step that a line holds, as far as the line shows by itself."""
    values = _Values()
    reader = FORMATS[format_name](Identity(""), "", None, values)
    for record in reader.parse(line).records:
        try:
            reader.read(record)
        except SHAPE_ERRORS:
            continue
    return values
