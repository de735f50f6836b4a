"""Incidents as a terminal shows them."""

import shlex
from collections.abc import Mapping, Sequence

import click

from jcr_ledger.cli.terminal import MINUTE, clip, local_time, plain, width
from jcr_ledger.derive.incidents import Incident
from jcr_ledger.plurals import count_of
from jcr_ledger.report.building import Origin, command_for

_ENDINGS = {"error": "failed", "interrupted": "interrupted", "no_result": "no result"}


def print_incidents(incidents: Sequence[Incident], origins: Mapping[str, Origin] | None = None) -> None:
    """What and when, the worst action, its reason if known, and where it ran with the command that shows more."""
    for each in incidents:
        origin = origins.get(each.session_id) if origins else None
        facts = (
            origin and origin.ledger,
            each.actions > 1 and count_of(each.actions, "call"),
            each.oversight != "ran" and each.oversight,
            each.actions == 1 and _ENDINGS.get(each.outcome),
            local_time(each.last_at, MINUTE),
            f"session {each.session_id[:13]}",
        )
        title = click.style(
            plain(each.title), fg="yellow" if each.oversight in ("approved", "refused") else "red", bold=True
        )
        click.echo(f"  {title}  {plain(' · '.join(fact for fact in facts if fact))}")
        click.echo(f"    {clip(plain(each.evidence or '(text not kept)'), width() - 4)}")
        if each.reason:
            click.secho(f"    {clip(plain(f'for {each.reason}'), width() - 4)}", fg="cyan")
        place = f"in {clip(each.folder, 80)} · " if each.folder else ""
        more = command_for(f"why {shlex.quote(each.call_id or each.event_id)}", origin)
        click.secho(plain(f"    {place}{more}"), dim=True)
        if each.recover:
            click.echo(plain(f"    To get it back: {each.recover}"))
