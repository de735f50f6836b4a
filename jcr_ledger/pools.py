"""A pool of worker processes, for `import`, `verify` and `audit`.

Each worker has one pipe, and may run a few results ahead of the parent and no further, which bounds memory.
It leaves Ctrl-C to the parent, and ends when the pipe closes, so none outlives a killed parent.
"""

import multiprocessing
import os
import pickle
import signal
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection, wait
from queue import Queue
from threading import Event, Thread
from typing import Any, Generic, NamedTuple, TypeVar

from jcr_ledger.errors import LedgerError
from jcr_ledger.processes import deaf_to_ctrl_c

Job = TypeVar("Job")
Result = TypeVar("Result")
Work = Callable[[Job], Iterable[Result]]

_RESULTS_AHEAD = 16


class WorkerDiedError(LedgerError):
    """The system ended a worker, perhaps for lack of memory."""


class _Finished(NamedTuple):
    error: Exception | None = None


class Pool(Generic[Job, Result]):
    """Each worker calls `start` once, for the function that turns a job into any number of results.

    With `jobs_ahead` above one, a worker has its next job at hand while the parent is busy.
    """

    def __init__(self, count: int, start: Callable[[], Work[Job, Result]], jobs_ahead: int = 1) -> None:
        # A forked child would inherit the parent's database connection and lock.
        context = multiprocessing.get_context("spawn")
        self._jobs_ahead = jobs_ahead
        self._pipes: list[Any] = []
        self._processes = []
        for _ in range(count):
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(theirs, start), daemon=True)
            with deaf_to_ctrl_c():
                process.start()
            theirs.close()
            self._pipes.append(ours)
            self._processes.append(process)

    def __enter__(self) -> "Pool[Job, Result]":
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes:
            process.terminate()
            process.join()
        for pipe in self._pipes:
            pipe.close()

    def run(self, jobs: Iterable[Job], work_here: Work[Job, Result] | None = None) -> Iterator[Result]:
        """Results as they come. A worker's exception is raised here.

        Put the largest jobs first. With `work_here`, this process works from the other end while no result waits.
        """
        waiting, held = deque(jobs), dict.fromkeys(self._pipes, 0)

        def smallest_first() -> Iterator[Result]:
            while work_here and waiting:
                yield from work_here(waiting.pop())

        own = smallest_first()
        while waiting or any(held.values()):
            with _explained_death():
                while waiting and held[pipe := min(held, key=held.__getitem__)] < self._jobs_ahead:
                    pipe.send(waiting.popleft())
                    held[pipe] += 1
            if not wait(self._pipes, timeout=0) and (result := next(own, None)) is not None:
                yield result
            elif any(held.values()):
                pipe, received = self._receive()
                if not isinstance(received, _Finished):
                    yield received
                elif received.error:
                    raise received.error
                else:
                    held[pipe] -= 1
        yield from own

    def _receive(self) -> tuple[Any, Any]:
        pipe: Any = wait(self._pipes)[0]
        # To the back of the line, so that no worker is kept waiting.
        self._pipes.remove(pipe)
        self._pipes.append(pipe)
        with _explained_death():
            return pipe, pipe.recv()


@contextmanager
def _explained_death() -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError):
        raise WorkerDiedError("A worker process died. The ledger is safe: run the command again.") from None


def _serve(pipe: Connection, start: Callable[[], Work[Job, Result]]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    inbox, outbox = Queue[Job](), Queue[bytes](_RESULTS_AHEAD)
    for move in (lambda: inbox.put(pipe.recv()), lambda: pipe.send_bytes(outbox.get())):
        Thread(target=_until_closed, args=(move,), daemon=True).start()
    try:
        work = start()
        while True:
            for result in work(inbox.get()):
                outbox.put(pickle.dumps(result))
            outbox.put(pickle.dumps(_Finished()))
    except Exception as error:
        error.add_note(f"In a worker process:\n{traceback.format_exc()}")
        outbox.put(pickle.dumps(_Finished(error)))
        # The parent ends this process once it has read the error.
        Event().wait()


def _until_closed(move: Callable[[], None]) -> None:
    try:
        while True:
            move()
    finally:
        os._exit(0)
