"""Worker processes, which redact, read and hash while the parent inserts.

Each has one pipe, and may run a few batches ahead of the writer and no further, which bounds memory.
It ends when the pipe closes, so none outlives a killed parent.
"""

import gc
import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from multiprocessing.connection import Connection, wait
from pathlib import Path
from queue import Queue
from threading import Thread
from typing import TYPE_CHECKING, Any, cast

import msgspec

from jcr_ledger.errors import LedgerError, TamperedError
from jcr_ledger.privacy.policy import Privacy
from jcr_ledger.processes import deaf_to_ctrl_c, usable_cores
from jcr_ledger.sources.discovery import Candidate
from jcr_ledger.store.database import explained, open_for_reading

# Not loaded here: the parent starts its workers first, and all of them then load the readers at once.
if TYPE_CHECKING:
    from jcr_ledger.importer.tasks import Message, Task

# Less than this is read sooner than a worker starts.
BYTES_PER_WORKER = 4 << 20
# One writer cannot keep up with more.
MAX_WORKERS = 6
_TASKS_AHEAD, _PARCELS_AHEAD = 2, 16
# What was read from about this much input is sent at once.
_PARCEL_BYTES = 1 << 20


class _Finished(msgspec.Struct, tag=True, array_like=True):
    error: str | None = None
    is_tampering: bool = False


def _serve(pipe: Connection, ledger: Path, privacy_key: bytes, privacy: Privacy) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    from jcr_ledger.importer.tasks import Batch, Task, TaskRunner

    # Parsed records hold no cycles, and are freed at once. Looking for some would only take time.
    gc.disable()
    inbox, outbox = Queue[Task](), Queue[bytes](_PARCELS_AHEAD)
    for move in (lambda: inbox.put(pipe.recv()), lambda: pipe.send_bytes(outbox.get())):
        Thread(target=_until_closed, args=(move,), daemon=True).start()
    encode = msgspec.msgpack.Encoder().encode
    runner = TaskRunner(open_for_reading(ledger), privacy_key, privacy)
    while True:
        parcel: list[Message | _Finished] = []
        size = 0
        try:
            with explained(ledger):
                for message in runner.run(inbox.get()):
                    parcel.append(message)
                    size += message.size if isinstance(message, Batch) else 0
                    if size >= _PARCEL_BYTES:
                        outbox.put(encode(parcel))
                        parcel, size = [], 0
            parcel.append(_Finished())
        except LedgerError as error:
            parcel.append(_Finished(str(error), isinstance(error, TamperedError)))
        outbox.put(encode(parcel))
        gc.collect(0)


def _until_closed(move: Callable[[], None]) -> None:
    try:
        while True:
            move()
    finally:
        os._exit(0)


@contextmanager
def _explained_death() -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError):
        raise LedgerError("A worker process died. What was committed is safe: run the import again.") from None


class Workers:
    def __init__(self, count: int, ledger: Path, privacy_key: bytes, privacy: Privacy) -> None:
        # A forked child would inherit the writer's connection and lock.
        context = multiprocessing.get_context("spawn")
        self._pipes: list[Any] = []
        self._processes = []
        for _ in range(count):
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(theirs, ledger, privacy_key, privacy), daemon=True)
            with deaf_to_ctrl_c():
                process.start()
            theirs.close()
            self._pipes.append(ours)
            self._processes.append(process)

    def run(self, tasks: Sequence["Task"], run_here: Callable[["Task"], Iterator["Message"]]) -> Iterator["Message"]:
        """The largest tasks come first. While nothing waits to be written, this process works from the other end."""
        from jcr_ledger.importer.tasks import Message

        decode = msgspec.msgpack.Decoder(list[Message | _Finished]).decode
        waiting, held = deque(tasks), dict.fromkeys(self._pipes, 0)

        def smallest_first() -> Iterator[Message]:
            while waiting:
                yield from run_here(waiting.pop())

        own = smallest_first()
        while waiting or any(held.values()):
            with _explained_death():
                while waiting and held[pipe := min(held, key=held.__getitem__)] < _TASKS_AHEAD:
                    pipe.send(waiting.popleft())
                    held[pipe] += 1
            if not wait(self._pipes, timeout=0) and (message := next(own, None)):
                yield message
                continue
            if not any(held.values()):
                break
            with _explained_death():
                pipe = cast(Connection, wait(self._pipes)[0])
                parcel = decode(pipe.recv_bytes())
            # To the back of the line, so that no worker is kept waiting.
            self._pipes.remove(pipe)
            self._pipes.append(pipe)
            for each in parcel:
                if not isinstance(each, _Finished):
                    yield each
                elif each.error:
                    raise (TamperedError if each.is_tampering else LedgerError)(each.error)
                else:
                    held[pipe] -= 1
        yield from own

    def close(self) -> None:
        for process in self._processes:
            process.terminate()
            process.join()
        for pipe in self._pipes:
            pipe.close()


@contextmanager
def workers_for(due: list[Candidate], ledger: Path | None, key: bytes, privacy: Privacy) -> Iterator[Workers | None]:
    """As many as are worth starting. A pipe's bytes, and a ledger in memory, are only in this process."""
    size = sum(each.stat.st_size for each in due if each.stat)
    count = min(usable_cores() - 1, MAX_WORKERS, size // BYTES_PER_WORKER, len(due))
    if count and ledger and all(each.input.path for each in due):
        with closing(Workers(count, ledger, key, privacy)) as workers:
            yield workers
    else:
        yield None
