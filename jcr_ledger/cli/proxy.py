"""The `proxy` command."""

import os
import signal
from contextlib import suppress
from pathlib import Path

import click

from jcr_ledger.cli.options import (
    find_places,
    ledger_option,
)
from jcr_ledger.cli.terminal import note


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("server", nargs=-1, required=True, metavar="-- SERVER...")
@ledger_option
def proxy(server: tuple[str, ...], ledger: Path | None) -> None:
    """Run a stdio MCP server, and record its traffic both ways.

    Put it before the server's command in your MCP client's settings. Every byte and the exit status
    pass unchanged. The next `import`, or a running `watch`, adds the recording to the ledger.

    \b
    jcr-ledger proxy -- npx -y @modelcontextprotocol/server-filesystem ~/shop
    """
    from jcr_ledger.capture.proxy import run_proxy
    from jcr_ledger.capture.proxy_tap import Tap

    def on_fault(fault: str) -> None:
        with suppress(OSError):
            note(f"jcr-ledger: some traffic was passed on but not recorded: {fault}")

    status = run_proxy(server, Tap(find_places(ledger), on_fault))
    if status < 0:
        # End by the same signal. The handler of SIGKILL cannot be set, and needs no setting.
        with suppress(OSError):
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    # A thread may still be at work inside the redactor, and an orderly shutdown would then abort with another status.
    os._exit(status)
