"""The `export` command."""

from collections.abc import Callable, Iterable
from pathlib import Path

import click

from jcr_ledger.cli.options import (
    find_places,
    force_option,
    json_option,
    ledger_option,
    output_option,
)
from jcr_ledger.cli.terminal import note, print_written

_BY_SUFFIX = {".html": "html", ".htm": "html", ".md": "markdown", ".jsonl": "archive"}
_FORMATS = ("html", "markdown", "archive", "transcript")


@click.command()
@click.argument("session")
@output_option
@click.option("--format", "format_name", type=click.Choice(_FORMATS), help="[default: by the file's ending]")
@force_option
@ledger_option
@json_option
def export(
    session: str, output: Path, format_name: str | None, force: bool, ledger: Path | None, as_json: bool
) -> None:
    """Write a session as HTML, Markdown, archive or transcript.

    The session is verified first, and a broken one is refused with exit status 1. A transcript is the
    redacted main file as last seen; SESSION@N names another of its `versions`.

    \b
    jcr-ledger export last -o replay.html
    jcr-ledger export last -o archive.jsonl
    jcr-ledger export last --format transcript -o transcript.jsonl
    """
    from jcr_ledger.cli.sessions import open_session, refuse_if_broken, split_version
    from jcr_ledger.jep import exporting
    from jcr_ledger.share import html, markdown
    from jcr_ledger.share.output import write_output
    from jcr_ledger.share.transcript import lines_of
    from jcr_ledger.versions.states import pick, states_of

    if not (format_name := format_name or _BY_SUFFIX.get(output.suffix.lower())):
        raise click.UsageError("End the file's name with .html, .md or .jsonl, or give --format.")
    places = find_places(ledger)
    session, version = split_version(places, session) if format_name == "transcript" else (session, None)
    with open_session(places, session) as opened:
        refuse_if_broken(opened)
        exporters: dict[str, Callable[[], Iterable[bytes]]] = {
            "html": lambda: html.export(opened, places, note),
            "markdown": lambda: markdown.export(opened, places),
            "archive": lambda: exporting.export(opened, places),
            "transcript": lambda: lines_of(pick(states_of(opened), version)),
        }
        content = exporters[format_name]()
        print_written(opened.id, output, write_output(output, content, force), as_json)
