"""The folder through which `hook` and `proxy` reach the ledger without opening it.

    <format>.<session>.jsonl          open: writers append whole lines
    <format>.<session>.<time>.part    sealed: nobody writes to it any more

Appending and sealing take one lock, each for an instant, so lines never mix and none lands in a file that is
being imported. The parts of a name are successive stretches of one source. Each is deleted once it is committed.
"""

# `hook` cannot wait for pathlib to load.
# ruff: noqa: PTH112, PTH118

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from jcr_ledger.folders import AnyPath
from jcr_ledger.quick_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathlib import Path

SEGMENT = "spool"
LOCK_SECONDS = 2.0

if sys.platform == "win32":
    import msvcrt

    def _try_lock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
else:
    import fcntl

    def _try_lock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


class Part:
    def __init__(self, path: "Path") -> None:
        self.path = path
        self.format, *session, _time, _ending = path.name.split(".")
        self.session = ".".join(session)


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


@contextmanager
def _locked(folder: AnyPath, patience: float = LOCK_SECONDS) -> Iterator[None]:
    """Not `filelock`, which takes longer to load than all else that `hook` does."""
    give_up = time.monotonic() + patience
    with open(os.path.join(folder, "lock"), "ab", opener=_private) as lock:
        while True:
            try:
                _try_lock(lock.fileno())
                break
            except (BlockingIOError, PermissionError):
                if time.monotonic() > give_up:
                    raise TimeoutError(0, "another process keeps it locked", str(folder)) from None
                time.sleep(0.002)
        yield


def _add(path: AnyPath, lines: bytes) -> None:
    with open(path, "a+b", opener=_private) as file:
        # A writer that was killed, or ran out of space, leaves half a line. It must not spoil the next.
        if size := file.seek(0, os.SEEK_END):
            file.seek(size - 1)
            lines = lines if file.read(1) == b"\n" else b"\n" + lines
        file.write(lines)


def append(folder: AnyPath, format_name: str, session: str, lines: bytes, patience: float = LOCK_SECONDS) -> None:
    if not os.path.isdir(folder):
        from pathlib import Path

        from jcr_ledger.trust.files import make_private_folder

        make_private_folder(Path(folder))
    with _locked(folder, patience):
        _add(os.path.join(folder, f"{format_name}.{session}.jsonl"), lines)


def has_news(folder: "Path") -> bool:
    return any(folder.glob("*.*.jsonl"))


def seal(folder: "Path") -> list[Part]:
    """Close every open file, and list all parts, oldest first. The caller holds the ledger's lock."""
    if has_news(folder):
        with _locked(folder):
            for path in list(folder.glob("*.*.jsonl")):
                _add(path, b"")
                path.rename(path.with_suffix(f".{time.time_ns():020}.part"))
    return [Part(path) for path in sorted(folder.glob("*.*.*.part"))]
