"""Handing a hook's payload to a running `watch`, which has the redactor loaded. Loading it is most of a hook's time.

They meet at a Unix socket beside the ledger, which only its owner can use:

    watch: READY      hook: its config folder, NUL, the payload, end of stream      watch: DONE, once it is spooled

On any other answer, or none in time, the hook records the payload itself. At worst it is then recorded twice, and its
call still counts once.
"""

import os
import sys

READY, DONE = b"?", b"!"
LARGEST = 1 << 20
READY_SECONDS, DONE_SECONDS = 0.1, 1.0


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

        with socket.socket(socket.AF_UNIX) as watcher:
            watcher.settimeout(READY_SECONDS)
            watcher.connect(socket_path(ledger))
            if watcher.recv(1) != READY:
                return False
            watcher.settimeout(DONE_SECONDS)
            watcher.sendall(os.fsencode(config_folder) + b"\0" + payload)
            watcher.shutdown(socket.SHUT_WR)
            return watcher.recv(1) == DONE
    except OSError:
        return False
