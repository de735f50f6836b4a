"""Reading what is kept beside the events: texts and snapshots."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from jcr_ledger.errors import TamperedError
from jcr_ledger.privacy.policy import POLICIES
from jcr_ledger.record.event import Event
from jcr_ledger.record.snapshot import SNAPSHOT_COLUMNS, Snapshot
from jcr_ledger.record.texts import Detail, Text
from jcr_ledger.record.vocabulary import OWN_READING, SOURCE_CHAIN
from jcr_ledger.store.absent import is_absent
from jcr_ledger.store.erasures import is_erased
from jcr_ledger.store.proofs import proven_chain
from jcr_ledger.trust.notes import Checkpoint

_WITH_TEXT = "e.session_id = ? AND e.reading = ? AND e.text_digest IS NOT NULL"
_TEXTS = f"""
    SELECT e.seq, t.salt, t.text, t.cwd FROM events e LEFT JOIN texts t ON t.seq = e.seq
    WHERE {_WITH_TEXT} ORDER BY e.seq
"""
_DETAILS = f"""
    SELECT e.seq, d.kind, d.label, d.value, d.line FROM events e CROSS JOIN details d ON d.seq = e.seq
    WHERE {_WITH_TEXT} ORDER BY e.seq, d.n
"""


class StoredSnapshot(NamedTuple):
    """A snapshot and its event. `seq` is 0 until it is in the ledger."""

    seq: int
    event: Event
    snapshot: Snapshot


def came_with_lines(snapshot: Snapshot) -> bool:
    """Whether the snapshot was stored with lines. They may have been erased since."""
    return snapshot.purpose != "reread" and snapshot.policy in POLICIES and POLICIES[snapshot.policy].keeps_lines


def read_text(db: sqlite3.Connection, seq: int) -> Text | None:
    row = db.execute("SELECT salt, text, cwd FROM texts WHERE seq = ?", (seq,)).fetchone()
    details = db.execute("SELECT kind, label, value, line FROM details WHERE seq = ? ORDER BY n", (seq,))
    return Text(row[0], row[1], row[2], [Detail(*detail) for detail in details]) if row else None


def checked_text(db: sqlite3.Connection, seq: int, event: Event) -> Text:
    """An event whose text was erased, or never cloned, has none and an empty salt."""
    text = read_text(db, seq)
    if text is None and (is_erased(db, event.session_id, seq) or is_absent(db, seq)):
        return Text(b"", None, None, [])
    if text is None or not text.matches(event.text_digest):
        message = f"the text of event {event.event_id} of {event.session_id} was changed"
        raise TamperedError(message, "evidence_digest_mismatch", seq)
    return text


def chain_with_checked_texts(
    db: sqlite3.Connection, checkpoint: Checkpoint, session_id: str, reading: int
) -> Iterator[Event]:
    """As `proven_chain` with `checked_text` for each event, but in two queries and not two for each."""
    details = defaultdict(list)
    for seq, *detail in db.execute(_DETAILS, (session_id, reading)):
        details[seq].append(Detail(*detail))
    texts = db.execute(_TEXTS, (session_id, reading))
    for seq, event in proven_chain(db, checkpoint, session_id, reading):
        if event.text_digest is not None:
            at, salt, text, cwd = next(texts, (None, b"", None, None))
            if at != seq or not Text(salt, text, cwd, details.get(seq, [])).matches(event.text_digest):
                checked_text(db, seq, event)
        yield event


def read_snapshot(db: sqlite3.Connection, seq: int) -> Snapshot | None:
    row = db.execute(f"SELECT {', '.join(SNAPSHOT_COLUMNS)} FROM snapshots WHERE seq = ?", (seq,)).fetchone()
    return Snapshot(*row) if row else None


def checked_snapshot(db: sqlite3.Connection, seq: int, event: Event) -> StoredSnapshot:
    snapshot = read_snapshot(db, seq)
    if snapshot is None or snapshot.digest() != event.input_digest:
        message = f"snapshot {event.event_id} of {event.session_id.removeprefix(SOURCE_CHAIN)} was changed"
        raise TamperedError(message, "evidence_digest_mismatch", seq)
    return StoredSnapshot(seq, event, snapshot)


def proven_snapshots(db: sqlite3.Connection, checkpoint: Checkpoint, session_id: str) -> list[StoredSnapshot]:
    """Every snapshot of a session's sources, oldest first."""
    chain = proven_chain(db, checkpoint, SOURCE_CHAIN + session_id, OWN_READING)
    return [checked_snapshot(db, seq, event) for seq, event in chain]
