"""A report as a terminal shows it: in two screens, unless all is asked for."""

import shlex
import sqlite3
from collections.abc import Collection, Iterator
from datetime import datetime, timedelta

import click

from jcr_ledger.cli.incident_text import print_incidents
from jcr_ledger.cli.terminal import MINUTE, clip, local_time, plain, print_more, print_table, width
from jcr_ledger.cli.times import parse_period, parse_time
from jcr_ledger.plurals import count_of
from jcr_ledger.record.event import utc_text
from jcr_ledger.report import wording
from jcr_ledger.report.building import Report, build_report, command_for
from jcr_ledger.report.views import Views, sqlite_runner
from jcr_ledger.store.queries import ALL_TIME, Period, Record

INCIDENTS, _SECRETS, _REWRITTEN = 4, 3, 2
_DAYS, _DAY = 7, "%Y-%m-%d"
_TWO_SCREENS = 48


def report_period(since: str | None, until: str | None) -> Period:
    period = parse_period(since, until)
    if since is not None:
        return period
    if period.until is None:
        return parse_period(f"{_DAYS}d", None)
    end = max(datetime.fromisoformat(period.until), datetime.fromisoformat("0002-01-01T00:00Z"))
    return Period(utc_text(end - timedelta(days=_DAYS)), period.until)


def title_of(period: Period, whose: str = "your") -> str:
    since, until = (local_time(each, MINUTE).removesuffix(" 00:00") for each in period)
    if until and len(until) == len("2026-03-01"):
        until = str(datetime.fromisoformat(until).date() - timedelta(days=1))
    span = " ".join(filter(None, (since and f"{'from' if until else 'since'} {since}", until and f"to {until}")))
    return f"What {whose} agents did {span or 'in all recorded sessions'}"


def print_report(report: Report, show_all: bool, lines_above: int = 1) -> None:
    needs_attention = report.incidents or report.secrets or report.rewritten
    if not report.total.sessions and not needs_attention:
        click.echo("No session was active.")
        return
    click.secho(f"{wording.attention(report)}.", fg="yellow" if needs_attention else "green")
    click.echo(f"{wording.work(report.total)}.")
    lines = lines_above + 2 + _print_attention(report, show_all)
    notes = ["Cost is an estimate at list prices.", *filter(None, [wording.unpriced(report.unpriced_models)])]
    if report.groups:
        click.echo()
        # An empty line, the headings, the line that says how many more, and one for a note that wraps.
        room = None if show_all else _TWO_SCREENS - lines - len(notes) - 4
        rows = [[name or "unknown", *wording.cells(report.by, usage)] for name, usage in report.groups.items()]
        headings = [each.upper() for each in wording.headings(report.by)]
        print_table(headings, rows[:room], width(), to_right=range(1, len(headings)))
        print_more(len(rows) - len(rows[:room]), "--all", indent="")
        for note in notes:
            click.secho(plain(note), dim=True)


def _print_attention(report: Report, show_all: bool) -> int:
    """Return how many lines that took."""
    incidents = report.incidents[: None if show_all else INCIDENTS]
    secrets = [
        f"{each['name'] or each['kind']}  {each['placeholder'] or '(text not kept)'} · "
        f"{_ledger(report, each)}{local_time(each['seen_at'], MINUTE)} · {count_of(each['sessions'], 'session')}"
        for each in report.secrets
    ]
    rewritten = [
        _ledger(report, each)
        + command_for(f"diff {shlex.quote(each['session_id'])}", report.origins.get(each["session_id"]))
        + f" · {count_of(each['removed_steps'], 'step')} gone · {each['title'] or ''}"
        for each in report.rewritten
    ]
    since, until = (local_time(each, "%Y-%m-%dT%H:%M") for each in report.period)
    period = (since and f" --since {since.removesuffix('T00:00')}") + (until and f" --until {until}")
    lines = 0
    if incidents:
        _heading("Incidents", "" if report.origins else f"jcr-ledger audit{period}")
        print_incidents(incidents, report.origins)
        print_more(len(report.incidents) - len(incidents), "--all")
        lines += 3 + sum(3 + bool(each.reason) + bool(each.recover) for each in incidents)
    for heading, command, items, limit in (
        ("Secrets to rotate", "" if report.origins else "jcr-ledger secrets", secrets, _SECRETS),
        ("Rewritten transcripts", "", rewritten, _REWRITTEN),
    ):
        if shown := items[: None if show_all else limit]:
            _heading(heading, command)
            for item in shown:
                # A team's commands are long, and of no use if cut short.
                click.echo(f"  {plain(item) if report.origins else clip(plain(item), width() - 2)}")
            print_more(len(items) - len(shown), "--all")
            lines += 3 + len(shown)
    return lines


def _ledger(report: Report, row: Record) -> str:
    origin = report.origins.get(row["session_id"])
    return f"{origin.ledger} · " if origin else ""


def _heading(text: str, command: str) -> None:
    click.echo(f"\n{click.style(text, bold=True)}{command and click.style(f'  {command}', dim=True)}")


def advice_if_empty(db: sqlite3.Connection) -> str:
    count, last = db.execute("SELECT count(*), max(ended_at) FROM sessions").fetchone()
    if not count:
        return "The ledger holds no sessions yet. Run `jcr-ledger import`."
    newest = f"The newest step in the ledger is of {local_time(last, _DAY)}. " if last else ""
    return f"{newest}Run `jcr-ledger import` for what is new, or `jcr-ledger report --since all`."


def top_lines(db: sqlite3.Connection, session_ids: Collection[str]) -> Iterator[tuple[str, str, str | None]]:
    """What an import says of the sessions that it brought. Each line has a label, a text and a colour."""
    run = sqlite_runner(db)
    report = build_report(run, ALL_TIME, "client", session_ids)
    yield "Work", wording.work(report.total), None
    needs_attention = report.incidents or report.secrets or report.rewritten
    yield "Attention", wording.attention(report), "yellow" if needs_attention else None
    for worst in report.incidents[:1]:
        yield "Worst", clip(plain(f"{worst.title}: {worst.evidence or '(text not kept)'}"), width() - 11), "red"
    starts = [start for _, start in Views(run, ALL_TIME, session_ids).rows("started_at", "sessions")]
    is_recent = all(start and start >= parse_time("", f"{_DAYS}d", allow_span=True) for start in starts)
    since = "" if is_recent else f" --since {local_time(min(starts), _DAY) if all(starts) else 'all'}"
    yield "Next", f"`jcr-ledger report{since}` says more, and `jcr-ledger serve` shows it in a browser", None
