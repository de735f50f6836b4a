"""Options and arguments that several commands share."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from jcr_ledger.cli.terminal import note
from jcr_ledger.places import Places

if TYPE_CHECKING:
    from jcr_ledger.audit.policy import Policy
    from jcr_ledger.trust.keyring import Keyring

A_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
ANY_FILE = click.Path(dir_okay=False, path_type=Path)

ledger_option = click.option(
    "--ledger", type=ANY_FILE, help="Use this ledger file instead of the usual one.  [env: JCR_LEDGER]"
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
output_option = click.option("-o", "--output", required=True, type=ANY_FILE, help="The file to write.")
optional_output_option = click.option("-o", "--output", type=ANY_FILE, help="[default: standard output]")
force_option = click.option("--force", is_flag=True, help="Overwrite the output file if it exists.")
yes_option = click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
project_option = click.option("--project", metavar="TEXT", help="Only sessions whose working folder contains this.")


def _repository_named(_context: click.Context, _option: click.Parameter, name: str | None) -> str | None:
    if name is None:
        return None
    from jcr_ledger.privacy.people import as_stored
    from jcr_ledger.sources.checkouts import checkout_on_disk

    if name == ".":
        here = checkout_on_disk(str(Path.cwd()))
        name = (here and (here.remote or here.main)) or str(Path.cwd())
    return as_stored(name)


repository_option = click.option(
    "--repository",
    metavar="NAME",
    callback=_repository_named,
    help="Only sessions in this repository: acme/shop, shop, or . for the one that you are in.",
)
since_option = click.option("--since", metavar="TIME", help="From this date or time on, or in the last 12h, 7d or 2w.")
until_option = click.option("--until", metavar="TIME", help="Up to this time, or to the end of this date.")


identity_option = click.option("--identity", type=A_FILE, help="The file with the age secret key that decrypts text.")
team_option = click.option(
    "--team",
    metavar="FOLDER",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Use all the ledgers that `collect` keeps in this folder.",
)
spark_option = click.option("--spark", metavar="MASTER", help="Run on Apache Spark, such as spark://HOST:7077.")


def refuse_ledger_with_team(ledger: Path | None) -> None:
    if ledger or click.get_current_context().find_root().params.get("ledger"):
        raise click.UsageError("Give either --ledger or --team.")


def remote_name_option(purpose: str) -> Callable[[Any], Any]:
    return click.option("--name", metavar="NAME", help=purpose)


def _read_keyring(_context: click.Context, _option: click.Parameter, path: Path | None) -> "Keyring | None":
    if path is None:
        return None
    from jcr_ledger.trust.keyring import read_keyring

    return read_keyring(path)


def keyring_option(purpose: str, required: bool = False) -> Callable[[Any], Any]:
    return click.option("--keyring", type=A_FILE, callback=_read_keyring, required=required, help=purpose)


trusted_keyring_option = keyring_option("Demand signatures by the keys in this keyring.")


def find_places(ledger: Path | None) -> Places:
    """`--ledger` may stand before the command's name or after it."""
    root = click.get_current_context().find_root()
    root.obj = places = Places.find(ledger or root.params.get("ledger"))
    return places


def named_ledger(ledger: Path | None) -> Path | None:
    """The ledger, if the user named one. A command that is written down for later must then name it too."""
    is_named = ledger or click.get_current_context().find_root().params.get("ledger") or os.environ.get("JCR_LEDGER")
    return find_places(ledger).ledger if is_named else None


def read_policy(path: Path | None, places: Places) -> "Policy | None":
    """What `--policy` names. Its warnings are printed."""
    if path is None:
        return None
    from jcr_ledger.audit.policy import load_policy

    policy = load_policy(path, places)
    for warning in policy.warnings:
        note(f"{path}: {warning}.")
    return policy
