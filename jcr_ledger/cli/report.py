"""`report`: what the agents did in a period."""

import gc
import sqlite3
from pathlib import Path
from typing import TYPE_CHECKING

import click

from jcr_ledger.cli.options import find_places, json_option, ledger_option, repository_option, team_option, until_option
from jcr_ledger.cli.terminal import note, print_json
from jcr_ledger.clients.registry import CLIENTS

if TYPE_CHECKING:
    from jcr_ledger.report.building import Report


@click.command()
@click.option(
    "--since", metavar="TIME", help="A date or time, a span such as 12h or 30d, or all.  [default: the last 7 days]"
)
@until_option
@click.option(
    "--by",
    type=click.Choice(["day", "repository", "model", "client", "ledger"]),
    help="[default: repository, or with --team ledger]",
)
@repository_option
@click.option("--client", type=click.Choice(list(CLIENTS)), help="Only this client's sessions.")
@click.option("--all", "show_all", is_flag=True, help="List everything, however long that gets.")
@click.option("--format", "layout", type=click.Choice(["text", "json", "markdown"]), default="text", show_default=True)
@team_option
@ledger_option
@json_option
def report(
    since: str | None,
    until: str | None,
    by: str | None,
    repository: str | None,
    client: str | None,
    show_all: bool,
    layout: str,
    team: Path | None,
    ledger: Path | None,
    as_json: bool,
) -> None:
    """Say what your agents did: what needs attention, then work and cost.

    Incidents, secrets to rotate and rewritten transcripts come first, each with the command that
    shows more. Cost is an estimate at list prices. With only --until, the period is the 7 days before it.

    \b
    jcr-ledger report
    jcr-ledger report --since 30d --by model
    jcr-ledger report --since all --repository shop --format markdown
    jcr-ledger report --team team --by repository
    """
    if team:
        from jcr_ledger.cli.team_report import print_team_report

        chosen = "json" if as_json else layout
        print_team_report(team, ledger, since, until, by or "ledger", repository, client, show_all, chosen)
        return
    if by == "ledger":
        raise click.UsageError("--by ledger needs --team FOLDER.")
    from jcr_ledger.access.reading import reading
    from jcr_ledger.cli.report_text import advice_if_empty, print_report, report_period, title_of
    from jcr_ledger.report.building import build_report
    from jcr_ledger.report.views import sqlite_runner

    places, period = find_places(ledger), report_period(since, until)
    # Years of history are many small tuples and no cycles, and looking for cycles would take a sixth of the time.
    gc.disable()
    click.get_current_context().call_on_close(gc.enable)
    with reading(places.ledger) as db:
        found = build_report(sqlite_runner(db), period, by or "repository", _chosen(db, repository, client))
        if as_json or layout == "json":
            print_json(found.as_json())
        elif layout == "markdown":
            from jcr_ledger.report.markdown import LISTED, as_markdown

            click.echo(as_markdown(found, title_of(period), None if show_all else LISTED), nl=False)
        else:
            click.secho(title_of(period), bold=True)
            print_report(_with_reasons(db, found, show_all), show_all)
            if not found.total.sessions:
                note(advice_if_empty(db))
        _note_new_prices(db, places.config)


def _chosen(db: sqlite3.Connection, repository: str | None, client: str | None) -> set[str] | None:
    from jcr_ledger.store.queries import sessions_in_repository

    chosen = sessions_in_repository(db, repository) if repository else None
    if client:
        own = {row[0] for row in db.execute("SELECT session_id FROM sessions WHERE client = ?", (client,))}
        chosen = own if chosen is None else chosen & own
    return chosen


def _with_reasons(db: sqlite3.Connection, found: "Report", show_all: bool) -> "Report":
    from jcr_ledger.cli.report_text import INCIDENTS
    from jcr_ledger.derive.lost_work import with_recover
    from jcr_ledger.replay.reasons import Reasons

    reasons, shown = Reasons(db), found.incidents if show_all else found.incidents[:INCIDENTS]
    explained = [with_recover(db, each._replace(reason=reasons.line(each.event_id, 150))) for each in shown]
    return found._replace(incidents=explained + found.incidents[len(shown) :])


def _note_new_prices(db: sqlite3.Connection, config: Path) -> None:
    from jcr_ledger.config import read_config
    from jcr_ledger.derive.prices import Pricing

    if Pricing.claimed(db).own != Pricing.of(read_config(config).prices).own:
        note(f"These costs do not yet follow the prices in {config}. Run `jcr-ledger import`.")
