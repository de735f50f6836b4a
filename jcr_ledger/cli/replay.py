"""`replay`: one session, step by step."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from jcr_ledger.cli.evidence_text import print_file_report
from jcr_ledger.cli.options import (
    find_places,
    json_option,
    ledger_option,
    trusted_keyring_option,
)
from jcr_ledger.cli.terminal import plain, print_json, print_table, width
from jcr_ledger.errors import InputError
from jcr_ledger.places import Places

if TYPE_CHECKING:
    from jcr_ledger.jep_format.evidence import Evidence
    from jcr_ledger.trust.keyring import Keyring
    from jcr_ledger.verify.session import SessionCheck


@click.command()
@click.argument("session")
@click.option("--full", is_flag=True, help="Show whole messages and inputs, reasoning, notices and output previews.")
@click.option("--session-id", help="Show only this session of an archive.")
@trusted_keyring_option
@ledger_option
@json_option
def replay(
    session: str, full: bool, session_id: str | None, keyring: "Keyring | None", ledger: Path | None, as_json: bool
) -> None:
    """Show a session step by step, and who decided each call.

    SESSION is an id, a unique prefix, `last`, or a file, which is read without being stored: a
    transcript, an archive, a pack or a proof. It is verified first, and the exit status is 1 if
    it is broken. For jep-claude-replay's archives it is 0, as there, unless --keyring is given.

    \b
    jcr-ledger replay last
    """
    from jcr_ledger.cli.sessions import open_session
    from jcr_ledger.jep.grants import authority_document
    from jcr_ledger.replay import timeline
    from jcr_ledger.replay.document import replay_document

    places = find_places(ledger)
    if Path(session).is_file():
        from jcr_ledger.jep.files import evidence_at

        if evidence := evidence_at(session):
            raise SystemExit(_replay_file(evidence, Path(session), places, keyring, session_id, full, as_json))
    if keyring or session_id:
        raise click.UsageError("--keyring and --session-id go with an archive, a pack or a proof.")
    with open_session(places, session) as opened:
        if as_json:
            document = replay_document(opened.db, opened.id, timeline.load(opened.db, opened.id), opened.check)
            print_json({**document, **authority_document(opened.db, opened.id)})
        else:
            _print_session(opened.db, opened.id, opened.check, full)
    if opened.check.finding:
        raise SystemExit(1)


def _print_session(db: sqlite3.Connection, session_id: str, check: "SessionCheck", full: bool) -> None:
    from jcr_ledger.cli.replay_text import replay_lines
    from jcr_ledger.jep.grants import grants_of
    from jcr_ledger.replay import timeline
    from jcr_ledger.replay.reasons import Reasons

    facts = timeline.facts_of(db, session_id)
    for line in replay_lines(facts, timeline.load(db, session_id), Reasons(db), check, full, width()):
        click.echo(line)
    if grants := grants_of(db, session_id):
        click.echo()
        rows = [(each["holder"], each["status"], each["granted_by"], each["scope_text"] or "-") for each in grants]
        print_table(("Holder", "Status", "Granted by", "Scope"), rows, width(), fixed=2)


def _replay_file(
    evidence: "Evidence",
    path: Path,
    places: Places,
    keyring: "Keyring | None",
    only: str | None,
    full: bool,
    as_json: bool,
) -> int:
    """A broken file is shown too, as far as it can be read, and then what is wrong with it."""
    from jcr_ledger.jep.files import verify_evidence
    from jcr_ledger.jep.recording import read_into_memory
    from jcr_ledger.jep_format.replay import replay_file, shown
    from jcr_ledger.verify.session import SessionCheck

    report = verify_evidence(evidence, path, places, keyring)
    evidence = shown(evidence, report, only)
    if only and not evidence.lines:
        raise InputError(f"{path} holds no session {only!r}. Leave out --session-id to see those that it has.")
    # jep-claude-replay's `replay` prints the verdict, and succeeds whenever it can parse the file.
    is_theirs = report.kind == "archive" and not report.is_ours and "malformed_line" not in report.codes()
    exit_code = 0 if is_theirs and not keyring else int(report.verdict == "broken")
    if as_json:
        print_json(replay_file(evidence, report))
        return exit_code
    faults = report.findings
    verdict = "broken" if faults else "anchored" if report.status("signature") == "passed" else "unanchored"
    with closing(read_into_memory(places, evidence, str(path))) as db:
        for (session_id,) in db.execute("SELECT session_id FROM sessions ORDER BY started_at").fetchall():
            _print_session(db, session_id, SessionCheck(verdict, finding=faults[0] if faults else None), full)
            click.echo()
    click.echo(f"{plain(path)}: ", nl=False)
    print_file_report(report)
    return exit_code
