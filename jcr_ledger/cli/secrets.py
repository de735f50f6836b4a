"""`secrets`: the secrets that a model saw."""

from pathlib import Path

import click

from jcr_ledger.cli.caveats import exit_if_broken, first_fault, note_missing_text
from jcr_ledger.cli.options import find_places, json_option, ledger_option
from jcr_ledger.cli.terminal import MINUTE, local_time, note, print_json, print_table, width
from jcr_ledger.plurals import count_of


@click.command()
@click.argument("session", required=False)
@ledger_option
@json_option
def secrets(session: str | None, ledger: Path | None, as_json: bool) -> None:
    """List the secrets that a model saw, so you can rotate them.

    Values are never shown. SESSION is an id, a unique prefix, `last`, or a transcript file.
    With none, the whole ledger is searched.
    The sessions shown are verified, and the exit status is 1 if one is broken.

    \b
    jcr-ledger secrets
    """
    from jcr_ledger.access.reading import reading
    from jcr_ledger.audit.trace import secrets_seen, where_seen
    from jcr_ledger.cli.sessions import open_session
    from jcr_ledger.trust.pins import read_pin

    places = find_places(ledger)
    if session:
        with open_session(places, session) as opened:
            found, fault = secrets_seen(opened.db, opened.id), opened.check.finding
            note_missing_text(opened.db, opened.id)
    else:
        pin = read_pin(places)
        with reading(places.ledger) as db:
            found = secrets_seen(db, None)
            fault = first_fault(db, pin, found)
            note_missing_text(db)
    if as_json:
        print_json(found)
    elif not found:
        note("No secret was found.")
    else:
        rows = [
            (
                each["kind"], each["placeholder"], local_time(each["seen_at"], MINUTE), each["session_id"][:13],
                where_seen(each) + (f": {each['call']}" if each["call"] else ""),
            )
            for each in found
        ]  # fmt: skip
        print_table(("KIND", "PLACEHOLDER", "FIRST SEEN", "SESSION", "WHERE"), rows, width(), fixed=4)
        count = len({each["placeholder"] for each in found})
        note(f"{count_of(count, 'secret')} to rotate. One placeholder is one value, wherever it stands.")
    exit_if_broken(fault)
