"""Commits as a terminal shows them, and what the commands that trace them share."""

import sqlite3
from collections import Counter

import click

from jcr_ledger.audit.policy import local_spelling
from jcr_ledger.cli.audit_text import ending
from jcr_ledger.cli.incident_text import print_incidents
from jcr_ledger.cli.terminal import MINUTE, clip, local_time, note, plain, print_more, width
from jcr_ledger.derive.incidents import Incident
from jcr_ledger.git.checkouts import Checkouts
from jcr_ledger.git.origins import Tracer
from jcr_ledger.git.repository import Repository
from jcr_ledger.places import Places
from jcr_ledger.plurals import count_of
from jcr_ledger.replay.reasons import LABELS
from jcr_ledger.store.queries import Record

SHALLOW = (
    "This is a shallow clone: older commits are missing, and so is what the oldest one here changed. "
    "`git fetch --unshallow` gets them."
)
_CALLS_SHOWN = 8
_EVIDENCE = {
    "hash": "it made the commit, and git printed the hash",
    "message": "it made a commit with this message",
    "lines": "it wrote lines that the commit adds",
}


def tracer_of(db: sqlite3.Connection, repository: Repository, places: Places) -> Tracer:
    return Tracer(repository, Checkouts(db, repository, local_spelling(places).redact))


def note_if_shallow(repository: Repository) -> None:
    if repository.is_shallow:
        note(SHALLOW)


def print_story(story: Record, full: bool) -> None:
    click.secho(plain(f"Commit {story['commit'][:10]}  {story['subject']}"), bold=True)
    click.secho(plain(f"{story['author']}, {local_time(story['time'], MINUTE)}"), dim=True)
    if not story["sessions"]:
        click.echo("\nNo session in the ledger is known to have made this commit or written its lines.")
        return
    for session_id, basis in story["basis_by_session"].items():
        click.echo(f"\n{click.style(plain(f'Session {session_id}'), bold=True)}: {_EVIDENCE[basis]}")
        shown: set[str] = set()
        for prompt in (each for each in story["prompts"] if each["session_id"] == session_id):
            _print_reasons(prompt["reasons"], shown)
            turn = session_id, prompt["event_id"]
            _print_calls([c for c in story["calls"] if (c["session_id"], c["prompt_event_id"]) == turn], full)
    click.echo(f"\n{click.style('Incidents', bold=True)}  {len(story['incidents']) or 'none'} under these prompts")
    print_incidents([Incident(**each) for each in story["incidents"]])
    if others := len(story["other_incidents"]):
        click.secho(f"  {others:,} under the sessions' other prompts; `jcr-ledger audit SESSION` shows them", dim=True)
    click.echo(f"{click.style('Cost', bold=True)}       {_cost(story)}")


def _print_reasons(reasons: list[Record], shown: set[str]) -> None:
    click.echo("" if reasons else "\n  The transcript shows no prompt behind these calls.")
    for each in reasons:
        if each["event_id"] not in shown:
            shown.add(each["event_id"])
            title = click.style(f"{LABELS[each['kind']]}:", fg="cyan")
            click.echo(
                f"  {title} {clip(plain(each['gist'] or '(the text was erased or not kept)'), 2 * width() - 20)}"
            )


def _print_calls(calls: list[Record], full: bool) -> None:
    """Of very many, the first few and those that made the commit, with a count of how all were allowed."""
    listed = [each for at, each in enumerate(calls) if full or at < _CALLS_SHOWN or each["made_commit"]]
    for each in listed:
        what = "made the commit" if each["made_commit"] else ", ".join(each["files"])
        facts = f"{local_time(each['started_at'], MINUTE)}  {each['call_id'] or each['event_id']}"
        words = plain(f"{each['tool']}  {what} · {ending(each)}")
        click.echo(f"    {click.style(plain(facts), dim=True)}  {words}")
    print_more(len(calls) - len(listed), "--full", "    ")
    if len(listed) < len(calls):
        endings = "; ".join(f"{count:,} {words}" for words, count in Counter(map(ending, calls)).most_common())
        click.secho(f"    In all: {plain(endings)}", dim=True)


def _cost(story: Record) -> str:
    if story["cost_usd"] is None:
        return "not known: no response with a known price is on record"
    whole = "the whole session" if len(story["sessions"]) == 1 else "the whole sessions"
    words = f"about ${story['cost_usd']:,.2f} at list prices, of ${story['sessions_cost_usd']:,.2f} for {whole}"
    unpriced = story["responses_without_price"]
    return words + (f"; {count_of(unpriced, 'response')} had no known price" if unpriced else "")
