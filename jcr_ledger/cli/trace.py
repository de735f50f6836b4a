"""`why`, `blame` and `secrets`."""

import sqlite3
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from jcr_ledger.cli.options import (
    find_places,
    json_option,
    ledger_option,
)
from jcr_ledger.cli.terminal import (
    MINUTE,
    SECOND,
    clip,
    local_time,
    note,
    plain,
    print_json,
    print_table,
    refuse,
    width,
)
from jcr_ledger.plurals import count_of

if TYPE_CHECKING:
    from jcr_ledger.trust.pins import Pin
    from jcr_ledger.verify.report import Finding


@click.command()
@click.argument("call")
@click.option("--session", metavar="SESSION", help="Look only in this session or transcript file.")
@ledger_option
@json_option
def why(call: str, session: str | None, ledger: Path | None, as_json: bool) -> None:
    """Show what led to a call, and who allowed it.

    CALL is a call id, the start of one, or an event id. The session is verified first, and the exit
    status is 1 if it is broken.

    \b
    jcr-ledger why toolu_fca4d2
    """
    from jcr_ledger.access.reading import reading
    from jcr_ledger.audit.trace import find_call, trail
    from jcr_ledger.cli.sessions import open_session

    places = find_places(ledger)
    if session is None:
        with reading(places.ledger) as db:
            session, call = find_call(db, call, None)
    with open_session(places, session) as opened:
        links = trail(opened.db, find_call(opened.db, call, opened.id)[1])
    if as_json:
        about = {key: links[-1][key] for key in ("call_id", "event_id", "tool", "outcome", "decided_by", "basis")}
        print_json({"session_id": opened.id, **about, "integrity": opened.check.verdict, "trail": links})
    else:
        _print_trail(opened.id, links)
    _exit_if_broken(opened.check.finding)


def _first_fault(db: sqlite3.Connection, pin: "Pin | None", rows: list[dict[str, Any]]) -> "Finding | None":
    """Verify each session that the rows come from."""
    from jcr_ledger.verify.session import session_checker

    checks = map(session_checker(db, pin), dict.fromkeys(row["session_id"] for row in rows))
    return next((check.finding for check in checks if check.finding), None)


def _exit_if_broken(fault: "Finding | None") -> None:
    if fault:
        refuse(f"A session is broken, so this cannot be trusted: {fault.detail}. Run `jcr-ledger verify`.")


def _print_trail(session_id: str, links: list[dict[str, Any]]) -> None:
    from jcr_ledger.cli.audit_text import ending

    click.secho(plain(f"Session {session_id}"), dim=True)
    if links[0]["kind"] != "prompt":
        click.echo("\nThe transcript shows no prompt behind this call.")
    for depth, link in enumerate(links):
        text = "(the text was erased or not kept)" if link["text"] is None else link["text"]
        if link["kind"] == "prompt":
            title, facts = "Prompt", {"": text}
        elif link["kind"] == "subagent":
            title, facts = f"Subagent {link['label'] or link['agent_id']}", {"task": link["text"]}
        else:
            title = link["tool"] + (f" on {link['mcp_server']}" if link["mcp_server"] else "")
            facts = {
                "": text,
                "asked for": link["requested_input"] and f"{link['requested_input']}, which a hook replaced",
                "said": link["said_before"],
                "reason": link["reason"] != text and link["reason"],
                "outcome": ending(link) + ("; nothing shows who decided" if link["decided_by"] == "unknown" else ""),
                "basis": link["basis"],
                "mode": link["permission_mode"],
            }
        indent = "  " * min(depth, 12)
        aside = "  ".join(filter(None, (local_time(link.get("timestamp"), SECOND), link.get("call_id"))))
        click.echo(f"\n{indent}{click.style(plain(title), bold=True)}  {click.style(plain(aside), dim=True)}".rstrip())
        for label, value in facts.items():
            if value:
                prefix = click.style(f"{label + ':':<9} ", dim=True) if label else ""
                click.echo(f"{indent}  {prefix}{clip(plain(' '.join(value.split())), 600)}")


def _note_missing_text(db: sqlite3.Connection, session_id: str | None = None) -> None:
    from jcr_ledger.audit.trace import sessions_without_text

    if count := sessions_without_text(db, session_id):
        note(f"The text of {count_of(count, 'session')} was erased or not kept, so there may be more.")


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
    from jcr_ledger.audit import trace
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
        changes, short = trace.blame(db, path, local_spelling(places)), short_ids(db)
        fault = _first_fault(db, pin, changes)
        _note_missing_text(db)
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
    _exit_if_broken(fault)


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
            _note_missing_text(opened.db, opened.id)
    else:
        pin = read_pin(places)
        with reading(places.ledger) as db:
            found = secrets_seen(db, None)
            fault = _first_fault(db, pin, found)
            _note_missing_text(db)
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
    _exit_if_broken(fault)
