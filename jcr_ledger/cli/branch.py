"""The `branch` command."""

from pathlib import Path

import click

from jcr_ledger.cli.options import (
    find_places,
    force_option,
    json_option,
    ledger_option,
    output_option,
)
from jcr_ledger.cli.terminal import print_written


@click.command()
@click.argument("session")
@click.option("--at", "messages", required=True, type=click.IntRange(min=1), help="The last message to keep, from 1.")
@output_option
@force_option
@ledger_option
@json_option
def branch(session: str, messages: int, output: Path, force: bool, ledger: Path | None, as_json: bool) -> None:
    """Write the redacted transcript up to one of its messages.

    Each user or assistant record counts as a message; instructions that the client adds do not.
    There is no promise that a client can resume the file.

    \b
    jcr-ledger branch last --at 2 -o fork.jsonl
    """
    from jcr_ledger.cli.sessions import open_version
    from jcr_ledger.share import transcript
    from jcr_ledger.share.output import write_output

    with open_version(find_places(ledger), session) as state:
        size = write_output(output, transcript.branch(state, messages), force)
        print_written(state.history.session_id, output, size, as_json)
