"""A proof that one event is in the ledger."""

import sqlite3

from jcr_ledger.errors import InputError, LedgerError
from jcr_ledger.places import Places
from jcr_ledger.record.event import Event, canonical_bytes
from jcr_ledger.store.database import reading
from jcr_ledger.store.proofs import StoredTree, newest_checkpoint, proven_event
from jcr_ledger.trust.pins import read_pin
from jcr_ledger.trust.tlog_proof import Proof
from jcr_ledger.trust.tree import prove_inclusion


def prove(places: Places, name: str) -> tuple[Event, Proof]:
    """The proof carries the event, which holds digests and no text."""
    pin = read_pin(places)
    with reading(places.ledger) as db:
        if pin is None:
            raise LedgerError(f"No checkpoint is pinned for {places.ledger}. `jcr-ledger trust` accepts it.")
        checkpoint = newest_checkpoint(db, pin)
        if not (found := proven_event(db, checkpoint, "seq = ?", _find(db, name))):
            raise InputError(f"No event is named {name!r}. `jcr-ledger replay SESSION --json` shows each event's id.")
        (note,) = db.execute("SELECT note FROM checkpoints WHERE size = ?", (checkpoint.size,)).fetchone()
        seq, event = found
        path = prove_inclusion(seq - 1, checkpoint.size, StoredTree(db))
        return event, Proof(seq - 1, path, note, canonical_bytes(event, event.event_hash))


def _find(db: sqlite3.Connection, name: str) -> int | None:
    """By its id, its number in the ledger, its hash, or the id of the call that it is."""
    for sql in (
        "SELECT seq FROM events WHERE event_id = ?1",
        "SELECT seq FROM events WHERE seq = ?1",
        "SELECT seq FROM events WHERE event_hash IN (?1, 'sha256:' || ?1)",
        "SELECT seq FROM tool_calls WHERE call_id = ?1 LIMIT 2",
    ):
        found = [int(row[0]) for row in db.execute(sql, (name,))]
        if len(found) > 1:
            raise InputError(f"More than one call has the id {name!r}. Give its event id.")
        if found:
            return found[0]
    return None
