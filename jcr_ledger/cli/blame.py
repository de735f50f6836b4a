"""`blame`: the calls that changed a file."""

from pathlib import Path

import click

from jcr_ledger.cli.caveats import exit_if_broken, first_fault, note_missing_text
from jcr_ledger.cli.options import find_places, json_option, ledger_option
from jcr_ledger.cli.terminal import MINUTE, local_time, note, plain, print_json, print_table, width


@click.command()
@click.argument("path")
@ledger_option
@json_option
def blame(path: str, ledger: Path | None, as_json: bool) -> None:
    """List the calls that changed a file, or tried to.

    PATH may be a folder or a glob. A relative one is looked for in every project; start it with ./ for
    this one only. The sessions shown are verified, and the exit status is 1 if one is broken.

    \b
    jcr-ledger blame src/cart.py
    """
    from jcr_ledger.access.reading import reading
    from jcr_ledger.audit import changed_files
    from jcr_ledger.audit.policy import local_spelling
    from jcr_ledger.cli.audit_text import ending
    from jcr_ledger.replay.wording import call_summary
    from jcr_ledger.store.queries import short_ids
    from jcr_ledger.trust.pins import read_pin

    if not path.strip():
        raise click.UsageError("PATH is empty. Name a file, a folder or a glob.")
    places = find_places(ledger)
    pin = read_pin(places)
    with reading(places.ledger) as db:
        changes, short = changed_files.blame(db, path, local_spelling(places)), short_ids(db)
        fault = first_fault(db, pin, changes)
        note_missing_text(db)
    for change in changes:
        change["summary"] = call_summary(change["tool"], change.pop("input"))[:200]
    if as_json:
        print_json(changes)
    elif not changes:
        note(f"No call is known to have changed {path}.")
    for changed in () if as_json else dict.fromkeys(change["path"] for change in changes):
        click.secho(f"\n{plain(changed)}", bold=True, fg="cyan")
        rows = [
            (
                local_time(each["started_at"], MINUTE), short[each["session_id"]], each["call_id"] or each["event_id"],
                each["change"], each["tool"], ending(each), " ".join((each["prompt"] or "")[:300].split()),
            )
            for each in changes
            if each["path"] == changed
        ]  # fmt: skip
        print_table(("TIME", "SESSION", "CALL", "CHANGE", "TOOL", "OUTCOME", "PROMPT"), rows, width(), fixed=4)
    exit_if_broken(fault)
