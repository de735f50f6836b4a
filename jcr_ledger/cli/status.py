"""`status`: whether recording is alive and well, on one screen."""

from pathlib import Path

import click

from jcr_ledger.cli.options import find_places, json_option, ledger_option, named_ledger
from jcr_ledger.cli.terminal import print_json


@click.command()
@ledger_option
@json_option
def status(ledger: Path | None, as_json: bool) -> None:
    """Show whether anything is recording, and whether all is well.

    Each fault comes with the command that mends it. The exit status is 1 if nothing is recording or
    there is any other fault. Incidents and secrets are shown, but are no fault of the recorder.

    \b
    jcr-ledger status
    """
    from jcr_ledger.cli.status_text import print_status, status_document
    from jcr_ledger.health.status import status_of

    places = find_places(ledger)
    found = status_of(places, named_ledger(ledger))
    if as_json:
        print_json(status_document(found, places))
    else:
        print_status(found, places)
    raise SystemExit(1 if found.faults else 0)
