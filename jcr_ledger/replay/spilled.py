"""Large outputs, which a client moves out of its transcript into a side file."""

import re
import sqlite3

from jcr_ledger.store.chunks import kept_chunks

_SIDE_FILES = """
    SELECT source_id, version FROM versions
    WHERE session_id = :session AND format = 'side-file' AND substr(path, -length(:name)) = :name
    ORDER BY seq DESC LIMIT 1
"""
# Claude Code moves a large output to a file of its own, and leaves the file's name and a preview.
_SPILLED = re.compile(r"<persisted-output>[^\n]*\n?[^\n]*tool-results[\\/]([\w.-]+)")


def spilled_output(db: sqlite3.Connection, session_id: str, output: str | None) -> str | None:
    """The side file that an output was moved to, if it is kept."""
    if named := _SPILLED.match(output or ""):
        for source_id, version in db.execute(_SIDE_FILES, {"session": session_id, "name": named[1]}):
            lines = b"".join(chunk.lines for chunk in kept_chunks(db, source_id, version))
            return lines.decode(errors="replace") or None
    return None
