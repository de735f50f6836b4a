"""A verification's verdict and layers, as a terminal shows them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from jcr_ledger.cli.terminal import plain, print_more

if TYPE_CHECKING:
    from jcr_ledger.jep_format.report import FileReport
    from jcr_ledger.trust.findings import Report

LISTED = 10
_COLOURS = {"anchored": "green", "valid": "green", "passed": "green", "broken": "red", "failed": "red"}


def print_verdict(verdict: str, meaning: str) -> None:
    click.echo(f"{click.style(verdict, fg=_COLOURS.get(verdict, 'yellow'), bold=True)}: {plain(meaning)}\n")


def print_layers(report: "Report") -> None:
    from jcr_ledger.trust.findings import place

    for layer, promise in report.layers.items():
        status, findings = report.status(layer), [each for each in report.findings if each.layer == layer]
        click.echo(f"  {layer:<10} {click.style(f'{status:<12}', fg=_COLOURS.get(status, 'yellow'))} {promise}")
        for finding in findings[:LISTED]:
            click.echo(f"      {click.style(finding.code, fg='red')}: {plain(finding.detail)}")
            if where := place(finding):
                click.echo(f"        {plain(where)}")
        print_more(len(findings) - LISTED, "--json", indent="      ")


def print_notes(warnings: Sequence[str]) -> None:
    for warning in warnings[:LISTED]:
        click.echo(f"Note: {plain(warning)}.")
    print_more(len(warnings) - LISTED, "--json")


def print_file_report(report: "FileReport") -> None:
    kind, skipped = report.kind, report.skipped
    held = f"this {kind} of {report.events:,} events" if report.events > 1 else f"this {kind}"
    meaning = {
        "anchored": f"{held} is as a trusted key signed it.",
        "valid": f"{held} passes every layer{' that was checked' if skipped else ''}.",
        "unanchored": f"{held} is consistent, but no trusted key vouches for it. Give --keyring.",
        "broken": f"{held} fails verification.",
    }
    if report.uncovered:
        names = ", ".join(report.uncovered[:LISTED]) + (" and more" if len(report.uncovered) > LISTED else "")
        meaning["unanchored"] = f"{held} is consistent, but no signature covers {names}."
    print_verdict(report.verdict, meaning[report.verdict])
    print_layers(report)
    notes = report.warnings
    if skipped and report.verdict == "valid":
        notes = [f"Not checked: {', '.join(skipped)}. `verify --profile all` demands every layer", *notes]
    if notes:
        click.echo()
    print_notes(notes)
