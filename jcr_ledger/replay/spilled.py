"""Large outputs, which a client moves out of its transcript into a side file."""

import sqlite3

from jcr_ledger.clients.registry import all_clients
from jcr_ledger.store.chunks import kept_chunks

_SIDE_FILES = """
    SELECT source_id, version FROM versions
    WHERE session_id = :session AND substr(path, -length(:name)) = :name
    ORDER BY seq DESC LIMIT 1
"""


def spilled_output(db: sqlite3.Connection, session_id: str, output: str | None) -> str | None:
    """The side file that an output was moved to, if it is kept."""
    for name in filter(None, (client.spilled_to(output or "") for client in all_clients())):
        for source_id, version in db.execute(_SIDE_FILES, {"session": session_id, "name": name}):
            lines = b"".join(chunk.lines for chunk in kept_chunks(db, source_id, version))
            return lines.decode(errors="replace") or None
    return None
