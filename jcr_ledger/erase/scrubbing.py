"""Removing erased bytes from the ledger's file. A mark in the trust folder outlives a run that is cut short."""

import sqlite3
from pathlib import Path

from jcr_ledger.places import Places
from jcr_ledger.store.database import scrub
from jcr_ledger.store.writer import Writer
from jcr_ledger.trust.files import write_private


def _mark(places: Places) -> Path:
    return places.erasures / "unscrubbed"


def commit_erasure(writer: Writer, places: Places) -> None:
    write_private(_mark(places), b"")
    writer.commit()


def is_scrub_due(places: Places) -> bool:
    return _mark(places).exists()


def try_to_scrub(db: sqlite3.Connection, places: Places) -> str | None:
    """Return why the bytes are still there, if they are."""
    try:
        if not scrub(db):
            return "a program that is reading the ledger keeps them in its WAL file"
    except sqlite3.OperationalError as error:
        return str(error)
    _mark(places).unlink(missing_ok=True)
    return None
