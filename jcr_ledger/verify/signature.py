"""The events add up to every signed checkpoint, and to those trusted from outside.

1. Each checkpoint in the ledger is signed by the key that the ledger names at that size.
2. Each key but the first was handed over to by the one before it, or was accepted with `trust`.
3. The ledger's key is the pinned key or its successor, and the ledger extends the pinned checkpoint.
4. It extends each checkpoint that the user kept elsewhere.
5. The tree over the events has each of those roots, and the stored nodes are that tree's.
6. The last checkpoint covers every event.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Generator, Iterator
from heapq import merge
from itertools import count, pairwise

from jcr_ledger.store.key_events import KeyEvent, key_at, key_events, trusted_key
from jcr_ledger.store.proofs import LOWEST_STORED_LEVEL, StoredTree, leaf_of
from jcr_ledger.trust.handover import open_handover
from jcr_ledger.trust.notes import Checkpoint, NoteError, open_checkpoint, read_checkpoint
from jcr_ledger.trust.tree import Frontier
from jcr_ledger.verify.report import Fault, Subject

_STRIDE = 4096


def _opened(note: str, keys: list[KeyEvent]) -> Checkpoint:
    key = key_at(keys, read_checkpoint(note).size)
    if key is None:
        raise NoteError("the ledger names no key for it")
    return open_checkpoint(note, key)


def check(subject: Subject) -> Iterator[Fault]:
    db, keys = subject.db, key_events(subject.db)
    # The roots that the tree must have, and whose word each is, by size.
    roots: defaultdict[int, list[tuple[bytes, str]]] = defaultdict(list)
    signed = 0
    for size, note in db.execute("SELECT size, note FROM checkpoints ORDER BY size"):  # 1
        try:
            checkpoint = _opened(str(note), keys)
            if checkpoint.size != size:
                raise NoteError(f"it is the checkpoint for {checkpoint.size}")
        except NoteError as error:
            yield Fault("invalid_signature", f"checkpoint {size}: {error}")
            continue
        roots[size].append((checkpoint.root, f"checkpoint {size}"))
        signed = size

    for old, new in pairwise(keys):  # 2
        if new.intent != "trust":
            try:
                checkpoint = open_handover(new.handover, old.key, new.key, new.seq)
                roots[checkpoint.size].append((checkpoint.root, f"checkpoint {checkpoint.size}'s handover"))
            except NoteError as error:
                yield Fault("invalid_handover", f"the signing key changed without the old key's word: {error}", new.seq)

    if pin := subject.pin:  # 3
        if not keys or keys[-1].key != trusted_key(db, pin):
            found = keys[-1].key if keys else "no key"
            yield Fault("untrusted_key", f"this is not the pinned ledger: it is signed by {found}, not by {pin.key}")
        if pin.checkpoint.size:
            roots[pin.checkpoint.size].append((pin.checkpoint.root, "the pinned checkpoint"))
    for name, note in subject.kept.items():  # 4
        try:
            checkpoint = _opened(note, keys)
            roots[checkpoint.size].append((checkpoint.root, f"the checkpoint in {name}"))
        except NoteError as error:
            yield Fault("invalid_signature", f"{name}: {error}")

    size = yield from _walk(db, roots)  # 5
    for promised in sorted(roots, reverse=True)[:1]:
        if promised > size:
            lost = f"the ledger holds {size:,} events, and {roots[promised][-1][1]} covers {promised:,}"
            yield Fault("ledger_truncated", f"{lost}: {promised - size:,} are lost")
    tail = db.execute("SELECT min(seq), count(*) FROM events WHERE seq > ? GROUP BY NULL", (signed,))
    for seq, unsigned in tail:  # 6
        yield Fault("missing_signature", f"no checkpoint covers the last {unsigned:,} event(s), from this one on", seq)


def _walk(db: sqlite3.Connection, roots: dict[int, list[tuple[bytes, str]]]) -> Generator[Fault, None, int]:
    frontier, stored = Frontier(), StoredTree(db)
    held, nodes, tree_differs, root_differs = 0, 0, False, False
    hashes = db.execute("SELECT event_hash FROM events ORDER BY seq")
    # The tree grows in strides, and stops at each size that has a root to compare.
    stops = merge(sorted(roots), count(_STRIDE, _STRIDE))
    while rows := hashes.fetchmany(next(stop for stop in stops if stop > frontier.size) - frontier.size):
        for level, position, value in frontier.extend([leaf_of(event_hash) for (event_hash,) in rows]):
            if level >= LOWEST_STORED_LEVEL:
                nodes += 1
                # After one difference every later node differs too, and says nothing new.
                if not tree_differs and stored(level, position) != value:
                    tree_differs = True
                    span = f"{(position << level) + 1} to {(position + 1) << level}"
                    yield Fault("tree_mismatch", f"the stored tree differs over events {span}")
        for root, whose in roots.get(frontier.size, ()):
            if root == frontier.root():
                held = frontier.size
            elif not root_differs or not whose.startswith("checkpoint"):
                root_differs = True
                start = held + 1 if held < frontier.size else 1
                yield Fault(
                    "checkpoint_mismatch", f"events {start} to {frontier.size} are not those that {whose} covers"
                )
    if not tree_differs and db.execute("SELECT count(*) FROM tree_nodes").fetchone()[0] != nodes:
        yield Fault("tree_mismatch", "the stored tree has nodes for events that are not there")
    return frontier.size
