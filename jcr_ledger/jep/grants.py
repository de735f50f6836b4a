"""Who holds which declared authority in a session, and what was ended."""

import json
import sqlite3
from typing import Any

from jcr_ledger.store.queries import Record, records


def grants_of(db: sqlite3.Connection, session_id: str) -> list[Record]:
    """A judgment with no scope grants nothing, and is left out."""
    sql = "SELECT * FROM authority WHERE session_id = ? AND (verb = 'D' OR scope <> '{}') ORDER BY seq"
    return records(db, sql, (session_id,))


def authority_document(db: sqlite3.Connection, session_id: str) -> dict[str, Any]:
    """The keys that jep-runtime's replay adds. A session with no declared events has neither."""
    sql = """
        SELECT d.value FROM timeline t JOIN details d ON d.seq = t.seq AND d.kind = 'holder'
        WHERE t.session_id = ? AND t.intent = 'revocation'
    """
    grants, named = grants_of(db, session_id), {row[0] for row in db.execute(sql, (session_id,))}
    if not grants and not named:
        return {}
    fields = ("granted_by", "event_id", "status", "valid_until")
    return {
        "authority_lineage": {
            grant["holder"]: {"scope": _parsed(grant["scope"]), **{name: grant[name] for name in fields}}
            for grant in grants
            if grant["status"] != "ended"
        },
        "termination_state": sorted(
            named | {grant["holder"] for grant in grants if grant["status"] == "ended"}, key=str
        ),
    }


def _parsed(scope: str) -> object:
    try:
        return json.loads(scope)
    except (TypeError, ValueError):
        return scope  # A changed row is shown as it is, beside the verdict that says so.
