"""What a reader sees is what was verified: the schema, storage classes, indexes and summary tables."""

import re
import sqlite3
from collections import Counter
from collections.abc import Iterator

from jcr_ledger.record.vocabulary import FORMAT, OWN_READING
from jcr_ledger.store.database import APPLICATION_ID, expected_definitions, schema_faults
from jcr_ledger.store.summaries import TABLES, Summariser, stored_rows
from jcr_ledger.verify.report import Fault, Subject


def check_schema(db: sqlite3.Connection) -> Iterator[Fault]:
    for detail in schema_faults(db):
        yield Fault("schema_changed", detail)
    for pragma, expected in (("application_id", APPLICATION_ID), ("user_version", FORMAT)):
        if (found := db.execute(f"PRAGMA {pragma}").fetchone()[0]) != expected:
            yield Fault("schema_changed", f"{pragma} is {found}, not {expected}")


def check_indexes(subject: Subject) -> Iterator[Fault]:
    db = subject.db
    for (message,) in db.execute("PRAGMA integrity_check(20)").fetchall():
        if message != "ok":
            row = re.match(r"row (\d+) missing from index events_", message)
            yield Fault("corrupt_database", " ".join(message.split()), int(row[1]) if row else None)


def check_storage(subject: Subject) -> Iterator[Fault]:
    """A blob that spells a column's text hashes much like it, but no longer equals it in a query.

    An event's own columns are checked with its hash.
    """
    db = subject.db
    yield from check_schema(db)
    for table, (kind, _) in expected_definitions().items():
        if kind != "table" or table in ("events", "seen_files"):
            continue
        columns = {row[1]: row[2].lower() for row in db.execute(f"PRAGMA table_info({table})") if row[1].isidentifier()}
        wrong = " OR ".join(_is_not(name, declared) for name, declared in columns.items())
        for (seq,) in db.execute(f"SELECT {'seq' if 'seq' in columns else 'NULL'} FROM {table} WHERE {wrong or 0}"):
            yield Fault("wrong_storage_class", f"a value in {table} is not of its column's type", seq)


def _is_not(column: str, declared: str) -> str:
    # SQLite sorts numbers before text, and text before blobs. Comparing is several times quicker than `typeof`.
    if declared == "text":
        return f"+{column} < '' OR +{column} >= x''"
    return f"+{column} < x''" if declared == "blob" else f"({column} NOTNULL AND typeof({column}) <> 'integer')"


def check_summaries(subject: Subject) -> Iterator[Fault]:
    db = subject.db
    (size,) = db.execute("SELECT coalesce(max(seq), 0) FROM events").fetchone()
    summariser, accounted = Summariser(db, size), Counter[str]()
    for (session_id,) in db.execute(
        "SELECT DISTINCT session_id FROM events WHERE reading <> ?", (OWN_READING,)
    ).fetchall():
        expected, stored = summariser.summarise(session_id).rows, stored_rows(db, session_id)
        for table, (_, key) in TABLES.items():
            accounted[table] += len(stored[table])
            for first in sorted({row[0] for row in expected[table] ^ stored[table]}):
                seq = first if key == ("seq",) else None
                yield Fault("summary_mismatch", f"{table} does not match the events", seq, session_id)
    for table in TABLES:
        if extra := db.execute(f"SELECT count(*) FROM {table}").fetchone()[0] - accounted[table]:
            yield Fault("summary_mismatch", f"{table} has {extra:,} row(s) for which there are no events")
