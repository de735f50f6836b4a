"""The team's tables: each view of a ledger, with the types that Parquet needs and SQLite does without."""

import sqlite3
from contextlib import closing
from functools import cache
from hashlib import sha256
from typing import Literal, NamedTuple

from jcr_ledger.derive.schema import all_definitions

Type = Literal["TEXT", "INTEGER", "REAL"]

# SQLite knows no type for a column that a view computes. Any that is not listed here is text.
_COMPUTED: dict[str, Type] = {
    "cost_usd": "REAL",
    **dict.fromkeys(("rewritten", "erased", "still_running", "removed", "approval_asked", "hook_only"), "INTEGER"),
    **dict.fromkeys(("seq", "snapshot_seq", "version", "line", "size", "exit_code", "occurrences"), "INTEGER"),
    **dict.fromkeys(("result_count", "cache_write_1h_tokens", "steps", "copied_steps", "steps_with_text"), "INTEGER"),
    "number": "INTEGER",
}
# Where a table is more than the view of its name.
_QUERIES = {
    "secret_steps": "SELECT (SELECT session_id FROM events e WHERE e.seq = s.seq) AS session_id, * FROM secret_steps s",
    "secrets": "SELECT *, dense_rank() OVER (ORDER BY placeholder) AS number FROM secrets",
    "step_keys": "SELECT session_id, event_id, intent, step_key FROM events WHERE step_key IS NOT NULL",
    "session_copies": """
        SELECT session_id, count(seq) AS steps, count(copied_from) AS copied_steps, count(text) AS steps_with_text
        FROM (SELECT DISTINCT session_id FROM summary_sessions) LEFT JOIN (
          SELECT session_id, seq, copied_from, text IS NOT NULL OR NULL AS text FROM timeline
        ) USING (session_id) GROUP BY session_id
    """,
}


class Table(NamedTuple):
    """`query` gives one ledger's rows. The Parquet file has `ledger` before the `columns`."""

    query: str
    columns: dict[str, Type]


@cache
def tables() -> dict[str, Table]:
    views = {name: f"SELECT * FROM {name}" for name, (kind, _) in all_definitions().items() if kind == "view"}
    with closing(sqlite3.connect(":memory:")) as db:
        for _, sql in all_definitions().values():
            db.execute(sql)
        return {name: Table(query, _columns(db, name, query)) for name, query in (views | _QUERIES).items()}


def view_names() -> list[str]:
    return [name for name in tables() if name != "step_keys"]


def _columns(db: sqlite3.Connection, table: str, query: str) -> dict[str, Type]:
    db.execute(f"CREATE VIEW described_{table} AS {query}")
    found = db.execute(f"SELECT name, type FROM pragma_table_info('described_{table}')")
    return {
        name: "INTEGER" if stated == "INTEGER" or (table, name) == ("web_requests", "status") else _type_of(name)
        for name, stated in found
    }


def _type_of(column: str) -> Type:
    return _COMPUTED.get(column, "TEXT")


@cache
def layout() -> str:
    """Differs if another release would make other tables from the same ledger."""
    return sha256(repr((all_definitions(), tables())).encode()).hexdigest()[:12]
