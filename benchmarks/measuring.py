"""Runs a command in a scratch home folder, and measures its time and the memory of all its processes."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread
from typing import NamedTuple

import psutil

OURS = [sys.executable, "-m", "jcr_ledger"]


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str
    # Of all its processes. It varies less than `seconds` does when the machine has other work.
    processor_seconds: float


def scratch_environment(home: Path) -> dict[str, str]:
    home.mkdir(parents=True, exist_ok=True)
    folders = {"HOME": "", "JCR_HOME": "jcr", "CLAUDE_CONFIG_DIR": ".claude", "CODEX_HOME": ".codex"}
    return {"PATH": os.environ["PATH"], **{name: str(home / folder) for name, folder in folders.items()}}


def _used_by_children() -> float:
    times = os.times()
    return times.children_user + times.children_system


def measure(command: list[str], environment: dict[str, str]) -> Run:
    """Memory is the largest sum of resident sizes seen, so pages that processes share count once for each."""
    peak, finished = 0, Event()

    def sample(process: psutil.Process) -> None:
        nonlocal peak
        while not finished.wait(0.1):
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))

    with tempfile.TemporaryFile("w+") as output:
        started, used_before = time.perf_counter(), _used_by_children()
        process = subprocess.Popen(command, env=environment, stdout=output, stderr=subprocess.STDOUT)
        Thread(target=sample, args=(psutil.Process(process.pid),), daemon=True).start()
        status = process.wait()
        seconds = time.perf_counter() - started
        finished.set()
        output.seek(0)
        printed = output.read()
    if status:
        sys.exit(f"{' '.join(command)} exited with {status}:\n{printed[-2000:]}")
    return Run(seconds, peak / 1e6, printed, _used_by_children() - used_before)


def ours(home: Path, *arguments: object) -> Run:
    return measure([*OURS, *map(str, arguments)], scratch_environment(home))


def megabytes_in(folder: Path, pattern: str = "*") -> float:
    return sum(path.stat().st_size for path in folder.rglob(pattern) if path.is_file()) / 1e6
