"""The edits that a call asked for, as a coloured diff."""

import click

from jcr_ledger.cli.terminal import plain
from jcr_ledger.replay.diffs import Diff

_LINES_SHOWN = 80
_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def print_diffs(diffs: list[Diff]) -> None:
    for diff in diffs:
        click.echo()
        click.secho(plain(f"{diff.action} {diff.path}  +{diff.count('+')} -{diff.count('-')}"), bold=True)
        for sign, text, _ in diff.lines[:_LINES_SHOWN]:
            line = (text or "@@") if sign == "@" else sign + text
            click.secho(plain(line.expandtabs(4)), fg=_COLOURS.get(sign))
        if len(diff.lines) > _LINES_SHOWN:
            click.secho(f"and {len(diff.lines) - _LINES_SHOWN:,} more lines; --json has them all", dim=True)
