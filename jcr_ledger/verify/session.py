"""A quick check of one session: what is shown of it is what was signed. It stops at the first fault."""

import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from jcr_ledger.errors import TamperedError
from jcr_ledger.store.absent import check_absence
from jcr_ledger.store.content import chain_with_checked_texts, checked_text, proven_snapshots
from jcr_ledger.store.erasures import proven_erasures
from jcr_ledger.store.proofs import newest_checkpoint
from jcr_ledger.store.signed_schema import Schema, has_record, proven_schema
from jcr_ledger.trust.notes import Checkpoint, read_checkpoint
from jcr_ledger.trust.pins import Pin
from jcr_ledger.verify import derived
from jcr_ledger.verify.report import Fault, Finding


@dataclass(frozen=True)
class SessionCheck:
    verdict: str
    checkpoint: str | None = None
    finding: Finding | None = None

    def as_json(self) -> dict[str, Any]:
        found = self.finding
        return {
            "verdict": self.verdict,
            "valid": found is None,
            "validation_level": "replay",
            "failure_codes": [found.code] if found else [],
            "warnings": ["No trusted checkpoint covers this session."] if self.verdict == "unanchored" else [],
            "tampered_events": [found.event_id] if found and found.event_id else [],
        }


@dataclass(frozen=True)
class OpenSession:
    db: sqlite3.Connection
    id: str
    check: SessionCheck


def verify_session(db: sqlite3.Connection, pin: Pin | None, session_id: str) -> SessionCheck:
    """`pin` must have been read before the snapshot that `db` holds was taken."""
    return session_checker(db, pin)(session_id)


def session_checker(db: sqlite3.Connection, pin: Pin | None) -> Callable[[str], SessionCheck]:
    """For many sessions: the schema and the checkpoint are checked once."""

    @cache
    def anchor() -> tuple[Checkpoint, str, Schema]:
        if not has_record(db):
            raise TamperedError("one of the record's tables is missing", "schema_changed")
        _, note = db.execute("SELECT max(size), note FROM checkpoints").fetchone()
        checkpoint = newest_checkpoint(db, pin) if pin else read_checkpoint(str(note))
        check_absence(db, pin.absent if pin else "")
        return checkpoint, note, proven_schema(db, checkpoint)

    def check(session_id: str) -> SessionCheck:
        try:
            checkpoint, note, schema = anchor()
            _check(db, checkpoint, session_id)
            derived.check_session(db, checkpoint, schema, session_id)
        except TamperedError as error:
            fault = Fault(error.code, str(error), error.seq, session_id)
            return SessionCheck("broken", finding=Finding.of("replay", fault, db))
        return SessionCheck("anchored" if pin else "unanchored", note)

    return check


def _check(db: sqlite3.Connection, checkpoint: Checkpoint, session_id: str) -> None:
    snapshots = proven_snapshots(db, checkpoint, session_id)
    if not snapshots:
        raise TamperedError(f"no snapshot accounts for session {session_id}", "incomplete_session")
    proven_erasures(db, checkpoint, session_id)
    for seq, event, _ in snapshots:
        # A source's path, its secrets and its damaged lines are shown too.
        if event.text_digest is not None:
            checked_text(db, seq, event)
    head, last = None, snapshots[-1].snapshot
    for event in chain_with_checked_texts(db, checkpoint, session_id, last.reading):
        head = event.event_hash
    if head != last.head:
        raise TamperedError(f"session {session_id} does not end where its last snapshot says", "incomplete_session")
