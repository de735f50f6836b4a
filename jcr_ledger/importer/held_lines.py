"""Texts that a reader holds back until a later line shows what they were. Its state has only their line numbers."""

from typing import NamedTuple

from jcr_ledger.clients.reader import remember
from jcr_ledger.sources.history import History
from jcr_ledger.store.chunks import checked_lines
from jcr_ledger.store.content import checked_text
from jcr_ledger.store.kept import values_in

_LIMIT = 256


class Held(NamedTuple):
    text: str
    # The kind of each placeholder on the line.
    secrets: dict[str, str]


class HeldLines:
    """For one version of a source."""

    def __init__(self, history: History, source_id: str, version: int) -> None:
        self._history, self._source_id, self._version = history, source_id, version
        self._recent: dict[str, Held] = {}

    def add(self, line: int, held: Held) -> None:
        remember(self._recent, str(line), held, _LIMIT)

    def get(self, line: int) -> Held:
        """One that an earlier import held is read again from the kept lines. It is empty if they are not there."""
        if held := self._recent.get(str(line)):
            return held
        history = self._history
        for stored in history.of_version(self._source_id, self._version):
            seq, event, snapshot = stored
            if seq and snapshot.first_line <= line <= snapshot.lines and history.holds_lines(stored):
                lines = checked_lines(history.db, seq, event.output_digest).split(b"\n")
                values = values_in(snapshot.format, b"".join(lines[line - snapshot.first_line :][:1]))
                details = checked_text(history.db, seq, event).details
                secrets = {
                    each.value or "": each.label for each in details if (each.kind, each.line) == ("secret", line)
                }
                return Held("".join(values[:1]), secrets)
        return Held("", {})
