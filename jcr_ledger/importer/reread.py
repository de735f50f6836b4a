"""Today's readers applied to the kept lines, so that a reader's fix reaches history.

A session is first read without storing anything, under the salts of the current reading. Only if the
events then differ is a new reading added, and in one transaction, so the views never show half of it.
"""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from copy import copy

from msgspec.structs import replace

from jcr_ledger import clients
from jcr_ledger.clients.reader import Identity
from jcr_ledger.importer.step_writer import StepWriter
from jcr_ledger.privacy.policy import Privacy
from jcr_ledger.record.event import Event
from jcr_ledger.record.snapshot import Snapshot
from jcr_ledger.record.texts import EFFECT_KINDS, Text
from jcr_ledger.sources.history import History
from jcr_ledger.sources.identity import Source
from jcr_ledger.sources.rewrite_pairing import RewritePairing
from jcr_ledger.sources.sanitiser import Sanitiser
from jcr_ledger.store.content import checked_text
from jcr_ledger.store.proofs import EVENT_COLUMNS
from jcr_ledger.store.writer import Entry, Writer


class _SameSalts(StepWriter):
    def _salt_for(self, event_id: str) -> bytes:
        sql = "SELECT salt FROM texts JOIN events USING (seq) WHERE event_id = ? AND typeof(salt) = 'blob'"
        row = self._history.db.execute(sql, (event_id,)).fetchone()
        return row[0] if row else b""


def reread_sessions(writer: Writer, sessions: list[str]) -> dict[str, list[str]]:
    """The sessions by result. Each is committed by itself."""
    sanitiser = Sanitiser.of(writer.keys.privacy, Privacy())
    sanitiser.learn_erasures(writer.db, writer.checkpoint)
    results: dict[str, list[str]] = {"changed": [], "unchanged": [], "not_kept": []}
    for session_id in sessions:
        results[Rereader(writer, sanitiser).reread(session_id)].append(session_id)
        writer.commit()
    return results


class Rereader:
    def __init__(self, writer: Writer, sanitiser: Sanitiser) -> None:
        self._writer, self._sanitiser = writer, sanitiser

    def reread(self, session_id: str) -> str:
        """Return `changed`, `unchanged`, or `not_kept` if some of the session's lines are not there to be read."""
        history = History(self._writer.db, self._writer.checkpoint, session_id)
        if not history.is_whole:
            return "not_kept"
        snapshots = self._snapshots_if_same(history)
        if snapshots is None:
            self.add_reading(history)
            return "changed"
        # The steps stand, but a newer reader resumes from a state of its own.
        if any((latest := history.latest(each.source_id)) and _is_stale(latest) for each in snapshots):
            self._writer.append([history.add_snapshot(snapshot) for snapshot in snapshots])
        return "unchanged"

    def add_reading(self, history: History) -> Counter[tuple[str, str | None]]:
        """Return its steps, counted by intent and outcome."""
        steps: Counter[tuple[str, str | None]] = Counter()
        lines = _frozen(history)
        history.reading, history.head = history.reading + 1, None
        for entries, snapshot in self._read(history, lines, StepWriter):
            steps.update((entry.event.intent, entry.event.outcome) for entry in entries)
            self._writer.append([history.add_snapshot(snapshot)] if snapshot else entries)
        return steps

    def _snapshots_if_same(self, history: History) -> list[Snapshot] | None:
        steps, snapshots = 0, []
        for entries, snapshot in self._read(copy(history), history, _SameSalts):
            if not all(_is_stored(history.db, entry) for entry in entries):
                return None
            steps += len(entries)
            snapshots += [snapshot] if snapshot else []
        return snapshots if steps == sum(1 for _ in history.events(history.reading)) else None

    def _read(
        self, history: History, lines: History, recorder: type[StepWriter]
    ) -> Iterator[tuple[list[Entry], Snapshot | None]]:
        """The steps of each chunk, and after each version the snapshot from which an import can resume."""
        for source_id in list(lines.sources):
            versions = sorted({each.snapshot.version for each in lines.sources[source_id]})
            recorded: list[tuple[Event, bytes]] = []
            for version in versions:
                imports = [each.snapshot for each in lines.of_version(source_id, version)]
                imports = [snapshot for snapshot in imports if snapshot.purpose == "import"]
                last, earlier = imports[-1], RewritePairing(recorded) if recorded else None
                identity = Identity(history.session_id, last.agent_id)
                source = Source(last.format, identity, bool(last.is_document), known_id=source_id)
                steps = recorder(history, source, version, self._sanitiser, None, earlier)
                # Steps count as gone by what the rewrite held at first, whatever was appended to it later.
                rewrite = next((snapshot for snapshot in imports if snapshot.complete), None)
                for (seq, event, snapshot), chunk in lines.chunks(source_id, version):
                    details = checked_text(history.db, seq, event).details
                    steps.read(self._sanitiser.erased_values.hide(chunk), snapshot.first_line, details)
                    if rewrite and snapshot.bytes_read == rewrite.bytes_read:
                        steps.end_rewrite(mark_removals=rewrite.change == "rewritten")
                    entries = steps.take()
                    if version != versions[-1]:
                        recorded += [(entry.event, entry.text.salt if entry.text else b"") for entry in entries]
                    yield entries, None
                yield [], _resume_point(last, steps)


def _frozen(history: History) -> History:
    """The sources as they stand, unmoved by the snapshots that are about to be added."""
    frozen = copy(history)
    frozen.sources = copy(history.sources)
    for source_id, recorded in history.sources.items():
        frozen.sources[source_id] = [each for each in recorded if each.seq]
    return frozen


def _resume_point(last: Snapshot, steps: StepWriter) -> Snapshot:
    return replace(
        last,
        purpose="reread",
        first_line=last.lines + 1,
        steps=steps.count,
        unknown=steps.unknown.total(),
        damaged=len(steps.damage),
        record_counts="{}",
        reader_version=clients.VERSION,
        state=steps.reader.saved_state(),
        marks=b"",
    )


def _is_stale(snapshot: Snapshot) -> bool:
    return snapshot.reader_version < clients.VERSION


def _is_stored(db: sqlite3.Connection, entry: Entry) -> bool:
    """Apart from its place in the chain, which depends on the order in which sources grew."""
    event = entry.event
    row = db.execute(f"SELECT seq, {EVENT_COLUMNS} FROM events WHERE event_id = ?", (event.event_id,)).fetchone()
    if row is None:
        return False
    stored = Event(*row[1:])
    if entry.text and stored.text_digest not in (None, event.text_digest):
        # Recorded effects are an opinion, and a better one needs no new reading.
        if _without_effects(checked_text(db, row[0], stored)) != _without_effects(entry.text):
            return False
        stored.text_digest = event.text_digest
    unchained = {"previous_event_hash": None, "event_hash": ""}
    return replace(stored, **unchained) == replace(event, **unchained)


def _without_effects(text: Text) -> Text:
    return replace(text, details=[detail for detail in text.details if detail.kind not in EFFECT_KINDS])
