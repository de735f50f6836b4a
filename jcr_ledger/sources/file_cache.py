"""Which files earlier imports read, so that an unchanged one costs a single `stat`."""

import os
import sqlite3
from pathlib import Path
from typing import NamedTuple

from jcr_ledger import clients
from jcr_ledger.sources.fingerprints import Marker


class CachedFile(NamedTuple):
    stamp: str
    source_id: str
    size: int


def stamp_of(status: os.stat_result) -> str:
    # The change time gives away a rewrite that keeps size and modification time.
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def no_transcript(status: os.stat_result) -> CachedFile:
    """What is remembered of a file that today's readers do not know."""
    return CachedFile(f"{stamp_of(status)} unknown to {clients.VERSION}", "", 0)


class FileCache:
    """Rows are sealed with the privacy key, so that an edit of this table cannot hide a file from import."""

    def __init__(self, db: sqlite3.Connection, marker: Marker) -> None:
        self._db, self._marker = db, marker

    def _seal(self, place: str, seen: CachedFile) -> str:
        return self._marker.text(f"{place} {seen.stamp} {seen.source_id} {seen.size}")

    def get(self, path: Path) -> CachedFile | None:
        place = self._marker.text(str(path))
        row = self._db.execute(
            "SELECT stamp, source_id, size, seal FROM seen_files WHERE place = ?", (place,)
        ).fetchone()
        return CachedFile(*row[:3]) if row and row[3] == self._seal(place, CachedFile(*row[:3])) else None

    def put(self, path: Path, seen: CachedFile) -> None:
        place = self._marker.text(str(path))
        self._db.execute("REPLACE INTO seen_files VALUES (?, ?, ?, ?, ?)", (place, *seen, self._seal(place, seen)))
