"""What a reader sees is what was verified: the schema, storage classes and indexes."""

import re
import sqlite3
from collections.abc import Iterator

from jcr_ledger.store.database import APPLICATION_ID
from jcr_ledger.store.signed_schema import claimed_schema
from jcr_ledger.verify.report import Fault, Subject


def check_schema(db: sqlite3.Connection) -> Iterator[Fault]:
    for detail in claimed_schema(db).faults(db):
        yield Fault("schema_changed", detail)
    if (found := db.execute("PRAGMA application_id").fetchone()[0]) != APPLICATION_ID:
        yield Fault("schema_changed", f"application_id is {found}, not {APPLICATION_ID}")


def check_indexes(subject: Subject) -> Iterator[Fault]:
    db = subject.db
    for (message,) in db.execute("PRAGMA main.integrity_check(20)").fetchall():
        if message != "ok":
            row = re.match(r"row (\d+) missing from index events_", message)
            yield Fault("corrupt_database", " ".join(message.split()), int(row[1]) if row else None)


def check_storage(subject: Subject) -> Iterator[Fault]:
    """A blob that spells a column's text hashes much like it, but no longer equals it in a query.

    An event's own columns are checked with its hash.
    """
    db = subject.db
    yield from check_schema(db)
    schema = claimed_schema(db)
    for table, (kind, _) in schema.objects.items():
        # The digests of derived rows tell the classes apart.
        if kind != "table" or table in ("events", "seen_files", *schema.tables) or not table.isidentifier():
            continue
        columns = {
            row[1]: row[2].lower() for row in db.execute(f"PRAGMA main.table_info({table})") if row[1].isidentifier()
        }
        wrong = " OR ".join(_is_not(name, declared) for name, declared in columns.items())
        for (seq,) in db.execute(
            f"SELECT {'seq' if 'seq' in columns else 'NULL'} FROM main.{table} WHERE {wrong or 0}"
        ):
            yield Fault("wrong_storage_class", f"a value in {table} is not of its column's type", seq)


def _is_not(column: str, declared: str) -> str:
    # SQLite sorts numbers before text, and text before blobs. Comparing is several times quicker than `typeof`.
    if declared == "text":
        return f"+{column} < '' OR +{column} >= x''"
    return f"+{column} < x''" if declared == "blob" else f"({column} NOTNULL AND typeof({column}) <> 'integer')"
