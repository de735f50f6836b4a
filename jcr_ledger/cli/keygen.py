"""The `keygen` command."""

from pathlib import Path

import click

from jcr_ledger.cli.options import (
    ANY_FILE,
    json_option,
)
from jcr_ledger.cli.signing import ALGORITHMS
from jcr_ledger.cli.terminal import print_result


@click.command()
@click.argument("path", type=ANY_FILE)
@click.option("--kid", default="local-1", show_default=True, help="The key's name in signatures.")
@click.option("--alg", type=ALGORITHMS, default="Ed25519", help="[default: Ed25519]")
@json_option
def keygen(path: Path, kid: str, alg: str, as_json: bool) -> None:
    """Make a keyring with one new key.

    An existing file is never overwritten. Anyone who can check an HS256 signature can also make
    one. Ed25519 has a public half to give away.

    \b
    jcr-ledger keygen team-keyring.json --kid team-1
    """
    from jcr_ledger.trust.keyring import create_keyring

    create_keyring(path, kid, alg)
    print_result(as_json, f"Wrote {path}, with the {alg} key {kid}. Keep it secret.", path=str(path), kid=kid, alg=alg)
