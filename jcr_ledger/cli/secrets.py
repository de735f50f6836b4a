"""`secrets`: the secrets that a model saw, as a list of what to rotate."""

from pathlib import Path
from typing import Any

import click

from jcr_ledger.cli.caveats import exit_if_broken, first_fault, note_missing_text
from jcr_ledger.cli.options import find_places, json_option, ledger_option, since_option, until_option
from jcr_ledger.cli.terminal import (
    MINUTE,
    local_time,
    note,
    note_waiting,
    print_json,
    print_result,
    print_table,
    refuse,
    width,
)
from jcr_ledger.places import Places
from jcr_ledger.plurals import count_of


@click.command()
@click.argument("session", required=False)
@click.option("--all", "show_all", is_flag=True, help="List doubtful and dismissed secrets too.")
@click.option("--dismiss", metavar="PLACEHOLDER", multiple=True, help="Record that it was rotated or is harmless.")
@click.option("--undismiss", metavar="PLACEHOLDER", multiple=True, help="Put a dismissed one back on the list.")
@since_option
@until_option
@ledger_option
@json_option
def secrets(
    session: str | None,
    show_all: bool,
    dismiss: tuple[str, ...],
    undismiss: tuple[str, ...],
    since: str | None,
    until: str | None,
    ledger: Path | None,
    as_json: bool,
) -> None:
    """List the secrets that a model saw, so you can rotate them.

    Values are never shown. Samples, defaults and test fixtures are only counted. SESSION is an id, a
    unique prefix, `last`, or a transcript file. With none, the whole ledger is searched.
    The sessions shown are verified, and the exit status is 1 if one is broken.

    \b
    jcr-ledger secrets
    jcr-ledger secrets --since 7d --all
    """
    from jcr_ledger.access.reading import reading
    from jcr_ledger.audit.secrets import fault_in_dismissals, secrets_seen
    from jcr_ledger.cli.sessions import open_session
    from jcr_ledger.cli.times import parse_period
    from jcr_ledger.store.queries import short_ids
    from jcr_ledger.trust.pins import read_pin

    places = find_places(ledger)
    if dismiss or undismiss:
        if session:
            raise click.UsageError("A secret is dismissed in every session. Leave out SESSION, or repeat --dismiss.")
        _record(places, dict.fromkeys(dismiss, True) | dict.fromkeys(undismiss, False), as_json)
        return
    pin, period = read_pin(places), parse_period(since, until)
    if session:
        with open_session(places, session) as opened:
            found, fault, short = secrets_seen(opened.db, opened.id, period), opened.check.finding, short_ids(opened.db)
            forgery = fault_in_dismissals(opened.db, pin)
            note_missing_text(opened.db, opened.id)
    else:
        with reading(places.ledger) as db:
            found, short = secrets_seen(db, None, period), short_ids(db)
            fault = first_fault(db, pin, found)
            forgery = fault_in_dismissals(db, pin)
            note_missing_text(db)
    if as_json:
        print_json(found)
    else:
        _print_list(found, short, show_all)
    exit_if_broken(fault)
    if forgery:
        refuse(f"The dismissals cannot be trusted: {forgery}. Run `jcr-ledger verify`.")


def _record(places: Places, words: dict[str, bool], as_json: bool) -> None:
    from jcr_ledger.access.reading import reading
    from jcr_ledger.access.writing import writing
    from jcr_ledger.audit.secrets import placeholder_named, record_dismissal

    with reading(places.ledger) as db:
        words = {placeholder_named(db, name): is_dismissed for name, is_dismissed in words.items()}
    with writing(places, note_waiting) as writer:
        events = [record_dismissal(writer, *word) for word in words.items()]
        writer.commit()
    dismissed = [placeholder for placeholder, is_dismissed in words.items() if is_dismissed]
    listed = [placeholder for placeholder, is_dismissed in words.items() if not is_dismissed]
    said = (f"{verb} {', '.join(each)}." for verb, each in (("Dismissed", dismissed), ("Put back", listed)) if each)
    print_result(as_json, " ".join(said), dismissed=dismissed, undismissed=listed, event_ids=events)


def _print_list(found: list[dict[str, Any]], short: dict[str, str], show_all: bool) -> None:
    from jcr_ledger.audit.secrets import doubt_about, where_seen
    from jcr_ledger.derive.rotation import by_secret

    merged = by_secret(found)
    active = [each for each in merged if not each["dismissed_at"]]
    likely = [each for each in active if each["confidence"] == "likely"]
    rows = [
        (
            each["name"] or each["kind"], each["placeholder"], local_time(each["seen_at"], MINUTE), each["sessions"],
            short.get(each["session_id"]), each["event_id"],
            *([doubt_about(each)] if show_all else []),
            where_seen(each) + (f": {each['call']}" if each["call"] else ""),
        )
        for each in (merged if show_all else likely)
    ]  # fmt: skip
    if rows:
        headings = ("NAME", "PLACEHOLDER", "FIRST SEEN", "SESSIONS", "FIRST IN", "STEP", *["DOUBT"] * show_all, "WHERE")
        print_table(headings, rows, width(), fixed=6)
    if likely:
        digits = likely[0]["placeholder"][-7:-1]
        note(f"{count_of(len(likely), 'secret')} to rotate. When one is done: jcr-ledger secrets --dismiss {digits}")
    else:
        note("No secret needs rotating." if merged else "No secret was found.")
    counts = {"doubtful": len(active) - len(likely), "dismissed": len(merged) - len(active)}
    if not show_all and (others := " and ".join(f"{count:,} {word}" for word, count in counts.items() if count)):
        note(f"Not listed: {others}. --all shows them.")
