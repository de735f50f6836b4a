"""What the ledger already holds of one session, proved against the signed root before anything builds on it."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime

from jcr_ledger.errors import TamperedError
from jcr_ledger.privacy.policy import POLICIES
from jcr_ledger.record.erasure import Erased, LeftOut
from jcr_ledger.record.event import Event, canonical_json, seal, utc_text
from jcr_ledger.record.snapshot import Snapshot
from jcr_ledger.record.texts import Text, salted_digest
from jcr_ledger.record.vocabulary import FIRST_READING, OWN_READING, SOURCE_CHAIN, verb_for
from jcr_ledger.sources.rewrite_pairing import RewritePairing
from jcr_ledger.store.chunks import checked_lines, pack_chunk
from jcr_ledger.store.content import StoredSnapshot, checked_text, proven_snapshots
from jcr_ledger.store.erasures import proven_erasures
from jcr_ledger.store.proofs import proven_chain, proven_event
from jcr_ledger.store.writer import Entry
from jcr_ledger.trust.notes import Checkpoint


class History:
    def __init__(self, db: sqlite3.Connection, checkpoint: Checkpoint, session_id: str) -> None:
        self.db, self._checkpoint, self.session_id = db, checkpoint, session_id
        snapshots = proven_snapshots(db, checkpoint, session_id)
        self.sources: defaultdict[str, list[StoredSnapshot]] = defaultdict(list)
        for recorded in snapshots:
            self.sources[recorded.snapshot.source_id].append(recorded)
        self.erasures = proven_erasures(db, checkpoint, session_id)
        self.erased = Erased(self.erasures)
        # The heads of the session's two chains: its steps, and its snapshots.
        self._snapshot_head = snapshots[-1].event.event_hash if snapshots else None
        self.head = snapshots[-1].snapshot.head if snapshots else None
        self.reading = snapshots[-1].snapshot.reading if snapshots else FIRST_READING
        last = proven_event(db, checkpoint, "session_id = ? AND reading = ?", session_id, self.reading)
        if (last and last[1].event_hash) != self.head:
            raise TamperedError(f"session {session_id} does not end where its last snapshot says")

    def latest(self, source_id: str) -> Snapshot | None:
        """Where the reading of a source stands."""
        snapshots = (each.snapshot for each in reversed(self.sources.get(source_id, ())))
        return next((snapshot for snapshot in snapshots if snapshot.purpose != "erase"), None)

    def of_version(self, source_id: str, version: int) -> list[StoredSnapshot]:
        return [each for each in self.sources.get(source_id, ()) if each.snapshot.version == version]

    def marks(self, source_id: str, version: int) -> bytes:
        return b"".join(each.snapshot.marks for each in self.of_version(source_id, version))

    def holds_lines(self, recorded: StoredSnapshot) -> bool:
        snapshot = recorded.snapshot
        return (
            snapshot.purpose != "reread" and POLICIES[snapshot.policy].keeps_lines and recorded.seq not in self.erased
        )

    def chunks(self, source_id: str, version: int) -> Iterator[tuple[StoredSnapshot, bytes]]:
        """The lines that are kept of a version, in order."""
        holders = filter(self.holds_lines, self.of_version(source_id, version))
        for each in sorted(holders, key=lambda each: (each.snapshot.first_line, each.snapshot.bytes_read)):
            yield each, checked_lines(self.db, each.seq, each.event.output_digest)

    @property
    def is_whole(self) -> bool:
        """Whether every line that was read is still kept."""
        policies = {each.snapshot.policy for recorded in self.sources.values() for each in recorded}
        were_kept = all(POLICIES[name].keeps_lines for name in policies)
        has_gaps = any(note.lines_left_out for note in self.left_out())
        return were_kept and not has_gaps and all(erasure.kind == "value" for erasure in self.erasures)

    def left_out(self) -> list[LeftOut]:
        """What imports left out of this session because it had been erased from another."""
        return [LeftOut.parse(each.event.data) for found in self.sources.values() for each in found if each.event.data]

    def events(self, reading: int) -> Iterator[tuple[int, Event]]:
        return proven_chain(self.db, self._checkpoint, self.session_id, reading)

    def text(self, event_id: str) -> str | None:
        found = proven_event(self.db, self._checkpoint, "event_id = ?", event_id)
        return checked_text(self.db, *found).text if found else None

    def earlier_steps(self, source_id: str) -> RewritePairing:
        return RewritePairing(
            (event, checked_text(self.db, seq, event).salt if event.text_digest else b"")
            for seq, event in self.events(self.reading)
            if event.source_id == source_id
        )

    def add_snapshot(
        self, snapshot: Snapshot, text: Text | None = None, lines: bytes = b"", data: dict[str, object] | None = None
    ) -> Entry:
        """Seal a snapshot event, which also says where the session's steps now end."""
        snapshot.reading, snapshot.head = self.reading, self.head
        earlier = self.sources[snapshot.source_id]
        event = Event(
            event_id=f"{snapshot.source_id}-s{len(earlier) + 1}",
            session_id=SOURCE_CHAIN + self.session_id,
            reading=OWN_READING,
            verb=verb_for("snapshot", None),
            intent="snapshot",
            actor="ledger",
            timestamp=utc_text(datetime.now(UTC)),
            parent_event_id=earlier[-1].event.event_id if earlier else None,
            source_id=snapshot.source_id,
            version=snapshot.version,
            input_digest=snapshot.digest(),
            output_digest=salted_digest(text.salt, lines) if text else None,
            text_digest=text.digest() if text else None,
            data=canonical_json(data) if data else None,
        )
        self._snapshot_head = seal(event, self._snapshot_head)
        earlier.append(StoredSnapshot(0, event, snapshot))
        return Entry(event, text, snapshot, pack_chunk(lines) if self.holds_lines(earlier[-1]) else None)
