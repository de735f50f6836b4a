"""`why`: what led to a call or a commit, and who allowed it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from jcr_ledger.cli.caveats import exit_if_broken, first_fault, note_missing_text
from jcr_ledger.cli.options import find_places, json_option, ledger_option
from jcr_ledger.cli.terminal import SECOND, clip, local_time, plain, print_json
from jcr_ledger.errors import InputError
from jcr_ledger.places import Places

if TYPE_CHECKING:
    from jcr_ledger.git.repository import Repository


@click.command()
@click.argument("name", metavar="CALL|COMMIT")
@click.option("--session", metavar="SESSION", help="Look only in this session or transcript file.")
@click.option("--full", is_flag=True, help="List every call of a commit.")
@ledger_option
@json_option
def why(name: str, session: str | None, full: bool, ledger: Path | None, as_json: bool) -> None:
    """Show what led to a call or a commit, and who allowed it.

    CALL is a call id, the start of one, or an event id. COMMIT is anything that names a commit of the
    current repository. The sessions are verified first, and the exit status is 1 if one is broken.

    \b
    jcr-ledger why toolu_fca4d2
    jcr-ledger why HEAD~2
    """
    from jcr_ledger.git.program import GitError
    from jcr_ledger.git.repository import Repository

    places, as_commit = find_places(ledger), ""
    if session is None:
        try:
            repository = Repository()
        except GitError as error:
            as_commit = f"It cannot be looked up as a commit either. {error}"
        else:
            if commit := repository.commit_named(name):
                return _why_commit(places, repository, commit, full, as_json)
            clone = "shallow clone; `git fetch --unshallow` gets older ones" if repository.is_shallow else "repository"
            as_commit = f"Nor is it a commit of this {clone}."
    return _why_call(places, name, session, as_commit, as_json)


def _why_commit(places: Places, repository: "Repository", commit: str, full: bool, as_json: bool) -> None:
    from jcr_ledger.access.reading import reading
    from jcr_ledger.cli.commit_text import note_if_shallow, print_story, tracer_of
    from jcr_ledger.git.commits import commits_of
    from jcr_ledger.git.story import story_of
    from jcr_ledger.trust.pins import read_pin

    pin = read_pin(places)
    with reading(places.ledger) as db:
        tracer = tracer_of(db, repository, places)
        story = story_of(db, tracer, *tracer.origins(commits_of(repository, [commit]), with_lines=True))
        reasons = [each for prompt in story["prompts"] for each in prompt["reasons"]]
        fault = first_fault(db, pin, [*({"session_id": each} for each in story["sessions"]), *reasons])
        note_if_shallow(repository)
        if not story["sessions"]:
            note_missing_text(db)
    if as_json:
        print_json(story)
    else:
        print_story(story, full)
    exit_if_broken(fault)


def _why_call(places: Places, call: str, session: str | None, as_commit: str, as_json: bool) -> None:
    """`as_commit` says why the name is not a commit's."""
    from jcr_ledger.access.reading import reading
    from jcr_ledger.audit.trace import UnknownCallError, find_call, trail
    from jcr_ledger.cli.edit_text import print_diffs
    from jcr_ledger.cli.sessions import open_session
    from jcr_ledger.derive.lost_work import recover_command
    from jcr_ledger.recover.call_diffs import call_diffs
    from jcr_ledger.trust.pins import read_pin

    if session is None:
        with reading(places.ledger) as db:
            try:
                session, call = find_call(db, call, None)
            except UnknownCallError as error:
                raise InputError(f"{error}\n{as_commit}") from None
    with open_session(places, session) as opened:
        links = trail(opened.db, find_call(opened.db, call, opened.id)[1])
        diffs, recover = call_diffs(opened.db, links[-1]["event_id"]), recover_command(opened.db, links[-1]["event_id"])
        earlier = [link for link in links if link.get("session_id", opened.id) != opened.id]
        fault = opened.check.finding or first_fault(opened.db, read_pin(places), earlier)
    if as_json:
        about = {key: links[-1][key] for key in ("call_id", "event_id", "tool", "outcome", "decided_by", "basis")}
        about["diffs"] = [
            {
                "path": diff.path,
                "change": diff.action,
                "lines": [sign.strip("@") + text for sign, text, _ in diff.lines],
            }
            for diff in diffs
        ]
        about["recover"] = recover
        print_json({"session_id": opened.id, **about, "integrity": opened.check.verdict, "trail": links})
    else:
        _print_trail(opened.id, links)
        print_diffs(diffs)
        if recover:
            click.echo(plain(f"\nTo get back what it removed: {recover}"))
    exit_if_broken(fault)


def _print_trail(session_id: str, links: list[dict[str, Any]]) -> None:
    from jcr_ledger.cli.audit_text import ending
    from jcr_ledger.effects.risks.kinds import RISKS
    from jcr_ledger.replay.reasons import LABELS
    from jcr_ledger.replay.wording import NOT_RECORDED

    click.secho(plain(f"Session {session_id}"), dim=True)
    if links[0]["kind"] not in LABELS:
        click.echo("\nThe transcript shows no prompt behind this call.")
    depth = 0
    for link in links:
        text = "(the text was erased or not kept)" if link["text"] is None else link["text"]
        if link["kind"] in LABELS:
            is_elsewhere = link["session_id"] != session_id
            title = LABELS[link["kind"]] + (f" in session {link['session_id']}" if is_elsewhere else "")
            facts = {"": link["gist"] or text}
        elif link["kind"] == "subagent":
            title, facts = f"Subagent {link['label'] or link['agent_id']}", {"task": link["text"]}
        else:
            title = link["tool"] + (f" on {link['mcp_server']}" if link["mcp_server"] else "")
            facts = {
                "": text,
                "asked for": link["requested_input"] and f"{link['requested_input']}, which a hook replaced",
                "said": link["said_before"],
                "reason": link["reason"] != text and link["reason"],
                "risk": ", ".join(f"{RISKS.get(it['risk'], it['risk'])} ({it['severity']})" for it in link["risks"]),
                "outcome": ending(link) + (f"; {NOT_RECORDED}" if link["decided_by"] == "unknown" else ""),
                "basis": link["basis"],
                "mode": link["permission_mode"],
            }
        depth += link["kind"] not in LABELS and link is not links[0]
        indent = "  " * min(depth, 12)
        aside = "  ".join(filter(None, (local_time(link.get("timestamp"), SECOND), link.get("call_id"))))
        click.echo(f"\n{indent}{click.style(plain(title), bold=True)}  {click.style(plain(aside), dim=True)}".rstrip())
        for label, value in facts.items():
            if value:
                prefix = click.style(f"{label + ':':<9} ", dim=True) if label else ""
                click.echo(f"{indent}  {prefix}{clip(plain(' '.join(value.split())), 600)}")
