"""Chunks: the runs of redacted lines that the ledger keeps of each source, each beside its snapshot event.

Every reader of a chunk goes through `open_chunk`, which checks the lines against the event's digest.
"""

import sqlite3
from collections.abc import Iterator
from io import BytesIO
from typing import NamedTuple, TypeGuard

from jcr_ledger.compression import zstd
from jcr_ledger.errors import TamperedError
from jcr_ledger.record.texts import SALT_BYTES, salted_digest

MAX_CHUNK = 1 << 30
_BLOCK = 4 << 20

_STORED = "SELECT c.data, t.salt FROM chunks c JOIN texts t USING (seq) WHERE seq = ?"
_OF_VERSION = """
    SELECT s.seq, s.first_line, s.format, s.is_document, e.output_digest
    FROM snapshots s JOIN chunks c ON c.seq = s.seq JOIN events e ON e.seq = s.seq
    WHERE s.source_id = :source AND s.version = :version AND (:line IS NULL OR :line BETWEEN s.first_line AND s.lines)
    ORDER BY s.first_line, s.bytes_read
"""


class Chunk(NamedTuple):
    first_line: int
    format: str
    is_document: bool
    lines: bytes


def pack_chunk(lines: bytes) -> bytes:
    # The next level takes half as long again, and saves 4%.
    return zstd.compress(lines, 2)


def open_chunk(data: object, salt: object, digest: object) -> bytes | None:
    """The lines, or None unless `data` is exactly one zstd frame that holds the lines with this salted digest."""
    if not isinstance(data, bytes) or not is_salt(salt):
        return None
    decompressor, unpacked = zstd.ZstdDecompressor(), BytesIO()
    try:
        # In one call, a huge line would take twice its size in memory.
        unpacked.write(decompressor.decompress(data, _BLOCK))
        while not (decompressor.eof or decompressor.needs_input) and unpacked.tell() < MAX_CHUNK:
            unpacked.write(decompressor.decompress(b"", _BLOCK))
    except zstd.ZstdError:
        return None
    lines, is_one_frame = unpacked.getvalue(), decompressor.eof and not decompressor.unused_data
    return lines if is_one_frame and salted_digest(salt, lines) == digest else None


def is_salt(value: object) -> TypeGuard[bytes]:
    # With a longer salt, the start of what it covers could be moved into it unnoticed.
    return isinstance(value, bytes) and len(value) == SALT_BYTES


def checked_lines(db: sqlite3.Connection, seq: int, digest: bytes | None) -> bytes:
    """The lines of a snapshot that must have some. `digest` is its event's `output_digest`."""
    data, salt = db.execute(_STORED, (seq,)).fetchone() or (None, None)
    if (lines := open_chunk(data, salt, digest)) is None:
        raise TamperedError(f"the lines kept by event number {seq} were changed", "evidence_digest_mismatch", seq)
    return lines


def kept_chunks(db: sqlite3.Connection, source_id: str, version: int, line: int | None = None) -> Iterator[Chunk]:
    """One version of a source in order, or only the part that holds `line`. Lines erased or never kept are absent."""
    wanted = {"source": source_id, "version": version, "line": line}
    for seq, first_line, format_name, is_document, digest in db.execute(_OF_VERSION, wanted):
        if lines := checked_lines(db, seq, digest):
            yield Chunk(first_line, format_name, bool(is_document), lines)
