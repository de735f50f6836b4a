"""The `keygen` command."""

from pathlib import Path

import click

from jcr_ledger.cli.options import (
    ANY_FILE,
    json_option,
)
from jcr_ledger.cli.signing import ALGORITHMS
from jcr_ledger.cli.terminal import note, print_json, print_result


@click.command()
@click.argument("path", type=ANY_FILE)
@click.option("--kid", default="local-1", show_default=True, help="The key's name in signatures.")
@click.option("--alg", type=ALGORITHMS, default="Ed25519", help="[default: Ed25519]")
@click.option("--age", is_flag=True, help="Make an age identity instead, for encrypting what `push` sends.")
@json_option
def keygen(path: Path, kid: str, alg: str, age: bool, as_json: bool) -> None:
    """Make a keyring with one new key.

    An existing file is never overwritten. Anyone who can check an HS256 signature can also make
    one. Ed25519 has a public half to give away.

    \b
    jcr-ledger keygen team-keyring.json --kid team-1
    jcr-ledger keygen --age backup-key.txt
    """
    if age:
        return _make_identity(path, as_json)
    from jcr_ledger.trust.keyring import create_keyring

    create_keyring(path, kid, alg)
    print_result(as_json, f"Wrote {path}, with the {alg} key {kid}. Keep it secret.", path=str(path), kid=kid, alg=alg)
    return None


def _make_identity(path: Path, as_json: bool) -> None:
    from jcr_ledger.remote.encryption import create_identity

    recipient = create_identity(path)
    if as_json:
        print_json({"path": str(path), "recipient": recipient})
    else:
        note(f"Wrote the secret key to {path}. Keep a copy off this machine. Its public key, for --recipient:")
        click.echo(recipient)
