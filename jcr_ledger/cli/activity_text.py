"""The part of an audit that says what was done: messages, tools, files and compactions."""

from collections import Counter
from collections.abc import Sequence

import click

from jcr_ledger.audit.report import PARSER_COUNTS, files_changed, ratio
from jcr_ledger.cli.terminal import SECOND, local_time, plain, print_more
from jcr_ledger.store.queries import Record


def print_activity(reports: list[Record], limit: int | None) -> None:
    _messages(reports, hidden=PARSER_COUNTS if limit else ())
    _tools(reports)
    _files(reports, limit)
    compactions = [each for report in reports for each in report["compaction_events"]]
    print_heading("Compactions", len(compactions))
    _lines([local_time(each["timestamp"], SECOND) or "at an unknown time" for each in compactions], limit)


def print_heading(title: str, count: int) -> None:
    click.echo(f"\n{click.style(title, bold=True)}{f' ({count:,})' if count else ': none'}")


def _lines(lines: Sequence[str], limit: int | None) -> None:
    for line in lines[:limit]:
        click.echo(f"  {plain(line)}")
    if limit:
        print_more(len(lines) - limit, "--full")


def _messages(reports: list[Record], hidden: Sequence[str]) -> None:
    counts: Counter[str] = Counter()
    for report in reports:
        counts.update(report["message_counts"])
    click.secho("\nMessages", bold=True)
    rows = {name.replace("_", " ").capitalize(): f"{count:,}" for name, count in counts.items() if name not in hidden}
    rows["Human to autonomous"] = ratio(counts["human_turns"], counts["assistant_turns"])
    _lines([f"{label:<20} {value:>8}" for label, value in rows.items()], None)


def _tools(reports: list[Record]) -> None:
    counts: Counter[tuple[str, str]] = Counter()
    refused: Counter[tuple[str, str]] = Counter()
    for tool in (tool for report in reports for tool in report["tool_inventory"]):
        key = tool["name"], "built-in" if tool["type"] == "built-in" else f"MCP {tool['mcp_server'] or ''}".strip()
        counts[key] += tool["count"]
        refused[key] += tool["denied"]
    print_heading("Tool inventory", len(counts))
    size = min(48, max((len(name) for name, _ in counts), default=0))
    rows = [
        f"{name:<{size}} {count:>7,}  {kind}" + (f", {refused[name, kind]:,} refused" if refused[name, kind] else "")
        for (name, kind), count in counts.most_common()
    ]
    _lines(rows, None)
    servers = sorted({server for report in reports for server in report["mcp_servers"]})
    print_heading("MCP servers", len(servers))
    _lines(servers, None)


def _files(reports: list[Record], limit: int | None) -> None:
    files = files_changed(reports)
    print_heading("File modifications", len(files))
    rows = [f"{each['path']}{'' if each['known'] else ' (unknown)'}  {each['changes']}" for each in files]
    _lines(rows, limit)
