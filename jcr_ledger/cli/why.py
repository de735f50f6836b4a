"""`why`: what led to a call, and who allowed it."""

from pathlib import Path
from typing import Any

import click

from jcr_ledger.cli.caveats import exit_if_broken, first_fault
from jcr_ledger.cli.options import find_places, json_option, ledger_option
from jcr_ledger.cli.terminal import SECOND, clip, local_time, plain, print_json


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
    from jcr_ledger.trust.pins import read_pin

    places = find_places(ledger)
    if session is None:
        with reading(places.ledger) as db:
            session, call = find_call(db, call, None)
    with open_session(places, session) as opened:
        links = trail(opened.db, find_call(opened.db, call, opened.id)[1])
        earlier = [link for link in links if link.get("session_id", opened.id) != opened.id]
        fault = opened.check.finding or first_fault(opened.db, read_pin(places), earlier)
    if as_json:
        about = {key: links[-1][key] for key in ("call_id", "event_id", "tool", "outcome", "decided_by", "basis")}
        print_json({"session_id": opened.id, **about, "integrity": opened.check.verdict, "trail": links})
    else:
        _print_trail(opened.id, links)
    exit_if_broken(fault)


def _print_trail(session_id: str, links: list[dict[str, Any]]) -> None:
    from jcr_ledger.cli.audit_text import ending
    from jcr_ledger.replay.reasons import LABELS
    from jcr_ledger.replay.wording import NOT_RECORDED

    click.secho(plain(f"Session {session_id}"), dim=True)
    if links[0]["kind"] not in LABELS:
        click.echo("\nThe transcript shows no prompt behind this call.")
    depth = 0
    for link in links:
        text = "(the text was erased or not kept)" if link["text"] is None else link["text"]
        if link["kind"] in LABELS:
            is_elsewhere = link["session_id"] != session_id
            title = LABELS[link["kind"]] + (f" in session {link['session_id']}" if is_elsewhere else "")
            facts = {"": link["gist"] or text}
        elif link["kind"] == "subagent":
            title, facts = f"Subagent {link['label'] or link['agent_id']}", {"task": link["text"]}
        else:
            title = link["tool"] + (f" on {link['mcp_server']}" if link["mcp_server"] else "")
            facts = {
                "": text,
                "asked for": link["requested_input"] and f"{link['requested_input']}, which a hook replaced",
                "said": link["said_before"],
                "reason": link["reason"] != text and link["reason"],
                "outcome": ending(link) + (f"; {NOT_RECORDED}" if link["decided_by"] == "unknown" else ""),
                "basis": link["basis"],
                "mode": link["permission_mode"],
            }
        depth += link["kind"] not in LABELS and link is not links[0]
        indent = "  " * min(depth, 12)
        aside = "  ".join(filter(None, (local_time(link.get("timestamp"), SECOND), link.get("call_id"))))
        click.echo(f"\n{indent}{click.style(plain(title), bold=True)}  {click.style(plain(aside), dim=True)}".rstrip())
        for label, value in facts.items():
            if value:
                prefix = click.style(f"{label + ':':<9} ", dim=True) if label else ""
                click.echo(f"{indent}  {prefix}{clip(plain(' '.join(value.split())), 600)}")
