"""Replacing parts of a session's text with placeholders, so that everything around them stays readable.

The changed chunks are stored again, and the session is read anew from them. Where some of its lines are not
kept there can be no new reading, so each step that holds such a part loses its whole text.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Container
from typing import Protocol

from msgspec.structs import replace

from jcr_ledger.erase.eraser import Eraser, Steps, lines_of, snapshots_of, steps_of
from jcr_ledger.importer.reread import Rereader
from jcr_ledger.record.event import Event
from jcr_ledger.record.snapshot import Snapshot
from jcr_ledger.record.texts import CHECKOUT, Detail
from jcr_ledger.sources.sanitiser import Sanitiser
from jcr_ledger.store.content import StoredSnapshot, checked_text

# Where a preview was cut: half a placeholder, and the end of the JSON around a call's input.
_RAGGED_END = re.compile(r'(?:\[[\w: -]{0,100})?(?:"\})?\Z')

_Line = tuple[str | None, int | None, int | None]


class Replacer(Protocol):
    # Whether a step can hold what its line does not, as when a reader joins a folder and a name.
    looks_at_every_step: bool

    def applies_to(self, snapshot: Snapshot) -> bool: ...

    def replace(self, lines: bytes, first_line: int) -> tuple[bytes, list[Detail]]:
        """The lines as they should be, and the secrets that were taken out of them."""

    def starts_at_end_of(self, preview: str) -> bool:
        """Whether the preview was cut in the middle of something that must go."""


class Replacement:
    """In one session. Nothing is written if nothing changes."""

    def __init__(self, eraser: Eraser, session_id: str, replacer: Replacer, holders: Container[int] = ()) -> None:
        """`holders` are steps that are known to hold something to replace, in the text derived from them."""
        self._known_holders = holders
        self._eraser, self._history, self._replacer = eraser, eraser.history(session_id), replacer
        self._is_whole = self._history.is_whole
        self._by_line: defaultdict[_Line, Steps] | None = None
        self._holders: dict[int, Event] = {}
        self._changed_lines: set[_Line] = set()
        self.secrets: set[str | None] = set()

    def carry_out(self, sanitiser: Sanitiser) -> bool:
        """Return False if the new reading lacks steps that the old one had."""
        eraser, history = self._eraser, self._history
        snapshots = [each for each in snapshots_of(history) if self._store_again(each)]
        if not snapshots and not self._holders:
            return True
        if not self._is_whole:
            for line in self._changed_lines:
                self._holders.update(self._steps_on(line))
            eraser.erase(history, "steps", list(self._holders.items()), snapshots)
            return True
        steps = list(steps_of(history))
        before = Counter((event.intent, event.outcome) for _, event in steps if event.reading == history.reading)
        after = Rereader(eraser.writer, sanitiser).add_reading(history)
        eraser.erase(history, "value", steps, snapshots)
        return not before - after

    def _store_again(self, recorded: StoredSnapshot) -> bool:
        """Return whether there was anything to replace."""
        history, snapshot = self._history, recorded.snapshot
        if not self._replacer.applies_to(snapshot):
            return False
        text, lines = checked_text(history.db, recorded.seq, recorded.event), lines_of(history, recorded)
        rest, secrets = self._replacer.replace(lines, snapshot.first_line)
        label = self._replaced(text.text)
        details = [replace(d, value=self._replaced(d.value)) if d.kind == CHECKOUT else d for d in text.details]
        if self._replacer.looks_at_every_step or not history.holds_lines(recorded):
            for number in range(snapshot.first_line, snapshot.lines + 1):
                for seq, event in self._steps_on((snapshot.source_id, snapshot.version, number)):
                    secrets += self._look_at(seq, event)
        if rest == lines and label == text.text and details == text.details and not secrets:
            return False
        # A secret that was hidden only in part gets a new placeholder, which swallows the old one.
        swallowed = _placeholders(lines) - _placeholders(rest)
        details = [detail for detail in details if detail.value not in swallowed]
        self.secrets.update(detail.value for detail in secrets if detail.kind == "secret")
        text = replace(text, text=label, details=list(dict.fromkeys(details + secrets)))
        self._eraser.keep_again(history, recorded, text, rest)
        for number, (old, new) in enumerate(zip(lines.split(b"\n"), rest.split(b"\n"), strict=True)):
            if old != new:
                line = snapshot.first_line + (0 if snapshot.is_document else number)
                self._changed_lines.add((snapshot.source_id, snapshot.version, line))
        return True

    def _replaced(self, text: str | None) -> str | None:
        return text and self._replacer.replace(text.encode(), 0)[0].decode(errors="replace")

    def _steps_on(self, line: _Line) -> Steps:
        # Loaded only when needed, because most sessions have nothing to replace.
        if self._by_line is None:
            self._by_line = defaultdict(list)
            for seq, event in steps_of(self._history):
                if event.text_digest and seq not in self._history.erased:
                    self._by_line[event.source_id, event.version, event.line].append((seq, event))
        return self._by_line.get(line, [])

    def _look_at(self, seq: int, event: Event) -> list[Detail]:
        """Note whether the step's own text holds something that must go, and return the secrets in it."""
        text, secrets = checked_text(self._history.db, seq, event), []
        if seq in self._known_holders:
            self._holders[seq] = event
        shown = text.text or ""
        if len(shown) < (event.size or 0) or shown.startswith('{"preview":'):
            shown = _RAGGED_END.sub("", shown, count=1)
            if not self._is_whole and self._replacer.starts_at_end_of(shown):
                self._holders[seq] = event
        for part in filter(None, (shown, text.cwd, *(detail.value for detail in text.details))):
            rest, found = self._replacer.replace(part.encode(), 0)
            if rest != part.encode():
                self._holders[seq] = event
                secrets += [replace(detail, line=event.line) for detail in found]
        return secrets


def _placeholders(lines: bytes) -> set[str]:
    return {each.decode() for each in re.findall(rb"\[[a-z0-9-]+:[0-9a-f]{6}\]", lines)}
