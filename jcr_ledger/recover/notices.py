"""Changes to a file that the client noticed, and that none of its calls made."""

import json
import sqlite3
from collections.abc import Iterator
from functools import cache

from jcr_ledger.clients.contents import Noticed
from jcr_ledger.clients.records import parse_line
from jcr_ledger.clients.registry import client_named
from jcr_ledger.recover.calls import RecordedCall
from jcr_ledger.store.chunks import checked_lines

# About a megabyte each.
_MOST_CHUNKS = 40
_CHUNKS = """
    SELECT DISTINCT s.seq, s.client, kept.output_digest
    FROM json_each(?) given CROSS JOIN events e ON e.seq = given.value
    CROSS JOIN snapshots s ON s.source_id = e.source_id AND s.version = e.version AND s.lines >= e.line
    CROSS JOIN chunks c ON c.seq = s.seq CROSS JOIN events kept ON kept.seq = s.seq
    ORDER BY s.seq LIMIT ?
"""


class Notices:
    """They are no steps, so they are looked for in the kept lines that follow the file's calls."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db, self._in_chunk = db, cache(self._read)

    def after(self, calls: list[RecordedCall]) -> Iterator[Noticed]:
        for chunk in self._db.execute(_CHUNKS, (json.dumps([call.seq for call in calls]), _MOST_CHUNKS)).fetchall():
            yield from self._in_chunk(*chunk)

    def _read(self, seq: int, client: str, digest: bytes) -> list[Noticed]:
        contents = client_named(client).contents
        if not contents.notice_mark or contents.notice_mark not in (lines := checked_lines(self._db, seq, digest)):
            return []
        marked = (line for line in lines.split(b"\n") if contents.notice_mark in line)
        return [each for line in marked for record in parse_line(line).records if (each := contents.noticed(record))]
