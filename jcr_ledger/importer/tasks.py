"""A worker's job: bring sessions up to date with their files."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import takewhile
from pathlib import Path

import msgspec

from jcr_ledger.clients.contract import ItemSource
from jcr_ledger.errors import InputError
from jcr_ledger.importer.chunk_writer import ChunkWriter
from jcr_ledger.importer.verdicts import restorations
from jcr_ledger.privacy.policy import Privacy
from jcr_ledger.record.snapshot import SnapshotData
from jcr_ledger.sources import spool
from jcr_ledger.sources.changes import Change, continuation, locate
from jcr_ledger.sources.file_cache import CachedFile
from jcr_ledger.sources.history import History
from jcr_ledger.sources.identity import Source
from jcr_ledger.sources.inputs import READ_ERRORS, Input, pieces
from jcr_ledger.sources.items import ItemChanges
from jcr_ledger.sources.sanitiser import Sanitiser
from jcr_ledger.store.database import explained
from jcr_ledger.store.writer import Entry
from jcr_ledger.trust.notes import Checkpoint

CHUNK_BYTES = 1 << 20
# A worker sends at once what it read from about this much input.
_PARCEL_BYTES = 1 << 20


@dataclass(frozen=True)
class Job:
    number: int
    input: Input
    source: Source
    seen: CachedFile | None
    size: int
    modified: int | None
    items: ItemSource | None = None


@dataclass(frozen=True)
class Task:
    """No two jobs of a task are for the same source, and no two tasks that run together for the same session."""

    jobs: list[Job]
    checkpoint: Checkpoint

    @property
    def can_be_pickled(self) -> bool:
        return all(job.items.can_be_pickled for job in self.jobs if job.items)


class Batch(msgspec.Struct, tag=True, array_like=True):
    job: int
    size: int
    entries: list[Entry]


class Done(msgspec.Struct, tag=True, array_like=True):
    job: int
    session_id: str
    source_id: str
    change: str = "unchanged"
    version: int = 0
    size: int = 0
    has_steps: bool = False
    removed: int = 0
    unfinished_line: int | None = None
    damage: list[tuple[int, str]] = []
    unknown: dict[str, int] = {}
    error: str | None = None


Message = Batch | Done


class TaskRunner:
    def __init__(self, db: sqlite3.Connection, privacy_key: bytes, privacy: Privacy) -> None:
        self._db, self._sanitiser = db, Sanitiser.of(privacy_key, privacy)
        _keep_freed_memory()

    def run(self, task: Task) -> Iterator[Message]:
        self._sanitiser.learn_erasures(self._db, task.checkpoint)
        history_of = cache(partial(History, self._db, task.checkpoint))
        for job in task.jobs:
            done = Done(job.number, job.source.identity.session, job.source.id)
            try:
                read = (
                    self._items
                    if job.items
                    else self._part
                    if job.source.identity.segment == spool.SEGMENT
                    else self._file
                )
                yield from read(job, history_of, done)
            except READ_ERRORS as error:
                done.error = str(job.input.failure(error))
            yield done

    def _file(self, job: Job, history_of: Callable[[str], History], done: Done) -> Iterator[Batch]:
        with locate(history_of, job.input, job.source, job.seen, self._sanitiser.marker) as found:
            done.session_id, done.source_id = found.history.session_id, found.source.id
            if found.held:
                done.version, done.size = found.held
            else:
                lines = partial(pieces, found.stream, found.source.as_document)
                yield from self._record(job, found.history, found.source, found.change, lines, done)

    def _part(self, job: Job, history_of: Callable[[str], History], done: Done) -> Iterator[Batch]:
        """A part of the spool. A killed import may have committed its first lines. No two spooled lines are alike."""
        history, marker = history_of(done.session_id), self._sanitiser.marker
        change = continuation(history, job.source, marker)
        with job.input.open() as stream:
            imported: set[bytes] = set()
            if change.resumed and history.has_line(job.source.id, marker.line(stream.readline())):
                imported = {mark for _, mark in history.marks(job.source.id, change.resumed.version)}
            stream.seek(0)
            stream.seek(sum(map(len, takewhile(lambda line: marker.line(line) in imported, stream))))
            yield from self._record(job, history, job.source, change, partial(pieces, stream, False), done)

    def _items(self, job: Job, history_of: Callable[[str], History], done: Done) -> Iterator[Batch]:
        assert job.items
        history, marker = history_of(done.session_id), self._sanitiser.marker
        change = continuation(history, job.source, marker)
        items = ItemChanges(job.items, history, change, marker, was_seen=job.seen is not None)
        yield from self._record(job, history, job.source, change, lambda _: items.lines(), done, items.data)

    def _record(
        self,
        job: Job,
        history: History,
        source: Source,
        change: Change,
        lines_from: Callable[[int], Iterator[bytes]],
        done: Done,
        data_for: Callable[[int, bool], SnapshotData] = lambda lines, reached_end: SnapshotData(),
    ) -> Iterator[Batch]:
        writer = ChunkWriter(history, source, change, str(job.input.path or job.input.label), self._sanitiser)
        run: list[bytes] = []
        run_bytes = 0
        try:
            for piece in lines_from(writer.next_line):
                is_open = not piece.endswith(b"\n") and not source.as_document
                if is_open and source.reader.is_unfinished(piece):
                    done.unfinished_line = writer.next_line + len(run)
                    break
                if run_bytes + len(piece) >= CHUNK_BYTES and run and _ends_before(piece, run, run_bytes):
                    yield Batch(job.number, run_bytes, writer.record(run, False, data_for(len(run), False)))
                    run, run_bytes = [], 0
                run.append(piece)
                run_bytes += len(piece)
                if is_open:
                    break  # What arrives from now on continues this line, and is for the next import.
        except (InputError, *READ_ERRORS) as error:
            done.error = str(job.input.failure(error))
        data = data_for(len(run), not done.error)
        data.stopped_early = bool(done.error and change.origin)
        was_cut_short = change.resumed is not None and not change.resumed.complete
        if run or data.deleted or data.returned or (was_cut_short if change.resumed else not done.error):
            entries = writer.record(run, True, data)
            # All that a file still lacked may have been the end of its last line.
            may_be_whole = writer.is_pairing or (change.ends_mid_line and writer.version > 1)
            verdicts = list(restorations(history, source.id, writer.version)) if may_be_whole else []
            yield Batch(job.number, run_bytes, entries + verdicts)
            done.change, done.has_steps = "restored" if verdicts else change.kind, history.head is not None
        done.version, done.size, done.removed = writer.version, writer.size, writer.steps.removed
        done.damage, done.unknown = writer.steps.damage, dict(writer.steps.unknown)


def parcels(runner: TaskRunner, ledger: Path, task: Task) -> Iterator[bytes]:
    """A task's messages, as a worker sends them. MessagePack is several times as quick as pickle."""
    from jcr_ledger.derive.inputs import Preparer

    parcel: list[Message] = []
    size, preparer = 0, Preparer()
    with explained(ledger):
        for message in runner.run(task):
            parcel.append(message)
            if isinstance(message, Batch):
                preparer.prepare(message.entries)
                size += message.size
            if size >= _PARCEL_BYTES:
                yield msgspec.msgpack.encode(parcel)
                parcel, size = [], 0
    yield msgspec.msgpack.encode(parcel)


def unpacked(results: Iterable[bytes | Message]) -> Iterator[Message]:
    decode = msgspec.msgpack.Decoder(list[Message]).decode
    for result in results:
        yield from decode(result) if isinstance(result, bytes) else [result]


def _keep_freed_memory() -> None:
    """A chunk is copied a few times, and glibc would hand that memory back to the system after each chunk.

    It keeps twice the largest block that was ever freed, as mallopt(3) says. This block is never touched.
    """
    bytes(8 << 20)


def _ends_before(piece: bytes, run: list[bytes], run_bytes: int) -> bool:
    """Whether a chunk ends here. A huge line gets its own, so that it is not copied to be joined to others."""
    if max(run_bytes, len(piece)) >= 2 * CHUNK_BYTES:
        return True
    # A private key in a plain-text file spans lines, and must reach the redactor whole.
    return run_bytes >= CHUNK_BYTES and not _may_be_key_line(run[-1])


def _may_be_key_line(line: bytes) -> bool:
    return len(line) < 200 and not line.startswith(b"{") and (b"PRIVATE KEY" in line or len(line.split()) <= 2)
