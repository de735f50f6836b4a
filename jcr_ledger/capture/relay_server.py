"""The listening end of `relay`: in `watch`, or else in a hook that stays on while an agent is busy."""

import os
import socket
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

from jcr_ledger.capture.hook import record_unless_importing
from jcr_ledger.capture.relay import DONE, DONE_SECONDS, IDLE_SECONDS, LARGEST, READY, socket_path
from jcr_ledger.places import Places
from jcr_ledger.trust.files import make_private_folder

# However busy it is, a hook then makes way for a new one, which may be of a newer release.
LIFE_SECONDS = 600.0
_LOOK_SECONDS = 1.0


class _Listener:
    """It takes the socket from any earlier one, which then ends. Raises `OSError` if the path is too long."""

    def __init__(self, places: Places) -> None:
        self._places, self._path = places, Path(socket_path(places.ledger))
        self._path.unlink(missing_ok=True)
        with ExitStack() as stack:
            self._socket = stack.enter_context(socket.socket(socket.AF_UNIX))
            self._socket.bind(str(self._path))
            self._path.chmod(0o600)
            self._inode = self._path.stat().st_ino
            self._socket.listen()
            self._socket.settimeout(_LOOK_SECONDS)
            stack.pop_all()
        self.last_used = time.monotonic()

    def _has_socket(self) -> bool:
        with suppress(OSError):
            return self._path.stat().st_ino == self._inode
        return False

    def serve(self, goes_on: Callable[[], bool]) -> None:
        with self._socket:
            while goes_on() and self._has_socket():
                # Whatever goes wrong, the hook gets no answer and tries for itself.
                with suppress(Exception), self._socket.accept()[0] as hook:
                    self.last_used = time.monotonic()
                    self._take(hook)
            self.withdraw()

    def withdraw(self) -> None:
        if self._has_socket():
            self._path.unlink(missing_ok=True)

    def _take(self, hook: socket.socket) -> None:
        hook.settimeout(DONE_SECONDS)
        hook.sendall(READY)
        with hook.makefile("rb") as stream:
            config_folder, _, payload = stream.read(2 * LARGEST).partition(b"\0")
        # Another folder has other patterns and another key.
        is_ours = os.fsdecode(config_folder) == str(self._places.config.parent)
        if is_ours and record_unless_importing(self._places, payload):
            hook.sendall(DONE)


@contextmanager
def taking_payloads(places: Places) -> Iterator[None]:
    """While the block runs. If that cannot be, hooks do without."""
    ended = Event()
    with ExitStack() as stack:
        if sys.platform != "win32":
            with suppress(OSError):
                make_private_folder(places.ledger.parent)
                listener = _Listener(places)
                stack.callback(ended.set)
                stack.callback(listener.withdraw)
                Thread(target=listener.serve, args=(lambda: not ended.is_set(),), name="relay", daemon=True).start()
        yield


def stay_on(places: Places) -> None:
    """Take payloads until none has come for a while, unless another process is doing so."""
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(DONE_SECONDS)
        if not probe.connect_ex(socket_path(places.ledger)):
            return
    listener, end = _Listener(places), time.monotonic() + LIFE_SECONDS
    listener.serve(lambda: time.monotonic() < min(end, listener.last_used + IDLE_SECONDS))
