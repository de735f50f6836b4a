"""The paths that calls changed or read. Each is found by one step in an index, however many calls named it."""

import sqlite3
from collections.abc import Iterator

_DISTINCT = """
    WITH RECURSIVE found(name) AS (
      SELECT (SELECT min({column}) FROM {rows} AND {column} >= :low)
      UNION ALL SELECT (SELECT min({column}) FROM {rows} AND {column} > name) FROM found WHERE name < :high
    )
    SELECT name FROM found WHERE name < :high
"""
_CHANGED = _DISTINCT.format(column="value", rows="summary_effects WHERE kind = 'file'")
_READ = _DISTINCT.format(column="path", rows="summary_reads WHERE 1")
# SQLite sorts bytes after every text.
_END = b""


def changed_paths(db: sqlite3.Connection, low: str = "", high: str | bytes = _END) -> Iterator[str]:
    """In order, from `low` up to but without `high`."""
    return (path for (path,) in db.execute(_CHANGED, {"low": low, "high": high}))


def read_paths(db: sqlite3.Connection, low: str = "", high: str | bytes = _END) -> Iterator[str]:
    """In order, from `low` up to but without `high`."""
    return (path for (path,) in db.execute(_READ, {"low": low, "high": high}))
