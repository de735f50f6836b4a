"""What every kind of erasure shares. Events stay, so every checkpoint still holds.

Each row is checked against its digest before it goes. Otherwise an erasure would hide that it had been changed.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from os import urandom
from typing import Any

import msgspec
from msgspec.structs import replace

from jcr_ledger.record.erasure import Erasure, as_ranges
from jcr_ledger.record.event import Event
from jcr_ledger.record.texts import SALT_BYTES, Text
from jcr_ledger.record.vocabulary import FIRST_READING
from jcr_ledger.sources.history import History
from jcr_ledger.store.chunks import checked_lines
from jcr_ledger.store.content import StoredSnapshot, checked_text
from jcr_ledger.store.writer import Writer

Steps = list[tuple[int, Event]]


@dataclass
class Erasures:
    """What goes. `kinds` gives the kind of erasure by session."""

    kinds: dict[str, str] = field(default_factory=dict)
    texts: int = 0
    chunks: int = 0
    occurrences: int = 0
    in_identifiers: int = 0
    # The placeholders of the secrets that redaction found.
    secrets: set[str | None] = field(default_factory=set)
    # Sessions that an erased one was forked from. The history that it copied is theirs, and they keep it.
    originals: set[str] = field(default_factory=set)


class Eraser:
    """Works in the writer's open transaction, in which a session is erased once. Nothing is lost until the commit."""

    def __init__(self, writer: Writer, cause: str | None = None) -> None:
        self.writer, self.db, self._cause = writer, writer.db, cause
        self.erasures = Erasures()

    def history(self, session_id: str) -> History:
        return History(self.db, self.writer.checkpoint, session_id)

    def record(self, chain: str, data: Any) -> None:
        """Add to a chain that tells later imports what to keep out."""
        self.writer.append_own(chain, "erasure", "human", msgspec.to_builtins(data))

    def keep_again(self, history: History, recorded: StoredSnapshot, text: Text, lines: bytes) -> None:
        """Store what stays of a chunk that is about to go."""
        snapshot = replace(recorded.snapshot, purpose="erase", record_counts="{}", state="{}", marks=b"")
        self.writer.append([history.add_snapshot(snapshot, replace(text, salt=urandom(SALT_BYTES)), lines)])
        # With its place known, a new reading takes these lines instead of the old ones.
        snapshots = history.sources[snapshot.source_id]
        snapshots[-1] = snapshots[-1]._replace(seq=self.writer.size)

    def erase(
        self, history: History, kind: str, steps: Steps, snapshots: list[StoredSnapshot], before: str | None = None
    ) -> bool:
        """Return whether any of these still had content."""
        going = [*steps, *((each.seq, each.event) for each in snapshots)]
        texts = [(seq, event) for seq, event in going if event.text_digest and seq not in history.erased]
        if not texts:
            return False
        for seq, event in texts:
            checked_text(self.db, seq, event)
        for each in filter(history.holds_lines, snapshots):
            lines_of(history, each)
            self.erasures.chunks += 1
        erasure = Erasure(kind, as_ranges(seq for seq, _ in going), before, self._cause)
        self.writer.erase(history.session_id, erasure, [seq for seq, _ in texts])
        self.erasures.kinds[history.session_id] = kind
        self.erasures.texts += len(texts)
        return True


def steps_of(history: History) -> Iterator[tuple[int, Event]]:
    """The steps of every reading."""
    for reading in range(FIRST_READING, history.reading + 1):
        yield from history.events(reading)


def snapshots_of(history: History) -> list[StoredSnapshot]:
    """The snapshots that still have content, in the order of their lines."""
    snapshots = [each for recorded in history.sources.values() for each in recorded]
    present = [each for each in snapshots if each.event.text_digest and each.seq not in history.erased]
    return sorted(present, key=lambda each: (each.snapshot.first_line, each.snapshot.bytes_read))


def lines_of(history: History, recorded: StoredSnapshot) -> bytes:
    if not history.holds_lines(recorded):
        return b""
    return checked_lines(history.db, recorded.seq, recorded.event.output_digest)
