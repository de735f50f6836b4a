"""`report --team`: how the ledgers stand, and then the usual report."""

from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from jcr_ledger.cli.report_text import INCIDENTS, print_report, report_period, title_of
from jcr_ledger.cli.team_text import print_warnings, snapshot_of, warnings
from jcr_ledger.cli.terminal import MINUTE, local_time, note, print_json
from jcr_ledger.report.building import Report
from jcr_ledger.team.wording import standing

if TYPE_CHECKING:
    from jcr_ledger.team.views import Snapshot

_WARNINGS = 5


def print_team_report(
    team: Path,
    ledger: Path | None,
    since: str | None,
    until: str | None,
    by: str,
    repository: str | None,
    client: str | None,
    show_all: bool,
    layout: str,
) -> None:
    period, snapshot = report_period(since, until), snapshot_of(team, ledger)
    from jcr_ledger.team.report import Scope, opened_for_reports, repositories_named, team_report

    with opened_for_reports(snapshot) as db:
        scope = Scope(repositories=repositories_named(db, repository) if repository else None, client=client)
        found = team_report(db, period, by, scope)
    title, collection = title_of(period, "the team's"), snapshot.collection
    summary = f"{standing(snapshot.states, collection)}. Collected on {local_time(collection.collected_at, MINUTE)}."
    differences = snapshot.overlaps.differences
    if layout == "json":
        facts = {"collected_at": collection.collected_at, "ledgers": snapshot.ledger_rows()}
        print_json({**found.as_json(), **facts, "differences": msgspec.to_builtins(differences)})
    elif layout == "markdown":
        from jcr_ledger.report.markdown import LISTED, as_markdown

        limit = None if show_all else LISTED
        click.echo(as_markdown(found, title, limit, [summary, _warnings_as_markdown(snapshot, limit)]), nl=False)
    else:
        click.secho(title, bold=True)
        click.echo(summary)
        lines = 2 + print_warnings(snapshot.states, collection, differences, None if show_all else _WARNINGS)
        print_report(_with_reasons(found, None if show_all else INCIDENTS), show_all, lines)
        if not found.total.sessions and since != "all":
            note("Run `jcr-ledger collect` for what is new, or add `--since all`.")


def _warnings_as_markdown(snapshot: "Snapshot", limit: int | None) -> str:
    from jcr_ledger.replay.code_spans import as_code

    found = warnings(snapshot.states, snapshot.collection, snapshot.overlaps.differences)
    items = [f"- **{label}** {as_code(ledger)}: {as_code(said)}" for label, ledger, said, _ in found]
    hidden = len(items) - len(items[:limit])
    return "\n".join([*items[:limit], *[f"- and {hidden:,} more"] * bool(hidden)])


def _with_reasons(found: Report, limit: int | None) -> Report:
    from jcr_ledger.team.report import with_reason

    shown = [with_reason(each, found.origins.get(each.session_id)) for each in found.incidents[:limit]]
    return found._replace(incidents=shown + found.incidents[len(shown) :])
