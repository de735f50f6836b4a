"""A format 1 ledger's summaries, which no digest covers, against what 0.1.0's rules give."""

import sqlite3
from collections import Counter
from collections.abc import Iterator

from jcr_ledger.record.vocabulary import OWN_READING
from jcr_ledger.store.blocks import changed
from jcr_ledger.store.format1.summaries import TABLES, Summariser, stored_rows
from jcr_ledger.verify.report import Fault


def check(db: sqlite3.Connection) -> Iterator[Fault]:
    (size,) = db.execute("SELECT coalesce(max(seq), 0) FROM events").fetchone()
    summariser, accounted = Summariser(db, size), Counter[str]()
    sessions = db.execute("SELECT DISTINCT session_id FROM events WHERE reading <> ?", (OWN_READING,)).fetchall()
    for (session_id,) in sessions:
        expected, stored = summariser.summarise(session_id), stored_rows(db, session_id)
        for table, (_, key) in TABLES.items():
            accounted[table] += len(stored[table])
            for first in sorted({row[0] for row in expected[table] ^ stored[table]}):
                seq = first if key == ("seq",) else None
                yield Fault("summary_mismatch", f"{table} does not match the events", seq, session_id)
    for table in TABLES:
        if extra := db.execute(f"SELECT count(*) FROM main.{table}").fetchone()[0] - accounted[table]:
            yield Fault("summary_mismatch", f"{table} has {extra:,} row(s) for which there are no events")


def check_session(db: sqlite3.Connection, size: int, session_id: str) -> None:
    if Summariser(db, size).summarise(session_id) != stored_rows(db, session_id):
        raise changed(session_id)
