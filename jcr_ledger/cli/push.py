"""The `push` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from jcr_ledger.cli.options import find_places, json_option, ledger_option, remote_name_option
from jcr_ledger.cli.remote_text import warn_of_versions, what_text_does
from jcr_ledger.cli.terminal import fail, note, plain, print_json, print_result
from jcr_ledger.cli.times import parse_period
from jcr_ledger.errors import LedgerError, TamperedError
from jcr_ledger.places import Places
from jcr_ledger.plurals import count_of, size_of

if TYPE_CHECKING:
    from jcr_ledger.remote.manifest import TextChoice
    from jcr_ledger.remote.push import Pushed
    from jcr_ledger.remote.settings import Remote

_CHOICES = """\
The first push to a remote must say what happens to text (prompts, commands, paths and transcripts):

  --recipient AGE-KEY  encrypt it for this public key; `jcr-ledger keygen --age FILE` makes one
  --plain              send it redacted, but readable by anyone who can read the remote
  --no-text            keep it here; outcomes, deciders, kinds of risk, tokens and cost still go"""


@click.command()
@click.argument("remote", required=False)
@click.option("--recipient", "recipients", multiple=True, metavar="AGE-KEY", help="Encrypt text for this public key.")
@click.option("--plain", "is_plain", is_flag=True, help="Send text unencrypted.")
@click.option("--no-text", is_flag=True, help="Send no prompt, command, path or title.")
@remote_name_option("The ledger's name on the remote.  [default: from this machine's]")
@click.option("--since", metavar="TIME", help="Send no text from before this time.")
@click.option("--until", metavar="TIME", help="Send no text from after this time. A date takes in that day.")
@click.option("--all-time", is_flag=True, help="Drop a remembered --since and --until.")
@click.option("--resend", is_flag=True, help="Send all text again, to a remote that has lost some.")
@click.option("--dry-run", is_flag=True, help="Show what would be sent, and change nothing.")
@click.option("--forget", is_flag=True, help="Stop pushing to REMOTE. What it holds stays.")
@ledger_option
@json_option
def push(
    remote: str | None, resend: bool, dry_run: bool, forget: bool, ledger: Path | None, as_json: bool, **chosen: Any
) -> None:
    """Send what is new to a folder or a bucket.

    REMOTE is a folder or s3://bucket/prefix. It and your choices are remembered, and `watch` then pushes by
    itself. Other choices replace the text that the remote has. Secret keys never leave.

    \b
    jcr-ledger push s3://acme-ledgers/agents --recipient age1...
    jcr-ledger push

    Exit status 1 says that the ledger does not extend what the remote holds.
    """
    from jcr_ledger.remote import settings
    from jcr_ledger.remote.push import plan_push
    from jcr_ledger.remote.push import push as push_to

    places = find_places(ledger)
    if forget:
        return _forget(places, remote, as_json)
    results, status = [], 0
    for each in _remotes(places, remote, chosen):
        before = settings.remembered_at(places, each.address)
        try:
            results.append(pushed := (plan_push if dry_run else push_to)(places, each, any(chosen.values()), resend))
            _tell(pushed, dry_run, as_json)
        except LedgerError as error:
            fail(str(error))
            status = 1 if isinstance(error, TamperedError) or status == 1 else 2
        if before and not dry_run and (after := settings.remembered_at(places, each.address)):
            _tell_what_stays(before, each, after)
    if as_json and results:
        print_json({"dry_run": dry_run, "pushes": [_document(each) for each in results]})
    raise SystemExit(status)


def _tell_what_stays(before: "Remote", asked: "Remote", after: "Remote") -> None:
    if after.text != asked.text:
        note(f"Your new choices were not taken, and later pushes go on as before. {what_text_does(after.text)}")
    if after.name != before.name and before.text.mode != "none":
        note(f"Later erasures will not reach the text in {before.address}/{before.name}/text. Delete it if need be.")


def _forget(places: Places, remote: str | None, as_json: bool) -> None:
    from jcr_ledger.remote import settings
    from jcr_ledger.remote.storage import full_address

    if not remote:
        raise click.UsageError("Name the remote to forget.")
    with settings.held(places):
        if not settings.remembered_at(places, address := full_address(remote)):
            raise LedgerError(f"{address} is not a remote of this ledger.")
        settings.forget(places, address)
    print_result(as_json, f"Forgot {address}. Later erasures will not reach it.", forgotten=address)


def _remotes(places: Places, given: str | None, chosen: dict[str, Any]) -> list["Remote"]:
    from jcr_ledger.remote import settings
    from jcr_ledger.remote.push import default_name
    from jcr_ledger.remote.pushes import checked_name
    from jcr_ledger.remote.storage import full_address

    if given is None:
        if not (remotes := settings.remembered(places)):
            raise LedgerError("Name a remote: a folder, or s3://bucket/prefix.")
        if not any(chosen.values()):
            return remotes
        if len(remotes) > 1:
            raise LedgerError(f"Name the remote that this is for: {', '.join(each.address for each in remotes)}.")
        given = remotes[0].address
    known = settings.remembered_at(places, address := full_address(given))
    name = checked_name(chosen["name"]) if chosen["name"] is not None else known.name if known else default_name(places)
    remote = settings.Remote(address, name, _text_choice(known.text if known else None, chosen))
    if known:
        remote.connection = known.connection
    return [remote if any(chosen.values()) or not known else known]


def _text_choice(known: "TextChoice | None", chosen: dict[str, Any]) -> "TextChoice":
    """What is not given again stays as it was, so that a period never widens by accident."""
    from msgspec.structs import replace

    from jcr_ledger.remote.encryption import checked_recipients
    from jcr_ledger.remote.manifest import TextChoice

    if sum(map(bool, (chosen["recipients"], chosen["is_plain"], chosen["no_text"]))) > 1:
        raise click.UsageError("Give one of --recipient, --plain and --no-text.")
    choice = known or TextChoice("none")
    if chosen["recipients"]:
        choice = replace(choice, mode="encrypted", recipients=checked_recipients(chosen["recipients"]))
    elif chosen["is_plain"] or chosen["no_text"]:
        choice = replace(choice, mode="plain" if chosen["is_plain"] else "none", recipients=())
    elif not known:
        raise LedgerError(_CHOICES)
    if chosen["all_time"]:
        choice = replace(choice, since=None, until=None)
    period = parse_period(chosen["since"], chosen["until"])
    choice = replace(choice, since=period.since or choice.since, until=period.until or choice.until)
    if choice.since and choice.until and choice.since >= choice.until:
        raise LedgerError(f"The period is empty: it starts at {choice.since} and ends at {choice.until}.")
    return choice


def _document(pushed: "Pushed") -> dict[str, Any]:
    remote, text = pushed.remote, pushed.remote.text
    counts = ("new_events", "sessions_with_text", "objects", "bytes", "deleted", "keeps_versions")
    return {
        "remote": remote.address,
        "name": remote.name,
        "events": remote.events,
        **{name: getattr(pushed, name) for name in counts},
        "text": text.mode,
        **{name: getattr(text, name) for name in ("recipients", "since", "until")},
    }


def _tell(pushed: "Pushed", dry_run: bool, as_json: bool) -> None:
    remote = pushed.remote
    if pushed.deleted or (pushed.objects and remote.number == 1 and remote.text.mode != "none"):
        warn_of_versions(remote)
    if as_json:
        return
    where = f"{remote.address} as {remote.name}"
    if pushed.objects:
        sent = f"{count_of(pushed.new_events, 'event')} ({size_of(pushed.bytes)}, {count_of(pushed.objects, 'object')})"
        click.echo(plain(f"{'Would push' if dry_run else 'Pushed'} {sent} to {where}."))
        click.echo(plain(what_text_does(remote.text, pushed.sessions_with_text)))
    else:
        click.echo(plain(f"Nothing new: all {remote.events:,} events are at {where}."))
    if pushed.deleted:
        click.echo(f"Deleted {count_of(pushed.deleted, 'object')} whose text was erased or replaced.")
    if dry_run and pushed.objects:
        click.echo("Always sent: times, tools' and models' names, outcomes, deciders, kinds of risk and tokens.")
    elif pushed.objects and remote.number == 1:
        click.echo("Remembered: `push` and `watch` now send what is new.")
