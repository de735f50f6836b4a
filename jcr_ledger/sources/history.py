"""What the ledger already holds of one session, proved against the signed root before anything builds on it.

A live session has thousands of snapshots. An append needs only the newest, so the rest are loaded on first use.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from jcr_ledger.errors import TamperedError
from jcr_ledger.privacy.policy import POLICIES
from jcr_ledger.record.erasure import Erased, LeftOut
from jcr_ledger.record.event import Event, canonical_json, seal, utc_text
from jcr_ledger.record.snapshot import Snapshot
from jcr_ledger.record.texts import Text, salted_digest
from jcr_ledger.record.vocabulary import FIRST_READING, OWN_READING, SOURCE_CHAIN, verb_for
from jcr_ledger.sources.fingerprints import split_marks
from jcr_ledger.store.absent import is_absent, lacks_text
from jcr_ledger.store.chunks import checked_lines, pack_chunk
from jcr_ledger.store.content import StoredSnapshot, came_with_lines, checked_snapshot, checked_text, proven_snapshots
from jcr_ledger.store.erasures import proven_erasures
from jcr_ledger.store.proofs import proven_chain, proven_event
from jcr_ledger.store.writer import Entry
from jcr_ledger.trust.notes import Checkpoint

_OF_SOURCE = "FROM snapshots WHERE source_id = ? AND seq <= ?"


class History:
    def __init__(self, db: sqlite3.Connection, checkpoint: Checkpoint, session_id: str) -> None:
        self.db, self._checkpoint, self.session_id = db, checkpoint, session_id
        self.erasures = proven_erasures(db, checkpoint, session_id)
        self.erased = Erased(self.erasures)
        self._lacks_text = lacks_text(db)
        self._added: list[StoredSnapshot] = []
        self._newest: dict[str, StoredSnapshot | None] = {}
        last = self._proven("session_id = ? AND reading = ?", SOURCE_CHAIN + session_id, OWN_READING)
        # The heads of the session's two chains: its snapshots, and its steps.
        self._snapshot_head = last.event.event_hash if last else None
        self.head = last.snapshot.head if last else None
        self.reading = last.snapshot.reading if last else FIRST_READING
        step = proven_event(db, checkpoint, "session_id = ? AND reading = ?", session_id, self.reading)
        if (step and step[1].event_hash) != self.head:
            raise TamperedError(f"session {session_id} does not end where its last snapshot says")

    def _proven(self, where: str, *values: object) -> StoredSnapshot | None:
        found = proven_event(self.db, self._checkpoint, f"{where} AND seq <= ?", *values, self._checkpoint.size)
        return found and checked_snapshot(self.db, *found)

    @cached_property
    def sources(self) -> defaultdict[str, list[StoredSnapshot]]:
        """Every snapshot of each source, oldest first."""
        sources = defaultdict(list)
        for each in [*proven_snapshots(self.db, self._checkpoint, self.session_id), *self._added]:
            sources[each.snapshot.source_id].append(each)
        return sources

    def newest(self, source_id: str) -> StoredSnapshot | None:
        """A source's last snapshot, whatever its purpose."""
        if source_id not in self._newest:
            found = self._proven(f"seq = (SELECT max(seq) {_OF_SOURCE})", source_id, self._checkpoint.size)
            # Snapshots are numbered, which shows whether a later one's row was taken away.
            if self._proven("event_id = ?", _next_id(source_id, found)):
                raise TamperedError(f"a snapshot of session {self.session_id} was changed", "evidence_digest_mismatch")
            self._newest[source_id] = found
        return self._newest[source_id]

    def latest(self, source_id: str, version: int | None = None) -> Snapshot | None:
        """Where the reading of a version stands. By default, of the version that was imported into last."""
        if (newest := self.newest(source_id)) is None:
            return None
        if newest.snapshot.purpose == "import" and version in (None, newest.snapshot.version):
            return newest.snapshot
        snapshots = [each.snapshot for each in reversed(self.sources[source_id]) if each.snapshot.purpose != "erase"]
        version = version or next(each.version for each in snapshots if each.purpose == "import")
        return next((each for each in snapshots if each.version == version), None)

    def last_import(self, source_id: str, version: int) -> StoredSnapshot:
        newest = self.newest(source_id)
        if newest and (newest.snapshot.purpose, newest.snapshot.version) == ("import", version):
            return newest
        return [each for each in self.of_version(source_id, version) if each.snapshot.purpose == "import"][-1]

    def versions(self, source_id: str) -> list[int]:
        return sorted({each.snapshot.version for each in self.sources.get(source_id, ())})

    def of_version(self, source_id: str, version: int) -> list[StoredSnapshot]:
        return [each for each in self.sources.get(source_id, ()) if each.snapshot.version == version]

    def marks(self, source_id: str, version: int) -> Iterator[tuple[int, bytes]]:
        """Each with the number of its line."""
        for each in self.of_version(source_id, version):
            yield from enumerate(split_marks(each.snapshot.marks), each.snapshot.first_line)

    def has_line(self, source_id: str, mark: bytes) -> bool:
        """A quick look that proves nothing, like the next. It only says whether the marks are worth loading."""
        sql = f"SELECT 1 {_OF_SOURCE} AND instr(marks, ?)"
        return self.db.execute(sql, (source_id, self._checkpoint.size, mark)).fetchone() is not None

    def only_others_have(self, source_id: str, version: int, marks: list[bytes]) -> bool:
        """Whether one of these lines is in another version of the source, and not in this one."""

        def among(wanted: set[bytes], comparison: str) -> set[bytes]:
            sql = f"SELECT marks {_OF_SOURCE} AND version {comparison} ? AND typeof(marks) = 'blob'"
            rows = self.db.execute(sql, (source_id, self._checkpoint.size, version))
            return {mark for (held,) in rows for mark in wanted.intersection(split_marks(held))}

        elsewhere = among(set(marks), "<>")
        return bool(elsewhere) and elsewhere != among(elsewhere, "=")

    def holds_lines(self, recorded: StoredSnapshot) -> bool:
        is_gone = recorded.seq in self.erased or self._was_not_cloned(recorded)
        return came_with_lines(recorded.snapshot) and not is_gone

    def _was_not_cloned(self, recorded: StoredSnapshot) -> bool:
        return self._lacks_text and is_absent(self.db, recorded.seq)

    def chunks(self, source_id: str, version: int) -> Iterator[tuple[StoredSnapshot, bytes]]:
        """The lines that the ledger keeps of a version, in order."""
        holders = [each for each in self.of_version(source_id, version) if each.seq and self.holds_lines(each)]
        for each in sorted(holders, key=lambda each: (each.snapshot.first_line, each.snapshot.bytes_read)):
            yield each, checked_lines(self.db, each.seq, each.event.output_digest)

    @property
    def is_whole(self) -> bool:
        """Whether every line that was read is still kept."""
        policies = {each.snapshot.policy for recorded in self.sources.values() for each in recorded}
        were_kept = all(POLICIES[name].keeps_lines for name in policies)
        snapshots = [each for found in self.sources.values() for each in found]
        has_gaps = any(LeftOut.of(each.event).lines_left_out or self._was_not_cloned(each) for each in snapshots)
        return were_kept and not has_gaps and all(erasure.kind == "value" for erasure in self.erasures)

    def erased_origins(self) -> list[str]:
        """The erased sessions that this one copies or continues, as the last import that met any of them says."""
        where = "session_id = ? AND reading = ? AND instr(data, 'erased_origins')"
        last = self._proven(where, SOURCE_CHAIN + self.session_id, OWN_READING)
        return LeftOut.of(last.event).erased_origins if last else []

    def events(self, reading: int) -> Iterator[tuple[int, Event]]:
        return proven_chain(self.db, self._checkpoint, self.session_id, reading)

    def text(self, event_id: str) -> str | None:
        found = proven_event(self.db, self._checkpoint, "event_id = ?", event_id)
        return checked_text(self.db, *found).text if found else None

    def steps_of(self, source_id: str) -> Iterator[tuple[Event, bytes]]:
        """A source's steps in order, each with its salt, which is empty if it has none."""
        for seq, event in self.events(self.reading):
            if event.source_id == source_id:
                yield event, checked_text(self.db, seq, event).salt if event.text_digest else b""

    def add_snapshot(
        self, snapshot: Snapshot, text: Text | None = None, lines: bytes = b"", data: Mapping[str, Any] | None = None
    ) -> Entry:
        """Seal a snapshot event, which also says where the session's steps now end."""
        snapshot.reading, snapshot.head = self.reading, self.head
        earlier = self.newest(snapshot.source_id)
        event = Event(
            event_id=_next_id(snapshot.source_id, earlier),
            session_id=SOURCE_CHAIN + self.session_id,
            reading=OWN_READING,
            verb=verb_for("snapshot", None),
            intent="snapshot",
            actor="ledger",
            timestamp=utc_text(datetime.now(UTC)),
            parent_event_id=earlier.event.event_id if earlier else None,
            source_id=snapshot.source_id,
            version=snapshot.version,
            data=canonical_json(data) if data else None,
            input_digest=snapshot.digest(),
            output_digest=salted_digest(text.salt, lines) if text else None,
            text_digest=text.digest() if text else None,
        )
        self._snapshot_head = seal(event, self._snapshot_head)
        added = self._newest[snapshot.source_id] = StoredSnapshot(0, event, snapshot)
        (self.sources[snapshot.source_id] if "sources" in vars(self) else self._added).append(added)
        return Entry(event, text, snapshot, pack_chunk(lines) if self.holds_lines(added) else None)


def _next_id(source_id: str, earlier: StoredSnapshot | None) -> str:
    return f"{source_id}-s{int(earlier.event.event_id.rpartition('-s')[2]) + 1 if earlier else 1}"
