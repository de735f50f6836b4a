"""`checkpoint`: the newest signed checkpoint, or its key."""

from pathlib import Path

import click

from jcr_ledger.cli.options import (
    find_places,
    json_option,
    ledger_option,
)
from jcr_ledger.cli.terminal import print_json
from jcr_ledger.errors import LedgerError


@click.command()
@click.option("--key", "only_key", is_flag=True, help="Print the public key that checks it instead.")
@ledger_option
@json_option
def checkpoint(only_key: bool, ledger: Path | None, as_json: bool) -> None:
    """Print the newest signed checkpoint, to keep elsewhere.

    A copy that an attacker cannot reach shows any later change, even by someone who has the key.

    \b
    jcr-ledger checkpoint > today.checkpoint
    jcr-ledger verify --checkpoint today.checkpoint
    """
    from base64 import b64encode

    from jcr_ledger.trust.pins import read_pin

    places = find_places(ledger)
    if not (pin := read_pin(places)) or not pin.checkpoint.size:
        advice = "`jcr-ledger trust` accepts it" if places.ledger.exists() else "Run `jcr-ledger import` first"
        raise LedgerError(f"No checkpoint is pinned for {places.ledger}. {advice}.")
    if as_json:
        facts = {
            "origin": pin.checkpoint.origin,
            "size": pin.checkpoint.size,
            "root": b64encode(pin.checkpoint.root).decode(),
        }
        print_json({**facts, "key": str(pin.key), "checkpoint": pin.note})
    else:
        # As bytes: a note is UTF-8 with LF line endings on every system.
        click.echo(f"{pin.key}\n".encode() if only_key else pin.note.encode(), nl=False)
