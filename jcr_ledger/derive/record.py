"""The record as the derivation reads it."""

import sqlite3
from collections.abc import Callable, Collection, Iterator
from functools import cached_property

import msgspec

from jcr_ledger.clients.records import Json, as_arguments, as_json
from jcr_ledger.clients.registry import format_named
from jcr_ledger.record.event import StoredEvent
from jcr_ledger.record.texts import Text
from jcr_ledger.record.vocabulary import OWN_READING, SCHEMA_CHAIN
from jcr_ledger.store.content import checked_text, read_text
from jcr_ledger.store.kept import Values
from jcr_ledger.store.proofs import EVENT_COLUMNS, Prover
from jcr_ledger.store.recent import Recent

_NO_TEXT = Text(b"", None, None, [])
_decode_seqs = msgspec.json.Decoder(list[int]).decode
_AMONG = "IN (SELECT value FROM json_each(?))"
_HOLDS_LINE = (
    "seq IN (SELECT seq FROM snapshots WHERE source_id = ? AND version = ? AND ? BETWEEN first_line AND lines)"
)


class Record:
    """With a `prover`, whatever is read of the signed events is proved first. Otherwise someone could edit an event,
    wait for a writer to sign what follows from it, and put the event back.

    `hide` takes erased values out of a text that was put together from parts. `recent` is the writer's.
    """

    def __init__(
        self,
        db: sqlite3.Connection,
        prover: Prover | None = None,
        hide: Callable[[str], str] = str,
        recent: Recent | None = None,
    ) -> None:
        self.db, self._prover, self.hide, self._recent = db, prover, hide, recent or Recent()
        self.values = Values(db)

    def select(self, where: str, *values: object) -> list[StoredEvent]:
        rows = self.db.execute(f"SELECT {EVENT_COLUMNS}, seq FROM events WHERE {where}", values)
        events = [StoredEvent(*row) for row in rows]
        if prover := self._prover:
            for event in events:
                if event.seq <= prover.size:
                    prover.prove(event.seq, event)
        return events

    def _select_recent(self, where: str, *values: object) -> list[StoredEvent]:
        return self.at(self._seqs(f"(SELECT seq FROM events WHERE {where})", *values))

    def _seqs(self, source: str, *values: object) -> list[int]:
        """As one array, since the driver takes several times as long over a row as SQLite does."""
        return _decode_seqs(self.db.execute(f"SELECT json_group_array(seq) FROM {source}", values).fetchone()[0])

    def at(self, seqs: Collection[int]) -> list[StoredEvent]:
        """In the ledger's order."""
        try:
            return list(map(self._recent.events.__getitem__, sorted(seqs)))
        except KeyError:
            return self.select(f"seq {_AMONG} ORDER BY seq", as_json(list(seqs)))

    def is_of_format_1(self, step: StoredEvent) -> bool:
        return all(step.seq < each.seq for each in self._first_schema_event)

    @cached_property
    def _first_schema_event(self) -> list[StoredEvent]:
        return self.select("session_id = ? AND reading = ? ORDER BY seq LIMIT 1", SCHEMA_CHAIN, OWN_READING)

    def runs_of_steps(self, session_id: str, reading: int, after: int, length: int) -> Iterator[list[StoredEvent]]:
        where = "session_id = ? AND reading = ? AND seq > ? ORDER BY seq LIMIT ?"
        read = self._select_recent if self._recent.events else self.select
        while steps := read(where, session_id, reading, after, length):
            yield steps
            after = steps[-1].seq

    def sharing_keys(self, steps: list[StoredEvent]) -> list[StoredEvent]:
        """The other steps, of any session, that have the key of one of these. Mostly the index shows there are none."""
        keys = as_json({step.step_key for step in steps})
        seqs = self._seqs("json_each(?) CROSS JOIN events ON step_key = value", keys)
        return self.at(set(seqs).difference([step.seq for step in steps]))

    def text(self, event: StoredEvent) -> Text:
        if event.text_digest is None:
            return _NO_TEXT
        if recent := self._recent.inputs.get(event.seq):
            return recent.text
        if self._prover and event.seq <= self._prover.size:
            return checked_text(self.db, event.seq, event)
        return read_text(self.db, event.seq) or _NO_TEXT

    def kept_record(self, step: StoredEvent, line: int | None = None) -> Json:
        """The first record on the step's line, or on another of its source, unless that was erased or never kept."""
        place = step.source_id, step.version, line or step.line
        if self._prover and step.seq <= self._prover.size:
            # The lines are checked against the digest in their snapshot's event, so that has to be proved.
            self.select(_HOLDS_LINE, *place)
        found = self.values.line(*place)
        records = format_named(found[0]).reader.parse(found[1]).records if found else []
        return records[0] if records else {}

    def first_path(self, step: StoredEvent) -> str:
        """Where the step's source was first seen. Empty if that was erased or never kept."""
        first = self.select("seq = (SELECT min(seq) FROM snapshots WHERE source_id = ?)", step.source_id)
        return (self.text(first[0]).text or "") if first else ""

    def whole(self, step: StoredEvent, text: Text) -> str | None:
        """A step's value in full, of which `text` may hold only the start."""
        return text.text if text.text is None or len(text.text) == step.size else self.values.whole(step.event_id)

    def arguments(self, call: StoredEvent, text: Text | None = None) -> Json | None:
        """A call's whole input, unless it was erased or never kept."""
        return whole_arguments(self.whole(call, text or self.text(call)))

    def prepared(self, step: StoredEvent) -> bytes | None:
        recent = self._recent.inputs.get(step.seq)
        return recent.prepared if recent else None


def whole_arguments(value: str | None) -> Json | None:
    arguments = None if value is None else as_arguments(value)
    return None if arguments is None or arguments.keys() == {"preview"} else arguments
