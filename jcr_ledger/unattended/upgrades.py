"""Carrying on through an upgrade of this package, after which a running service would be half old and half new."""

import os
import subprocess
import sys
import time
from collections.abc import Callable

from jcr_ledger.errors import LedgerError
from jcr_ledger.processes import NO_WINDOW, OWN_PROGRAM
from jcr_ledger.stamps import code_stamps, path_stamp

LOOK_SECONDS = 10.0
SETTLE_SECONDS = 1.0
GIVE_UP_SECONDS = 600.0


def _installation() -> list[str]:
    try:
        return [path_stamp(sys.argv[0]), *code_stamps()]
    except OSError:
        return []


class Upgrade:
    def __init__(self) -> None:
        self._running, self._next_look = _installation(), 0.0

    def has_begun(self) -> bool:
        return _installation() != self._running

    def is_noticed(self) -> bool:
        """As `has_begun`, for a caller that asks all the time."""
        if time.monotonic() < self._next_look:
            return False
        self._next_look = time.monotonic() + LOOK_SECONDS
        return self.has_begun()

    def run_new_release(self, is_stopped: Callable[[], bool]) -> int:
        """Start over with the same arguments, once the files are still and the program starts."""
        # A launcher keeps its path even where each release gets a folder of its own.
        program = OWN_PROGRAM if sys.argv[0].endswith(".py") else sys.argv[:1]
        give_up = time.monotonic() + GIVE_UP_SECONDS
        while not _is_ready(program):
            if is_stopped():
                return 0
            if time.monotonic() > give_up:
                raise LedgerError("jcr-ledger was removed or no longer starts. Install it, and run `jcr-ledger setup`.")
        if is_stopped():
            return 0
        if sys.platform != "win32":
            os.execv(program[0], [*program, *sys.argv[1:]])
        # On Windows `exec` starts another process, and Task Scheduler would take this one's end for the task's.
        return subprocess.call([*program, *sys.argv[1:]])


def _is_ready(program: list[str]) -> bool:
    before = _installation()
    time.sleep(SETTLE_SECONDS)
    try:
        status = subprocess.run([*program, "watch", "--help"], capture_output=True, creationflags=NO_WINDOW).returncode
    except OSError:
        return False
    return not status and _installation() == before
