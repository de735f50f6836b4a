"""`list`: the sessions, newest first."""

from pathlib import Path
from typing import Any

import click

from jcr_ledger.cli.options import (
    find_places,
    json_option,
    ledger_option,
    project_option,
    repository_option,
    since_option,
    until_option,
)
from jcr_ledger.cli.terminal import MINUTE, clip, local_time, note, print_json, print_more, print_table, width
from jcr_ledger.clients.registry import CLIENTS
from jcr_ledger.effects.paths import base_name
from jcr_ledger.money import dollars

LISTED = 20


@click.command("list")
@click.option("--client", type=click.Choice(list(CLIENTS)), help="Only this client's sessions.")
@repository_option
@project_option
@since_option
@until_option
@click.option(
    "-n", "--limit", type=click.IntRange(min=1), help=f"Only the newest N.  [default: {LISTED}, or all with --json]"
)
@click.option("--all", "show_all", is_flag=True, help="List every session that matches.")
@ledger_option
@json_option
def list_(
    client: str | None,
    repository: str | None,
    project: str | None,
    since: str | None,
    until: str | None,
    limit: int | None,
    show_all: bool,
    ledger: Path | None,
    as_json: bool,
) -> None:
    """List the sessions, newest first.

    [transcript gone] marks one that the client has deleted, so that only the ledger has it. COST is
    an estimate at list prices, and a + means that some responses have no price.

    \b
    jcr-ledger list --since 7d
    jcr-ledger list --repository shop -n 10
    """
    from jcr_ledger.access.reading import reading
    from jcr_ledger.cli.times import parse_period
    from jcr_ledger.privacy.people import as_stored
    from jcr_ledger.store.queries import list_sessions, sessions_in_repository, short_ids
    from jcr_ledger.versions.gone import without_transcript

    period = parse_period(since, until)
    with reading(find_places(ledger).ledger) as db:
        found = list_sessions(db, client, project and as_stored(project), period, None if repository else limit)
        if repository:
            chosen = sessions_in_repository(db, repository)
            found = [each for each in found if each["session_id"] in chosen][:limit]
        sessions = found if limit or show_all or as_json else found[:LISTED]
        short, gone = short_ids(db), without_transcript(db, (each["session_id"] for each in sessions))
    sessions = [{**each, "transcript_gone": each["session_id"] in gone} for each in sessions]
    if as_json:
        print_json(sessions)
    elif not sessions:
        note(
            "No session matches."
            if client or repository or project or period.is_bounded
            else "The ledger holds no sessions yet. Run `jcr-ledger import`."
        )
    else:
        rows = [
            (
                short[each["session_id"]],
                local_time(each["ended_at"], MINUTE),
                each["client"],
                clip(base_name(each["repository"] or ""), 24),
                *(each[column] for column in ("human_prompts", "tool_calls", "denied_calls")),
                dollars(each["cost_usd"], each["unpriced_responses"]),
                _title(each),
            )
            for each in sessions
        ]
        print_table(
            ("SESSION", "LAST ACTIVE", "CLIENT", "REPOSITORY", "PROMPTS", "CALLS", "DENIED", "COST", "TITLE"),
            rows,
            width(),
            fixed=3,
            to_right=[7],
        )
        print_more(len(found) - len(sessions), "--all", indent="")


def _title(session: dict[str, Any]) -> str:
    flags = [f"[{flag.replace('_', ' ')}]" for flag in ("rewritten", "erased", "transcript_gone") if session[flag]]
    return " ".join([*flags, session["title"] or ""])
