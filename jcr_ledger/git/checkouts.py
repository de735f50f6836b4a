"""Which folders in the ledger are checkouts of a repository: this one, a worktree, or a clone on any machine.

Another machine's folder cannot be looked at, so it is judged by what calls did there. docs/git.md gives the rules.
"""

import re
import sqlite3
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from itertools import islice
from typing import NamedTuple

from jcr_ledger.effects.paths import home_of, is_absolute, parents
from jcr_ledger.effects.repositories import main_checkout, remote_name, short_name
from jcr_ledger.git.calls import Calls
from jcr_ledger.git.repository import Repository
from jcr_ledger.git.written import squeezed
from jcr_ledger.store.known_paths import changed_paths

_FILES_SAMPLED, _FILES_COMPARED = 2000, 12
# So many files with our lines make a checkout, whatever the others hold.
_CONVINCING = 3
# Shorter lines, such as `return nil`, stand in any project.
_TELLING_LENGTH = 12
# Unrelated projects have these files alike.
_STOCK_FILE = re.compile(
    r"(?:^|/)(?:\.[^/]*(?:/.*)?|(?:LICEN[SC]E|COPYING|CODE_OF_CONDUCT|tsconfig)[^/]*|[^/]*lock[^/]*)$"
)

_FIRST_AND_LAST = """
    SELECT first, last, (SELECT label FROM summary_effects WHERE seq = first AND +value = :path) = 'modify'
    FROM (SELECT
      (SELECT min(seq) FROM summary_effects WHERE kind = 'file' AND value = :path) AS first,
      (SELECT max(seq) FROM summary_effects WHERE kind = 'file' AND value = :path) AS last
    )
"""


class _ChangedFile(NamedTuple):
    name: str
    first_seq: int
    last_seq: int
    # The first call to touch it found it there.
    was_there: bool


def is_stock_file(name: str) -> bool:
    return _STOCK_FILE.search(name) is not None


class Checkouts:
    def __init__(self, db: sqlite3.Connection, repository: Repository, redact: Callable[[str], str]) -> None:
        """`redact` spells a path of this machine as the ledger would."""
        self._db, self._repository, self.calls = db, repository, Calls(db)
        self._own = {redact(folder).replace("\\", "/") for folder in repository.worktrees}
        self._remotes = {name.lower() for address in repository.remotes if (name := remote_name(address))}
        places = (*repository.worktrees, *self._remotes, *repository.remotes)
        self._titles = {short_name(place.removesuffix("/.git")) for place in places} - {""}
        self._names = set(repository.files)
        self._lines: dict[str, set[str]] = {}
        self.is_checkout, self.may_be_checkout = cache(self._is_checkout), cache(self._may_be_checkout)
        self.likely_paths = cache(self._likely_paths)
        self._changed_below = cache(self._read_changed_below)

    def add_names(self, names: Iterable[str]) -> None:
        """Files that the repository has in other commits than `HEAD`. Call it before anything is asked."""
        self._names.update(names)

    def name_of(self, path: str) -> str | None:
        """The name in the repository of a path in the ledger, or None if it lies in no checkout."""
        name = None
        for folder in [*parents(path), path]:
            # A worktree may lie inside another checkout, but not in place of one of its folders.
            is_inside = name is not None and name[: len(name) - len(path) + len(folder)] in self._folders
            if not is_inside and self.is_checkout(folder):
                name = path[len(folder) + 1 :].replace("\\", "/")
        return name

    def paths_of(self, name: str) -> list[str]:
        """Each path in the ledger at which a call changed this file, or anything below this folder."""
        native = name.replace("/", "\\")
        found = ((path, self.name_of(path)) for path in changed_paths(self._db) if name in path or native in path)
        return [path for path, its in found if its is not None and (not name or f"{its}/".startswith(f"{name}/"))]

    def _likely_paths(self, name: str) -> dict[str, bool]:
        """Each changed path that may be this file, and whether it surely is. Matching lines can settle the rest."""
        found = {}
        for path in self.calls.paths_ending(name):
            its = self.name_of(path)
            if its == name or (
                its is None and not is_stock_file(name) and self.may_be_checkout(path[: -len(name) - 1])
            ):
                found[path] = its == name
        return found

    @cached_property
    def _folders(self) -> set[str]:
        return {
            folder for last in {name.rpartition("/")[0] for name in self._names} for folder in (last, *parents(last))
        }

    def _read_changed_below(self, folder: str) -> list[_ChangedFile]:
        slash = "\\" if "\\" in folder else "/"
        below = changed_paths(self._db, f"{folder}{slash}\1", folder + chr(ord(slash) + 1))
        return [
            _ChangedFile(
                path[len(folder) + 1 :].replace("\\", "/"),
                *self._db.execute(_FIRST_AND_LAST, {"path": path}).fetchone(),
            )
            for path in islice(below, _FILES_SAMPLED)
        ]

    def _may_be_checkout(self, folder: str) -> bool:
        """False if most files that calls found there are unknown here, or if it is known to be another repository."""
        found = [each.name for each in self._changed_below(folder) if each.was_there]
        # A hidden folder may hold worktrees.
        found = [name for name in found if name in self._names or not name.startswith(".")]
        return 3 * sum(name in self._names for name in found) >= len(found) and not self._has_other_remote(folder)

    @cached_property
    def _recorded(self) -> dict[str, str]:
        """Each folder that a session worked in, with its repository or else an empty text."""
        sql = "SELECT folder, coalesce(max(identity), '') FROM summary_repositories WHERE folder > '' GROUP BY folder"
        return dict(self._db.execute(sql))

    def _has_other_remote(self, folder: str) -> bool:
        """A fork has the same last name. A repository that was renamed has several files to show for it."""
        its = self._recorded.get(folder)
        if not its or not (self._remotes or is_absolute(its)) or short_name(its) in self._titles:
            return False
        return sum(self._agreements(folder)) < _CONVINCING

    def _is_checkout(self, folder: str) -> bool:
        its = self._recorded.get(folder, "")
        if {folder.replace("\\", "/"), its.replace("\\", "/")} & self._own or its.lower() in self._remotes:
            return True
        if len(home_of(f"{folder}/x") or "") >= len(folder):
            return False
        # Without a remote to compare, the name of the repository that a session recorded has to do.
        is_named_only = folder in self._recorded and not (its and self._remotes) and not is_absolute(its)
        has_our_name = is_named_only and short_name(its or folder) in self._titles
        has_our_files = any(each.name in self._names for each in self._changed_below(folder))
        if not ((has_our_name or has_our_files) and self.may_be_checkout(folder)):
            return False
        if {short_name(folder), short_name(main_checkout(folder) or ""), short_name(its)} & self._titles:
            return True
        agreements = list(self._agreements(folder))
        return sum(agreements) >= _CONVINCING or 2 * sum(agreements) > len(agreements)

    def _agreements(self, folder: str) -> Iterable[bool]:
        """For some files, whether the first or the last call to change it was given a line that it has in `HEAD`."""
        tracked = (each for each in self._changed_below(folder) if each.name in self._repository.files)
        files = [each for each in tracked if not is_stock_file(each.name)][:_FILES_COMPARED]
        unread = [each.name for each in files if each.name not in self._lines]
        for name, content in self._repository.contents(unread).items():
            lines = squeezed(content)
            self._lines[name] = {line for line in lines if len(line) >= _TELLING_LENGTH}
        for each in files:
            given = (line for seq in {each.first_seq, each.last_seq} for line in self._lines_given(seq))
            yield not self._lines.get(each.name, set()).isdisjoint(given)

    def _lines_given(self, seq: int) -> Iterable[str]:
        for action in self.calls.actions(seq)[0]:
            texts = [action.command]
            for edit in action.edits:
                texts += [edit.content, edit.patch, *(text for each in edit.replacements for text in each[:2])]
            for line in squeezed("\n".join(filter(None, texts))):
                # In a patch, the line follows a sign.
                yield from (line, line[1:])
