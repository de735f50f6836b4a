"""Chunks: the runs of redacted lines that the ledger keeps of each source, each beside its snapshot event.

Every reader of a chunk goes through `open_chunk`, which checks the lines against the event's digest.
"""

import sqlite3
from collections.abc import Callable, Iterator
from hashlib import sha256
from io import BytesIO
from typing import NamedTuple, TypeGuard

from jcr_ledger.compression import zstd
from jcr_ledger.errors import TamperedError
from jcr_ledger.record.texts import SALT_BYTES

MAX_CHUNK = 1 << 30
_PIECE = 1 << 15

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
    lines = BytesIO()
    return lines.getvalue() if is_intact(data, salt, digest, lines.write) else None


def is_intact(data: object, salt: object, digest: object, take: Callable[[bytes], object] = len) -> bool:
    """The check of `open_chunk`. The lines go to `take` piece by piece, so they need not be held in memory."""
    if not isinstance(data, bytes) or not is_salt(salt):
        return False
    decompressor, found = zstd.ZstdDecompressor(), sha256(salt)
    try:
        for number in range(MAX_CHUNK // _PIECE):
            found.update(piece := decompressor.decompress(b"" if number else data, _PIECE))
            take(piece)
            if decompressor.eof or decompressor.needs_input:
                break
    except zstd.ZstdError:
        return False
    return decompressor.eof and not decompressor.unused_data and found.digest() == digest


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
