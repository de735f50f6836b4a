"""Runs a reader over the redacted lines of one version of a source, and seals each step that it emits."""

import os
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from io import BytesIO
from itertools import starmap

from jcr_ledger.clients.reader import SHAPE_ERRORS, ParsedStep, digest_of, stored_key
from jcr_ledger.clients.records import as_arguments
from jcr_ledger.importer.held_lines import Held, HeldLines
from jcr_ledger.privacy.mentions import PLACEHOLDER
from jcr_ledger.record.event import Event, canonical_json, seal
from jcr_ledger.record.snapshot import Snapshot, SnapshotData
from jcr_ledger.record.texts import CHECKOUT, EFFECT_KINDS, PROJECT, SALT_BYTES, Detail, Text, salted_digest
from jcr_ledger.record.vocabulary import verb_for
from jcr_ledger.sources.ancestry import Ancestry
from jcr_ledger.sources.changes import can_resume
from jcr_ledger.sources.history import History
from jcr_ledger.sources.identity import Source
from jcr_ledger.sources.items import lines_of_items
from jcr_ledger.sources.rewrite_pairing import RewritePairing, earlier_steps
from jcr_ledger.sources.sanitiser import Sanitiser
from jcr_ledger.store.writer import Entry

_MAX_RECORD_TYPES = 200
# The events that say of a step that it is gone from its source, or back.
_MARKS = ("removal", "reinstatement")
# These are never shown as steps, so they are never marked either.
_UNMARKED = ("usage", "folder", "title")


def random_salts() -> Iterator[bytes]:
    while True:
        block = os.urandom(256 * SALT_BYTES)
        for at in range(0, len(block), SALT_BYTES):
            yield block[at : at + SALT_BYTES]


class StepWriter:
    """With `resumed` it goes on where that snapshot stopped. Steps that pair with `earlier` ones are not added."""

    def __init__(
        self,
        history: History,
        source: Source,
        version: int,
        sanitiser: Sanitiser,
        resumed: Snapshot | None = None,
    ) -> None:
        self._history, self._source, self._version, self._policy = history, source, version, sanitiser.policy
        self._erased_values = sanitiser.erased_values
        self.project: str | None = None
        self.earlier: RewritePairing | None = None
        self.mark, self.recall = sanitiser.marker.text, history.text
        self._prefix = digest_of(source.id, history.reading, version)
        self._source_id = source.id
        self._salts = random_salts()
        # The steps that are not sealed yet, each after its event's id and its client.
        self._emitted: list[tuple[str, str, ParsedStep]] = []
        self._line: int | None = None
        self._first_line = 1
        self._textless: Container[tuple[int | None, str]] = ()
        # The kind of each placeholder, by line.
        self._secrets: dict[int | None, dict[str, str]] = {}
        self._held = HeldLines(history, source.id, version)
        self.count = resumed.steps if resumed else 0
        self.damage: list[tuple[int, str]] = []
        self.unknown: Counter[str] = Counter()
        self.removed = 0
        state = resumed.state if resumed and can_resume(resumed) else None
        self.reader = source.reader(source.identity, source.id, state, self)

    def read(
        self, lines: bytes, first_line: int, details: list[Detail], textless: Container[tuple[int | None, str]] = ()
    ) -> Counter[str]:
        """Return the records counted by type. `details` are the chunk's. `textless` names steps by line and intent."""
        self._textless, self._secrets, self._first_line = textless, {}, first_line
        self.project = next((each.value for each in details if (each.kind, each.label) == (CHECKOUT, PROJECT)), None)
        for detail in details:
            if detail.kind == "secret":
                line_number = first_line if self._source.as_document else detail.line
                self._secrets.setdefault(line_number, {})[detail.value or ""] = detail.label
        kinds: list[tuple[str, bool]] = []
        for number, line in enumerate([lines] if self._source.as_document else BytesIO(lines), first_line):
            if line not in (b"", b"\n"):
                self._line = number
                self._read_line(line, kinds)
        self.reader.pause()
        return self._counted(kinds)

    def _read_line(self, line: bytes, kinds: list[tuple[str, bool]]) -> None:
        records, damage = self.reader.parse(line)
        for record in records:
            try:
                kinds.append(self.reader.read(record))
            except SHAPE_ERRORS:
                damage = damage or "a record without the fields that its type needs"
        if damage:
            self.damage.append((self._line or 0, damage))

    def _counted(self, kinds: list[tuple[str, bool]]) -> Counter[str]:
        counts: Counter[str] = Counter()
        for (kind, is_known), count in Counter(kinds).items():
            kind = kind if kind in counts or len(counts) < _MAX_RECORD_TYPES else "other"
            counts[kind] += count
            if not is_known:
                self.unknown[kind] += count
        return counts

    def hold(self, text: str) -> int:
        self._held.add(self._line or 0, Held(text, self._secrets.get(self._line, {})))
        return self._line or 0

    def held(self, line: int) -> str:
        text, self._secrets[line] = self._held.get(line)
        return text

    def emit(self, step: ParsedStep) -> str:
        if self._erased_values.traces:
            self._hide_erased(step)
        step.line = step.line or self._line
        emitted = f"{self._prefix}-{self.count + 1}", self.reader.client, step
        earlier = None if step.intent in _MARKS else self.earlier
        if earlier and (paired := earlier.pair(self._event(*emitted), step.value)):
            if paired.was_lost:
                self._mark("reinstatement", "ledger", paired.event)
            return paired.event.event_id
        self.count += 1
        self._emitted.append(emitted)
        return emitted[0]

    def _event(self, event_id: str, client: str, step: ParsedStep) -> Event:
        # This runs for every event, so it gives the columns by position.
        given, output, cache_read, cache_write = step.tokens or (None, None, None, None)
        return Event(
            event_id, self._history.session_id, self._history.reading, verb_for(step.intent, step.outcome),
            step.intent, step.actor, step.timestamp, client, step.agent, step.parent, step.tool, step.server,
            step.call_id, step.key and stored_key(step.key), step.weight, step.outcome, step.exit_code,
            step.decided_by, step.basis, step.mode, step.model, given, output, cache_read, cache_write,
            1 if step.relayed else None, self._source_id, self._version, step.line,
            None if step.value is None else len(step.value), canonical_json(step.data) if step.data else None,
        )  # fmt: skip

    def _entry(self, event: Event, step: ParsedStep) -> Entry:
        if step.value is None:
            return Entry(event)
        text = self._text(step, event.client, self._salt_for(event.event_id))
        if step.intent == "tool_result":
            event.output_digest = salted_digest(text.salt, step.value.encode())
        else:
            event.input_digest = salted_digest(text.salt, step.value.encode())
        event.text_digest = text.digest()
        return Entry(event, text)

    def _hide_erased(self, step: ParsedStep) -> None:
        """A reader can put a value together from parts, such as a path from a folder and a name."""
        hide = self._erased_values.hide_text
        step.value, step.cwd = step.value and hide(step.value), step.cwd and hide(step.cwd)
        step.details = [Detail(d.kind, d.label, d.value and hide(d.value), d.line) for d in step.details or ()]

    def _salt_for(self, event_id: str) -> bytes:
        return next(self._salts)

    def _text(self, step: ParsedStep, client: str | None, salt: bytes) -> Text:
        line = step.line
        if not self._policy.text_limit or (line, step.intent) in self._textless:
            return Text(salt, None, None, [])
        value, details = step.value or "", step.details or []
        is_cut = step.intent == "tool_call" and len(value) > self._policy.text_limit
        if is_cut and not any(each.kind in EFFECT_KINDS for each in details):
            details = details + self._effects_of(step, client)
        if secrets := self._secrets.get(line):
            held = set(PLACEHOLDER.findall(value))
            details = details + [Detail("secret_seen", kind, each) for each, kind in secrets.items() if each in held]
        return Text(salt, self._policy.keep(step.intent, value), step.cwd, details)

    def _effects_of(self, call: ParsedStep, client: str | None) -> list[Detail]:
        """For an input that is too long to be kept whole, and so may not be there to derive them from."""
        from jcr_ledger.clients.call_effects import call_effects

        effects = call_effects(client, call.tool or "", call.server, as_arguments(call.value), call.cwd)
        return [Detail(each.kind, each.label, self._erased_values.hide_text(each.value or "")) for each in effects]

    def end_rewrite(self, change: str, reached_end: bool) -> None:
        """Only a file that was read to its end can be said to have lost the steps that did not turn up."""
        earlier, self.earlier, self._line = self.earlier, None, None
        if earlier and reached_end and change in ("rewritten", "restored", "rewound"):
            for event in earlier.missing():
                self._mark("removal", "client" if change == "rewound" else "ledger", event)

    def mark_items(self, data: SnapshotData, recorded: Iterable[tuple[Event, bytes]]) -> None:
        """Mark the steps of the items that the client deleted from its store, and of those that are back.

        Call it after `read`: an item of that very chunk may have been deleted before any import saw it.
        """
        if data.deleted or data.returned:
            self._line, snapshots = None, self._history.sources.get(self._source_id, [])
            gone = set(data.deleted)
            arrived_deleted = {line for line, item in enumerate(data.items, self._first_line) if item in gone}
            for event in [each for each in starmap(self._event, self._emitted) if each.line in arrived_deleted]:
                self._mark("removal", "client", event)
            deleted, returned = (lines_of_items(snapshots, items) for items in (data.deleted, data.returned))
            for step in earlier_steps(Ancestry(self._history, self._source_id), recorded):
                if (step.event.version, step.event.line) in (returned if step.gone_in else deleted):
                    self._mark("reinstatement" if step.gone_in else "removal", "client", step.event)

    def _mark(self, intent: str, actor: str, step: Event) -> None:
        if step.intent not in _UNMARKED:
            self.emit(ParsedStep(intent, actor, agent=step.agent_id, parent=step.event_id))
            self.removed += intent == "removal"

    def take(self) -> list[Entry]:
        """Seal the steps so far. Doing one job for all of them at a time is a good deal quicker."""
        emitted, self._emitted = self._emitted, []
        events = list(starmap(self._event, emitted))
        entries = list(map(self._entry, events, [step for _, _, step in emitted]))
        for event in events:
            self._history.head = seal(event, self._history.head)
        return entries
