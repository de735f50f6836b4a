"""Handing alerts to other programs, none of which can hold up the caller."""

import os
import signal
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import Full, Queue
from threading import Thread

from jcr_ledger.alerts.desktop import Launch
from jcr_ledger.processes import NO_WINDOW

LIMIT_SECONDS = 30.0
# The next alert waits this long for the one before, so alerts keep their order unless the program is slow.
TURN_SECONDS = 1.0
MOST_WAITING = 1000


class Courier:
    """Runs one program for each alert, in `folder`. `on_result` gets why a run failed, or None."""

    def __init__(self, folder: Path, on_result: Callable[[str | None], None]) -> None:
        self._folder, self._on_result = folder, on_result
        self._waiting: Queue[Launch] = Queue(MOST_WAITING)
        self._running: set[subprocess.Popen[bytes]] = set()
        self._is_closed = False
        Thread(target=self._dispatch, name="alerts", daemon=True).start()

    def send(self, launch: Launch) -> None:
        try:
            self._waiting.put_nowait(launch)
        except Full:
            self._on_result(f"{MOST_WAITING:,} alerts are waiting for it, so newer ones are dropped")

    def close(self, deadline: float) -> None:
        """Wait until that `time.monotonic()` at most, and end what is still running."""
        while self._waiting.unfinished_tasks and time.monotonic() < deadline:
            time.sleep(0.02)
        self._is_closed = True
        for process in list(self._running):
            _kill(process)

    def _dispatch(self) -> None:
        while (launch := self._waiting.get()) and not self._is_closed:
            thread = Thread(target=self._deliver, args=(launch,), daemon=True)
            thread.start()
            thread.join(TURN_SECONDS)

    def _deliver(self, launch: Launch) -> None:
        try:
            self._on_result(self._run(launch))
        finally:
            self._waiting.task_done()

    def _run(self, launch: Launch) -> str | None:
        try:
            # Its output is dropped, or it would mix with the lines of `watch --json`.
            process = subprocess.Popen(
                launch.command,
                shell=isinstance(launch.command, str),
                cwd=self._folder if self._folder.is_dir() else None,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                start_new_session=True,
                creationflags=NO_WINDOW,
            )
        except (OSError, ValueError) as error:
            return f"it could not be started ({error})"
        self._running.add(process)
        try:
            process.communicate(launch.input, LIMIT_SECONDS)
        except subprocess.TimeoutExpired:
            _kill(process)
            process.wait()
            return f"it was stopped after {LIMIT_SECONDS:g} seconds"
        finally:
            self._running.discard(process)
        return f"it ended with exit status {process.returncode}" if process.returncode else None


def _kill(process: subprocess.Popen[bytes]) -> None:
    """With the programs that it started, where the system allows."""
    with suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)


class Allowance:
    """So many in any minute. A burst of notifications would only teach the user to turn them off."""

    def __init__(self, number: int) -> None:
        self._times: deque[float] = deque(maxlen=number)

    def take(self) -> int:
        """Return how many there were left, this one included."""
        now, most = time.monotonic(), self._times.maxlen or 0
        if left := most - sum(each > now - 60 for each in self._times):
            self._times.append(now)
        return left
