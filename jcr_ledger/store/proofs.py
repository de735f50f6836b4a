"""Reading from the ledger only what a signed checkpoint vouches for."""

import re
import sqlite3
from collections.abc import Iterator
from functools import lru_cache

from jcr_ledger.errors import TamperedError
from jcr_ledger.record.event import COLUMNS, Event, holds_its_hash
from jcr_ledger.store.key_events import trusted_key
from jcr_ledger.trust import tree
from jcr_ledger.trust.notes import Checkpoint, NoteError, open_checkpoint
from jcr_ledger.trust.pins import Pin

# Lower nodes are quicker to work out from at most eight events than to store.
LOWEST_STORED_LEVEL = 4

EVENT_COLUMNS = ", ".join(COLUMNS)
_HASH = re.compile(r"sha256:([0-9a-f]{64})")


def leaf_of(event_hash: object) -> bytes:
    """A tree entry is the 32 bytes of an event's hash. A malformed hash gives a leaf that matches nothing."""
    match = _HASH.fullmatch(event_hash) if isinstance(event_hash, str) else None
    return tree.leaf_hash(bytes.fromhex(match[1]) if match else b"")


class StoredTree:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def __call__(self, level: int, position: int) -> bytes:
        if level >= LOWEST_STORED_LEVEL:
            sql = "SELECT hash FROM tree_nodes WHERE level = ? AND position = ? AND typeof(hash) = 'blob'"
            row = self._db.execute(sql, (level, position)).fetchone()
            return row[0] if row else b""
        frontier = tree.Frontier()
        span = (position << level, (position + 1) << level)
        rows = self._db.execute("SELECT event_hash FROM events WHERE seq > ? AND seq <= ? ORDER BY seq", span)
        frontier.extend([leaf_of(event_hash) for (event_hash,) in rows])
        return frontier.root()


def starts_with(db: sqlite3.Connection, earlier: Checkpoint) -> bool:
    """Whether the stored tree has that root at that size. It is for the caller to check the tree itself."""
    return tree.Frontier.load(earlier.size, StoredTree(db)).root() == earlier.root


def newest_checkpoint(db: sqlite3.Connection, pin: Pin) -> Checkpoint:
    """The ledger's last checkpoint, if it covers every event and extends the pinned one."""
    pinned = pin.checkpoint
    row = db.execute("SELECT note FROM checkpoints ORDER BY size DESC LIMIT 1").fetchone()
    try:
        newest = open_checkpoint(str(row and row[0]), trusted_key(db, pin))
    except NoteError:
        raise TamperedError(f"it is not the ledger that was pinned, which held {pinned.size:,} events") from None
    count, last = db.execute("SELECT (SELECT count(*) FROM events), (SELECT max(seq) FROM events)").fetchone()
    signed = max(pinned.size, newest.size)
    if count < signed:
        raise TamperedError(
            f"it holds {count:,} events, so {signed - count:,} of the {signed:,} that were signed are lost"
        )
    if count > newest.size or last != count:
        raise TamperedError(f"events after number {newest.size:,} are not signed")
    proof = tree.prove_consistency(pinned.size, newest.size, StoredTree(db)) if pinned.size else []
    if pinned.size and not tree.check_consistency(pinned.size, pinned.root, newest.size, newest.root, proof):
        raise TamperedError(f"its first {pinned.size:,} events are not the ones that were pinned")
    return newest


class Prover:
    """Proves events against a checkpoint. Neighbours share most of their path to the root, which is checked once."""

    def __init__(self, db: sqlite3.Connection, checkpoint: Checkpoint) -> None:
        self.size, self._stored = checkpoint.size, StoredTree(db)
        self._peaks: dict[tuple[int, int], bytes] = {}
        frontier = tree.Frontier.load(self.size, lambda *place: self._peaks.setdefault(place, self._stored(*place)))
        self._adds_up = frontier.root() == checkpoint.root
        self._children = lru_cache(maxsize=4096)(self._proven_children)

    def prove(self, seq: int, event: Event) -> None:
        is_covered = self._adds_up and 0 < seq <= self.size
        if not is_covered or not holds_its_hash(event) or self._node(0, seq - 1) != leaf_of(event.event_hash):
            raise TamperedError(f"event {event.event_id} of {event.session_id} is not the one that was signed", seq=seq)

    def _node(self, level: int, position: int) -> bytes | None:
        if (level, position) in self._peaks:
            return self._peaks[level, position]
        return self._children(level + 1, position >> 1)[position & 1]

    def _proven_children(self, level: int, position: int) -> tuple[bytes | None, bytes | None]:
        left, right = self._stored(level - 1, 2 * position), self._stored(level - 1, 2 * position + 1)
        return (left, right) if tree.node_hash(left, right) == self._node(level, position) else (None, None)


def proven_event(
    db: sqlite3.Connection, checkpoint: Checkpoint, where: str, *values: object
) -> tuple[int, Event] | None:
    """The last event that meets the condition."""
    row = db.execute(
        f"SELECT seq, {EVENT_COLUMNS} FROM events WHERE {where} ORDER BY seq DESC LIMIT 1", values
    ).fetchone()
    if row is None:
        return None
    Prover(db, checkpoint).prove(row[0], event := Event(*row[1:]))
    return row[0], event


def proven_chain(
    db: sqlite3.Connection, checkpoint: Checkpoint, session_id: str, reading: int
) -> Iterator[tuple[int, Event]]:
    """A chain from its start. The proof is complete only once all of it has been read."""
    sql = f"SELECT seq, {EVENT_COLUMNS} FROM events WHERE session_id = ? AND reading = ? AND seq <= ? ORDER BY seq"
    last: tuple[int, Event] | None = None
    for seq, *columns in db.execute(sql, (session_id, reading, checkpoint.size)):
        event = Event(*columns)
        if not holds_its_hash(event):
            raise TamperedError(f"event {event.event_id} of {session_id} was changed", "invalid_event_hash", seq)
        if event.previous_event_hash != (last[1].event_hash if last else None):
            raise TamperedError(
                f"the chain of {session_id} is broken at event {event.event_id}", "broken_hash_chain", seq
            )
        last = seq, event
        yield last
    if last:
        Prover(db, checkpoint).prove(*last)
