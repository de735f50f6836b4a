"""The `sign` command."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from jcr_ledger.cli.options import (
    A_FILE,
    find_places,
    force_option,
    json_option,
    keyring_option,
    ledger_option,
    output_option,
)
from jcr_ledger.cli.signing import ALGORITHMS, refuse_to_sign_if_broken
from jcr_ledger.cli.terminal import print_result

if TYPE_CHECKING:
    from jcr_ledger.trust.keyring import Keyring


@click.command()
@click.argument("archive", type=A_FILE)
@keyring_option("Sign with this keyring's active key.", required=True)
@output_option
@click.option("--alg", type=ALGORITHMS, help="Which active key, if there are two.  [default: Ed25519]")
@force_option
@ledger_option
@json_option
def sign(
    archive: Path, keyring: "Keyring", output: Path, alg: str | None, force: bool, ledger: Path | None, as_json: bool
) -> None:
    """Sign each event of an archive.

    One that fails verification is refused with exit status 1.

    \b
    jcr-ledger sign archive.jsonl --keyring team-keyring.json -o signed.jsonl
    """
    from jcr_ledger.jep.files import load
    from jcr_ledger.jep_format.envelope import as_lines, signed
    from jcr_ledger.share.output import write_output

    evidence = load(archive)
    refuse_to_sign_if_broken(evidence, archive, find_places(ledger), keyring)
    write_output(output, as_lines(signed(evidence.records, keyring, alg)), force)
    count = len(evidence.records)
    print_result(as_json, f"Wrote {output}, with {count:,} signed events.", path=str(output), events=count)
