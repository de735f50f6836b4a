"""The team's views in DuckDB, which can read the team's tables and nothing else."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import duckdb
import msgspec

from jcr_ledger.errors import InputError, LedgerError
from jcr_ledger.store.queries import Record
from jcr_ledger.team.columns import view_names
from jcr_ledger.team.views import LEDGER_COLUMNS, Snapshot, definition

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_persistent_secrets": False,
    "python_enable_replacements": False,
    # Text that spilled there would be out of an erasure's reach.
    "temp_directory": "",
}
# A string, a quoted name, a comment or a cast, none of which holds a parameter; or else a parameter.
_PARAMETER = re.compile(r"""'[^']*'|"[^"]*"|--.*|/\*[\s\S]*?\*/|::|[:$](\w+)""")
_ROWS_AT_ONCE = 2048


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def scan_of(files: Iterable[Path]) -> str:
    return f"read_parquet([{', '.join(map(literal, files))}], hive_partitioning = false)"


class Database:
    def __init__(self, db: duckdb.DuckDBPyConnection, snapshot: Snapshot) -> None:
        self._db, self.snapshot = db, snapshot

    def define(self, kind: str, view: str, ledgers: Collection[str] | None = None) -> None:
        shared = {name: scan_of([path]) for name, path in self.snapshot.shared_files(view).items()}
        query = definition(view, scan_of(self.snapshot.files(view, ledgers)), shared)
        self.run(f"CREATE {kind} {view} AS {query}")

    @contextmanager
    def narrowed(self, views: Collection[str], ledgers: Collection[str]) -> Iterator[None]:
        """Meanwhile, these views open the files of those ledgers only."""
        for view in views:
            self.define("TEMP VIEW", view, ledgers)
        yield
        for view in views:
            self.run(f"DROP VIEW temp.{view}")

    def run(self, sql: str, values: Mapping[str, object] | None = None) -> list[tuple[Any, ...]]:
        return self._db.execute(sql, values or None).fetchall()

    def records(self, sql: str, values: Mapping[str, object] | None = None) -> list[Record]:
        rows = self.run(sql, values)
        names = [column[0] for column in self._db.description]
        return [dict(zip(names, row, strict=True)) for row in rows]

    def load(self, table: str, columns: Mapping[str, str], rows: Sequence[Record]) -> None:
        """As one JSON value, because DuckDB takes about a millisecond to insert a row."""
        shape, content = (msgspec.json.encode(each).decode() for each in ([columns], rows))
        query = f"SELECT unnest(from_json($rows, {literal(shape)}), recursive := true)"
        self.run(f"CREATE OR REPLACE TABLE {table} AS {query}", {"rows": content})

    def query(self, sql: str, values: Mapping[str, str]) -> tuple[list[str], Iterator[Sequence[Any]]]:
        """The user's own SQL: its column names and rows. A parameter is `:name`, as for one ledger."""
        sql = _PARAMETER.sub(lambda found: f"${found[1]}" if found[1] in values else found[0], sql)
        with _as_sql_error():
            statements = self._db.extract_statements(sql)
            if not statements:
                return [], iter(())
            if len(statements) > 1 or statements[0].type != duckdb.StatementType.SELECT:
                raise InputError("`query` only reads: use one SELECT.")
            used = {name: value for name, value in values.items() if name in statements[0].named_parameters}
            reader = self._db.sql(statements[0].query, params=used or None).to_arrow_reader(_ROWS_AT_ONCE)
        return reader.schema.names, _rows(reader)


def _rows(reader: Any) -> Iterator[Sequence[Any]]:
    with _as_sql_error():
        for batch in reader:
            yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


@contextmanager
def _as_sql_error() -> Iterator[None]:
    try:
        yield
    except duckdb.PermissionException:
        raise InputError("`query --team` reads the team's views, and no other file, address or extension.") from None
    # Arrow passes on as OSError what goes wrong after the first rows.
    except (duckdb.Error, OSError, OverflowError, ValueError) as error:
        cause = str(error).partition("\n\nLINE")[0].replace("\n", " ").rstrip(".")
        hint = f" The views are: {', '.join(sorted([*view_names(), 'ledgers']))}." if "Table with name" in cause else ""
        raise InputError(f"SQL error: {cause}{'' if cause.endswith(('?', '!')) else '.'}{hint}") from None


@contextmanager
def connected() -> Iterator[duckdb.DuckDBPyConnection]:
    try:
        with closing(duckdb.connect(config=_SETTINGS)) as db:
            db.execute("SET enable_progress_bar = false")
            yield db
    except duckdb.Error as error:
        cause = str(error).partition("\n")[0]
        raise LedgerError(
            f"{cause}\nIf `collect` is running, try again. If a Parquet file is damaged, delete it and run `collect`."
        ) from None


@contextmanager
def opened(snapshot: Snapshot, views: Collection[str] | None = None, held: Collection[str] = ()) -> Iterator[Database]:
    """With `views` only, if they are given. Opening files takes most of the time, so those `held` are read once."""
    snapshot.require_tables()
    with connected() as db:
        database, names = Database(db, snapshot), view_names() if views is None else views
        allowed = {
            literal(path) for name in names for path in (*snapshot.files(name), *snapshot.shared_files(name).values())
        }
        db.execute(f"""
            SET allowed_paths = [{", ".join(allowed)}];
            SET enable_external_access = false; SET lock_configuration = true
        """)
        for name in names:
            database.define("TABLE" if name in held else "VIEW", name)
        if views is None:
            database.load("ledgers", LEDGER_COLUMNS, snapshot.ledger_rows())
        yield database
