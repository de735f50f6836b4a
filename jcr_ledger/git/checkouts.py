"""Which folders in the ledger are checkouts of a repository: this one, a worktree, or a clone on any machine."""

import re
import sqlite3
from collections.abc import Callable, Iterator

from jcr_ledger.effects.paths import base_name, parents
from jcr_ledger.git.repository import Repository

_CALLS_SAMPLED = 24
# Shorter lines, such as `return nil`, stand in any project.
_TELLING_LENGTH = 24

_BELOW = """
    SELECT value, max(seq) FROM summary_effects
    WHERE kind = 'file' AND value > :folder || :slash AND value < :folder || char(unicode(:slash) + 1)
    GROUP BY value
"""


class Checkouts:
    def __init__(self, db: sqlite3.Connection, repository: Repository, redact: Callable[[str], str]) -> None:
        """`redact` spells a path of this machine as the ledger would."""
        self._db, self._repository = db, repository
        self._verdicts = dict.fromkeys(map(redact, repository.worktrees), True)
        self._own = set(self._verdicts)
        places = (*repository.worktrees, *repository.remotes)
        self._titles = {re.split(r"[:/\\]", place.rstrip("/"))[-1].removesuffix(".git").lower() for place in places}

    def name_of(self, path: str) -> str | None:
        """The name in the repository of a path in the ledger, or None if it lies in no checkout."""
        # The deepest comes first, since a worktree may lie inside another checkout.
        for folder in [path, *list(parents(path))[::-1]]:
            if self.is_checkout(folder):
                return path[len(folder) + 1 :].replace("\\", "/")
        return None

    def paths_of(self, name: str) -> list[str]:
        """Each path in the ledger at which a call changed this file, or anything below this folder."""
        sql = """
            SELECT DISTINCT value FROM summary_effects
            WHERE kind = 'file' AND (instr(value, :name) OR instr(value, replace(:name, '/', '\\')))
        """
        found = ((path, self.name_of(path)) for (path,) in self._db.execute(sql, {"name": name}))
        return [path for path, its in found if its is not None and (not name or f"{its}/".startswith(f"{name}/"))]

    def is_checkout(self, folder: str) -> bool:
        if folder not in self._verdicts:
            self._verdicts[folder] = self._looks_like_one(folder)
        return self._verdicts[folder]

    def _looks_like_one(self, folder: str) -> bool:
        """Files with our names were changed there, and the folder has our name or those files have our lines."""
        tracked = dict(self._tracked_below(folder))
        if not tracked:
            return False
        if base_name(folder).lower() in self._titles:
            return True
        newest = sorted(tracked, key=tracked.__getitem__)[-_CALLS_SAMPLED:]
        sql = "SELECT text FROM texts WHERE seq = (SELECT input_seq FROM summary_calls WHERE seq = ?)"
        agreeing = 0
        for name, content in self._repository.contents(newest).items():
            (given,) = self._db.execute(sql, (tracked[name],)).fetchone() or ("",)
            lines = {line.strip() for line in content.decode(errors="replace").splitlines()}
            agreeing += any(len(line) >= _TELLING_LENGTH and line in (given or "") for line in lines)
        return 2 * agreeing > len(newest)

    def _tracked_below(self, folder: str) -> Iterator[tuple[str, int]]:
        for path, seq in self._db.execute(_BELOW, {"folder": folder, "slash": "\\" if "\\" in folder else "/"}):
            if (name := path[len(folder) + 1 :].replace("\\", "/")) in self._repository.files:
                yield name, seq
