"""`search`: find text in every session."""

from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from jcr_ledger.cli.options import (
    find_places,
    json_option,
    ledger_option,
    since_option,
    until_option,
)
from jcr_ledger.cli.terminal import (
    SECOND,
    clip,
    local_time,
    note,
    plain,
    print_json,
    width,
)
from jcr_ledger.plurals import count_of

if TYPE_CHECKING:
    from jcr_ledger.replay.search import Hit


@click.command()
@click.argument("text")
@click.option("--outputs", is_flag=True, help="Search the whole of each tool's output, not only its start.")
@click.option("-n", "--limit", type=click.IntRange(min=1), help="Stop after N hits.")
@since_option
@until_option
@ledger_option
@json_option
def search(
    text: str,
    outputs: bool,
    limit: int | None,
    since: str | None,
    until: str | None,
    ledger: Path | None,
    as_json: bool,
) -> None:
    """Find text in every session, and the prompt behind it.

    It looks in prompts, replies, reasoning, tool inputs and the start of each output, subagents
    included. Case does not matter, and nothing is a wildcard. The newest hits are printed first.

    \b
    jcr-ledger search "rm -rf"
    jcr-ledger search --outputs FileNotFoundError
    """
    from jcr_ledger.access.reading import reading
    from jcr_ledger.cli.times import parse_period
    from jcr_ledger.replay.search import MAX_QUERY, Hit, Search

    if not text.strip() or len(text) > MAX_QUERY:
        raise click.UsageError(f"Give some text to find, of at most {MAX_QUERY:,} characters.")
    period = parse_period(since, until)
    with reading(find_places(ledger).ledger) as db:
        hits = islice((each for each in Search(db, text, outputs, period).scan() if isinstance(each, Hit)), limit)
        if as_json:
            return print_json([_as_json(hit) for hit in hits])
        found, last = 0, None
        for hit in hits:
            _print_hit(hit, last)
            found, last = found + 1, hit
    if found == limit:
        return note(f"Stopped after {count_of(found, 'hit')}.")
    hint = "" if outputs else " Add --outputs to search the whole of each tool's output."
    return note(f"{count_of(found, 'hit') if found else 'Nothing found'}.{hint}")


def _print_hit(hit: "Hit", last: "Hit | None") -> None:
    from jcr_ledger.cli.replay_text import OUTCOME_COLOURS
    from jcr_ledger.replay import wording

    step, session, columns = hit.step, hit.session, width()
    is_new_session = not last or last.session["session_id"] != session["session_id"]
    if is_new_session:
        title = clip(plain(session["title"] or ""), max(20, columns - len(session["session_id"]) - 2))
        if last:
            click.echo()
        click.echo(f"{click.style(plain(session['session_id']), fg='yellow')}  {click.style(title, bold=True)}")
    if hit.reason and (is_new_session or not last or hit.reason != last.reason):
        click.secho(clip(plain(f"  Prompt: {hit.reason}"), columns), fg="cyan")
    facts = [click.style(local_time(step.timestamp, SECOND), dim=True)]
    facts.append(click.style(plain(wording.label(step)) + (" output" if hit.in_output else ""), bold=True))
    if step.intent == "tool_call":
        ending = wording.ending(step)
        verdict = " · ".join(filter(None, (ending.words, wording.decider_label(step.decided_by, step.basis))))
        facts += [click.style(plain(verdict), fg=OUTCOME_COLOURS.get(ending.tone)), plain(step.call_id or "")]
    click.echo("  " + "  ".join(filter(click.unstyle, facts)))
    before, match, after = map(plain, hit.snippet)
    room = max(20, columns - 4 - len(match))
    before = before if len(before) <= room // 2 else f"…{before[1 - room // 2 :]}"
    click.echo(f"    {before}{click.style(match, fg='red', bold=True)}{clip(after, room - len(before))}")


def _as_json(hit: "Hit") -> dict[str, Any]:
    columns = ("event_id", "agent_id", "timestamp", "intent", "tool", "call_id", "outcome", "decided_by")
    return {
        **{name: hit.session[name] for name in ("session_id", "client", "project", "title")},
        **{name: getattr(hit.step, name) for name in columns},
        "in_output": hit.in_output,
        "snippet": "".join(hit.snippet),
        "prompt_event_id": hit.prompt and hit.prompt.event_id,
        "prompt": hit.prompt and hit.prompt.text,
        "reason": hit.reason,
    }
