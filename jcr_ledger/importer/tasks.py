"""A worker's job: bring sessions up to date with their files."""

import gc
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import msgspec

from jcr_ledger.importer.chunk_writer import ChunkWriter
from jcr_ledger.privacy.policy import Privacy
from jcr_ledger.sources.changes import Located, locate
from jcr_ledger.sources.file_cache import CachedFile
from jcr_ledger.sources.history import History
from jcr_ledger.sources.identity import Source
from jcr_ledger.sources.inputs import READ_ERRORS, Input, pieces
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


@dataclass(frozen=True)
class Task:
    """No two jobs of a task are for the same source, and no two tasks that run together for the same session."""

    jobs: list[Job]
    checkpoint: Checkpoint


class Batch(msgspec.Struct, tag=True, array_like=True):
    job: int
    size: int
    entries: list[Entry]


class Done(msgspec.Struct, tag=True, array_like=True):
    job: int
    session_id: str
    source_id: str
    change: str = "unchanged"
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

    def run(self, task: Task) -> Iterator[Message]:
        self._sanitiser.learn_erasures(self._db, task.checkpoint)
        history_of = cache(partial(History, self._db, task.checkpoint))
        for job in task.jobs:
            try:
                with locate(history_of, job.input, job.source, job.seen, self._sanitiser.marker) as found:
                    done = Done(job.number, found.history.session_id, found.source.id)
                    if found.change != "stale":
                        yield from self._record(job, found, done)
            except READ_ERRORS as error:
                done = Done(job.number, job.source.identity.session, job.source.id, error=str(job.input.failure(error)))
            yield done

    def _record(self, job: Job, found: Located, done: Done) -> Iterator[Batch]:
        history, source, change = found.history, found.source, found.change
        label = str(job.input.path or job.input.label)
        recorder = ChunkWriter(history, source, change, label, self._sanitiser, found.ends_mid_line)
        run: list[bytes] = []
        run_bytes = 0
        try:
            for piece in pieces(found.stream, source.as_document, recorder.next_line):
                is_open = not piece.endswith(b"\n") and not source.as_document
                if is_open and source.reader.is_unfinished(piece):
                    done.unfinished_line = recorder.next_line + len(run)
                    break
                # A private key in a plain-text file spans lines, and must reach the redactor whole.
                if run_bytes >= CHUNK_BYTES and (run_bytes >= 2 * CHUNK_BYTES or not _may_be_key_line(run[-1])):
                    yield Batch(job.number, run_bytes, recorder.record(run, is_last=False))
                    run, run_bytes = [], 0
                run.append(piece)
                run_bytes += len(piece)
                if is_open:
                    break  # What arrives from now on continues this line, and is for the next import.
        except READ_ERRORS as error:
            done.error = str(job.input.failure(error))
        latest = history.latest(source.id)
        was_cut_short = latest is not None and not latest.complete
        if run or (was_cut_short if change == "appended" else not done.error):
            yield Batch(job.number, run_bytes, recorder.record(run, is_last=True, reached_end=not done.error))
            done.change, done.has_steps = change, history.head is not None
        done.size, done.removed = recorder.size, recorder.steps.removed
        done.damage, done.unknown = recorder.steps.damage, dict(recorder.steps.unknown)


def parcels(runner: TaskRunner, ledger: Path, task: Task) -> Iterator[bytes]:
    """A task's messages, as a worker sends them. MessagePack is several times as quick as pickle."""
    parcel: list[Message] = []
    size = 0
    with explained(ledger):
        for message in runner.run(task):
            parcel.append(message)
            size += message.size if isinstance(message, Batch) else 0
            if size >= _PARCEL_BYTES:
                yield msgspec.msgpack.encode(parcel)
                parcel, size = [], 0
    yield msgspec.msgpack.encode(parcel)
    gc.collect(0)


def unpacked(results: Iterable[bytes | Message]) -> Iterator[Message]:
    decode = msgspec.msgpack.Decoder(list[Message]).decode
    for result in results:
        yield from decode(result) if isinstance(result, bytes) else [result]


def _may_be_key_line(line: bytes) -> bool:
    return len(line) < 200 and not line.startswith(b"{") and (b"PRIVATE KEY" in line or len(line.split()) <= 2)
