"""The folder through which `hook` and `proxy` reach the ledger without opening it.

    <format>.<session>.jsonl          open: writers append whole lines
    <format>.<session>.<time>.part    sealed: nobody writes to it any more

Appending and sealing take one lock, each for an instant, so lines never mix and none lands in a file that is
being imported. The parts of a name are successive stretches of one source. Each is deleted once it is committed.
"""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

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


class Part(NamedTuple):
    path: Path
    format: str
    session: str


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


@contextmanager
def _locked(folder: Path, patience: float = LOCK_SECONDS) -> Iterator[None]:
    """Not `filelock`, which takes longer to load than all else that `hook` does."""
    give_up = time.monotonic() + patience
    with open(folder / "lock", "ab", opener=_private) as lock:
        while True:
            try:
                _try_lock(lock.fileno())
                break
            except (BlockingIOError, PermissionError):
                if time.monotonic() > give_up:
                    raise TimeoutError(0, "another process keeps it locked", str(folder)) from None
                time.sleep(0.002)
        yield


def _add(path: Path, lines: bytes) -> None:
    with open(path, "a+b", opener=_private) as file:
        # A writer that was killed, or ran out of space, leaves half a line. It must not spoil the next.
        if size := file.seek(0, os.SEEK_END):
            file.seek(size - 1)
            lines = lines if file.read(1) == b"\n" else b"\n" + lines
        file.write(lines)


def append(folder: Path, format_name: str, session: str, lines: bytes, patience: float = LOCK_SECONDS) -> None:
    if not folder.is_dir():
        from jcr_ledger.trust.files import make_private_folder

        make_private_folder(folder)
    with _locked(folder, patience):
        _add(folder / f"{format_name}.{session}.jsonl", lines)


def has_news(folder: Path) -> bool:
    return any(folder.glob("*.*.jsonl"))


def seal(folder: Path) -> list[Part]:
    """Close every open file, and list all parts, oldest first. The caller holds the ledger's lock."""
    if has_news(folder):
        with _locked(folder):
            for path in list(folder.glob("*.*.jsonl")):
                _add(path, b"")
                path.rename(path.with_suffix(f".{time.time_ns():020}.part"))
    names = {path: path.name.split(".") for path in sorted(folder.glob("*.*.*.part"))}
    return [Part(path, name[0], ".".join(name[1:-2])) for path, name in names.items()]
