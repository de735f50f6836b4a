"""Handing a hook's payload to a process that has the redactor loaded, since loading it is most of a hook's time.

That is `watch`, or an earlier hook that has stayed on. They meet at a Unix socket beside the ledger, which only its
owner can use:

    listener: READY    hook: its config folder, NUL, the payload, end of stream    listener: DONE, once it is spooled

On any other answer, or none in time, the hook records the payload itself. At worst it is then recorded twice, and its
call still counts once.
"""

import gc
import os
import sys
import time
from collections.abc import Callable

READY, DONE = b"?", b"!"
LARGEST = 1 << 20
READY_SECONDS, DONE_SECONDS = 0.1, 1.0
# Hooks that come closer together than this show that an agent is at work.
IDLE_SECONDS = 60.0
_LONGEST_PATH = 100
_MOST_DESCRIPTORS = 1024


def socket_path(ledger: str | os.PathLike[str]) -> str:
    return f"{os.fspath(ledger)}.socket"


def hand_over(ledger: str, config_folder: str, payload: bytes) -> bool:
    """Return whether the payload is now in the spool."""
    if sys.platform == "win32" or len(payload) > LARGEST:
        return False
    try:
        # The payload is not yet redacted, and a ledger may lie in a folder that others can write to.
        if os.lstat(socket_path(ledger)).st_uid != os.getuid():
            return False
        import socket

        with socket.socket(socket.AF_UNIX) as listener:
            listener.settimeout(READY_SECONDS)
            listener.connect(socket_path(ledger))
            if listener.recv(1) != READY:
                return False
            listener.settimeout(DONE_SECONDS)
            listener.sendall(os.fsencode(config_folder) + b"\0" + payload)
            listener.shutdown(socket.SHUT_WR)
            return listener.recv(1) == DONE
    except OSError:
        return False


def is_worth_staying(ledger: str, spool: str | os.PathLike[str]) -> bool:
    """Whether another hook has run lately, and a socket can be had. Ask before this one is spooled."""
    if sys.platform == "win32" or len(os.fsencode(socket_path(ledger))) > _LONGEST_PATH:
        return False
    try:
        return any(
            each.stat().st_size and each.stat().st_mtime > time.time() - IDLE_SECONDS for each in os.scandir(spool)
        )
    except OSError:
        return False


def in_background(work: Callable[[], None]) -> None:
    """In a copy of this process, which keeps all that it has loaded, and holds nothing of the client's."""
    if os.fork():
        return
    try:
        os.setsid()
        os.chdir("/")
        nothing = os.open(os.devnull, os.O_RDWR)
        for descriptor in range(3):
            os.dup2(nothing, descriptor)
        os.closerange(3, _MOST_DESCRIPTORS)
        gc.enable()
        work()
    finally:
        os._exit(0)
