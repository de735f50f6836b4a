"""Making an erasure final: in the ledger, in the trust folder, in the spool and in the file's bytes."""

import sqlite3

from jcr_ledger.access.remembered import remember
from jcr_ledger.erase.scrubbing import commit_erasure, try_to_scrub
from jcr_ledger.errors import LedgerError
from jcr_ledger.importer.run import Importer
from jcr_ledger.places import Places
from jcr_ledger.sources import spool
from jcr_ledger.sources.discovery import Found
from jcr_ledger.sources.settings import load_privacy
from jcr_ledger.store.writer import Writer


def finish(writer: Writer, places: Places) -> None:
    commit_erasure(writer, places)
    remember(writer, places)
    # `hook` and `proxy` have only now learnt of the erasure, and may have spooled the text meanwhile.
    if spool.has_news(places.spool):
        Importer(writer, load_privacy(places.config), places).run(Found())
    remove_old_bytes(writer.db, places)


def remove_old_bytes(db: sqlite3.Connection, places: Places) -> None:
    if cause := try_to_scrub(db, places):
        raise LedgerError(f"It is erased, but the old bytes are still on disk: {cause}. Mend that and run this again.")
