"""The `collect` command."""

import shlex
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from jcr_ledger.cli.options import identity_option, json_option, spark_option
from jcr_ledger.cli.terminal import MINUTE, local_time, print_json, print_labelled
from jcr_ledger.plurals import count_of

if TYPE_CHECKING:
    from jcr_ledger.team.collecting import Outcome


@click.command()
@click.argument("remote")
@click.option(
    "-o",
    "--output",
    "folder",
    required=True,
    metavar="FOLDER",
    type=click.Path(file_okay=False, path_type=Path),
    help="The team's folder, which is made or brought up to date.",
)
@identity_option
@click.option(
    "--silent-after",
    metavar="DAYS",
    type=click.IntRange(1, 36500),
    help="Name machines that have not pushed for this long. It is remembered.  [default: 7]",
)
@click.option(
    "--forget",
    metavar="NAME",
    multiple=True,
    help="First delete this ledger's copy and pin. If the remote still has it, it is accepted anew.",
)
@spark_option
@json_option
def collect(
    remote: str,
    folder: Path,
    identity: Path | None,
    silent_after: int | None,
    forget: tuple[str, ...],
    spark: str | None,
    as_json: bool,
) -> None:
    """Fetch and verify every ledger of a remote, for the team's views.

    A ledger that was changed, has a gap, forked, rolled back or vanished is named, and the exit status is 1.
    The others still load. Give the folder to --team of `query`, `report` and `serve`.

    \b
    jcr-ledger collect s3://acme-ledgers/agents -o team --identity lead-key.txt
    """
    from jcr_ledger.team.extras import require

    require("spark" if spark else "team")
    from jcr_ledger.remote.storage import full_address
    from jcr_ledger.team import collecting
    from jcr_ledger.team.folder import TeamFolder

    team = TeamFolder(folder)
    run: collecting.Runner = collecting.on_this_machine
    if spark:
        from jcr_ledger.team.spark import on_spark

        run = partial(on_spark, spark, team.path)
    outcome = collecting.collect(team, full_address(remote), identity, silent_after, forget, run)
    if as_json:
        _print_document(outcome, team.path)
    else:
        _print_summary(outcome, folder)
    states = [each.state for each in outcome.ledgers]
    if any(each.verdict != "verified" for each in states):
        raise SystemExit(1 if any(each.is_damaged for each in states) else 2)


def _print_document(outcome: "Outcome", folder: Path) -> None:
    from msgspec.structs import asdict

    collection = outcome.collection
    ledgers = [
        {**asdict(each.state), "silent": each.state.is_silent(collection), "new_events": each.new_events}
        for each in outcome.ledgers
    ]
    facts = {"remote": collection.remote, "folder": str(folder), "collected_at": collection.collected_at}
    print_json({**facts, "ledgers": ledgers, "differences": [asdict(each) for each in outcome.differences]})


def _print_summary(outcome: "Outcome", folder: Path) -> None:
    from jcr_ledger.cli.team_text import named, print_warnings
    from jcr_ledger.team.wording import standing

    collection, ledgers, differences = outcome
    states, grown = [each.state for each in ledgers], [each.new_events for each in ledgers if each.new_events]
    news = f"{count_of(sum(grown), 'new event')} in {count_of(len(grown), 'ledger')}" if grown else "No new event"
    print_labelled("Collected", f"{standing(states, collection)}. {news}.")
    if first := [state.ledger for state, before in ledgers if state.key and not (before and before.key)]:
        print_labelled("New", f"{named(first)}. A ledger's key is taken on trust the first time.")
    print_warnings(states, collection, differences)
    for state, before in ledgers:
        if state.new_key_at != (before and before.new_key_at):
            time = local_time(state.new_key_at, MINUTE)
            said = f"its key was changed with `trust` on {time}, as after a clone. Ask its owner whether that is so."
            print_labelled("New key", f"{state.ledger}: {said}", "yellow")
    if locked := [each.ledger for each in states if each.text == "encrypted"]:
        print_labelled("Encrypted", f"{named(locked)}: the text needs a recipient's --identity FILE.")
    if any(each.is_damaged for each in states):
        print_labelled("Next", "Find out why. Then --forget NAME accepts a ledger as the remote has it, or drops it.")
    elif grown:
        team = f"--team {shlex.quote(str(folder))}"
        print_labelled("Next", f"`jcr-ledger report {team}` says more, and `jcr-ledger serve {team}` shows it")
