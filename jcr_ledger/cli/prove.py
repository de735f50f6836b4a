"""`prove`: a proof that one event is in the ledger."""

from pathlib import Path

import click

from jcr_ledger.cli.options import (
    find_places,
    force_option,
    json_option,
    ledger_option,
    optional_output_option,
)
from jcr_ledger.cli.terminal import plain, print_json, refuse
from jcr_ledger.errors import TamperedError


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
    from jcr_ledger.jep import proving as proofs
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
