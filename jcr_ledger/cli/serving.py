"""What `serve` and `demo` share."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click

from jcr_ledger.cli.terminal import note

port_option = click.option(
    "--port", type=click.IntRange(0, 65535), help="Listen on this port.  [default: 8001, or any free one]"
)
no_open_option = click.option("--no-open", is_flag=True, help="Only print the URL.")


@contextmanager
def until_stopped() -> Iterator[None]:
    """Ctrl-C or a polite kill is how a server ends, so either tidies up and is no error."""
    before = signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        signal.signal(signal.SIGTERM, before)


def announce(url: str, no_open: bool) -> None:
    click.echo(url)
    note("Press Ctrl-C to stop.")
    if not no_open:
        click.launch(url)
