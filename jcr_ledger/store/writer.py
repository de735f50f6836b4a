"""The one append path. Every commit ends with a signed checkpoint, which is then pinned."""

import sqlite3
from collections.abc import Callable, Sequence, Set
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Protocol

import msgspec
from msgspec.structs import astuple

from jcr_ledger.errors import LedgerError, TamperedError
from jcr_ledger.record.erasure import SESSION_ERASURES, Erasure
from jcr_ledger.record.event import Event, StoredEvent, canonical_json, seal, utc_text
from jcr_ledger.record.snapshot import Snapshot
from jcr_ledger.record.texts import Text
from jcr_ledger.record.vocabulary import KEY_CHAIN, OWN_READING, VERB_OF_INTENT
from jcr_ledger.store.database import insert_rows
from jcr_ledger.store.proofs import LOWEST_STORED_LEVEL, StoredTree, proven_event
from jcr_ledger.store.recent import Recent, RecentInput
from jcr_ledger.trust.keys import Keys
from jcr_ledger.trust.notes import Checkpoint, VerifierKey, sign_checkpoint
from jcr_ledger.trust.tree import Frontier, leaf_hash


class Entry(msgspec.Struct, array_like=True, gc=False):
    """A sealed event, and what is kept beside it."""

    event: Event
    text: Text | None = None
    snapshot: Snapshot | None = None
    chunk: bytes | None = None
    # What a worker has worked out for the deriver. It is not stored.
    prepared: bytes | None = None


_TABLES = ("events", "texts", "details", "snapshots", "chunks")


class Deriver(Protocol):
    """Keeps the derived rows in step with the record, inside the writer's transaction."""

    def discard(self, session_id: str) -> None:
        """None of the session's rows may outlive the transaction."""

    def update(self, session_id: str) -> None: ...

    def finish(self) -> None:
        """Update what rests on those sessions, and append the digests of all that changed."""


class Writer:
    """Appends to a ledger whose newest checkpoint the caller has checked. Use `access.writing` to get one."""

    def __init__(
        self,
        db: sqlite3.Connection,
        keys: Keys,
        checkpoint: Checkpoint,
        pin: Callable[[str], None],
        make_deriver: Callable[["Writer"], Deriver],
    ) -> None:
        self.db, self.keys, self.checkpoint = db, keys, checkpoint
        self.key = VerifierKey.of(checkpoint.origin, keys.signing)
        self._pin, self._make_deriver = pin, make_deriver
        self._data_version = db.execute("PRAGMA data_version").fetchone()
        self._frontier = Frontier.load(checkpoint.size, StoredTree(db))
        if self._frontier.root() != checkpoint.root:
            raise TamperedError("its events do not add up to the signed root")
        self._touched: set[str] = set()
        self.recent = Recent()
        self._own_heads: dict[str, str | None] = {}

    @property
    def size(self) -> int:
        """How many events there are, with those that are not committed yet."""
        return self._frontier.size

    @cached_property
    def deriver(self) -> Deriver:
        """Made only when there are steps to derive from, since the rules are slow to load."""
        return self._make_deriver(self)

    def begin(self) -> None:
        if not self.db.in_transaction:
            self.db.execute("BEGIN IMMEDIATE")
            self.check_alone()

    def check_alone(self) -> None:
        """What was read between two transactions is worthless if another program wrote then, even if it undid that."""
        if self.db.execute("PRAGMA data_version").fetchone() != self._data_version:
            self.db.rollback()
            raise LedgerError("Another program wrote to the ledger while this one had it open. Run the command again.")

    def append(self, entries: Sequence[Entry]) -> None:
        rows: list[list[tuple[Any, ...]]] = [[] for _ in _TABLES]
        events, texts, details, snapshots, chunks = rows
        stored, inputs = {}, {}
        for seq, entry in enumerate(entries, self._frontier.size + 1):
            columns = astuple(entry.event)
            events.append((seq, *columns))
            stored[seq] = StoredEvent(*columns, seq)  # type: ignore[call-arg]
            if text := entry.text:
                texts.append((seq, text.salt, text.text, text.cwd))
                if text.details:
                    details += [(seq, n, *astuple(detail)) for n, detail in enumerate(text.details)]
                if entry.event.intent == "tool_call":
                    inputs[seq] = RecentInput(text, entry.prepared)
            if entry.snapshot:
                snapshots.append((seq, *astuple(entry.snapshot)))
                if entry.chunk is not None:
                    chunks.append((seq, entry.chunk))
        self.begin()
        for table, values in zip(_TABLES, rows, strict=True):
            insert_rows(self.db, table, values)
        self._extend_tree([entry.event.event_hash for entry in entries])
        self._touched.update([entry.event.session_id for entry in entries if entry.event.reading != OWN_READING])
        self.recent.add(stored, inputs)

    def _extend_tree(self, hashes: list[str]) -> None:
        """With hashes that the trigger has accepted, and that are therefore well formed."""
        leaves = [leaf_hash(bytes.fromhex(each.removeprefix("sha256:"))) for each in hashes]
        nodes = [node for node in self._frontier.extend(leaves) if node[0] >= LOWEST_STORED_LEVEL]
        insert_rows(self.db, "tree_nodes", nodes)

    def append_own(self, chain: str, intent: str, actor: str, data: dict[str, object]) -> Event:
        """Add an event to one of the ledger's own chains. `data` can never be erased, so it holds no free text."""
        if chain not in self._own_heads:
            head = proven_event(self.db, self.checkpoint, "session_id = ? AND reading = ?", chain, OWN_READING)
            self._own_heads[chain] = head[1].event_hash if head else None
        event = Event(
            event_id=f"{self.checkpoint.origin[-8:]}-{intent}-{self._frontier.size + 1}",
            session_id=chain,
            reading=OWN_READING,
            verb=VERB_OF_INTENT[intent],
            intent=intent,
            actor=actor,
            timestamp=utc_text(datetime.now(UTC)),
            data=canonical_json(data),
        )
        self._own_heads[chain] = seal(event, self._own_heads[chain])
        self.append([Entry(event)])
        return event

    def erase(self, session_id: str, erasure: Erasure, seqs: Sequence[int]) -> None:
        """Delete the content beside some of a session's events. The bytes stay in the file until it is scrubbed."""
        self.touch(session_id)
        actor = "ledger" if erasure.cause == "redactor" else "human"
        self.append_own(SESSION_ERASURES + session_id, "erasure", actor, msgspec.to_builtins(erasure))
        self.recent.forget(seqs)
        for table in ("texts", "details", "chunks"):
            self.db.executemany(f"DELETE FROM {table} WHERE seq = ?", [(seq,) for seq in seqs])

    def append_key_event(self, intent: str, data: dict[str, object]) -> None:
        """Record the ledger's own key: at its start, or when a person decides to trust it anew."""
        self.append_own(KEY_CHAIN, intent, "human" if intent == "trust" else "ledger", {**data, "key": str(self.key)})

    def commit(self) -> None:
        """Sign, commit, and only then pin: after a crash the pin may lag, but it never leads."""
        self.summarise(self._touched)
        if "deriver" in vars(self):
            self.deriver.finish()
            del self.deriver
        self.recent.clear()
        if self._frontier.size == self.checkpoint.size:
            self.db.commit()
            return
        checkpoint = Checkpoint(self.checkpoint.origin, self._frontier.size, self._frontier.root())
        note = sign_checkpoint(checkpoint, self.keys.signing)
        self.db.execute("INSERT INTO checkpoints VALUES (?, ?)", (checkpoint.size, note))
        self.db.commit()
        self.checkpoint = checkpoint
        self._pin(note)

    def touch(self, session_id: str) -> None:
        """Have all of the session's derived rows made again at the commit."""
        self.deriver.discard(session_id)

    def summarise(self, session_ids: Set[str]) -> None:
        """Bring these sessions' derived rows up to date ahead of the commit, which keeps the commit short."""
        for session_id in sorted(self._touched & session_ids):
            self.deriver.update(session_id)
            self._touched.remove(session_id)
