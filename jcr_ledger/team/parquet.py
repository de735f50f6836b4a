"""Writing one ledger's views as Parquet files."""

import os
import shutil
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from jcr_ledger.errors import LedgerError
from jcr_ledger.remote.errors import DamagedError
from jcr_ledger.remote.replica import Fetched
from jcr_ledger.remote.segments import CountedSecret
from jcr_ledger.store.database import reading
from jcr_ledger.team.columns import Table, tables
from jcr_ledger.team.copies import reading_copy, size_of
from jcr_ledger.team.folder import LedgerHome
from jcr_ledger.trust.files import write_private
from jcr_ledger.verify.ledger import verify_snapshot

Rows = Iterable[Sequence[Any]]

MADE_FROM = "made-from"
# The views of a real ledger are about as large as its file. Rows made to share one long text could be any size.
_MAX_GROWTH = 50
_ROWS_AT_ONCE, _GROUP_BYTES = 256, 32 << 20
_CASTS = {
    "TEXT": "CAST({} AS TEXT)",
    "INTEGER": "CAST({} AS INTEGER)",
    # No infinity, which JSON cannot hold.
    "REAL": "max(-1e15, min(1e15, CAST({} AS REAL)))",
}


def refresh_tables(home: LedgerHome, fetched: Fetched, is_verified: bool) -> None:
    """Make them again unless they are of the copy as it is now. Older ones go even if that fails, for an erasure.

    `is_verified` says that the copy has just been checked, as it is whenever something new is fetched.
    """
    stamp = f"{fetched.pushes[-1]} {fetched.absent}\n".encode()
    _remove(each for each in home.path.glob("tables-*") if each != home.tables)
    if not _is_made_from(home.tables, stamp):
        with replacing(home.tables) as draft:
            if not is_verified:
                _check_copy(home, fetched)
            write_tables(home.places.ledger, home.name, fetched, draft)
            write_private(draft / MADE_FROM, stamp)


def _check_copy(home: LedgerHome, fetched: Fetched) -> None:
    with reading(home.places.ledger) as db:
        result = verify_snapshot(db, fetched.pin, {})
    if result.findings:
        fault = f"its copy here was edited ({', '.join(result.codes())})"
        raise DamagedError("changed", f"{fault}. `collect --forget {home.name}` fetches it again")


@contextmanager
def replacing(current: Path) -> Iterator[Path]:
    """A folder that takes the place of the current one, which goes in any case."""
    draft, old = current.with_name("tables-draft"), current.with_name("tables-old")
    _remove(each for each in (draft, old) if each.exists())
    try:
        draft.mkdir(mode=0o700)
        yield draft
    except BaseException:
        shutil.rmtree(draft, ignore_errors=True)
        raise
    finally:
        # Renamed first, so that no reader or kill meets half of them.
        moved = [current.rename(old)] if current.exists() else []
        if draft.exists():
            draft.rename(current)
        _remove(moved)


def _is_made_from(folder: Path, stamp: bytes) -> bool:
    present = {each.name for each in folder.glob("*")}
    is_whole = present >= {MADE_FROM, *(f"{name}.parquet" for name in tables())}
    return is_whole and (folder / MADE_FROM).read_bytes() == stamp


def _remove(folders: Iterable[Path]) -> None:
    for each in list(folders):
        shutil.rmtree(each)


def write_tables(copy: Path, ledger: str, fetched: Fetched, folder: Path) -> None:
    with reading_copy(copy) as db:
        room = _MAX_GROWTH * size_of(db)
        for name, table in tables().items():
            rows = _rows(db, table)
            if name == "secrets" and fetched.absent:
                rows = _as_counted(rows, list(table.columns), fetched.secrets)
            room = _write(folder / f"{name}.parquet", ledger, table, rows, room)


def _rows(db: sqlite3.Connection, table: Table) -> Rows:
    columns = ", ".join(_CASTS[kind].format(f'"{name}"') for name, kind in table.columns.items())
    where = " WHERE session_id IS NOT NULL" * ("session_id" in table.columns)
    return db.execute(f"SELECT {columns} FROM ({table.query}){where}")


def _as_counted(visible: Rows, columns: list[str], counted: list[CountedSecret]) -> Iterator[list[Any]]:
    """Without all text, only the owner could count the secrets. Each gets what the text that is here says of it."""
    known = defaultdict(list)
    for row in (dict(zip(columns, each, strict=True)) for each in visible):
        known[row["session_id"], row["kind"], row["event_id"]].append(row)
    for each in counted:
        alike = known[each.session_id, each.kind, each.event_id]
        fitting = (
            row for row in alike if (row["confidence"], row["occurrences"]) == (each.confidence, each.occurrences)
        )
        if shown := next(fitting, alike[0] if alike else {}):
            alike.remove(shown)
        yield [*map((shown | msgspec.structs.asdict(each)).get, columns)]


def _write(path: Path, ledger: str, table: Table, rows: Rows, room: int) -> int:
    """Return how many of the `room` bytes are left."""
    import pyarrow as arrow
    from pyarrow.parquet import ParquetWriter

    types = {"TEXT": arrow.string(), "INTEGER": arrow.int64(), "REAL": arrow.float64()}
    schema = arrow.schema({"ledger": arrow.string(), **{name: types[kind] for name, kind in table.columns.items()}})
    remaining, group, size = iter(rows), [], 0
    with path.open("wb") as file:
        with ParquetWriter(file, schema, compression="zstd", store_schema=False) as writer:
            while some := list(islice(remaining, _ROWS_AT_ONCE)):
                group.append(arrow.record_batch([[ledger] * len(some), *zip(*some, strict=True)], schema=schema))
                size += group[-1].nbytes
                if size > room:
                    raise LedgerError("its views are far larger than those of a ledger of its size")
                if size > _GROUP_BYTES:
                    writer.write_table(arrow.Table.from_batches(group))
                    room, group, size = room - size, [], 0
            if group:
                writer.write_table(arrow.Table.from_batches(group))
        file.flush()
        os.fsync(file.fileno())
    return room - size
