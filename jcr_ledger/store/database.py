"""Opening a ledger file, and the schema that it must have."""

import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache, reduce
from operator import iadd
from pathlib import Path
from typing import Any

from jcr_ledger.errors import LedgerError
from jcr_ledger.record.event import Event, hash_event
from jcr_ledger.record.vocabulary import LEDGER_FORMAT
from jcr_ledger.trust.files import make_private_folder

APPLICATION_ID = int.from_bytes(b"JCRL")
# In a ledger that `collect` keeps, what it has fetched so far. No view reads it.
REPLICA_TABLE = "fetched"
_ROWS_AT_ONCE = (96, 12, 1)

# The driver searches for an adapter each time it binds None or bytes. Giving it ones that change
# nothing ends the search early, and takes a fifth off the time of inserting an event.
sqlite3.register_adapter(type(None), {None: None}.get)
sqlite3.register_adapter(bytes, bytes)

Definitions = dict[str, tuple[str, str]]


@cache
def record_script() -> str:
    """The record's tables, indexes and triggers, which are the same in every format so far."""
    folder = Path(__file__).with_name("schema")
    return "\n".join((folder / name).read_text("utf-8") for name in ("tables.sql", "guards.sql"))


def create_record(db: sqlite3.Connection) -> None:
    import sqlite_utils

    script = f"BEGIN; {record_script()} PRAGMA application_id={APPLICATION_ID}; COMMIT;"
    sqlite_utils.Database(db, execute_plugins=False).executescript(script)


def definitions(db: sqlite3.Connection) -> Definitions:
    """The type and SQL of each table, index, view and trigger, by name and in the order of their creation."""
    rows = db.execute("SELECT name, type, sql FROM sqlite_master WHERE sql IS NOT NULL")
    return {name: (kind, sql) for name, kind, sql in rows}


@cache
def definitions_in(script: str) -> Definitions:
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        db.executescript(script)
        return definitions(db)


def quoted(name: str) -> str:
    """A name that a ledger's own schema gives, and so may be anything, as SQL spells it."""
    return '"' + name.replace('"', '""') + '"'


def insert_rows(db: sqlite3.Connection, table: str, rows: Sequence[Sequence[object]]) -> None:
    """Many rows to a statement, since each statement with a trigger first copies every page that it will touch."""
    if not rows:
        return
    marks, at = f"({', '.join('?' * len(rows[0]))})", 0
    most = db.getlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER) // len(rows[0])
    for size in _ROWS_AT_ONCE:
        if size <= most and (starts := range(at, len(rows) - size + 1, size)):
            groups: Iterator[list[object]] = (reduce(iadd, rows[each : each + size], []) for each in starts)
            db.executemany(f"INSERT INTO {table} VALUES {', '.join([marks] * size)}", groups)
            at = starts[-1] + size


def _hash_columns(*columns: Any) -> str:
    return hash_event(Event(*columns))


def open_for_writing(path: Path | None) -> sqlite3.Connection:
    """Open or create the file, readable by its owner only. With no path, a ledger in memory."""
    if path:
        make_private_folder(path.parent)
        if not path.exists():
            # SQLite gives the WAL the same mode.
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    db = sqlite3.connect(path or ":memory:", isolation_level=None, timeout=30)
    db.create_function("jcr_event_hash", -1, _hash_columns, deterministic=True)
    # The cache's size is turned into a number of pages at once, so the size of a page comes first.
    for pragma in ("page_size=8192", "cache_size=-32000", "synchronous=FULL", "trusted_schema=ON", "temp_store=MEMORY"):
        db.execute(f"PRAGMA {pragma}")
    return db


def scrub(db: sqlite3.Connection) -> bool:
    """Leave deleted bytes in neither the file nor its WAL. Return False if a reader still holds on to old pages."""
    # Rebuilding also clears the stale copies that page splits leave. Its temporary file holds only what stays.
    for statement in ("PRAGMA secure_delete=ON", "PRAGMA temp_store=FILE", "VACUUM"):
        db.execute(statement)
    return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]


def open_for_reading(path: Path) -> sqlite3.Connection:
    if not path.is_file():
        raise LedgerError(f"There is no ledger at {path}. Run `jcr-ledger import` to make one.")
    # Reading a WAL database makes two files beside it, unless they are there already.
    while not os.access(path.parent, os.W_OK) and not Path(f"{path}-wal").exists() and _uses_wal(path):
        if copy := _undisturbed_copy(path):
            return copy
    return sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, isolation_level=None, timeout=30)


def _uses_wal(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(20)[18:] == b"\2\2"


def _undisturbed_copy(path: Path) -> sqlite3.Connection | None:
    """Without those files no lock keeps a writer out, so the copy is good only if none came meanwhile."""
    before, copy = path.stat(), sqlite3.connect("file:", uri=True, isolation_level=None)
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as original:
        original.backup(copy)
    after = path.stat()
    if (before.st_mtime_ns, before.st_size) == (after.st_mtime_ns, after.st_size) and not Path(f"{path}-wal").exists():
        return copy
    copy.close()
    return None


def last_event(db: sqlite3.Connection) -> tuple[int, str] | None:
    """Every honest change of what is verified appends an event, so this names the ledger's state."""
    try:
        row: tuple[int, str] | None = db.execute("SELECT seq, event_hash FROM events ORDER BY seq DESC").fetchone()
    except sqlite3.DatabaseError:
        return None
    return row


def is_ledger(db: sqlite3.Connection, path: Path) -> bool:
    """Whether the file says that it is a ledger. One of a later format is refused."""
    is_ours: bool = db.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID
    if is_ours and (version := db.execute("PRAGMA user_version").fetchone()[0]) > LEDGER_FORMAT:
        raise LedgerError(
            f"{path} has format {version}, and this release reads up to {LEDGER_FORMAT}. Upgrade jcr-ledger."
        )
    return is_ours or "events_by_chain" in definitions(db)


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn the driver's errors into ours, naming the file."""
    try:
        yield
    except sqlite3.Error as error:
        raise LedgerError(f"{path}: {error}") from error


@contextmanager
def reading(
    path: Path, prepare: Callable[[sqlite3.Connection, Path], object] | None = None
) -> Iterator[sqlite3.Connection]:
    """One unchanging, read-only view of the record. For the views, use `access.reading`."""
    with explained(path), closing(open_for_reading(path)) as db:
        if not is_ledger(db, path):
            raise LedgerError(f"{path} is not a jcr-ledger ledger.")
        if prepare:
            prepare(db, path)
        db.execute("BEGIN")
        # The view is fixed at the first read.
        last_event(db)
        yield db
