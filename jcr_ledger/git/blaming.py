"""The answers of `blame`, for a path and for some lines, with the reason for each call."""

import sqlite3
from pathlib import Path
from typing import NamedTuple

from jcr_ledger.audit.changed_files import CHANGES_SQL, changes_query, matching_paths
from jcr_ledger.audit.patterns import PathPattern, Spelling
from jcr_ledger.git.calls import Calls
from jcr_ledger.git.checkouts import Checkouts
from jcr_ledger.git.lines import Stretch, blame_lines, blame_without_git, read_file
from jcr_ledger.git.origins import Tracer
from jcr_ledger.git.program import GitError
from jcr_ledger.git.repository import Repository, current_repository
from jcr_ledger.git.story import described_calls
from jcr_ledger.replay.reasons import Reasons
from jcr_ledger.replay.wording import call_summary
from jcr_ledger.store.queries import Record, records


class BlamedLines(NamedTuple):
    name: str
    # Each has `from`, `to`, `text` and `commit`. Its `session_id` is None if no call is known.
    stretches: list[Record]
    is_shallow: bool
    # Why git could not be asked.
    without_git: str | None


def of_path(db: sqlite3.Connection, spelling: Spelling, typed: str, limit: int = -1) -> list[Record]:
    """The newest changes, oldest first. A path in the current repository stands for that in each of its checkouts."""
    paths, above = matching_paths(db, typed, spelling)
    is_anywhere = not typed.startswith(("./", "../", ".\\", "..\\", "~")) and typed not in (".", "..")
    if (not is_anywhere or Path(typed).is_absolute()) and (repository := current_repository()):
        paths = list(dict.fromkeys([*paths, *_in_other_checkouts(db, spelling, repository, typed)]))
    changes, reasons = records(db, CHANGES_SQL, changes_query(paths, above, limit))[::-1], Reasons(db)
    for change in changes:
        change["summary"] = call_summary(change["tool"], change.pop("input"))[:200]
        change["reasons"] = [each._asdict() for each in reasons.of(change["event_id"])]
    return changes


def _in_other_checkouts(db: sqlite3.Connection, spelling: Spelling, repository: Repository, typed: str) -> list[str]:
    if (name := repository.name_of(Path(typed).expanduser())) is None:
        return []
    checkouts = Checkouts(db, repository, spelling.redact)
    if name in repository.files or not any(sign in name for sign in "*?["):
        return checkouts.paths_of(name)
    pattern = PathPattern(f"/{name}", spelling, exact=True)
    return [path for path in checkouts.paths_of("") if pattern.matches(f"/{checkouts.name_of(path)}", "/")]


def of_lines(db: sqlite3.Connection, spelling: Spelling, typed: str, first: int, last: int) -> BlamedLines:
    repository, without_git = None, None
    try:
        repository = Repository(_nearest_folder(typed))
    except GitError as error:
        without_git = str(error)
        if not Path(typed).expanduser().is_file():
            raise GitError(f"{typed} is not a file here, and git cannot be asked for it. {error}") from None
    file, tracer = read_file(repository, typed), None
    if repository and file.name:
        tracer = Tracer(repository, Checkouts(db, repository, spelling.redact))
        stretches = blame_lines(repository, tracer, file, first, last)
    else:
        stretches = blame_without_git(Calls(db), spelling.redact(str(file.path.resolve())), file, first, last)
    calls = described_calls(db, Reasons(db), {each.change.seq for each in stretches if each.change})
    by_seq = {call["seq"]: call for call in calls}

    def described(stretch: Stretch) -> Record:
        commit, change = stretch.commit, stretch.change
        lines = {"from": stretch.first, "to": stretch.last, "text": file.lines[stretch.first - 1 : stretch.last]}
        about = {**lines, "commit": commit and commit.hash, "subject": commit and commit.subject}
        if change:
            return {**about, "path": change.path, **by_seq[change.seq]}
        makers = tracer.commit_calls.makers(commit) if tracer and commit else {}
        return {**about, "session_id": None, "committed_in": sorted({call.session_id for call in makers})}

    is_shallow = repository is not None and repository.is_shallow
    return BlamedLines(file.name or typed, list(map(described, stretches)), is_shallow, without_git)


def _nearest_folder(typed: str) -> Path | None:
    """A whole path may lie in another repository than the current one."""
    path = Path(typed).expanduser()
    return path.parent if path.is_absolute() and path.is_file() else None
