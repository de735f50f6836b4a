"""The events that name a ledger's signing key: its first, each handover, and each use of `trust`."""

import sqlite3
from typing import NamedTuple

import msgspec

from jcr_ledger.record.vocabulary import KEY_CHAIN
from jcr_ledger.trust.handover import open_handover
from jcr_ledger.trust.notes import NoteError, VerifierKey
from jcr_ledger.trust.pins import Pin


class _Data(msgspec.Struct):
    key: str
    handover: str = ""
    absent: str = ""


class KeyEvent(NamedTuple):
    seq: int
    intent: str
    key: VerifierKey
    handover: str
    # Where a clone without all of its text was trusted, the digest of the list of what it lacked.
    absent: str


def key_events(db: sqlite3.Connection) -> list[KeyEvent]:
    """What the rows claim. One that names no key is left out, so the checkpoints after it fail."""
    found = []
    sql = "SELECT seq, intent, data FROM events WHERE session_id = ? ORDER BY seq"
    for seq, intent, text in db.execute(sql, (KEY_CHAIN,)):
        try:
            data = msgspec.json.decode(text, type=_Data)
            found.append(KeyEvent(seq, intent, VerifierKey.parse(data.key), data.handover, data.absent))
        except (msgspec.DecodeError, NoteError, TypeError, ValueError):
            continue
    return found


def key_at(events: list[KeyEvent], size: int) -> VerifierKey | None:
    """The key that signs the checkpoint of that size."""
    return next((event.key for event in reversed(events) if event.seq <= size), None)


def trusted_key(db: sqlite3.Connection, pin: Pin) -> VerifierKey:
    """The pinned key, or the one that it has handed over to since the pin was written or read."""
    key = pin.key
    for event in key_events(db):
        if event.seq > pin.checkpoint.size and event.handover:
            try:
                open_handover(event.handover, key, event.key, event.seq)
            except NoteError:
                break
            key = event.key
    return key
