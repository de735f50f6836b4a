"""From commits to the sessions behind them. Naming none is better than naming a wrong one."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from jcr_ledger.git.calls import CLOCK_SECONDS, Change
from jcr_ledger.git.checkouts import Checkouts, is_stock_file
from jcr_ledger.git.commits import Commit, FileChange, added_lines, as_iso, changed_files
from jcr_ledger.git.committing import CommitCall, CommitCalls
from jcr_ledger.git.program import as_text
from jcr_ledger.git.repository import Repository
from jcr_ledger.git.written import has_words, squeezed
from jcr_ledger.store.queries import Record

# The surest first.
BASES = ("hash", "message", "lines")
# So many characters of new lines show who wrote them, however large the commit.
_ENOUGH_ALONE = 100
# Fewer do if they are half of what the commit adds: in a known checkout, and in a folder that only may be one.
ENOUGH_OF_LITTLE = {True: 5, False: 24}
# Of this many commits, the files are in memory at once.
_BATCH = 100


class Place(NamedTuple):
    """A file's changes in one folder, newest first, and whether that folder is known to be a checkout."""

    changes: list[Change]
    is_sure: bool


@dataclass
class Origin:
    commit: Commit
    files: list[FileChange]
    makers: dict[CommitCall, str]
    # The basis for each session.
    sessions: dict[str, str] = field(default_factory=dict)
    # The new lines that each change of those sessions wrote.
    lines: dict[Change, set[str]] = field(default_factory=dict)

    @property
    def basis(self) -> str | None:
        return min(self.sessions.values(), key=BASES.index, default=None)

    def as_json(self) -> Record:
        found = {"sessions": list(self.sessions), "basis": self.basis, "basis_by_session": self.sessions}
        return {**self.commit.as_json(), **found}


class Tracer:
    def __init__(self, repository: Repository, checkouts: Checkouts) -> None:
        self._repository, self.checkouts, self._calls = repository, checkouts, checkouts.calls

    @cached_property
    def commit_calls(self) -> CommitCalls:
        return CommitCalls(self.checkouts)

    def origins(self, commits: list[Commit]) -> list[Origin]:
        files = changed_files(self._repository, commits)
        self.checkouts.add_names(each.name for changes in files.values() for each in changes)
        origins = [Origin(commit, files[commit.hash], self.commit_calls.makers(commit)) for commit in commits]
        for origin in origins:
            for call, basis in sorted(origin.makers.items(), key=lambda each: BASES.index(each[1])):
                origin.sessions.setdefault(call.session_id, basis)
        for at in range(0, len(origins), _BATCH):
            self._add_writers(origins[at : at + _BATCH])
        return origins

    def places_of(self, name: str, authored: float, committed: float) -> list[Place]:
        """Where and how a file was changed before a commit with these times."""
        paths = self.checkouts.likely_paths(name).items()
        places = [Place(self._calls.changes_before(path, authored, committed), is_sure) for path, is_sure in paths]
        return [each for each in places if each.changes]

    def _add_writers(self, origins: list[Origin]) -> None:
        places = {
            (origin.commit.hash, file): self.places_of(file.name, origin.commit.authored, origin.commit.committed)
            for origin in origins
            for file in origin.files
            if origin.makers or not origin.commit.is_by_bot
        }
        hashes = {commit for (commit, _), found in places.items() if found}
        origins = [origin for origin in origins if origin.commit.hash in hashes]
        patches = added_lines(self._repository, {origin.commit.hash: origin.files for origin in origins})
        added = {blobs: set(filter(has_words, squeezed("\n".join(lines)))) for blobs, lines in patches.items()}
        needed = (file.before for (_, file), found in places.items() if found and added.get(file[1:]))
        before = self._repository.blobs(needed)
        for origin in origins:
            size, sure = 0, set()
            for file in origin.files:
                new, found = added.get(file[1:], set()), places[origin.commit.hash, file]
                if new and found:
                    old = set(squeezed(as_text(before.get(file.before, b""))))
                    # A line that the file had already may have been copied or moved by anyone.
                    new = new - old
                    for change, lines in self._writers(origin, found, new, old):
                        origin.lines.setdefault(change, set()).update(lines)
                sure |= {each.changes[0].path for each in found if each.is_sure}
                size += 0 if is_stock_file(file.name) and not found else _size(new)
            changers = {c.session_id for file in origin.files for p in places[origin.commit.hash, file] for c in p.changes}
            self._credit(origin, size, sure, changers)

    def _writers(
        self, origin: Origin, places: list[Place], new: set[str], old: set[str]
    ) -> Iterator[tuple[Change, set[str]]]:
        """Where several checkouts had the same lines, the one that committed wins, and then the one that had most."""

        def rank(found: dict[str, Change]) -> tuple[bool, int, Change]:
            return any(each.session_id in origin.sessions for each in found.values()), _size(found), max(found.values())

        authored, writers = as_iso(origin.commit.authored + CLOCK_SECONDS), dict[str, Change]()
        for found in sorted(filter(None, (self._writers_in(p.changes, new, old, authored) for p in places)), key=rank):
            writers |= found
        return ((change, {line}) for line, change in writers.items())

    def _writers_in(self, changes: list[Change], new: set[str], old: set[str], authored: str) -> dict[str, Change]:
        """Of each line: the last call that surely added it, or else the first that held it."""
        writers, unsettled = dict[str, Change](), set(new)
        for change in changes:
            written = self._calls.written(change)
            if not (lines := written.among(unsettled)):
                continue
            # A rebase may come long after, when later work has repeated the lines.
            if written.may_repeat and change.time > authored and any(map(has_words, written.lines - new - old)):
                continue
            writers |= dict.fromkeys(lines, change)
            if not written.may_repeat and not (unsettled := unsettled - lines):
                break
        return writers

    def _credit(self, origin: Origin, size: int, sure: set[str], changers: set[str]) -> None:
        """Name the sessions that wrote enough, and forget the lines of the others."""
        sizes, in_checkout = Counter[str](), set()
        for change, lines in origin.lines.items():
            sizes[change.session_id] += _size(lines)
            in_checkout |= {change.session_id} if change.path in sure else set()
        if not origin.makers:
            for session_id in sorted(changers if origin.commit.looks_squashed else sizes):
                if self.commit_calls.is_quoted(session_id, origin.commit):
                    origin.sessions[session_id] = "message"
        for session_id, own in sizes.most_common():
            is_most = 2 * sizes.total() >= size and 5 * own >= size
            if own >= _ENOUGH_ALONE or (is_most and own >= ENOUGH_OF_LITTLE[session_id in in_checkout]):
                origin.sessions.setdefault(session_id, "lines")
        origin.lines = {change: lines for change, lines in origin.lines.items() if change.session_id in origin.sessions}


def _size(lines: Iterable[str]) -> int:
    return sum(map(len, lines))
