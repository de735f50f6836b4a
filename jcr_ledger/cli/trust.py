"""`trust`: accepting a moved or restored ledger."""

from pathlib import Path

import click

from jcr_ledger.cli.options import (
    find_places,
    json_option,
    ledger_option,
    yes_option,
)
from jcr_ledger.cli.terminal import plain, print_result
from jcr_ledger.plurals import count_of


@click.command()
@click.option("--start-over", is_flag=True, help="Set the present ledger aside and begin a new one.")
@yes_option
@ledger_option
@json_option
def trust(start_over: bool, yes: bool, ledger: Path | None, as_json: bool) -> None:
    """Accept a moved or restored ledger, or start over.

    A ledger that is missing, shorter than its pinned checkpoint or different stops every writer, and so
    does a lost key. This is the way on. It applies again the erasures that a restored ledger lacks.
    It never accepts broken rows, and `verify` lists it ever after.

    \b
    jcr-ledger trust
    """
    from jcr_ledger.access import trust as accept
    from jcr_ledger.erase.restoring import erase_again

    def confirm(what: str) -> None:
        click.echo(plain(what), err=True)
        if not yes:
            click.confirm("Go on? (--yes skips this question)", abort=True, err=True)

    places = find_places(ledger)
    outcome = accept.trust(places, start_over, confirm)
    if (sessions := erase_again(places)) is not None:
        outcome += f" Its erasures were applied again, which took content from {count_of(len(sessions), 'session')}."
    print_result(as_json, outcome, result=outcome)
