"""`blame`: the calls that changed a file, or wrote some of its lines."""

import re
from pathlib import Path

import click

from jcr_ledger.cli.caveats import exit_if_broken, first_fault, note_missing_text
from jcr_ledger.cli.options import find_places, json_option, ledger_option
from jcr_ledger.cli.terminal import print_json

_LISTED = 25
_WITH_LINES = re.compile(r"(.+):(\d{1,9})(?:[-,](\d{1,9}))?", re.DOTALL)


@click.command()
@click.argument("path", metavar="PATH[:LINE]")
@click.option("--full", is_flag=True, help=f"List every change, not only the newest {_LISTED}.")
@ledger_option
@json_option
def blame(path: str, full: bool, ledger: Path | None, as_json: bool) -> None:
    """List the calls that changed a file, or find the one that wrote a line.

    PATH may be a folder or a glob. A relative one is looked for in every project; start it with ./ for
    this repository only, in any of its checkouts. PATH:LINE and PATH:FROM-TO name lines of the file as it is
    now. The sessions shown are verified, and the exit status is 1 if one is broken.

    \b
    jcr-ledger blame src/cart.py
    jcr-ledger blame src/cart.py:40-52
    """
    from jcr_ledger.access.reading import reading
    from jcr_ledger.audit.policy import local_spelling
    from jcr_ledger.cli.blame_text import note_what_git_lacks, print_changes, print_lines
    from jcr_ledger.git import blaming
    from jcr_ledger.store.queries import short_ids
    from jcr_ledger.trust.pins import read_pin

    if not path.strip():
        raise click.UsageError("PATH is empty. Name a file, a folder or a glob.")
    places, named = find_places(ledger), _WITH_LINES.fullmatch(path)
    pin, spelling = read_pin(places), local_spelling(places)
    with reading(places.ledger) as db:
        if named and not Path(path).is_file():
            first, last = int(named[2]), int(named[3] or named[2])
            found = blaming.of_lines(db, spelling, named[1], first, last)
            rows = [each for each in found.stretches if each["session_id"]]
            note_what_git_lacks(found)
            if not as_json:
                print_lines(found, short_ids(db))
        else:
            is_whole = as_json or full
            listed = blaming.of_path(db, spelling, path, -1 if is_whole else _LISTED + 1)
            rows = listed if is_whole else listed[-_LISTED:]
            if not as_json:
                print_changes(path, rows, short_ids(db), has_more=len(listed) > len(rows))
        if as_json:
            print_json(rows)
        note_missing_text(db)
        exit_if_broken(first_fault(db, pin, rows))
