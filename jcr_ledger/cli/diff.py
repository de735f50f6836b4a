"""The `diff` command."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

from jcr_ledger.cli.options import (
    find_places,
    json_option,
    ledger_option,
)
from jcr_ledger.cli.terminal import note, print_json
from jcr_ledger.places import Places

if TYPE_CHECKING:
    from jcr_ledger.versions.diff import Diff
    from jcr_ledger.versions.sides import Side


@click.command()
@click.argument("old", metavar="SESSION | A")
@click.argument("new", metavar="[B]", required=False)
@click.option("--all", "show_all", is_flag=True, help="Show every differing line, not just the first.")
@ledger_option
@json_option
def diff(old: str, new: str | None, show_all: bool, ledger: Path | None, as_json: bool) -> None:
    """Show whether a transcript only grew, or was rewritten.

    With a SESSION, compares the last two versions of each of its files. A and B are files, sessions,
    SESSION@N or fingerprints. The exit status is 1 if history was rewritten.

    \b
    jcr-ledger diff last
    jcr-ledger diff last@1 ~/.claude/projects/shop/session.jsonl
    """
    from jcr_ledger.cli.diff_text import diff_document, print_diffs
    from jcr_ledger.versions.diff import compare

    places = find_places(ledger)
    with ExitStack() as stack:
        if new is None:
            diffs = _last_changes(stack, places, old)
        else:
            diffs = [compare(_side(stack, places, old), _side(stack, places, new))]
        if as_json:
            print_json(diff_document(diffs, show_all))
        else:
            print_diffs(diffs, show_all)
    if any(each.verdict == "history-rewritten" for each in diffs):
        raise SystemExit(1)


def _last_changes(stack: ExitStack, places: Places, session: str) -> list["Diff"]:
    from jcr_ledger.access.reading import reading
    from jcr_ledger.cli.sessions import open_session
    from jcr_ledger.versions.diff import compare
    from jcr_ledger.versions.sides import side_of_state
    from jcr_ledger.versions.states import pick, previous, states_of

    opened = stack.enter_context(open_session(places, session))
    states = states_of(opened)
    if session != "last" and Path(session).is_file():
        source_id = pick(states, None).snapshot.source_id
        with reading(places.ledger) as db:
            if not db.execute("SELECT 1 FROM versions WHERE source_id = ?", (source_id,)).fetchone():
                raise click.UsageError(f"{session} was never imported. Give a second file to compare it with.")
        kept = states_of(stack.enter_context(open_session(places, opened.id)))
        states = [state for state in kept if state.snapshot.source_id == source_id]
        since_import = compare(side_of_state(states[-1]), _side(stack, places, session))
        if since_import.verdict != "identical":
            return [since_import]
    before, newest = previous(states), {state.snapshot.source_id: state for state in states}
    changed = [state for state in newest.values() if state.number in before and not state.is_spooled]
    if not changed:
        note("The session has not changed since it was first imported.")
    return [compare(side_of_state(before[state.number]), side_of_state(state)) for state in changed]


def _side(stack: ExitStack, places: Places, name: str) -> "Side":
    from jcr_ledger.cli.sessions import open_version
    from jcr_ledger.sources.inputs import Input
    from jcr_ledger.sources.sanitiser import Sanitiser
    from jcr_ledger.versions.sides import side_of_file, side_of_state

    if name != "last" and Path(name).is_file():
        sanitiser = Sanitiser.for_looking(places)
        return side_of_file(Input(name, Path(name).resolve()), sanitiser)
    return side_of_state(stack.enter_context(open_version(places, name)))
