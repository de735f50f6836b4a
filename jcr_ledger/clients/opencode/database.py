"""The sessions in `opencode.db`, which is read in place while opencode writes to it.

The same file holds account tokens, so the connection may read only the tables in `_TABLES`.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from jcr_ledger.clients.contract import ItemSource
from jcr_ledger.clients.opencode import items, undone
from jcr_ledger.clients.opencode.items import Item, Stored
from jcr_ledger.clients.opencode.places import FORMAT
from jcr_ledger.clients.reader import Identity
from jcr_ledger.clients.records import Json, parse_line
from jcr_ledger.errors import InputError

_CONVERSATION = {"session", "message", "part"}
_TABLES = {*_CONVERSATION, "event", "event_sequence", "session_v2", "session_message", "sqlite_master"}

# Counting takes only an index, and shows rows that came or went.
_COUNTS = "SELECT session_id, count(*) FROM {} GROUP BY session_id"
# Finding a row that was updated in place takes a look at each, which in gigabytes is too slow for every session.
# Every prompt updates its session's own row, so only those that were in use lately can have such a row.
_UPDATES = "SELECT total(time_updated) FROM {} WHERE session_id = ?"
_LATELY_MS = 24 * 3600 * 1000
# A rough mean. Measuring would take a look at every row.
_BYTES_PER_PART = 2000

_ORIGIN = """
    SELECT id FROM session WHERE time_created < ?
    AND EXISTS (SELECT 1 FROM message WHERE session_id = session.id AND time_created = ?) ORDER BY time_created
"""
_HAS_NEWER_MESSAGES = """
    SELECT 1 FROM session_message newer WHERE type = 'user'
    AND newer.time_created - 5000 >
        (SELECT coalesce(max(time_created), 0) FROM message WHERE session_id = newer.session_id)
"""


def sources(path: Path) -> Iterator[ItemSource]:
    with _reading(path) as db:
        tables = _tables(db)
        stamps = _stamps(db, tables) if tables >= _CONVERSATION else {}
        parents = dict(db.execute("SELECT id, parent_id FROM session").fetchall()) if stamps else {}
        has_newer = _has_newer_generation(db, tables)
    for session_id, (stamp, parts) in stamps.items():
        identity = items.identity_of(session_id, parents)
        read = partial(_items, path, session_id, identity)
        yield ItemSource(FORMAT, identity, stamp, read, size=parts * _BYTES_PER_PART, can_be_pickled=True)
    if has_newer:
        older = " Only what earlier releases wrote there is imported" if stamps else ""
        raise InputError(f"{path}: it holds sessions of opencode 2, which this release cannot read.{older}".rstrip("."))
    if tables and not tables >= _CONVERSATION and "session_v2" not in tables:
        raise InputError(f"{path}: it has none of the tables of opencode's sessions that this release can read")


@contextmanager
def _reading(path: Path) -> Iterator[sqlite3.Connection]:
    """One view of the database, whatever is written meanwhile."""

    def written() -> tuple[int, int]:
        status = path.stat()
        return status.st_size, status.st_mtime_ns

    # With no log, nobody has it open. Even a read-only connection would then create files beside it.
    is_closed, before = not Path(f"{path}-wal").exists(), written()
    uri = f"{path.as_uri()}?{'immutable=1' if is_closed else 'mode=ro'}"
    try:
        with closing(sqlite3.connect(uri, uri=True, isolation_level=None)) as db:
            db.text_factory = lambda text: text.decode(errors="replace")
            db.set_authorizer(_authorise)
            db.execute("BEGIN")
            yield db
    except sqlite3.Error as error:
        raise InputError(f"{path}: it cannot be read as opencode's database ({error})") from None
    if is_closed and written() != before:
        raise InputError(f"{path}: it changed while it was read. Import it again")


def _authorise(action: int, table: str | None, *_: str | None) -> int:
    return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_READ and table not in _TABLES else sqlite3.SQLITE_OK


def _tables(db: sqlite3.Connection) -> set[str]:
    return {name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


def _stamps(db: sqlite3.Connection, tables: set[str]) -> dict[str, tuple[str, int]]:
    """Each session's stamp, and how many parts it has."""
    updated = dict(db.execute("SELECT id, CAST(time_updated AS INTEGER) FROM session").fetchall())
    counts = [dict(db.execute(_COUNTS.format(table)).fetchall()) for table in ("message", "part")]
    if "event_sequence" in tables:
        counts.append(dict(db.execute("SELECT aggregate_id, seq FROM event_sequence").fetchall()))
    lately = max(filter(None, updated.values()), default=0) - _LATELY_MS
    stamps = {}
    for session_id, time in updated.items():
        tables_to_sum = ("message", "part") if (time or 0) >= lately else ()
        sums = [db.execute(_UPDATES.format(table), (session_id,)).fetchone()[0] for table in tables_to_sum]
        stamp = " ".join(map(str, (time, *(each.get(session_id) for each in counts), *sums)))
        stamps[session_id] = stamp, counts[1].get(session_id, 0)
    return stamps


def _has_newer_generation(db: sqlite3.Connection, tables: set[str]) -> bool:
    """Some 1.x releases write each prompt to `session_message` as well, which loses nothing."""
    if "session_v2" in tables and db.execute("SELECT 1 FROM session_v2").fetchone():
        return True
    return tables >= {"session_message", "message"} and db.execute(_HAS_NEWER_MESSAGES).fetchone() is not None


def _items(path: Path, session_id: str, identity: Identity) -> Iterator[Item]:
    with _reading(path) as db:
        session = _session(db, session_id)
        if session is None:
            raise InputError(f"{path}: session {session_id} was deleted while it was read")
        yield items.session_item(session, identity)
        sql = "SELECT id, CAST(data AS BLOB) FROM message WHERE session_id = ? ORDER BY time_created, id"
        messages = [Stored.of(name, raw or b"") for name, raw in db.execute(sql, (session_id,))]
        deleted_parts: dict[str, list[Stored]] = defaultdict(list)
        if "event" in _tables(db):
            deleted, deleted_parts = undone.deleted_from(db, session_id)
            present = {each.id for each in messages}
            if deleted := [each for each in deleted if each.id not in present]:
                messages = sorted(messages + deleted, key=lambda each: (items.created(each.data), each.id))
        if copied := items.last_copied(session, messages):
            origin = db.execute(_ORIGIN, (items.created(session), copied)).fetchone()
            yield items.fork_item(origin and origin[0])
        newest_reply = items.replies_before(messages)
        for message in messages:
            rows = db.execute("SELECT id, CAST(data AS BLOB) FROM part WHERE message_id = ?", (message.id,))
            parts = {each.id: each for each in deleted_parts[message.id]}
            parts |= {name: Stored.of(name, raw or b"") for name, raw in rows}
            in_order = [parts[name] for name in sorted(parts)]
            yield from items.message_items(message, in_order, newest_reply)
            yield from items.output_items(in_order, path.parent)


def _session(db: sqlite3.Connection, session_id: str) -> Json | None:
    """In the form of the JSON files."""
    columns = "parent_id, directory, title, version, permission, time_created"
    if (row := db.execute(f"SELECT {columns} FROM session WHERE id = ?", (session_id,)).fetchone()) is None:
        return None
    parent, directory, title, version, rules, created = row
    return {
        "id": session_id,
        "parentID": parent,
        "directory": directory,
        "title": title,
        "version": version,
        "permission": parse_line(str(rules or "").encode()).records or None,
        "time": {"created": created},
    }
