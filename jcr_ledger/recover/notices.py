"""Changes to a file that the client noticed or that its hooks may have made, and that none of its calls shows."""

import json
import sqlite3
from collections.abc import Iterator
from functools import cache

from jcr_ledger.clients.contents import Noticed
from jcr_ledger.clients.records import parse_line
from jcr_ledger.clients.registry import client_named
from jcr_ledger.recover.calls import RecordedCall
from jcr_ledger.recover.suspects import may_format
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

    def doubt(
        self, path: str, calls: list[RecordedCall], changes: list[RecordedCall], since: str, until: str
    ) -> str | None:
        """`calls` are the file's own since it was last seen, and `changes` those of them that changed it."""
        changing = {call.call_id for call in changes}
        for each in self._after(calls):
            # A hook that follows an edit is a part of it.
            if each.timestamp <= since or (each.timestamp >= until and not (each.hook and each.call_id)):
                continue
            if each.hook is None:
                if each.path == path and not (each.call_id and each.call_id in changing):
                    return each.why
            elif changes and each.call_id in (None, *changing) and may_format(each.hook, path):
                return f"the hook `{' '.join(each.hook.split())[-60:]}` may have changed it"
        return None

    def _after(self, calls: list[RecordedCall]) -> Iterator[Noticed]:
        for chunk in self._db.execute(_CHUNKS, (json.dumps([call.seq for call in calls]), _MOST_CHUNKS)).fetchall():
            yield from self._in_chunk(*chunk)

    def _read(self, seq: int, client: str, digest: bytes) -> list[Noticed]:
        contents = client_named(client).contents
        lines = checked_lines(self._db, seq, digest) if contents.notice_marks else b""
        marks = [mark for mark in contents.notice_marks if mark in lines]
        marked = (line for line in lines.split(b"\n") if any(mark in line for mark in marks)) if marks else ()
        return [each for line in marked for record in parse_line(line).records for each in contents.noticed(record)]
