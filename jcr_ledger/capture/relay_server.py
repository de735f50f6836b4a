"""The watcher's end of `relay`."""

import os
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Thread

from filelock import FileLock

from jcr_ledger.capture.hook import record_unless_importing
from jcr_ledger.capture.relay import DONE, DONE_SECONDS, LARGEST, READY, socket_path
from jcr_ledger.places import Places
from jcr_ledger.trust.files import make_private_folder


@contextmanager
def taking_payloads(places: Places) -> Iterator[None]:
    """While the block runs, unless another watcher does or the path is too long for a socket. Hooks then do without."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            with suppress(OSError):
                _listen(places, stack)
        yield


def _listen(places: Places, stack: ExitStack) -> None:
    for folder in (places.state, places.ledger.parent):
        make_private_folder(folder)
    stack.enter_context(FileLock(places.state / "relay.lock", timeout=0, mode=0o600))
    # One that is there was left by a watcher that was killed.
    (path := Path(socket_path(places.ledger))).unlink(missing_ok=True)
    listener = stack.enter_context(socket.socket(socket.AF_UNIX))
    listener.bind(str(path))
    stack.callback(path.unlink, missing_ok=True)
    path.chmod(0o600)
    listener.listen()
    Thread(target=_serve, args=(listener, places), name="relay", daemon=True).start()


def _serve(listener: socket.socket, places: Places) -> None:
    with suppress(OSError):
        while True:
            hook, _ = listener.accept()
            # Whatever goes wrong, the hook gets no answer and tries for itself.
            with hook, suppress(Exception):
                _take(hook, places)


def _take(hook: socket.socket, places: Places) -> None:
    hook.settimeout(DONE_SECONDS)
    hook.sendall(READY)
    with hook.makefile("rb") as stream:
        config_folder, _, payload = stream.read(2 * LARGEST).partition(b"\0")
    # Another folder has other patterns and another key.
    if os.fsdecode(config_folder) == str(places.config.parent) and record_unless_importing(places, payload):
        hook.sendall(DONE)
