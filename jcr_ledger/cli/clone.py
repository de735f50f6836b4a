"""The `clone` command."""

from pathlib import Path

import click

from jcr_ledger.cli.options import find_places, identity_option, json_option, ledger_option, remote_name_option
from jcr_ledger.cli.remote_text import what_text_does
from jcr_ledger.cli.terminal import MINUTE, local_time, note, plain, print_json, refuse
from jcr_ledger.errors import TamperedError
from jcr_ledger.plurals import count_of


@click.command()
@click.argument("remote")
@identity_option
@remote_name_option("Which ledger, if the remote has several.")
@click.option("--salvage", is_flag=True, help="Leave out text that the remote has lost, and clone the rest.")
@ledger_option
@json_option
def clone(
    remote: str, identity: Path | None, name: str | None, salvage: bool, ledger: Path | None, as_json: bool
) -> None:
    """Rebuild the ledger from a remote, verify it and pin it.

    Without the identity, encrypted text stays behind. To record into the clone, run `trust` afterwards.

    \b
    jcr-ledger clone s3://acme-ledgers/agents --identity backup-key.txt
    """
    from jcr_ledger.remote.clone import clone as clone_from
    from jcr_ledger.remote.encryption import Identities
    from jcr_ledger.remote.pushes import checked_name
    from jcr_ledger.remote.storage import full_address

    places = find_places(ledger)
    try:
        cloned = clone_from(places, full_address(remote), name and checked_name(name), Identities(identity), salvage)
    except TamperedError as error:
        refuse(str(error))
    fetched, source = cloned.fetched, cloned.remote
    if as_json:
        facts = {"ledger": str(places.ledger), "remote": source.address, "name": source.name, "events": source.events}
        print_json(
            {**facts, "sessions": cloned.sessions, "pushed_at": source.pushed_at, "has_all_text": not fetched.absent}
        )
    else:
        held = f"{count_of(source.events, 'event')} in {count_of(cloned.sessions, 'session')}"
        click.echo(
            plain(
                f"Cloned and verified {held}, as {source.name} pushed them on {local_time(source.pushed_at, MINUTE)}."
            )
        )
        click.echo(plain(f"Ledger: {places.ledger}"))
        if fetched.unread:
            click.echo("It has no text, which is encrypted. For that, move it away and clone with --identity FILE.")
        elif fetched.absent and not fetched.lost:
            click.echo("It lacks the text that was not pushed.")
        if not cloned.has_key:
            click.echo("To record into it, run `jcr-ledger trust`.")
        click.echo(plain(f"Later pushes go to the same remote. {what_text_does(source.text)}"))
    if fetched.lost:
        segments = count_of(len(fetched.lost), "missing or changed segment")
        note(f"It lacks the text of {segments}, such as {fetched.lost[0]}.")
    for time in fetched.new_keys:
        note(f"Its key was changed with `trust` on {local_time(time, MINUTE)}, as after an earlier clone.")
    if lost := cloned.lost_pin:
        refuse(
            f"This machine had pinned {lost.checkpoint.size:,} events, which the clone does not extend. "
            "To give them up, run `jcr-ledger trust`."
        )
