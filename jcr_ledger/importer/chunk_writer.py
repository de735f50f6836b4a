"""Turns the lines of one version of a source into sealed entries: its steps, then a snapshot event, chunk by chunk.

A chunk's steps and the snapshot that holds the resume point travel and commit together.
"""

import os
from collections import Counter
from pathlib import Path

import msgspec
from msgspec.structs import replace

from jcr_ledger import privacy
from jcr_ledger.clients.registry import client_named, format_named
from jcr_ledger.importer.checkouts import checkout_details, project_details
from jcr_ledger.importer.keeping_out import KeepingOut
from jcr_ledger.importer.step_writer import StepWriter
from jcr_ledger.privacy.redactor import media_note
from jcr_ledger.record.event import canonical_json
from jcr_ledger.record.snapshot import Origin, Snapshot, SnapshotData
from jcr_ledger.record.texts import SALT_BYTES, Detail, Text
from jcr_ledger.sources import spool
from jcr_ledger.sources.ancestry import Ancestry
from jcr_ledger.sources.changes import Change
from jcr_ledger.sources.history import History
from jcr_ledger.sources.identity import Source
from jcr_ledger.sources.rewrite_pairing import RewritePairing
from jcr_ledger.sources.sanitiser import Sanitiser
from jcr_ledger.sources.spool_lines import NOTED
from jcr_ledger.store.writer import Entry


class ChunkWriter:
    def __init__(self, history: History, source: Source, change: Change, label: str, sanitiser: Sanitiser) -> None:
        self._history, self._source, self._change, self._sanitiser = history, source, change, sanitiser
        self._label = sanitiser.erased_values.hide_text(sanitiser.redactor.redact_text(label))
        self._project = client_named(source.reader.client).project_of(Path(label))

        resumed, origin = change.resumed, change.origin
        self.version = resumed.version if resumed else history.versions(source.id)[-1] + 1 if origin else 1
        self.size, self._lines = (resumed.bytes_read, resumed.lines) if resumed else (0, 0)
        self._unknown_before, self._damaged_before = (resumed.unknown, resumed.damaged) if resumed else (0, 0)
        self.next_line = self._lines + (not change.ends_mid_line)
        self._fingerprint = change.fingerprint or sanitiser.marker.fingerprint()
        if resumed and not change.fingerprint:
            self._fingerprint.update(resumed.fingerprint.encode())
        self._keeping_out = KeepingOut(history, source, origin is not None, sanitiser)
        self.steps = StepWriter(history, source, self.version, sanitiser, resumed)
        # Whether this import compares its steps with those of other versions.
        self.is_pairing = False
        if origin:
            self._start_pairing(origin)

    def _start_pairing(self, origin: Origin) -> None:
        ancestry, recorded = Ancestry(self._history, self._source.id), self._history.steps_of(self._source.id)
        self.steps.earlier, self.is_pairing = RewritePairing(ancestry, recorded, origin, self._change.kind), True

    def record(self, pieces: list[bytes], is_last: bool, data: SnapshotData | None = None) -> list[Entry]:
        """The entries for a run of lines."""
        data = replace(data or SnapshotData(), origin=self._change.origin)
        raw, first_line = b"".join(pieces), self.next_line
        marks = list(map(self._sanitiser.marker.line, pieces))
        # Appended lines may be ones that a rewrite took away, or that another copy brought first.
        may_repeat = self._change.resumed and not self.is_pairing
        if may_repeat and self._history.only_others_have(self._source.id, self.version, marks):
            self._start_pairing(Origin(self.version, self._lines))
        if self.steps.earlier:
            self.steps.earlier.expect(first_line, marks)
        lines, details = self._redact(raw, first_line)
        sifted = self._keeping_out.sift(lines, first_line, marks, self.steps.reader)
        damaged, beside = len(self.steps.damage), project_details(self._project, self._sanitiser)
        counts = self.steps.read(lines, first_line, details + beside, sifted.textless)
        details += [Detail("damage", cause, None, line) for line, cause in self.steps.damage[damaged:]]
        if is_last:
            self.steps.end_rewrite(self._change.kind, reached_end=not data.stopped_early)
        self.steps.mark_items(data, self._history.steps_of(self._source.id))
        self._fingerprint.update(raw)
        self.size += len(raw)
        if lines:
            self.next_line += lines.count(b"\n") if self._source.as_document else len(pieces) - (raw[-1:] != b"\n")
            self._lines = self.next_line - lines.endswith(b"\n")
        steps = self.steps.take()
        if any(step.event.intent == "folder" and step.text and step.text.text for step in steps):
            details += beside + checkout_details(
                self._source, steps, pieces, first_line, self._sanitiser, self._project
            )
        details = [detail for detail in details if detail.line not in sifted.gone]
        snapshot = self._snapshot(b"".join(marks), first_line, counts, is_last)
        text = Text(os.urandom(SALT_BYTES), self._sanitiser.policy.keep("snapshot", self._label), None, details)
        notes = {**msgspec.to_builtins(data), **(self._keeping_out.note(sifted) or {})}
        return [*steps, self._history.add_snapshot(snapshot, text, sifted.lines, notes)]

    def _redact(self, raw: bytes, first_line: int) -> tuple[bytes, list[Detail]]:
        if self._source.is_media:
            return media_note(raw, len(raw)).encode(), []
        segment = self._source.identity.segment
        return self._sanitiser.redact(raw, first_line, is_spooled=segment == spool.SEGMENT or segment.startswith(NOTED))

    def _snapshot(self, marks: bytes, first_line: int, counts: Counter[str], is_last: bool) -> Snapshot:
        source, steps = self._source, self.steps
        return Snapshot(
            source_id=source.id,
            session_id=self._history.session_id,
            client=source.reader.client,
            format=source.format,
            is_document=int(source.as_document),
            agent_id=source.identity.agent,
            version=self.version,
            purpose="import",
            change=self._change.kind,
            complete=int(is_last),
            first_line=first_line,
            lines=self._lines,
            bytes_read=self.size,
            steps=steps.count,
            unknown=self._unknown_before + steps.unknown.total(),
            damaged=self._damaged_before + len(steps.damage),
            record_counts=canonical_json(counts),
            fingerprint=self._fingerprint.hex(),
            privacy_key_id=self._sanitiser.marker.key_id,
            policy=self._sanitiser.policy.name,
            reader_version=format_named(source.format).version,
            redactor_version=privacy.VERSION,
            reading=self._history.reading,
            head=self._history.head,
            state=steps.reader.saved_state(),
            marks=marks,
        )
