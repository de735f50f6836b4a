"""Commands that hand out checkpoints and proofs, or settle what to trust."""

from pathlib import Path

import click

from jcr_ledger.cli.options import (
    find_places,
    force_option,
    json_option,
    ledger_option,
    optional_output_option,
    yes_option,
)
from jcr_ledger.cli.terminal import plain, print_json, print_result, refuse
from jcr_ledger.errors import LedgerError, TamperedError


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


@click.command()
@click.argument("event")
@optional_output_option
@force_option
@ledger_option
@json_option
def prove(event: str, output: Path | None, force: bool, ledger: Path | None, as_json: bool) -> None:
    """Write a C2SP tlog-proof that one event is in the ledger.

    EVENT is an event's id, hash or seq, or a call's id. The proof carries the event, which holds no
    text, and verifies with the ledger's public key alone.

    \b
    jcr-ledger prove 2 -o event.tlog-proof
    jcr-ledger verify event.tlog-proof
    """
    from jcr_ledger.share import proof as proofs
    from jcr_ledger.share.output import write_output

    try:
        proven, proof = proofs.prove(find_places(ledger), event)
    except TamperedError as error:
        refuse(f"The ledger is broken, so nothing was proved: {error}. Run `jcr-ledger verify`.")
    if output:
        write_output(output, [proof.text().encode()], force)
    if as_json:
        facts = {"event_id": proven.event_id, "event_hash": proven.event_hash, "index": proof.index}
        print_json({**facts, "checkpoint": proof.note, "proof": proof.text(), "path": output and str(output)})
    elif output:
        click.echo(plain(f"Wrote {output}, which proves event {proven.event_id}."))
    else:
        click.echo(proof.text().encode(), nl=False)


@click.command()
@click.option("--start-over", is_flag=True, help="Set the present ledger aside and begin a new one.")
@yes_option
@ledger_option
@json_option
def trust(start_over: bool, yes: bool, ledger: Path | None, as_json: bool) -> None:
    """Accept a moved or restored ledger, or start over.

    A ledger that is missing, shorter than its pinned checkpoint or different stops every writer.
    This is the way on. It never accepts broken rows, and `verify` lists it ever after.

    \b
    jcr-ledger trust
    """
    from jcr_ledger.access import trust as accept

    def confirm(what: str) -> None:
        click.echo(plain(what), err=True)
        if not yes:
            click.confirm("Go on? (--yes skips this question)", abort=True, err=True)

    outcome = accept.trust(find_places(ledger), start_over, confirm)
    print_result(as_json, outcome, result=outcome)
