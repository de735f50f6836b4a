"""The `public-keys` command."""

from pathlib import Path

import click

from jcr_ledger.cli.options import (
    A_FILE,
    find_places,
    force_option,
    json_option,
    ledger_option,
    optional_output_option,
)
from jcr_ledger.cli.terminal import print_result
from jcr_ledger.errors import LedgerError


@click.command("public-keys")
@click.argument("path", required=False, type=A_FILE)
@optional_output_option
@force_option
@ledger_option
@json_option
def public_keys(path: Path | None, output: Path | None, force: bool, ledger: Path | None, as_json: bool) -> None:
    """Write a keyring with no secret, for whoever verifies.

    It has the public keys of the keyring at PATH, or else of the ledger.

    \b
    jcr-ledger public-keys -o public.json
    """
    from jcr_ledger.jep.signer import public_keyring
    from jcr_ledger.share.output import write_output
    from jcr_ledger.trust.keyring import read_keyring

    ring = read_keyring(path).without_secrets() if path else public_keyring(find_places(ledger))
    if not ring.kids and path:
        raise LedgerError(f"{path} has only HS256 keys, which have no public half. Add one with --alg Ed25519.")
    if not ring.kids:
        raise LedgerError("The ledger has no key yet. Run `jcr-ledger import` first.")
    if output is None:
        click.echo(ring.as_bytes(), nl=False)
        return
    if path and output.exists() and output.samefile(path):
        raise LedgerError(f"That would destroy the secret keys in {path}. Choose another name.")
    write_output(output, [ring.as_bytes()], force)
    kids = sorted(ring.kids)
    print_result(as_json, f"Wrote {output}, with the public keys of {', '.join(kids)}.", path=str(output), kids=kids)
