"""The command that keeps the ledger up to date."""

import json
import signal
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from jcr_ledger.cli.erasure_text import erasure_news
from jcr_ledger.cli.options import (
    find_places,
    ledger_option,
)
from jcr_ledger.cli.terminal import note, note_folders, plain
from jcr_ledger.plurals import count_of

if TYPE_CHECKING:
    from jcr_ledger.importer.report import Report

_NAMED_SESSIONS = 3


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...", type=click.Path(readable=False))
@ledger_option
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each import.")
def watch(paths: tuple[str, ...], ledger: Path | None, as_json: bool) -> None:
    """Import sessions as they grow, until stopped.

    PATH is a folder or a file, and need not exist yet. With none, Claude Code's and Codex's own
    folders are watched. What `hook` and `proxy` record is imported too.

    \b
    jcr-ledger watch
    jcr-ledger watch ~/ci-transcripts --json
    """
    from jcr_ledger.capture.watcher import Watcher
    from jcr_ledger.jep.importing import EvidenceFiles
    from jcr_ledger.sources.settings import load_privacy

    for path in map(Path, paths):
        if path == Path("-") or (path.exists() and not path.is_dir() and not path.is_file()):
            raise click.UsageError(f"{path} is a stream, which cannot be watched. Read it with `jcr-ledger import`.")
    places = find_places(ledger)
    # A fault in the config file stops the start. One made later only pauses the watcher.
    load_privacy(places.config)
    watcher = Watcher(places, paths, _print_json if as_json else _print_lines, note, EvidenceFiles())
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: watcher.stop())
    note_folders("Watching", watcher.roots, "not there yet")
    note(f"Recording in {places.ledger}. Press Ctrl-C to stop.")
    watcher.run()
    note("Stopped.")


def _print_lines(report: "Report") -> None:

    def say(text: str, colour: str | None = None) -> None:
        click.echo(f"{time.strftime('%H:%M:%S')}  {click.style(plain(text), fg=colour)}")

    sessions = sorted(report.sessions)
    where = ", ".join(sessions) if len(sessions) <= _NAMED_SESSIONS else count_of(len(sessions), "session")
    say(f"{count_of(report.events, 'event')} in {where}" if report.events else "Up to date")
    for label, text in erasure_news(report):
        say(f"{label}: {text}", "yellow")
    for path, _, gone in report.rewritten:
        say(f"Rewritten: {path}: {count_of(gone, 'step')} gone from it; the ledger keeps both versions", "yellow")
    for path, line, cause in report.damaged:
        say(f"Damaged: {path}:{line}: {cause}; the line is kept", "yellow")
    for reason in report.skipped:
        say(f"Skipped: {reason}")


def _print_json(report: "Report") -> None:
    line = {
        "events": report.events,
        "sessions": sorted(report.sessions),
        "rewritten": [{"path": path, "session_id": session} for path, session, _ in report.rewritten],
        "damaged": [{"path": path, "line": line, "cause": cause} for path, line, cause in report.damaged],
        "skipped": report.skipped,
        "redacted_again": report.redacted_again,
    }
    click.echo(json.dumps(line))
