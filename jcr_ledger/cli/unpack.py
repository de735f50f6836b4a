"""The `unpack` command."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from jcr_ledger.cli.evidence_text import print_file_report
from jcr_ledger.cli.options import (
    A_FILE,
    find_places,
    json_option,
    ledger_option,
    trusted_keyring_option,
)
from jcr_ledger.cli.terminal import plain, print_json
from jcr_ledger.errors import InputError

if TYPE_CHECKING:
    from jcr_ledger.trust.keyring import Keyring


@click.command()
@click.argument("file", metavar="PACK", type=A_FILE)
@click.option(
    "-o", "--output", "--output-dir", required=True, type=click.Path(path_type=Path), help="A new or empty folder."
)
@trusted_keyring_option
@ledger_option
@json_option
def unpack(file: Path, output: Path, keyring: "Keyring | None", ledger: Path | None, as_json: bool) -> None:
    """Verify a pack afresh, and write out its files.

    Nothing is written from a pack that was changed. The exit status is that of `verify`.

    \b
    jcr-ledger unpack session.jcrpack -o session --keyring public.json
    """
    from jcr_ledger.jep import packing as packs
    from jcr_ledger.jep.files import verify_file

    evidence, report = verify_file(file, find_places(ledger), keyring)
    if evidence.kind != "pack":
        raise InputError(f"{file} is not a pack. `jcr-ledger verify` checks it.")
    if is_written := report.is_intact:
        packs.unpack(evidence.members, output)
    if as_json:
        written = sorted(evidence.members) if is_written else []
        print_json({**report.as_json(), "output_dir": str(output) if is_written else None, "members": written})
    else:
        print_file_report(report)
        click.echo(plain(f"Wrote {len(evidence.members)} files to {output}") if is_written else "Nothing was written.")
    raise SystemExit(report.exit_code)
