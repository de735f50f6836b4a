"""The `backup` command."""

from pathlib import Path

import click

from jcr_ledger.cli.options import (
    find_places,
    force_option,
    json_option,
    ledger_option,
)
from jcr_ledger.cli.terminal import plain, print_json


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@force_option
@ledger_option
@json_option
def backup(folder: Path, force: bool, ledger: Path | None, as_json: bool) -> None:
    """Copy the ledger, its checkpoint and its public key.

    The copy is verified, and holds no private key.

    \b
    jcr-ledger backup backups/today
    """
    from jcr_ledger.share.backup import CHECKPOINT, KEY, LEDGER, back_up

    checkpoint = back_up(find_places(ledger), folder, force)
    files = {"ledger": str(folder / LEDGER), "checkpoint": str(folder / CHECKPOINT), "key": str(folder / KEY)}
    if as_json:
        print_json({**files, "events": checkpoint.size})
    else:
        click.echo(plain(f"Copied and verified {checkpoint.size:,} events. To check them on any machine:"))
        click.echo(plain(f"  jcr-ledger verify --ledger {files['ledger']} --checkpoint {files['checkpoint']}"))
