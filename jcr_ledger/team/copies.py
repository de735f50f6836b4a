"""Reading the copy of someone else's ledger. Its signer wrote its schema and its rows, so neither is relied on."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from jcr_ledger.access.reading import show_stored_rows
from jcr_ledger.errors import LedgerError
from jcr_ledger.store import database

# All views of a real ledger take about one of SQLite's instructions for each byte of its file.
_INSTRUCTIONS_A_BYTE, _AT_A_TIME = 50, 100_000


def size_of(db: sqlite3.Connection) -> int:
    size: int = db.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0]
    return size


@contextmanager
def reading_copy(path: Path) -> Iterator[sqlite3.Connection]:
    """With our own views, and only for as much work as its size warrants."""
    with database.reading(path, lambda db, _: show_stored_rows(db)) as db:
        allowed, spent = _INSTRUCTIONS_A_BYTE * size_of(db) // _AT_A_TIME, count()
        db.set_progress_handler(lambda: next(spent) > allowed, _AT_A_TIME)
        db.text_factory = lambda text: text.decode(errors="replace")
        try:
            yield db
        except sqlite3.OperationalError:
            if next(spent) > allowed:
                raise LedgerError("its views take far more work than a ledger of its size needs") from None
            raise
