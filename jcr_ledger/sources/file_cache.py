"""Each place where a source was seen, and what the file there held. An unchanged file then costs a single `stat`."""

import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from jcr_ledger.clients.registry import reader_versions
from jcr_ledger.sources.fingerprints import Marker
from jcr_ledger.stamps import stamp_of


class Held(NamedTuple):
    """The first `size` bytes of a version."""

    version: int
    size: int


class CachedFile(NamedTuple):
    """`version` is 0 in the rows of release 0.1.0, and for a file that is no source."""

    stamp: str
    source_id: str = ""
    size: int = 0
    version: int = 0


def readers_stamp() -> str:
    """Differs whenever a reader is added or changed."""
    return f"{crc32(repr(reader_versions()).encode()):08x}"


def no_transcript(status: os.stat_result) -> CachedFile:
    """What is remembered of a file that today's readers do not know."""
    return CachedFile(f"{stamp_of(status)} unknown to {readers_stamp()}")


class FileCache:
    """Rows are sealed with the privacy key, so that an edit of this table cannot hide a file from import.

    A place is a path, or any other name that an import wants to remember a stamp under.
    """

    def __init__(self, db: sqlite3.Connection, marker: Marker) -> None:
        self._db, self._marker = db, marker

    def _seal(self, *columns: object) -> str:
        return self._marker.text(" ".join(map(str, columns)))

    def _rows(self, where: str, value: str) -> Iterator[CachedFile]:
        sql = f"SELECT place, stamp, source_id, size, seal FROM seen_files WHERE {where}"
        for place, stamp, source, size, seal in self._db.execute(sql, (value,)).fetchall():
            if seal == self._seal(place, stamp, source, size):
                source_id, _, version = source.partition("@")
                yield CachedFile(stamp, source_id, size, int(version or 0))

    def get(self, place: Path | str) -> CachedFile | None:
        return next(self._rows("place = ?", self._marker.text(str(place))), None)

    def places_of(self, source_id: str) -> Iterator[CachedFile]:
        return self._rows("instr(source_id, ?) = 1", source_id)

    def put(self, place: Path | str, seen: CachedFile) -> None:
        source = f"{seen.source_id}@{seen.version}" if seen.version else seen.source_id
        columns = (self._marker.text(str(place)), seen.stamp, source, seen.size)
        self._db.execute("REPLACE INTO seen_files VALUES (?, ?, ?, ?, ?)", (*columns, self._seal(*columns)))

    def held(self, seen: CachedFile) -> Held | None:
        # Release 0.1.0 gave a size only to a file that held all of the newest version.
        sql = "SELECT max(version) FROM snapshots WHERE source_id = ? AND bytes_read = ?"
        version = seen.version or self._db.execute(sql, (seen.source_id, seen.size)).fetchone()[0]
        return Held(version, seen.size) if version else None
