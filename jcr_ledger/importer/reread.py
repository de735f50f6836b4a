"""Today's readers applied to the kept lines, so that a reader's fix reaches history.

A session is first read without storing anything, under the salts of the current reading. Only if the
events then differ is a new reading added, and in one transaction, so the views never show half of it.
"""

from collections import Counter
from collections.abc import Iterator
from copy import copy

from msgspec.structs import astuple, replace

from jcr_ledger.clients.reader import Identity
from jcr_ledger.clients.records import as_json
from jcr_ledger.clients.registry import format_named
from jcr_ledger.derive.later_facts import branch_of, long_cache_writes
from jcr_ledger.derive.record import Record
from jcr_ledger.importer.step_writer import StepWriter
from jcr_ledger.importer.verdicts import judge_again, resume_point
from jcr_ledger.privacy.policy import Privacy
from jcr_ledger.record.event import Event
from jcr_ledger.record.snapshot import Origin, Snapshot, SnapshotData
from jcr_ledger.record.texts import BRANCH, EFFECT_KINDS, Text
from jcr_ledger.record.vocabulary import LONG_CACHE_WRITES
from jcr_ledger.sources.ancestry import Ancestry
from jcr_ledger.sources.changes import can_resume
from jcr_ledger.sources.fingerprints import split_marks
from jcr_ledger.sources.history import History
from jcr_ledger.sources.identity import Source
from jcr_ledger.sources.rewrite_pairing import RewritePairing
from jcr_ledger.sources.sanitiser import Sanitiser
from jcr_ledger.store.chunks import checked_lines
from jcr_ledger.store.content import StoredSnapshot, checked_text
from jcr_ledger.store.writer import Entry, Writer

_HAS_REMOVALS = """
    SELECT 1 FROM events WHERE session_id = ? AND reading = ? AND source_id = ? AND version = ? AND intent = 'removal'
"""


class _SameSalts(StepWriter):
    def _salt_for(self, event_id: str) -> bytes:
        sql = "SELECT salt FROM texts JOIN events USING (seq) WHERE event_id = ? AND typeof(salt) = 'blob'"
        row = self._history.db.execute(sql, (event_id,)).fetchone()
        return row[0] if row else b""


def reread_sessions(writer: Writer, sessions: list[str]) -> dict[str, list[str]]:
    """The sessions by result. Each is committed by itself."""
    rereader = Rereader(writer, Sanitiser.for_writer(writer, Privacy()))
    results: dict[str, list[str]] = {"changed": [], "unchanged": [], "not_kept": []}
    for session_id in sessions:
        results[rereader.reread(session_id)].append(session_id)
        writer.commit()
    return results


class Rereader:
    def __init__(self, writer: Writer, sanitiser: Sanitiser) -> None:
        self._writer, self._sanitiser = writer, sanitiser

    def reread(self, session_id: str) -> str:
        """Return `changed`, `unchanged`, or `not_kept` if some of the session's lines are not there to be read."""
        history = History(self._writer.db, self._writer.checkpoint, session_id)
        marker = self._sanitiser.marker
        if verdicts := [
            each for source_id in list(history.sources) for each in judge_again(history, source_id, marker)
        ]:
            self._writer.append(verdicts)
        if not history.is_whole:
            return "not_kept"
        snapshots = self._snapshots_if_same(history)
        if snapshots is None:
            self.add_reading(history)
            return "changed"
        # The steps stand, but a newer reader resumes from a state of its own.
        stale = [each for each in snapshots if _is_stale(history.latest(each.source_id, each.version) or each)]
        if stale:
            self._writer.append([history.add_snapshot(snapshot) for snapshot in stale])
        return "changed" if verdicts else "unchanged"

    def add_reading(self, history: History) -> Counter[tuple[str, str | None]]:
        """Return its steps, counted by intent and outcome."""
        steps: Counter[tuple[str, str | None]] = Counter()
        history.reading, history.head = history.reading + 1, None
        for entries, snapshot in self._read(history, StepWriter):
            steps.update((entry.event.intent, entry.event.outcome) for entry in entries)
            self._writer.append([history.add_snapshot(snapshot)] if snapshot else entries)
        return steps

    def _snapshots_if_same(self, history: History) -> list[Snapshot] | None:
        steps, snapshots, record = 0, [], Record(history.db)
        for entries, snapshot in self._read(copy(history), _SameSalts):
            if not all(_is_stored(record, entry) for entry in entries):
                return None
            steps += len(entries)
            snapshots += [snapshot] if snapshot else []
        return snapshots if steps == sum(1 for _ in history.events(history.reading)) else None

    def _read(self, history: History, kind: type[StepWriter]) -> Iterator[tuple[list[Entry], Snapshot | None]]:
        """The steps of each chunk, and after each source the snapshots from which an import can resume."""
        for source_id in list(history.sources):
            replay = _Replay(Ancestry(history, source_id), self._sanitiser, kind)
            yield from ((entries, None) for entries in replay.chunks())
            yield from (([], snapshot) for snapshot in replay.resume_points())


class _Replay:
    """Goes through the imports of one source in the order in which they were made."""

    def __init__(self, ancestry: Ancestry, sanitiser: Sanitiser, kind: type[StepWriter]) -> None:
        self._ancestry, self._history, self._sanitiser, self._kind = ancestry, ancestry.history, sanitiser, kind
        self._writers: dict[int, StepWriter] = {}
        # The steps so far, if anything will be compared with them.
        self._recorded: list[tuple[Event, bytes]] = []

    def chunks(self) -> Iterator[list[Entry]]:
        history = self._history
        stored = [each for each in history.sources[self._ancestry.source_id] if each.seq]
        # An erasure replaces a chunk with what stays of it.
        holders = {_extent(each.snapshot): each for each in filter(history.holds_lines, stored)}
        is_compared = len(self._ancestry.snapshots) > 1 or any(each.event.data for each in stored)
        last_version = 0
        for each in (each for each in stored if each.snapshot.purpose == "import"):
            snapshot, (seq, event, _) = each.snapshot, holders[_extent(each.snapshot)]
            steps = self._writer_for(snapshot, is_same_as_last=snapshot.version == last_version)
            if steps.earlier:
                steps.earlier.expect(snapshot.first_line, split_marks(snapshot.marks))
            lines = checked_lines(history.db, seq, event.output_digest)
            steps.read(lines, snapshot.first_line, checked_text(history.db, seq, event).details)
            if snapshot.complete and snapshot.change != "appended":
                steps.end_rewrite(self._ancestry.change(snapshot.version), self._reached_end(each))
            steps.mark_items(SnapshotData.of(each.event), self._recorded)
            entries, last_version = steps.take(), snapshot.version
            if is_compared:
                self._recorded += [(entry.event, entry.text.salt if entry.text else b"") for entry in entries]
            yield entries

    def _writer_for(self, snapshot: Snapshot, is_same_as_last: bool) -> StepWriter:
        ancestry, version = self._ancestry, snapshot.version
        if (steps := self._writers.get(version)) is None:
            identity = Identity(snapshot.session_id, snapshot.agent_id)
            source = Source(snapshot.format, identity, bool(snapshot.is_document), known_id=snapshot.source_id)
            steps = self._writers[version] = self._kind(self._history, source, version, self._sanitiser)
            if origin := ancestry.origins.get(version):
                steps.earlier = RewritePairing(ancestry, self._recorded, origin, ancestry.change(version))
        elif snapshot.change == "appended" and len(self._writers) > 1 and not (is_same_as_last and steps.earlier):
            so_far = Origin(version, snapshot.first_line - 1)
            steps.earlier = RewritePairing(ancestry, self._recorded, so_far, "appended")
        return steps

    def _reached_end(self, stored: StoredSnapshot) -> bool:
        """Release 0.1.0 did not say, but it marked no step as gone unless it had."""
        data, each = SnapshotData.of(stored.event), stored.snapshot
        if data.origin or each.version == 1:
            return not data.stopped_early
        where = (each.session_id, each.reading, each.source_id, each.version)
        return self._history.db.execute(_HAS_REMOVALS, where).fetchone() is not None

    def resume_points(self) -> Iterator[Snapshot]:
        for version, steps in self._writers.items():
            last = self._ancestry.imports(version)[-1].snapshot
            yield resume_point(
                last,
                steps=steps.count,
                unknown=steps.unknown.total(),
                damaged=len(steps.damage),
                reader_version=format_named(last.format).version,
                state=steps.reader.saved_state(),
            )


def _extent(snapshot: Snapshot) -> tuple[int, int, int]:
    return snapshot.version, snapshot.first_line, snapshot.bytes_read


def _is_stale(snapshot: Snapshot) -> bool:
    return snapshot.reader_version != format_named(snapshot.format).version or not can_resume(snapshot)


def _is_stored(record: Record, entry: Entry) -> bool:
    """Apart from its place in the chain, which depends on the order in which sources grew."""
    event = entry.event
    if not (found := record.select("event_id = ?", event.event_id)):
        return False
    stored = found[0]
    if stored.data is None and event.data and (long := long_cache_writes(record, stored)):
        stored.data = as_json({LONG_CACHE_WRITES: long})
    if entry.text and stored.text_digest not in (None, event.text_digest):
        # Recorded effects are an opinion, and a better one needs no new reading.
        branch = next((each.value for each in entry.text.details if each.kind == BRANCH), None)
        ignored = (*EFFECT_KINDS, BRANCH) if branch and branch == branch_of(record, stored) else EFFECT_KINDS
        if _without(checked_text(record.db, stored.seq, stored), ignored) != _without(entry.text, ignored):
            return False
        stored.text_digest = event.text_digest
    stored.previous_event_hash, stored.event_hash = event.previous_event_hash, event.event_hash
    return astuple(stored)[:-1] == astuple(event)


def _without(text: Text, kinds: tuple[str, ...]) -> Text:
    return replace(text, details=[detail for detail in text.details if detail.kind not in kinds])
