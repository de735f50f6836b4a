"""Standing between an MCP client and a stdio server.

Two threads copy bytes and do nothing else. They leave what they saw in a queue, from which a third thread records
it, so that neither a slow disk nor a fault in recording can hold up or alter the traffic.
"""

import os
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from threading import Thread
from typing import IO

from jcr_ledger.capture.proxy_tap import TO_CLIENT, TO_SERVER, Tap
from jcr_ledger.errors import LedgerError

_BLOCK = 1 << 16
# After the server's exit, how long its output may stay open and silent. A process that it left behind can hold it.
_QUIET_SECONDS = 0.5
_PASSED_ON = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2")


class _Pump(Thread):
    """Copies until either end closes, and then closes the other, as a direct pipe would."""

    def __init__(self, source: int, target: int, tap: Callable[[bytes], None]) -> None:
        super().__init__(daemon=True)
        self._source, self._target, self._tap = source, target, tap
        self.waiting_since: float | None = None

    def run(self) -> None:
        with suppress(OSError):
            while block := self._read():
                self._tap(block)
                while block:
                    block = block[os.write(self._target, block) :]
        _hang_up(self._source)
        _hang_up(self._target)

    def _read(self) -> bytes:
        self.waiting_since = time.monotonic()
        block = os.read(self._source, _BLOCK)
        self.waiting_since = None
        return block


def _hang_up(descriptor: int) -> None:
    """Close a pipe but keep its number taken, so that no file that is opened later gets it."""
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, descriptor)
    os.close(nothing)


def run_proxy(command: Sequence[str], tap: Tap) -> int:
    """Run the server on this process's standard streams. A negative status is the signal that ended it."""
    try:
        # `which` finds `npx.cmd` on Windows.
        program = shutil.which(command[0]) or command[0]
        server = subprocess.Popen(command, executable=program, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    except OSError as error:
        raise LedgerError(f"Cannot start {command[0]}: {error.strerror}. Check the command after `--`.") from None
    for name in _PASSED_ON:
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda number, frame: server.send_signal(number))
    tap.start(command)
    to_client = _Pump(_number(server.stdout), 1, partial(tap.saw, TO_CLIENT))
    to_client.start()
    _Pump(0, _number(server.stdin), partial(tap.saw, TO_SERVER)).start()
    status = server.wait()
    ended = time.monotonic()
    while to_client.is_alive():
        since = to_client.waiting_since
        if since and time.monotonic() - max(since, ended) > _QUIET_SECONDS:
            break
        to_client.join(0.05)
    tap.finish(status)
    return status


def _number(pipe: IO[bytes] | None) -> int:
    assert pipe is not None
    return pipe.fileno()
