"""The answers of `blame` as a terminal shows them."""

from collections.abc import Iterator
from itertools import groupby

import click

from jcr_ledger.cli.audit_text import ending
from jcr_ledger.cli.commit_text import SHALLOW
from jcr_ledger.cli.terminal import MINUTE, clip, local_time, note, plain, print_table, width
from jcr_ledger.git.blaming import BlamedLines
from jcr_ledger.replay.reasons import Cause, in_a_line
from jcr_ledger.store.queries import Record

_LINES_SHOWN = 4


def _reason(call: Record) -> str | None:
    causes = [Cause(**each) for each in call["reasons"]]
    return causes[0].gist if len(causes) == 1 else in_a_line(causes)


def print_changes(typed: str, changes: list[Record], short: dict[str, str], has_more: bool) -> None:
    if not changes:
        note(f"No call is known to have changed {typed}.")
    rows: dict[str, list[tuple[str | None, ...]]] = {}
    for each in changes:
        rows.setdefault(each["path"], []).append((
            local_time(each["started_at"], MINUTE), short[each["session_id"]], each["call_id"] or each["event_id"],
            each["change"], each["tool"], ending(each), _reason(each),
        ))  # fmt: skip
    for path, its in rows.items():
        click.secho(f"\n{plain(path)}", bold=True, fg="cyan")
        print_table(("TIME", "SESSION", "CALL", "CHANGE", "TOOL", "OUTCOME", "PROMPT"), its, width(), fixed=4)
    if has_more:
        click.secho(f"\nThese are the newest {len(changes)} changes; --full lists them all.", dim=True)


def _joined(stretches: list[Record]) -> Iterator[Record]:
    """Neighbours about which the ledger knows nothing are shown as one."""
    for is_known, group in groupby(stretches, lambda each: bool(each["session_id"] or each["committed_in"])):
        first, *others = group
        if is_known or not others:
            yield from (first, *others)
        else:
            text = [line for each in (first, *others) for line in each["text"]]
            yield {**first, "to": others[-1]["to"], "text": text, "is_joined": True}


def note_what_git_lacks(found: BlamedLines) -> None:
    if found.without_git:
        note(f"{found.without_git} Without git, only the calls that changed this very path are searched.")
    if found.is_shallow:
        note(SHALLOW)


def print_lines(found: BlamedLines, short: dict[str, str]) -> None:
    for at, each in enumerate(_joined(found.stretches)):
        lines = str(each["from"]) + (f"-{each['to']}" if each["to"] > each["from"] else "")
        commit = f"{each['commit'][:10]} {each['subject']}" if each["commit"] else "not committed"
        commit = "several commits" if each.get("is_joined") else commit
        title = click.style(plain(f"{found.name}:{lines}"), bold=True, fg="cyan")
        click.echo(("\n" if at else "") + title + ("" if found.without_git else f"  {clip(plain(commit), 90)}"))
        for number, text in enumerate(each["text"][:_LINES_SHOWN], each["from"]):
            click.secho(clip(plain(f"  {number:>5}  {text.rstrip().expandtabs(4)}"), width()).rstrip(), dim=True)
        if len(each["text"]) > _LINES_SHOWN:
            click.secho("      …", dim=True)
        if each["session_id"]:
            facts = each["tool"], local_time(each["started_at"], MINUTE), f"session {short[each['session_id']]}"
            click.echo(plain(f"  Call:   {each['call_id'] or each['event_id']} · {' · '.join(facts)} · {ending(each)}"))
            click.echo(f"  Prompt: {clip(plain(_reason(each) or '(none is on record)'), 2 * width() - 20)}")
        elif sessions := ", ".join(short[session_id] for session_id in each["committed_in"]):
            more = f"`jcr-ledger why {each['commit'][:10]}` shows its prompts"
            click.echo(plain(f"  No call shows this text, but session {sessions} made the commit. {more}."))
        else:
            click.echo("  No call is known to have written this.")
