"""What `watch` prints."""

import json
import time

import click

from jcr_ledger.alerts.alert import Alert
from jcr_ledger.cli.erasure_text import erasure_news
from jcr_ledger.cli.terminal import clip, plain, width
from jcr_ledger.importer.report import Report
from jcr_ledger.plurals import count_of

_NAMED_SESSIONS = 3
_INDENT = " " * len("00:00:00  ")


def _say(text: str, colour: str | None = None, layout: str = "%H:%M:%S") -> None:
    click.echo(f"{time.strftime(layout)}  {click.style(plain(text), fg=colour)}")


def print_import(report: Report, only_news: bool) -> None:
    """A service's log would grow by a line a second, so it gets `only_news`."""
    sessions = sorted(report.sessions)
    where = ", ".join(sessions) if len(sessions) <= _NAMED_SESSIONS else count_of(len(sessions), "session")
    if not only_news:
        _say(count_of(report.events, "event") + (where and f" in {where}") if report.events else "Up to date")
    for label, text in erasure_news(report):
        _say(f"{label}: {text}", "yellow")
    for path, line, cause in report.damaged:
        _say(f"Damaged: {path}:{line}: {cause}; the line is kept", "yellow")
    for reason in report.skipped:
        _say(f"Skipped: {reason}")


def print_alert(alert: Alert, in_log: bool) -> None:
    """A log gets no text from a transcript, because `erase` could not reach it there."""
    _say(f"ALERT  {alert.title}", "red", "%Y-%m-%d %H:%M:%S" if in_log else "%H:%M:%S")
    if alert.session_id is None:
        click.echo(_INDENT + plain(alert.evidence))
    elif not in_log:
        click.echo(_INDENT + clip(plain(alert.evidence), width() - len(_INDENT)))
    click.secho(_INDENT + plain(alert.command), dim=True)


def print_alert_json(alert: Alert) -> None:
    click.echo(json.dumps(alert.as_json()))


def print_import_json(report: Report) -> None:
    line = {
        "events": report.events,
        "sessions": sorted(report.sessions),
        "rewritten": [{"path": path, "session_id": session} for path, session, _ in report.rewritten],
        "damaged": [{"path": path, "line": line, "cause": cause} for path, line, cause in report.damaged],
        "skipped": report.skipped,
        "redacted_again": report.redacted_again,
    }
    click.echo(json.dumps(line))
