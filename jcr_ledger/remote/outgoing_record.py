"""The record segments of a push: events, and the plain part of derived rows. All that goes is checked first."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator

import msgspec

from jcr_ledger.errors import TamperedError
from jcr_ledger.record.erasure import SESSION_ERASURES, Erasure
from jcr_ledger.record.event import Event, holds_its_hash
from jcr_ledger.record.snapshot import Snapshot
from jcr_ledger.record.vocabulary import DERIVED_CHAIN, DISMISSAL_CHAIN, SCHEMA_CHAIN, SOURCE_CHAIN
from jcr_ledger.remote.segments import SEGMENT_BYTES, CountedSecret, PlainBlock, RecordSegment
from jcr_ledger.store.absent import lacks_text
from jcr_ledger.store.blocks import Block, Blocks
from jcr_ledger.store.content import checked_snapshot
from jcr_ledger.store.database import definitions
from jcr_ledger.store.proofs import EVENT_COLUMNS, StoredTree, leaf_of
from jcr_ledger.store.signed_schema import proven_schema, record_definitions
from jcr_ledger.trust.notes import Checkpoint
from jcr_ledger.trust.tree import Frontier

_EVENTS_AT_ONCE = 1000
_NEW_SECRETS = "SELECT 1 FROM details WHERE seq > ? AND +kind IN ('secret', 'secret_seen', 'secret_form') LIMIT 1"
_SECRETS = """
    SELECT placeholder, session_id, kind, confidence, occurrences, seen_in, seen_at, event_id, dismissed_at
    FROM secrets ORDER BY snapshot_seq, line, session_id
"""


def owner_of(chain: str) -> str:
    """The session whose text lies beside a chain's events."""
    return chain.removeprefix(SOURCE_CHAIN)


class Changes:
    """What a ledger gained after its first `since` events. Going through `segments` fills the lists."""

    def __init__(self, db: sqlite3.Connection, checkpoint: Checkpoint, since: int) -> None:
        self.db, self.checkpoint, self.since = db, checkpoint, since
        self._schema = proven_schema(db, checkpoint)
        self.blocks = Blocks(db, self._schema)
        # The readings in which each chain has new text.
        self.chains: defaultdict[str, set[int]] = defaultdict(set)
        # The sessions that were derived again, and those in which something was erased.
        self.derived: set[str] = set()
        self.erased: set[str] = set()
        self._own_chains: set[str] = set()

    def segments(self) -> Iterator[RecordSegment]:
        """They are cut at the same places each time, so a push that was stopped finds its segments already there."""
        self._segment, self._bytes = RecordSegment(), 0
        for _ in self._fill():
            if self._bytes >= SEGMENT_BYTES:
                yield self._segment
                self._segment, self._bytes = RecordSegment(), 0
        if self._segment != RecordSegment():
            yield self._segment

    def _fill(self) -> Iterator[None]:
        yield from self._add_events()
        if SCHEMA_CHAIN in self._own_chains:
            derived = self._schema.objects.keys() - record_definitions().keys()
            self._segment.definitions = [sql for name, (_, sql) in definitions(self.db).items() if name in derived]
        for session_id in sorted(self.derived):
            yield from self._add_blocks(session_id)
        if self._secrets_may_differ():
            self._segment.secrets = _counted_secrets(self.db)

    def _add_events(self) -> Iterator[None]:
        db, frontier = self.db, Frontier.load(self.since, StoredTree(self.db))
        cursor = db.execute(f"SELECT {EVENT_COLUMNS} FROM events WHERE seq > ? ORDER BY seq", (self.since,))
        while rows := cursor.fetchmany(_EVENTS_AT_ONCE):
            first, events = frontier.size + 1, [Event(*row) for row in rows]
            frontier.extend([leaf_of(event.event_hash) for event in events])
            snapshots = [(seq, each) for seq, event in enumerate(events, first) if (each := self._look_at(seq, event))]
            sql = "SELECT size, note FROM checkpoints WHERE size BETWEEN ? AND ?"
            added = RecordSegment(first, events, snapshots, db.execute(sql, (first, frontier.size)).fetchall())
            segment = self._segment
            segment.first_seq = segment.first_seq or first
            segment.events += added.events
            segment.snapshots += added.snapshots
            segment.checkpoints += added.checkpoints
            self._bytes += len(msgspec.msgpack.encode(added))
            yield
        if frontier.root() != self.checkpoint.root:
            raise TamperedError("its events do not add up to the signed root")

    def _look_at(self, seq: int, event: Event) -> Snapshot | None:
        """Check an event and note what it means for the push. Return its snapshot, if it has one."""
        chain = event.session_id
        if not holds_its_hash(event):
            raise TamperedError(f"event {event.event_id} of {chain} was changed", "invalid_event_hash", seq)
        if event.text_digest:
            self.chains[chain].add(event.reading)
        if event.intent == "snapshot":
            return checked_snapshot(self.db, seq, event).snapshot
        if chain.startswith(DERIVED_CHAIN):
            self.derived.add(chain.removeprefix(DERIVED_CHAIN))
        elif chain.startswith(SESSION_ERASURES):
            self.erased.add(chain.removeprefix(SESSION_ERASURES))
            for first_and_last in Erasure.parse(event.data).ranges:
                sql = "SELECT DISTINCT session_id FROM events WHERE seq BETWEEN ? AND ? AND text_digest NOTNULL"
                self.erased.update(owner_of(each) for (each,) in self.db.execute(sql, first_and_last))
        elif chain in (SCHEMA_CHAIN, DISMISSAL_CHAIN):
            self._own_chains.add(chain)
        return None

    def signed_blocks(self, session_id: str) -> list[Block]:
        # Only a dry run meets format 1, which has no blocks.
        return self.blocks.proven(self.checkpoint, session_id) if self._schema.format > 1 else []

    def is_new(self, block: Block) -> bool:
        return block.made_at >= self.since

    def _add_blocks(self, session_id: str) -> Iterator[None]:
        blocks = self.signed_blocks(session_id)
        self._segment.unchanged[session_id] = [block.first_seq for block in blocks if not self.is_new(block)]
        for block in filter(self.is_new, blocks):
            plain, _ = self.blocks.split(block, self.blocks.checked_rows(block))
            self._segment.blocks.append(added := PlainBlock(block._replace(salt=b""), plain))
            self._bytes += len(msgspec.msgpack.encode(added))
            yield

    def _secrets_may_differ(self) -> bool:
        # A clone without its text would count too few.
        if self._schema.format == 1 or lacks_text(self.db):
            return False
        return bool(self._own_chains or self.erased or self.db.execute(_NEW_SECRETS, (self.since,)).fetchone())


def _counted_secrets(db: sqlite3.Connection) -> list[CountedSecret]:
    numbers: dict[str, int] = {}
    return [CountedSecret(numbers.setdefault(row[0], len(numbers) + 1), *row[1:]) for row in db.execute(_SECRETS)]
