"""`audit`: what agents did, and whether a policy allows it."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from jcr_ledger.cli.options import (
    ANY_FILE,
    find_places,
    json_option,
    ledger_option,
    project_option,
    read_policy,
    repository_option,
    since_option,
    until_option,
)
from jcr_ledger.cli.terminal import note, print_csv, print_json
from jcr_ledger.errors import InputError
from jcr_ledger.places import Places

if TYPE_CHECKING:
    from jcr_ledger.audit.policy import Policy
    from jcr_ledger.git.origins import Origin
    from jcr_ledger.store.queries import Period

_LAYOUTS = ("text", "json", "sarif", "csv", "markdown")
_EMPTY_LEDGER = "The ledger holds no sessions to audit. Run `jcr-ledger import`."


@click.command()
@click.argument("sessions", nargs=-1, metavar="[SESSION]...")
@click.option("--policy", "policy_file", type=ANY_FILE, help="Rules, in JSON or YAML.")
@click.option("--commits", metavar="RANGE", help="The sessions behind these commits, such as main..HEAD.")
@since_option
@until_option
@repository_option
@project_option
@click.option("--format", "layout", type=click.Choice(_LAYOUTS), default="text", show_default=True)
@click.option(
    "--fail-on", type=click.Choice(["high", "routine"]), help="Exit 1 on a risky action of at least this severity."
)
@click.option("--strict", is_flag=True, help="Exit 2 if the transcript leaves anything unknown.")
@click.option("--full", is_flag=True, help="List every finding, routine action, tool and file.")
@click.option("--record", is_flag=True, help="Append the policy's digest and the result to the ledger.")
@ledger_option
@json_option
def audit(
    sessions: tuple[str, ...],
    policy_file: Path | None,
    commits: str | None,
    since: str | None,
    until: str | None,
    repository: str | None,
    project: str | None,
    layout: str,
    fail_on: str | None,
    strict: bool,
    full: bool,
    record: bool,
    ledger: Path | None,
    as_json: bool,
) -> None:
    """Report what agents did, their risks, and any violations.

    SESSION is an id, a unique prefix, `last`, or a transcript file or folder, which is read without
    being stored. With none, the whole ledger is audited. A session that was active
    between --since and --until is audited whole.

    \b
    jcr-ledger audit last
    jcr-ledger audit --since 7d --fail-on high
    jcr-ledger audit --since 7d --policy policy.yaml --format sarif
    jcr-ledger audit --commits main..HEAD --format markdown

    \b
    Exit status 0  clean
                1  a policy violation, or a risky action under --fail-on
                2  an error, or a rule that could not be checked
    """
    from jcr_ledger.audit.policy import failing_on
    from jcr_ledger.audit.report import EXIT_CODES, is_complete, record_audit, result_of
    from jcr_ledger.cli.times import parse_period

    places = find_places(ledger)
    policy = read_policy(policy_file, places)
    if fail_on:
        policy = failing_on(fail_on, policy, places)
    if sessions and commits is not None:
        raise click.UsageError("Give either SESSION or --commits.")
    origins = None if commits is None else _origins(places, commits)
    traced = list(dict.fromkeys(session_id for each in reversed(origins or ()) for session_id in each.sessions))
    is_empty = origins is not None and not traced
    reports = (
        []
        if is_empty
        else list(_reports(places, sessions, traced, parse_period(since, until), repository, project, policy))
    )
    for report in reports if origins else ():
        report["commits"] = [each.commit.hash for each in origins or () if report["session_id"] in each.sessions]
    result = result_of(reports, strict)
    if not reports and not is_empty:
        note("No session was active in that time, so nothing was audited.")
    if as_json or layout == "json":
        documents = [{**report, "result": result_of([report], strict)} for report in reports]
        is_one = len(sessions) == len(reports) == 1 and not Path(sessions[0]).is_dir()
        print_json(documents[0] if is_one else documents)
    elif layout == "text":
        from jcr_ledger.cli.audit_text import print_audit

        print_audit(reports, policy, is_complete(reports, strict), full)
    elif layout == "markdown":
        from jcr_ledger.audit.policy import local_spelling
        from jcr_ledger.cli.audit_text import verdict_of
        from jcr_ledger.share.audit_markdown import audit_markdown

        verdict = verdict_of(reports, policy, is_complete(reports, strict), "No policy was checked")
        verdict = verdict if reports else "Nothing was audited."
        click.echo(audit_markdown(reports, origins, verdict, local_spelling(places).redact, full))
    else:
        _print_findings(reports, layout, is_complete(reports, strict))
    if record:
        note(f"Recorded as event {record_audit(places, reports, policy, result).event_id}.")
    raise SystemExit(EXIT_CODES[result])


def _origins(places: Places, commits: str) -> "list[Origin]":
    from jcr_ledger.access.reading import reading
    from jcr_ledger.cli.commit_text import note_if_shallow, tracer_of
    from jcr_ledger.git.commits import list_commits
    from jcr_ledger.git.repository import Repository
    from jcr_ledger.plurals import count_of

    if not commits.split():
        raise click.UsageError("--commits is empty. Give a range, such as main..HEAD.")
    repository = Repository()
    with reading(places.ledger) as db:
        if not db.execute("SELECT 1 FROM summary_sessions").fetchone():
            raise InputError(_EMPTY_LEDGER)
        origins = tracer_of(db, repository, places).origins(list_commits(repository, [*commits.split(), "--"]))
    note_if_shallow(repository)
    traced = sum(bool(each.sessions) for each in origins)
    ending = "." if traced else ", so nothing was audited."
    note(f"A session is known for {traced:,} of {count_of(len(origins), 'commit')}{ending}")
    return origins


def _reports(
    places: Places,
    names: tuple[str, ...],
    traced: list[str],
    period: "Period",
    repository: str | None,
    project: str | None,
    policy: "Policy | None",
) -> Iterator[dict[str, Any]]:
    from jcr_ledger.access.reading import reading
    from jcr_ledger.audit.selection import all_sessions, as_named, is_file_name, narrowed
    from jcr_ledger.audit.workers import audit_sessions
    from jcr_ledger.cli.sessions import read_transcript
    from jcr_ledger.store.queries import find_session
    from jcr_ledger.trust.pins import read_pin

    files = [name for name in names if is_file_name(name)]
    ids = [name for name in names if name not in files]
    if project and (project in (".", "..") or project.startswith(("./", "../", "~"))):
        project = str(Path(project).expanduser().resolve())
    in_project = 0
    if files:
        with closing(read_transcript(places, *files)) as db:
            chosen = narrowed(db, all_sessions(db), project=project, repository=repository)
            in_project += len(chosen)
            reports = audit_sessions(db, narrowed(db, chosen, period), None, policy, places)
            yield from as_named(reports, files, places)
    if ids or not files:
        pin = read_pin(places)
        with reading(places.ledger) as db:
            if pin is None:
                note("No trusted checkpoint covers this ledger, so it may have been replaced. Run `jcr-ledger verify`.")
            named = traced or list(dict.fromkeys(find_session(db, name) for name in ids))
            chosen = narrowed(db, named or all_sessions(db), project=project, repository=repository)
            in_project += len(chosen)
            yield from audit_sessions(db, narrowed(db, chosen, period), pin, policy, places)
    # A misspelt project, or a job that forgot to import, must not look like a clean audit.
    if not in_project:
        raise InputError(
            f"No session's working folder contains {project!r}. `jcr-ledger list` shows the projects."
            if project
            else _EMPTY_LEDGER
        )


def _print_findings(reports: list[dict[str, Any]], layout: str, is_complete: bool) -> None:
    from jcr_ledger.audit.formats import COLUMNS, rows_of
    from jcr_ledger.audit.sarif import sarif

    if layout == "sarif":
        print_json(sarif(reports, is_complete))
    else:
        print_csv(COLUMNS, ([row[column] for column in COLUMNS] for row in rows_of(reports)), one_line=True)
