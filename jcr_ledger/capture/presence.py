"""Showing other processes that a watcher is alive. It holds a lock, which the system drops however it ends."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from jcr_ledger.places import Places
from jcr_ledger.trust.files import make_private_folder


class Presence(NamedTuple):
    pid: int
    started: float
    # Whether it follows the clients' own folders, and not ones that were named.
    watches_clients: bool

    def file(self, places: Places) -> Path:
        return places.state / f"watcher.{self.pid}.{self.started * 1000:.0f}.{self.watches_clients:d}.lock"


@contextmanager
def present(places: Places, watches_clients: bool) -> Iterator[None]:
    path = Presence(os.getpid(), time.time(), watches_clients).file(places)
    with ExitStack() as stack:
        # If the folder cannot be written to, the first import says so.
        with suppress(OSError):
            make_private_folder(places.state)
            stack.callback(_remove, path)
            stack.enter_context(FileLock(path, mode=0o600))
        yield


def watchers(places: Places) -> list[Presence]:
    """Those that are running, oldest first. What a killed one left behind is cleared away."""
    alive = []
    for path in places.state.glob("watcher.*.*.?.lock"):
        _, pid, started, scope, _ = path.name.split(".")
        presence = Presence(int(pid), int(started) / 1000, scope == "1")
        try:
            with FileLock(path, timeout=0, mode=0o600):
                pass
        except Timeout:
            alive.append(presence)
        else:
            # One that has only just made its file has yet to lock it.
            if presence.started < time.time() - 60:
                _remove(path)
    return sorted(alive, key=lambda each: each.started)


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
