"""Opening a ledger for its views. Reading never changes the file.

A ledger that an earlier release wrote, a backup perhaps, is read through a temporary upgrade: today's derived tables
are built in memory, and temporary views hide the file's own.
"""

import sqlite3
from contextlib import AbstractContextManager, closing
from functools import cache
from itertools import count
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from jcr_ledger.derive.schema import derived_definitions, todays_schema
from jcr_ledger.errors import TamperedError
from jcr_ledger.progress import display
from jcr_ledger.store import database
from jcr_ledger.store.absent import lacks_text
from jcr_ledger.store.signed_schema import claimed_schema, has_record


class _Upgrade(NamedTuple):
    last_event: object
    uri: str
    # The tables last while any connection to them does.
    db: sqlite3.Connection


# A server reads through many connections, which share one upgrade.
_upgrades: dict[Path, _Upgrade] = {}
_lock, _numbers = Lock(), count()


def reading(path: Path) -> AbstractContextManager[sqlite3.Connection]:
    """One unchanging, read-only view of the ledger, whatever is being written meanwhile."""
    return database.reading(path, show_todays_views)


def open_for_reading(path: Path) -> sqlite3.Connection:
    db = database.open_for_reading(path)
    show_todays_views(db, path)
    return db


def show_todays_views(db: sqlite3.Connection, path: Path) -> bool:
    """Return whether that took a temporary upgrade."""
    if lacks_text(db):
        _note_absent_text(path)
    try:
        if not has_record(db) or claimed_schema(db) == todays_schema():
            return False
    except TamperedError:
        return False  # It is shown as it is, and fails every check.
    if lacks_text(db):
        # What its owner derived from the text could not be derived again.
        show_stored_rows(db)
        return True
    with _lock:
        if path not in _upgrades or _upgrades[path].last_event != database.last_event(db):
            _upgrades[path] = _upgrade(db)
        db.execute("ATTACH ? AS today", (_upgrades[path].uri,))
    for name, (kind, sql) in derived_definitions().items():
        if kind == "table":
            db.execute(f"CREATE TEMP VIEW {name} AS SELECT * FROM today.{name}")
        elif kind == "view":
            db.execute(sql.replace("CREATE VIEW", "CREATE TEMP VIEW", 1))
    return True


def show_stored_rows(db: sqlite3.Connection) -> None:
    """Today's views over the derived rows as they are stored. A table or column that their release lacked is empty."""
    stored = database.definitions(db)
    for name, (kind, sql) in derived_definitions().items():
        if kind == "view":
            db.execute(sql.replace("CREATE VIEW", "CREATE TEMP VIEW", 1))
        elif kind == "table" and stored.get(name) != (kind, sql):
            is_table = stored.get(name, ("",))[0] == "table"
            found = _columns(db, name) if is_table else []
            with closing(sqlite3.connect(":memory:")) as today:
                today.execute(sql)
                columns = ", ".join(each if each in found else f"NULL AS {each}" for each in _columns(today, name))
            db.execute(f"CREATE TEMP VIEW {name} AS SELECT {columns} {f'FROM main.{name}' if is_table else 'WHERE 0'}")


def _columns(db: sqlite3.Connection, table: str) -> list[str]:
    """Without generated ones, which could compute anything."""
    return [row[1] for row in db.execute(f"PRAGMA main.table_info({table})")]


@cache
def _note_absent_text(path: Path) -> None:
    display.get().note("This ledger was cloned without all of its text. What only that text would show is missing.")


def _upgrade(db: sqlite3.Connection) -> _Upgrade:
    from jcr_ledger.derive.session import FromScratch, session_ids

    uri = f"file:jcr-ledger-{next(_numbers)}?mode=memory&cache=shared"
    tables = sqlite3.connect(uri, uri=True, check_same_thread=False)
    for kind, sql in derived_definitions().values():
        if kind != "view" and " ON events " not in sql:
            tables.execute(sql)
    db.execute("BEGIN")
    last_event, sessions, deriver = database.last_event(db), session_ids(db), FromScratch(db)
    with tables, display.get().bar("Reading a ledger that has not been upgraded") as progress:
        for done, session_id in enumerate(sessions):
            progress(done, len(sessions))
            for _, block in deriver.blocks(session_id):
                for name, rows in block.items():
                    database.insert_rows(tables, name, rows)
    db.execute("COMMIT")
    return _Upgrade(last_event, uri, tables)
