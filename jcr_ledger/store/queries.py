"""Questions that the command line asks of the views."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from jcr_ledger.errors import InputError

Record = dict[str, Any]

NEWEST_FIRST = "ORDER BY ended_at DESC, session_id"

_READS = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)
_DESCRIBING_PRAGMAS = ("table_info", "table_xinfo", "table_list", "index_list", "index_info")


class Period(NamedTuple):
    """From `since` up to but without `until`, in the form of an event's timestamp. None leaves that end open."""

    since: str | None = None
    until: str | None = None

    @property
    def is_bounded(self) -> bool:
        return bool(self.since or self.until)

    def holds(self, timestamp: str | None) -> bool:
        if timestamp is None:
            return not self.is_bounded
        return (self.since or "") <= timestamp < (self.until or "~")


ALL_TIME = Period()
# For rows of `sessions`, with a period's fields as values. It is null for a session with no times.
ACTIVE_IN_PERIOD = "(:since IS NULL OR ended_at >= :since) AND (:until IS NULL OR started_at < :until)"


def records(db: sqlite3.Connection, sql: str, values: Sequence[object] | Mapping[str, object] = ()) -> list[Record]:
    cursor = db.execute(sql, values)
    columns = [column[0] for column in cursor.description]
    return [dict(zip(columns, row, strict=True)) for row in cursor]


def list_sessions(
    db: sqlite3.Connection, client: str | None, project: str | None, period: Period, limit: int | None
) -> list[Record]:
    sql = f"""
        SELECT * FROM sessions
        WHERE (:client IS NULL OR client = :client) AND (:project IS NULL OR instr(lower(project), lower(:project)))
          AND {ACTIVE_IN_PERIOD}
        {NEWEST_FIRST} LIMIT :limit
    """
    return records(db, sql, {"client": client, "project": project, "limit": limit or -1, **period._asdict()})


def sessions_in_repository(db: sqlite3.Connection, name: str) -> set[str]:
    """By the repository's name, the last part of that, or a remote that one of its sessions had."""
    sql = """
        SELECT session_id, lower(replace(repository, '\\', '/')), lower(identity) = lower(?)
        FROM session_repositories JOIN summary_repositories USING (session_id) WHERE repository IS NOT NULL
    """
    rows, wanted = db.execute(sql, (name,)).fetchall(), name.replace("\\", "/").rstrip("/").lower()
    named = {each for _, each, has_remote in rows if has_remote or f"/{each.lower()}".endswith(f"/{wanted}")}
    if not named:
        raise InputError(f"No repository is named {name!r}. `jcr-ledger report --since all --all` lists them.")
    return {session_id for session_id, each, _ in rows if each in named}


def short_ids(db: sqlite3.Connection) -> dict[str, str]:
    """For each session, a prefix that names it alone."""
    ids = [row[0] for row in db.execute("SELECT session_id FROM sessions ORDER BY session_id")]
    short = {}
    for before, session_id, after in zip(["", *ids], ids, [*ids[1:], ""], strict=False):
        pairs = (zip(session_id, neighbour, strict=False) for neighbour in (before, after))
        shared = max(len(list(takewhile(lambda pair: pair[0] == pair[1], each))) for each in pairs)
        length = max(8 if shared < 8 else 13, shared + 1)
        short[session_id] = session_id if len(session_id) <= 20 else session_id[:length]
    return short


def find_session(db: sqlite3.Connection, name: str) -> str:
    """The session that an id, a unique prefix or `last` names."""
    if name == "last":
        # A session in which nothing was asked or done, such as a client's warm-up, is seldom the one meant.
        sql = (
            "SELECT session_id FROM sessions ORDER BY human_prompts + tool_calls = 0, ended_at DESC, session_id LIMIT 1"
        )
        found = [row[0] for row in db.execute(sql)]
    else:
        sql = "SELECT session_id FROM sessions WHERE substr(session_id, 1, length(:name)) = :name ORDER BY 1 LIMIT 6"
        found = [row[0] for row in db.execute(sql, {"name": name})]
    if len(found) == 1 or name in found:
        return str(found[0])
    if found:
        raise InputError(f"{name!r} starts more than one session id: {', '.join(found[:5])}. Give more of it.")
    if name == "last":
        raise InputError("The ledger holds no sessions yet. Run `jcr-ledger import`.")
    raise InputError(f"No session or file is named {name!r}. `jcr-ledger list` shows the sessions.")


def _only_reads(action: int, first: str | None, *_: str | None) -> int:
    # A read-only connection would still let ATTACH and VACUUM INTO write other files.
    is_read = action in _READS or (action == sqlite3.SQLITE_PRAGMA and first in _DESCRIBING_PRAGMAS)
    # SQLite asks about its own catalogue when it first sets up `json_each` or a pragma function.
    is_setup = action == sqlite3.SQLITE_UPDATE and first == "sqlite_master"
    return sqlite3.SQLITE_OK if is_read or is_setup else sqlite3.SQLITE_DENY


def run_query(db: sqlite3.Connection, sql: str, values: Mapping[str, str]) -> tuple[list[str], Iterator[Sequence[Any]]]:
    """The user's own SQL: its column names and rows."""
    db.set_authorizer(_only_reads)
    try:
        cursor = db.execute(sql, values)
    except sqlite3.Error as error:
        is_write = any(words in str(error) for words in ("authoriz", "readonly", "cannot modify", "VACUUM"))
        if is_write:
            raise InputError("`query` only reads: use a SELECT.") from None
        views = ", ".join(row[0] for row in db.execute("SELECT name FROM sqlite_master WHERE type = 'view' ORDER BY 1"))
        hint = f" The views are: {views}." if "no such table" in str(error) else ""
        raise InputError(f"SQL error: {error}.{hint}") from None
    return [column[0] for column in cursor.description or ()], cursor
