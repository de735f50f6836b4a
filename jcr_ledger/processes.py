"""Starting processes of our own."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# Windows's CREATE_NO_WINDOW. Without it, a program that a service starts opens a console.
NO_WINDOW = 0x08000000 if sys.platform == "win32" else 0
# -P, because the working folder may be an agent's project, and nothing in it may be run as one of our modules.
OWN_PROGRAM = [sys.executable, "-P", "-m", "jcr_ledger"]


def start_own(*arguments: str) -> "subprocess.Popen[bytes]":
    """Start a jcr-ledger command that can outlive this process, and holds none of its pipes."""
    return subprocess.Popen(
        [*OWN_PROGRAM, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        # Not DETACHED_PROCESS: with no console to inherit, the process's own children would each open a window.
        creationflags=NO_WINDOW,
    )


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def deaf_to_ctrl_c() -> Iterator[None]:
    """Ctrl-C reaches the whole process group. A process started in this block leaves it to the parent from birth."""
    if sys.platform == "win32":
        yield
        return
    from multiprocessing import resource_tracker

    # Starting this one would lift the mask again.
    resource_tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
