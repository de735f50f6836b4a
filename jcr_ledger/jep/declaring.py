"""The two places that declared events are appended to: a session of the ledger, and a file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

import msgspec
from filelock import FileLock

from jcr_ledger.clients.reader import Identity
from jcr_ledger.errors import LedgerError, TamperedError
from jcr_ledger.importer.chunk_writer import ChunkWriter
from jcr_ledger.jep.recording import session_name
from jcr_ledger.jep_format.declared import Declared
from jcr_ledger.jep_format.declared_archive import check_declared, readable
from jcr_ledger.jep_format.lines import read_lines
from jcr_ledger.privacy.policy import Privacy
from jcr_ledger.privacy.redactor import Redactor
from jcr_ledger.sources.changes import Change
from jcr_ledger.sources.history import History
from jcr_ledger.sources.identity import Source
from jcr_ledger.sources.sanitiser import Sanitiser
from jcr_ledger.store.writer import Writer
from jcr_ledger.trust.findings import describe


class Log(Protocol):
    """The events so far, which nobody else can add to meanwhile."""

    events: list[Declared]

    def redact(self, line: bytes) -> bytes: ...

    def as_stored(self, event: Declared) -> Declared:
        """The event as it will be read back, which is the form that the rules must hold for."""

    def append(self, event: Declared) -> None: ...


def declared_source(session_id: str, privacy: Privacy) -> Source:
    return Source("declared", Identity(session_name(session_id, privacy), None, "declared"))


def kept_events(history: History, source: Source) -> list[Declared]:
    name = history.session_id
    if any(snapshots for source_id, snapshots in history.sources.items() if source_id != source.id):
        raise LedgerError(f"Session {name} was imported, and takes no declared events. Choose another session id.")
    if history.erasures:
        raise LedgerError(f"Content of session {name} was erased, so its rules cannot be checked. Start another.")
    lines = b"".join(lines for _, lines in history.chunks(source.id, 1)).splitlines()
    return [msgspec.json.decode(line, type=Declared) for line in lines]


class LedgerLog:
    """Each event is one more line of a source, so snapshots account for it as for any transcript."""

    def __init__(self, writer: Writer, privacy: Privacy, session_id: str) -> None:
        if not privacy.policy.keeps_lines:
            raise LedgerError(
                f"The {privacy.policy.name} policy keeps too little to enforce delegation. "
                'Write to a file with --archive, or set evidence = "redacted".'
            )
        self._writer, self._source = writer, declared_source(session_id, privacy)
        self._history = History(writer.db, writer.checkpoint, self._source.identity.session)
        self._sanitiser = Sanitiser.of(writer.keys.privacy, privacy)
        self._sanitiser.learn_erasures(writer.db, writer.checkpoint)
        self.events = kept_events(self._history, self._source)

    def redact(self, line: bytes) -> bytes:
        return self._sanitiser.erased_values.hide(self._sanitiser.redactor.redact(line)[0])

    def as_stored(self, event: Declared) -> Declared:
        try:
            return msgspec.json.decode(self.redact(event.line()), type=Declared)
        except msgspec.DecodeError as error:
            raise LedgerError(f"Redaction would leave the event unreadable ({error}). Check your patterns.") from None

    def append(self, event: Declared) -> None:
        change = Change("appended", self._history.latest(self._source.id)) if self.events else Change("first")
        chunks = ChunkWriter(self._history, self._source, change, "declared events", self._sanitiser)
        self._writer.append(chunks.record([event.line()], is_last=True))
        self._writer.commit()


class FileLog:
    """Earlier credentials are left to `verify`, so that each agent needs only its own key to append."""

    def __init__(self, path: Path, privacy: Privacy) -> None:
        self._path, self._redactor = path, Redactor(None, Privacy(patterns=privacy.patterns))
        self._content = b""
        self.events: list[Declared] = []

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The file is checked again only if it is not as this log left it."""
        # jep-runtime locks the same file.
        with FileLock(f"{self._path}.lock", mode=0o600):
            content = self._path.read_bytes() if self._path.exists() else b""
            if content != self._content:
                self.events, self._content = self._checked(content), content
            yield

    def _checked(self, content: bytes) -> list[Declared]:
        lines = list(read_lines(content))
        if faults := [each for each in check_declared(lines, None).findings if each.layer != "identity"]:
            raise TamperedError(f"Refusing to append to {self._path}: {describe(faults[0])}.", faults[0].code)
        return [event for _, event in readable(lines)[0]]

    def redact(self, line: bytes) -> bytes:
        return self._redactor.redact(line)[0]

    def as_stored(self, event: Declared) -> Declared:
        return event

    def append(self, event: Declared) -> None:
        ends_mid_line = self.events and not self._content.endswith(b"\n")
        with open(self._path, "ab", buffering=0, opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            line = b"\n" + event.line() if ends_mid_line else event.line()
            if file.write(line) != len(line):
                file.truncate(len(self._content))
                raise LedgerError(f"{self._path}: the disk is full, and the event was not written.")
            os.fsync(file.fileno())
        self._content += line
        # A copy, since the caller is handed the event and may change its scope.
        self.events.append(msgspec.json.decode(line, type=Declared))
