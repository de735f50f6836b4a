"""Erasing content: a session, everything before a time, or one value. Events stay, so every checkpoint still holds.

Each row is checked against its digest before it goes. Otherwise an erasure would hide that it had been changed.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from os import urandom
from pathlib import PureWindowsPath

import msgspec
from msgspec.structs import replace

from jcr_ledger.clients.formats import FORMATS
from jcr_ledger.clients.registry import format_named
from jcr_ledger.errors import InputError
from jcr_ledger.importer.erased_lines import ErasedLines, time_of
from jcr_ledger.importer.reread import Rereader
from jcr_ledger.privacy.erased import spellings
from jcr_ledger.privacy.policy import Privacy
from jcr_ledger.record.erasure import Erasure, as_ranges
from jcr_ledger.record.event import Event
from jcr_ledger.record.texts import SALT_BYTES, Text
from jcr_ledger.record.vocabulary import ERASURE_CHAIN, FIRST_READING, SOURCE_CHAIN
from jcr_ledger.sources.history import History
from jcr_ledger.sources.sanitiser import Sanitiser
from jcr_ledger.store.chunks import checked_lines
from jcr_ledger.store.content import StoredSnapshot, checked_text
from jcr_ledger.store.erasures import ErasedValue
from jcr_ledger.store.writer import Writer

SHORTEST_VALUE = 4
_BEFORE_ALL_TIME = "0"
_PLACEHOLDER = re.compile(r"\[[\w:-]+\]")
_IDENTIFIERS = ("session_id", "agent_id", "tool_name", "mcp_server", "call_id", "model", "basis", "permission_mode")

_BEGAN_BEFORE = """
    SELECT s.session_id FROM summary_sessions s WHERE coalesce(
      (SELECT min(timestamp) FROM events WHERE session_id = s.session_id),
      (SELECT min(timestamp) FROM events WHERE session_id = :sources || s.session_id)
    ) < :before
"""
_CHUNKS = "SELECT s.session_id, seq, output_digest FROM chunks JOIN snapshots s USING (seq) JOIN events USING (seq)"
_COPIES = """
    SELECT DISTINCT other.session_id FROM events own JOIN events other ON other.step_key = own.step_key
    WHERE own.session_id = ? AND other.session_id <> own.session_id AND own.size
"""


@dataclass
class Erasures:
    """What goes, by session. `copies` are other sessions that keep their own copy of some of it."""

    kinds: dict[str, str] = field(default_factory=dict)
    texts: int = 0
    chunks: int = 0
    occurrences: int = 0
    in_identifiers: int = 0
    copies: set[str] = field(default_factory=set)


class Eraser:
    """Works in the writer's open transaction. Nothing is lost until the caller commits."""

    def __init__(self, writer: Writer) -> None:
        self._writer, self._db = writer, writer.db
        self.erasures = Erasures()

    def _history(self, session_id: str) -> History:
        self._writer.touch(session_id)
        return History(self._db, self._writer.checkpoint, session_id)

    def session(self, session_id: str) -> None:
        history = self._history(session_id)
        snapshots = [each for recorded in history.sources.values() for each in recorded]
        self._erase(history, "session", list(_steps(history)), snapshots, _last_time(history))
        self.erasures.copies.update(row[0] for row in self._db.execute(_COPIES, (session_id,)))
        self.erasures.copies -= self.erasures.kinds.keys()

    def before(self, moment: str) -> None:
        for (session_id,) in self._db.execute(_BEGAN_BEFORE, {"sources": SOURCE_CHAIN, "before": moment}).fetchall():
            history = self._history(session_id)
            if _last_time(history) < moment:
                self.session(session_id)
            else:
                self._start_of(history, moment)
        self.erasures.copies.clear()

    def _start_of(self, history: History, moment: str) -> None:
        old: defaultdict[tuple[str | None, int | None], set[int | None]] = defaultdict(set)
        sieves: dict[tuple[str, int], ErasedLines] = {}
        snapshots = []
        recent = _recent_side_files(history, moment)
        for each in _in_line_order(history):
            snapshot = each.snapshot
            where = snapshot.source_id, snapshot.version
            if snapshot.source_id in recent:
                continue
            if where not in sieves:
                sieves[where] = ErasedLines(
                    FORMATS[snapshot.format], bool(snapshot.is_document), moment, starts_old=True
                )
            lines = _lines_of(history, each)
            found = sieves[where].among(lines, snapshot.first_line) if lines else set()
            old[where] |= found
            if (rest := sieves[where].blanked(lines, snapshot.first_line, found)) != lines:
                text = checked_text(self._db, each.seq, each.event)
                text.details = [detail for detail in text.details if detail.line not in found]
                self._keep_again(history, each, text, rest)
                snapshots.append(each)
        steps = [
            (seq, event)
            for seq, event in _steps(history)
            if event.line in old[event.source_id, event.version] or (event.timestamp or "~") < moment
        ]
        self._erase(history, "before", steps, snapshots, moment)

    def value(self, value: str, privacy: Privacy) -> None:
        if len(value) < SHORTEST_VALUE:
            raise InputError(f"A value needs at least {SHORTEST_VALUE} characters: a shorter one occurs everywhere.")
        sanitiser = Sanitiser.of(self._writer.keys.privacy, Privacy(patterns=privacy.patterns))
        sanitiser.learn_erasures(self._db, self._writer.checkpoint)
        values, wanted = sanitiser.erased_values, spellings(value)
        # The ledger may hold what redaction left of the value. A bare placeholder is none of it.
        if not _PLACEHOLDER.fullmatch(redacted := sanitiser.redactor.redact_text(value)):
            wanted |= spellings(redacted)
        new = [trace for trace in map(values.trace_of, sorted(wanted)) if trace not in values.traces]
        values.traces += new

        def count(data: bytes) -> int:
            return sum(data.count(spelling) for spelling in wanted)

        sessions = self._sessions_holding(count)
        if sessions and new:
            self._writer.append_own(ERASURE_CHAIN, "erasure", "human", msgspec.to_builtins(ErasedValue(new)))
        for session_id in sorted(sessions):
            self._value_in(self._history(session_id), sanitiser, wanted)
        holds = " OR ".join(f"instr({column}, :value)" for column in _IDENTIFIERS)
        sql = f"SELECT count(*) FROM events WHERE {holds}"
        (self.erasures.in_identifiers,) = self._db.execute(sql, {"value": value}).fetchone()

    def _sessions_holding(self, count: Callable[[bytes], int]) -> set[str]:
        sessions = set()
        for session_id, seq, digest in self._db.execute(_CHUNKS):
            if found := count(checked_lines(self._db, seq, digest)):
                self.erasures.occurrences += found
                sessions.add(session_id)
        for table, text in (("texts", "coalesce(text, '') || char(10) || coalesce(cwd, '')"), ("details", "value")):
            rows = self._db.execute(f"SELECT seq, CAST({text} AS BLOB) FROM {table}")
            for seq in [seq for seq, data in rows if data and count(data)]:
                for (chain,) in self._db.execute("SELECT session_id FROM events WHERE seq = ?", (seq,)):
                    sessions.add(chain.removeprefix(SOURCE_CHAIN))
        return sessions

    def _value_in(self, history: History, sanitiser: Sanitiser, wanted: set[bytes]) -> None:
        values, snapshots, changed = sanitiser.erased_values, [], set()
        for each in _in_line_order(history):
            text = checked_text(self._db, each.seq, each.event)
            lines = _lines_of(history, each)
            rest, label = values.hide(lines), text.text and values.hide_text(text.text)
            if rest != lines or label != text.text:
                self._keep_again(history, each, replace(text, text=label), rest)
                snapshots.append(each)
                pairs = enumerate(zip(lines.split(b"\n"), rest.split(b"\n"), strict=True), each.snapshot.first_line)
                changed |= {(each.snapshot.source_id, each.snapshot.version, n) for n, (a, b) in pairs if a != b}
        steps = list(_steps(history))
        if history.is_whole:
            before = Counter((event.intent, event.outcome) for _, event in steps if event.reading == history.reading)
            if before - Rereader(self._writer, sanitiser).add_reading(history):
                raise InputError("The value is part of the transcripts' own structure, and cannot be erased from it.")
            self._erase(history, "value", steps, snapshots)
        else:
            holders = [
                (seq, event)
                for seq, event in steps
                if (event.source_id, event.version, event.line) in changed
                or (event.text_digest and _holds(checked_text(self._db, seq, event), wanted))
            ]
            self._erase(history, "steps", holders, snapshots)

    def _keep_again(self, history: History, recorded: StoredSnapshot, text: Text, lines: bytes) -> None:
        """Store what stays of a chunk that is about to go."""
        snapshot = replace(recorded.snapshot, purpose="erase", record_counts="{}", state="{}", marks=b"")
        self._writer.append([history.add_snapshot(snapshot, replace(text, salt=urandom(SALT_BYTES)), lines)])

    def _erase(
        self,
        history: History,
        kind: str,
        steps: list[tuple[int, Event]],
        snapshots: list[StoredSnapshot],
        before: str | None = None,
    ) -> None:
        going = [*steps, *((each.seq, each.event) for each in snapshots)]
        texts = [(seq, event) for seq, event in going if event.text_digest and seq not in history.erased]
        if not texts:
            return
        for seq, event in texts:
            checked_text(self._db, seq, event)
        for each in filter(history.holds_lines, snapshots):
            checked_lines(self._db, each.seq, each.event.output_digest)
            self.erasures.chunks += 1
        erasure = Erasure(kind, as_ranges(seq for seq, _ in going), before)
        self._writer.erase(history.session_id, erasure, [seq for seq, _ in texts])
        self.erasures.kinds[history.session_id] = kind
        self.erasures.texts += len(texts)


def _steps(history: History) -> Iterator[tuple[int, Event]]:
    for reading in range(FIRST_READING, history.reading + 1):
        yield from history.events(reading)


def _lines_of(history: History, recorded: StoredSnapshot) -> bytes:
    return (
        checked_lines(history.db, recorded.seq, recorded.event.output_digest) if history.holds_lines(recorded) else b""
    )


def _recent_side_files(history: History, moment: str) -> set[str]:
    """A side file states no time. It is as old as the first line that names it, and old if none does."""
    names: dict[str, bytes] = {}
    transcripts = []
    for each in _in_line_order(history):
        if not format_named(each.snapshot.format).is_side_file:
            transcripts.append(each)
        elif path := checked_text(history.db, each.seq, each.event).text:
            name = PureWindowsPath(path).name.partition(".")[0].removeprefix("agent-")
            names[each.snapshot.source_id] = name.encode()
    is_recent: dict[str, bool] = {}
    for each in transcripts if names else ():
        lines = _lines_of(history, each)
        for source_id, wanted in names.items():
            if (at := lines.find(wanted)) >= 0:
                line = lines[lines.rfind(b"\n", 0, at) + 1 :].partition(b"\n")[0]
                if time := time_of(FORMATS[each.snapshot.format], line):
                    is_recent[source_id] = is_recent.get(source_id, True) and time >= moment
    return {source_id for source_id, stays in is_recent.items() if stays}


def _last_time(history: History) -> str:
    """Clients go on writing after a session's last step, and some of those lines repeat its prompts."""
    times = {event.timestamp for _, event in _steps(history)}
    for each in _in_line_order(history):
        if not each.snapshot.is_document:
            lines = _lines_of(history, each).split(b"\n")
            backwards = (time_of(FORMATS[each.snapshot.format], line) for line in reversed(lines))
            times.add(next(filter(None, backwards), None))
    return max(filter(None, times), default=_BEFORE_ALL_TIME)


def _in_line_order(history: History) -> list[StoredSnapshot]:
    """The snapshots that still have content."""
    snapshots = [each for recorded in history.sources.values() for each in recorded]
    present = [each for each in snapshots if each.event.text_digest and each.seq not in history.erased]
    return sorted(present, key=lambda each: (each.snapshot.first_line, each.snapshot.bytes_read))


def _holds(text: Text, wanted: set[bytes]) -> bool:
    """A preview may be cut off in the middle of the value."""
    parts = [part.encode() for part in (text.text, text.cwd, *(each.value for each in text.details)) if part]
    starts = tuple(each[:length] for each in wanted for length in range(SHORTEST_VALUE, len(each)))
    return any(part.removesuffix(b'"}').endswith(starts) or any(each in part for each in wanted) for part in parts)
