"""`list`: the sessions, newest first."""

from pathlib import Path
from typing import Any

import click

from jcr_ledger.cli.options import find_places, json_option, ledger_option, project_option
from jcr_ledger.cli.terminal import MINUTE, clip, local_time, note, print_json, print_table, width
from jcr_ledger.clients.registry import CLIENTS
from jcr_ledger.effects.paths import base_name


@click.command("list")
@click.option("--client", type=click.Choice(list(CLIENTS)), help="Only this client's sessions.")
@project_option
@click.option("-n", "--limit", type=click.IntRange(min=1), help="Only the newest N.")
@ledger_option
@json_option
def list_(client: str | None, project: str | None, limit: int | None, ledger: Path | None, as_json: bool) -> None:
    """List the sessions, newest first.

    \b
    jcr-ledger list --project shop -n 10
    """
    from jcr_ledger.access.reading import reading
    from jcr_ledger.privacy.people import as_stored
    from jcr_ledger.store.queries import list_sessions, short_ids

    with reading(find_places(ledger).ledger) as db:
        sessions = list_sessions(db, client, project and as_stored(project), limit)
        short = short_ids(db)
    if as_json:
        print_json(sessions)
    elif not sessions:
        note(
            "No session matches." if client or project else "The ledger holds no sessions yet. Run `jcr-ledger import`."
        )
    else:
        rows = [
            (
                short[each["session_id"]],
                local_time(each["ended_at"], MINUTE),
                each["client"],
                clip(base_name(each["project"] or ""), 24),
                *(each[column] for column in ("human_prompts", "tool_calls", "denied_calls")),
                _title(each),
            )
            for each in sessions
        ]
        print_table(
            ("SESSION", "LAST ACTIVE", "CLIENT", "PROJECT", "PROMPTS", "CALLS", "DENIED", "TITLE"),
            rows,
            width(),
            fixed=3,
        )


def _title(session: dict[str, Any]) -> str:
    flags = [f"[{flag}]" for flag in ("rewritten", "erased") if session[flag]]
    return " ".join([*flags, session["title"] or ""])
