"""Which sessions an audit covers."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path

from jcr_ledger.audit.policy import local_spelling
from jcr_ledger.audit.report import SECTIONS
from jcr_ledger.clients.reader import UUID
from jcr_ledger.places import Places
from jcr_ledger.privacy.people import as_stored
from jcr_ledger.record.vocabulary import OWN_READING
from jcr_ledger.store.queries import ACTIVE_IN_PERIOD, ALL_TIME, Period, Record, sessions_in_repository


def all_sessions(db: sqlite3.Connection) -> list[str]:
    """Oldest first. They are taken from the events, so that deleting a summary row cannot hide one."""
    sql = """
        SELECT e.session_id FROM (SELECT DISTINCT session_id FROM events WHERE reading > ?) e
        LEFT JOIN summary_sessions s USING (session_id) ORDER BY s.ended_at, e.session_id
    """
    return [session_id for (session_id,) in db.execute(sql, (OWN_READING,))]


def narrowed(
    db: sqlite3.Connection,
    session_ids: list[str],
    period: Period = ALL_TIME,
    project: str | None = None,
    repository: str | None = None,
) -> list[str]:
    """A session stays if it has no times, or if its folder is gone: it may be one of those that were meant."""
    wanted = as_stored(project or "").replace("\\", "/").rstrip("/").lower()
    sql = f"""
        SELECT session_id, NOT ({ACTIVE_IN_PERIOD}), CASE
          WHEN project IS NOT NULL THEN instr(lower(replace(project, '\\', '/')), :project) = 0
          ELSE :project <> '' AND (SELECT project_seq FROM summary_sessions WHERE session_id = s.session_id) IS NULL
        END
        FROM sessions s
    """
    rows = db.execute(sql, {**period._asdict(), "project": wanted}).fetchall()
    left_out = {session_id for session_id, is_outside, is_elsewhere in rows if is_outside or is_elsewhere}
    if repository:
        named = {row[0] for row in db.execute("SELECT session_id FROM session_repositories")}
        folderless = {row[0] for row in db.execute("SELECT session_id FROM summary_sessions WHERE project_seq IS NULL")}
        left_out |= (named | folderless) - sessions_in_repository(db, repository)
    return [session_id for session_id in session_ids if session_id not in left_out]


def is_file_name(name: str) -> bool:
    # Beside a transcript, the session's id is also the name of the folder that holds only its subagents.
    if name == "last" or UUID.fullmatch(name):
        return False
    return name == "-" or name.endswith(".jsonl") or Path(name).name != name or Path(name).exists()


def as_named(reports: Iterator[Record], names: list[str], places: Places) -> Iterator[Record]:
    """A source's path is stored whole and redacted. A file that was just named should read as it was typed."""
    redact = local_spelling(places).redact
    folders = {path if path.is_dir() else path.parent for path in map(Path, names)}
    typed = {Path(redact(str(whole))): folder for folder in folders for whole in (folder.resolve(), folder.absolute())}

    def named(stored: str | None) -> str | None:
        path = Path(stored or "")
        return next((str(typed[each] / path.relative_to(each)) for each in path.parents if each in typed), stored)

    for report in reports:
        for section in SECTIONS.values():
            for finding in report[section]:
                finding["file"] = named(finding["file"])
        yield {**report, "session_file": named(report["session_file"])}
