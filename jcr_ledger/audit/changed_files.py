"""From a path, however a person spells it, to the calls that changed the file."""

import json
import re
import sqlite3
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from jcr_ledger.audit.patterns import PathPattern, Spelling
from jcr_ledger.effects.paths import base_name, parents
from jcr_ledger.store.known_paths import changed_paths
from jcr_ledger.store.queries import Record

# The changes that reach whatever is inside a folder.
_WHOLE_FOLDER = "('delete', 'move_from', 'move_to')"
_WENT_WHOLE = f"SELECT 1 FROM summary_effects WHERE kind = 'file' AND value = ? AND label IN {_WHOLE_FOLDER}"
# A glob, a drive, or someone's home folder.
_MAY_BE_MANY = re.compile(r"[*?]|\[(?!user\])|:\\?$|^~[^/]*$")
CHANGES_SQL = f"""
SELECT f.*, c.input, c.basis, (SELECT text FROM timeline WHERE event_id = c.prompt_event_id) AS prompt
FROM (
  SELECT * FROM file_changes
  WHERE path IN (SELECT value FROM json_each(:paths))
    AND (change IN {_WHOLE_FOLDER} OR path NOT IN (SELECT value FROM json_each(:folders)))
  ORDER BY started_at DESC, seq DESC LIMIT :limit OFFSET :skip
) f
JOIN tool_calls c ON c.seq = f.seq
ORDER BY f.started_at DESC, f.seq DESC
"""


class Matches(NamedTuple):
    """As the ledger spells them: the changed files that a path names, and the folders above it that went whole."""

    paths: list[str]
    above: list[str]


def changes_query(paths: list[str], above: Iterable[str] = (), limit: int = -1, skip: int = 0) -> Record:
    """The values for `CHANGES_SQL`: these files, and the folders above them, which may have gone whole."""
    folders = {*above, *(folder for path in paths for folder in parents(path))}.difference(paths)
    return {"paths": json.dumps([*paths, *folders]), "folders": json.dumps([*folders]), "limit": limit, "skip": skip}


def matching_paths(db: sqlite3.Connection, path: str, spelling: Spelling) -> Matches:
    """A relative path is looked for here, and at any depth in every project."""
    here = str(Path.cwd())
    patterns = [PathPattern(path, spelling, exact=True)]
    if not patterns[0].is_anchored:
        patterns.append(PathPattern(f"{here}/{path}", spelling, exact=True))
    here = spelling.redact(here)
    may_match = _prefilter(spelling.redact(path), f"{here}/{spelling.redact(spelling.home)}")
    paths, above = [], []
    for changed in changed_paths(db):
        if not may_match(changed):
            continue
        if any(pattern.matches(changed, here) for pattern in patterns):
            paths.append(changed)
        elif (
            any(pattern.matches(changed, here, recursive=True) for pattern in patterns)
            and db.execute(_WENT_WHOLE, (changed,)).fetchone()
        ):
            above.append(changed)
    return Matches(paths, above)


def _prefilter(path: str, folders: str) -> Callable[[str], bool]:
    """Rules most paths out at a glance: a match holds the last name, or is a glob or a folder on the way to it."""
    last = base_name(path).casefold()
    if not re.fullmatch(r"[\w.-]*\w", last) or _MAY_BE_MANY.search(path):
        return lambda changed: True
    on_the_way = {"", *re.split(r"[\\/]", f"{folders}/{path}/home/users/[user]/root".casefold())}

    def may_match(changed: str) -> bool:
        changed = changed.casefold()
        return last in changed or base_name(changed) in on_the_way or _MAY_BE_MANY.search(changed) is not None

    return may_match
