"""From commits to the sessions behind them. Naming none is better than naming a wrong one."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from jcr_ledger.git.calls import CLOCK_SECONDS, Change
from jcr_ledger.git.checkouts import Checkouts, is_stock_file
from jcr_ledger.git.commit_calls import CommitCall
from jcr_ledger.git.commits import Commit, FileChange, as_iso, changed_files, patches_of
from jcr_ledger.git.committing import CommitCalls
from jcr_ledger.git.repository import Repository
from jcr_ledger.git.written import has_words, lines_in_versions, squeezed
from jcr_ledger.store.queries import Record

# The surest first.
BASES = ("hash", "message", "lines")
# So many characters of new lines show who wrote them.
_ENOUGH = 100
# Fewer do if they are much of what the commit adds: in a known checkout, and in a folder that only may be one.
ENOUGH_OF_LITTLE = {True: 4, False: 24}
# Where a file gains more lines than this, whole lines tell enough, and pieces are not searched for.
_FEW_LINES = 12
# For so long, work that a session left uncommitted is taken to be waiting for a commit.
_WAITING_SECONDS = 14 * 86400
# Git compares this many commits at a time, in this many processes.
_BATCH, _PROCESSES = 100, 3
_ADDED, _REMOVED = re.compile(rb"\n\+(.*)"), re.compile(rb"\n-(.*)")


class Place(NamedTuple):
    """A file's changes in one folder, newest first, and whether that folder is known to be a checkout."""

    changes: list[Change]
    is_sure: bool


@dataclass
class Origin:
    commit: Commit
    # Where calls changed each of its files.
    files: dict[FileChange, list[Place]]
    makers: dict[CommitCall, str]
    # The basis for each session.
    sessions: dict[str, str]
    # The new lines that each change of those sessions wrote.
    lines: dict[Change, set[str]] = field(default_factory=dict)

    @property
    def basis(self) -> str | None:
        return min(self.sessions.values(), key=BASES.index, default=None)

    @property
    def places(self) -> list[Place]:
        return [place for places in self.files.values() for place in places]

    def as_json(self) -> Record:
        found = {"sessions": list(self.sessions), "basis": self.basis, "basis_by_session": self.sessions}
        return {**self.commit.as_json(), **found}


class _Lines(NamedTuple):
    """What a commit adds to a file, and what is known of the file before it."""

    new: set[str]
    old: set[str]


class Tracer:
    def __init__(self, repository: Repository, checkouts: Checkouts) -> None:
        self._repository, self.checkouts, self._calls = repository, checkouts, checkouts.calls

    @cached_property
    def commit_calls(self) -> CommitCalls:
        return CommitCalls(self.checkouts)

    def origins(self, commits: list[Commit], with_lines: bool = False) -> list[Origin]:
        """Unless `with_lines`, an origin's lines are worked out only if they could name another session."""
        files = changed_files(self._repository, commits)
        self.checkouts.add_names(each.name for changes in files.values() for each in changes)
        origins = [self._origin(commit, files[commit.hash]) for commit in commits]
        changed = [each for each in origins if (each.places if with_lines else _other_sessions(each))]
        batches = [changed[at : at + _BATCH] for at in range(0, len(changed), _BATCH)]
        with ThreadPoolExecutor(_PROCESSES) as pool:
            wanted = ({each.commit.hash: list(each.files) for each in batch} for batch in batches)
            compared = pool.map(lambda files: patches_of(self._repository, files), wanted)
            for batch, patches in zip(batches, compared, strict=True):
                self._add_writers(batch, patches, with_lines)
        return origins

    def places_of(self, name: str, authored: float, committed: float, is_thorough: bool = False) -> list[Place]:
        """Where and how a file was changed before a commit with these times."""
        places = [
            Place(self._calls.changes_before(path, authored, committed, is_thorough), is_sure)
            for path, is_sure in self.checkouts.likely_paths(name).items()
        ]
        return [each for each in places if each.changes]

    def _origin(self, commit: Commit, files: list[FileChange]) -> Origin:
        makers, sessions = self.commit_calls.makers(commit), dict[str, str]()
        for call, basis in sorted(makers.items(), key=lambda each: BASES.index(each[1])):
            sessions.setdefault(call.session_id, basis)
        # A bot may well make the change that a session has tried, such as raising a version.
        files = files if makers or not commit.is_by_bot else []
        places = {file: self.places_of(file.name, commit.authored, commit.committed) for file in files}
        origin = Origin(commit, places, makers, sessions)
        if commit.looks_squashed and files:
            for session_id in self.commit_calls.quoted_in(commit, _other_sessions(origin)):
                sessions.setdefault(session_id, "message")
        return origin

    def _add_writers(self, origins: list[Origin], patches: dict[tuple[str, str], bytes], with_lines: bool) -> None:
        """The patch alone rules most sessions out. For the rest, the whole files are read."""
        likely = []
        for origin in origins:
            files = {file: _lines_in(patches.get(file[1:], b"")) for file, places in origin.files.items() if places}
            lines = self._lines_by_change(origin, files, authored="~")
            # Files that no call changed only make a session's share smaller, so most need not be looked at.
            if not (with_lines or self._may_credit(origin, lines, files)):
                continue
            files |= {file: _lines_in(patches.get(file[1:], b"")) for file in origin.files if file not in files}
            if with_lines or self._may_credit(origin, lines, files):
                paths = {change.path for change in lines}
                hit = [file for file, places in origin.files.items() if any(p.changes[0].path in paths for p in places)]
                likely.append((origin, files, hit))
        before = lines_in_versions(self._repository.blobs(file.before for _, _, hit in likely for file in hit))
        for origin, files, hit in likely:
            for file in hit:
                # A line that the file had already may have been copied or moved by anyone.
                old = before.get(file.before, {""})
                files[file] = _Lines(files[file].new - old, old)
            authored = as_iso(origin.commit.authored + CLOCK_SECONDS)
            lines = self._lines_by_change(origin, {file: files[file] for file in hit}, authored)
            size = sum(_size(each.new) for file, each in files.items() if file in hit or not is_stock_file(file.name))
            self._credit(origin, lines, size)

    def _lines_by_change(
        self, origin: Origin, files: dict[FileChange, _Lines], authored: str
    ) -> dict[Change, set[str]]:
        """Where several checkouts had the same lines, the one that committed wins, and then the one that had most."""

        def rank(found: dict[str, Change]) -> tuple[bool, int, Change]:
            return any(each.session_id in origin.sessions for each in found.values()), _size(found), max(found.values())

        by_change = defaultdict(set)
        for file, lines in files.items():
            found = (self._writers(place.changes, lines, authored) for place in origin.files[file] if lines.new)
            writers = {line: change for each in sorted(filter(None, found), key=rank) for line, change in each.items()}
            for line, change in writers.items():
                by_change[change].add(line)
        return by_change

    def _writers(self, changes: list[Change], lines: _Lines, authored: str) -> dict[str, Change]:
        """Of each line: the last call that surely added it, or else the first that held it."""
        writers, unsettled = dict[str, Change](), set(lines.new)
        for change in changes:
            written = self._calls.written(change)
            found = written.among(unsettled, lines.old) if len(lines.new) <= _FEW_LINES else unsettled & written.lines
            if not found:
                continue
            # A rebase may come long after, when later work has repeated the lines.
            is_later = written.may_repeat and change.time > authored
            if is_later and any(map(has_words, written.lines - lines.new - lines.old)):
                continue
            writers |= dict.fromkeys(found, change)
            if not written.may_repeat and not (unsettled := unsettled - found):
                break
        return writers

    def _may_credit(self, origin: Origin, lines: dict[Change, set[str]], files: dict[FileChange, _Lines]) -> bool:
        """A looser test than `_credit`'s, since lines that the files had already still count as new."""
        size = sum(_size(each.new) for each in files.values())
        others = {change: its for change, its in lines.items() if change.session_id not in origin.sessions}
        if not (origin.commit.looks_squashed or 10 * _sizes(lines).total() >= size):
            others = {change: its for change, its in others.items() if self._is_waiting(change, origin.commit)}
        return any(own >= _ENOUGH or 10 * own >= size for own in _sizes(others).values())

    def _credit(self, origin: Origin, lines: dict[Change, set[str]], size: int) -> None:
        """Name the sessions that wrote enough. `size` counts the characters of all the commit's new lines."""
        sizes, sure = _sizes(lines), {place.changes[0].path for place in origin.places if place.is_sure}
        in_checkout = {change.session_id for change in lines if change.path in sure}
        waiting = _sizes({change: its for change, its in lines.items() if self._is_waiting(change, origin.commit)})
        is_explained = 2 * sizes.total() >= size
        for session_id, own in sizes.most_common():
            # A few lines that were committed long ago may come back, when someone else rewrites the code around them.
            counted = own if is_explained or origin.commit.looks_squashed else waiting[session_id]
            is_much = is_explained and 5 * own >= size and own >= ENOUGH_OF_LITTLE[session_id in in_checkout]
            if counted >= _ENOUGH or is_much:
                origin.sessions.setdefault(session_id, "lines")
        origin.lines = {change: its for change, its in lines.items() if change.session_id in origin.sessions}

    def _is_waiting(self, change: Change, commit: Commit) -> bool:
        authored = as_iso(commit.authored - CLOCK_SECONDS)
        later = self.commit_calls.recorded.of_session(change.session_id)
        is_committed = any(change.time < (call.started_at or "") < authored and call.outcome == "ok" for call in later)
        return not is_committed and change.time >= as_iso(commit.authored - _WAITING_SECONDS)


def _other_sessions(origin: Origin) -> set[str]:
    """Those that changed its files and are not named yet."""
    return {change.session_id for place in origin.places for change in place.changes}.difference(origin.sessions)


def _lines_in(patch: bytes) -> _Lines:
    added, removed = (set(squeezed(b"\n".join(each.findall(patch)))) for each in (_ADDED, _REMOVED))
    return _Lines(set(filter(has_words, added - removed)), removed)


def _size(lines: Iterable[str]) -> int:
    return sum(map(len, lines))


def _sizes(lines: dict[Change, set[str]]) -> Counter[str]:
    sizes = Counter[str]()
    for change, its in lines.items():
        sizes[change.session_id] += _size(its)
    return sizes
