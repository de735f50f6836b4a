"""Noticing that another program has written to the ledger since its last writer left it.

A writer proves each row that it reads. No proof shows a row that was hidden from its search, and that is put back once
the writer has signed what follows. Only a check of the whole ledger does, which is too slow to run each time. So each
writer notes the file's stamp in the trust folder, and the next runs that check unless it finds the same stamp.
"""

import sqlite3
from contextlib import suppress

from jcr_ledger.access.state import read_state, write_state
from jcr_ledger.errors import LedgerError, TamperedError
from jcr_ledger.places import Places
from jcr_ledger.progress import display
from jcr_ledger.stamps import database_stamp
from jcr_ledger.store.writer import Writer
from jcr_ledger.trust.pins import read_pin

_NOTE = "left"


def is_as_left(places: Places) -> bool:
    return read_state(places, _NOTE, str) == database_stamp(places.ledger)


def note_as_left(places: Places) -> None:
    if not is_as_left(places):
        write_state(places, _NOTE, database_stamp(places.ledger))


def check_whole(writer: Writer, places: Places) -> None:
    from jcr_ledger.access.last_verify import remember_verify
    from jcr_ledger.verify.ledger import verify_snapshot

    writer.begin()
    with display.get().bar("Checking the ledger, whose file has changed") as progress:
        result = verify_snapshot(writer.db, read_pin(places), {}, progress=progress)
    writer.db.rollback()
    if result.findings:
        remember_verify(places, result)
        raise TamperedError(f"its file was changed, and it does not verify ({', '.join(result.codes())})")


def leave(writer: Writer, places: Places) -> None:
    """Roll back what is not committed, and note the stamp. Failing at that costs only the next writer's time."""
    db = writer.db
    with suppress(sqlite3.Error, OSError, LedgerError):
        db.rollback()
        # Closing would do this too, and so change the stamp. A reader that is in the way is not waited for.
        db.execute("PRAGMA busy_timeout = 0")
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        # It fails if anyone else has written, and keeps them out until the stamp is taken.
        writer.begin()
        note_as_left(places)
        db.rollback()
