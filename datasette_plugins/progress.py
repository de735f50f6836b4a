"""How far a session has come, so that whatever was drawn from it can tell that it is out of date."""

import sqlite3

from jcr_ledger.store.queries import Record


def progress(db: sqlite3.Connection, session_id: str) -> Record:
    """`head` rises when steps are added. `edition` differs when those already there may read otherwise."""
    sql = "SELECT coalesce(max(seq), 0), max(reading) FROM events WHERE session_id = ?"
    head, reading = db.execute(sql, (session_id,)).fetchone()
    erased = db.execute("SELECT erased FROM sessions WHERE session_id = ?", (session_id,)).fetchone()
    return {"head": head, "edition": f"{reading}-{erased and erased[0]}"}
