"""Progress on standard error: a bar in a terminal, and else a line every ten seconds."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from jcr_ledger.cli.terminal import note
from jcr_ledger.progress import Display, Progress

_LOG_SECONDS = 10


class TerminalDisplay(Display):
    @contextmanager
    def bar(self, title: str) -> Iterator[Progress]:
        if not sys.stderr.isatty():
            due = time.monotonic() + _LOG_SECONDS

            def log(done: int, total: int) -> None:
                nonlocal due
                if time.monotonic() > due:
                    due += _LOG_SECONDS
                    note(f"{title}: {done / max(total, 1):.0%}")

            yield log
            return
        from rich import progress
        from rich.console import Console

        columns = title, progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeRemainingColumn()
        with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task("", total=None)
            yield lambda done, total: bar.update(task, completed=done, total=total)

    def note(self, message: str) -> None:
        note(message)
