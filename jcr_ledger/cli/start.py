"""The entry point.

An agent waits for `hook` on every tool call, and most imports find nothing, so both get by without click.
"""

import gc
import io
import os
import sys


def main() -> None:
    try:
        _start()
    except KeyboardInterrupt:
        # It came while the program was loading.
        sys.exit(130)


def _start() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # On Windows a pipe or a file would get the ANSI code page, which lacks most characters.
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="replace")
    match sys.argv[1:]:
        case ["hook"] if not os.isatty(0):
            _finish_hook(None)
        case ["hook", "--ledger", ledger] | ["--ledger", ledger, "hook"] if not os.isatty(0):
            _finish_hook(ledger)
        case ["import", *rest]:
            _finish_if_nothing_new(rest)
        case ["--ledger", ledger, "import", *rest]:
            _finish_if_nothing_new(["--ledger", ledger, *rest])
    from jcr_ledger.cli.main import run

    run()


def _finish_if_nothing_new(arguments: list[str]) -> None:
    from contextlib import suppress

    from jcr_ledger.cli.nothing_new import answer

    # The full import meets the same fault, and knows how to report it.
    with suppress(OSError, RuntimeError, ValueError):
        if answer(arguments):
            os._exit(0)


def _finish_hook(ledger: str | None) -> None:
    gc.disable()
    record_payload(ledger)
    # All is written and closed. Taking the interpreter apart would only keep the agent waiting.
    os._exit(0)


def record_payload(ledger: str | os.PathLike[str] | None) -> None:
    """A client takes a hook's output as advice and its failure as a veto, so there must be neither."""
    try:
        from jcr_ledger.capture.hook import record
        from jcr_ledger.folders import PlainPlaces

        record(PlainPlaces.find(ledger), sys.stdin.buffer.read())
    except (Exception, KeyboardInterrupt):
        return
