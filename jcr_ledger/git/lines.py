"""From lines of a file to the calls that wrote them.

Git says which commit brought a line. Among the calls before that commit, the line belongs to the one that wrote most of
its neighbours too, since a line such as `}` says nothing by itself.
"""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from jcr_ledger.errors import InputError
from jcr_ledger.git.calls import CLOCK_SECONDS, Calls, Change
from jcr_ledger.git.commits import Commit, as_iso, commits_of
from jcr_ledger.git.origins import ENOUGH_OF_LITTLE, Place, Tracer
from jcr_ledger.git.program import GitError, as_text
from jcr_ledger.git.repository import Repository
from jcr_ledger.git.written import has_words, squeezed
from jcr_ledger.plurals import count_of

# How many lines on each side count as neighbours.
_MARGIN = 40
# So many characters of neighbouring new lines show who wrote them, whatever else the commit added there.
_ENOUGH = 12

_BLAMED = re.compile(r"^([0-9a-f]{40,64}) \d+ (\d+)(?: \d+)?\n((?:[^\t].*\n)*)\t", re.MULTILINE)
_ESCAPE = re.compile(r'\\([\\"])')


class Stretch(NamedTuple):
    """Lines that have one origin. `commit` is None if they are not committed, and `change` if no call is known."""

    first: int
    last: int
    commit: Commit | None
    change: Change | None


class _Source(NamedTuple):
    """The commit that brought a line, the file's name then, and its commit and name before."""

    commit: str | None
    name: str
    previous: str | None


class File(NamedTuple):
    """`name` is None outside a repository."""

    path: Path
    name: str | None
    lines: list[str]


def read_file(repository: Repository | None, typed: str) -> File:
    """As it is on disk, or else in `HEAD`. If it is not here, the end of its name will do."""
    path = Path(typed).expanduser()
    name = repository.name_of(path) if repository else None
    if repository and not path.is_file() and name not in repository.files:
        found = [typed] if typed in repository.files else [n for n in repository.files if n.endswith(f"/{typed}")]
        if len(found) > 1:
            raise InputError(f"{typed} could be {' or '.join(found[:3])}. Give more of its path.")
        name, path = (found[0], repository.root / found[0]) if found else (None, path)
    content = path.read_bytes() if path.is_file() else None
    if content is None and repository and name:
        content = repository.contents([name]).get(name)
    if content is None:
        raise InputError(
            f"{typed}: no such file, so its lines are not known. Without :LINE, `blame` lists its changes."
        )
    return File(path.absolute(), name, _lines(content))


def _lines(content: bytes) -> list[str]:
    return as_text(content).removeprefix("\ufeff").removesuffix("\n").split("\n") if content else []


def _neighbourhood(file: File, first: int, last: int) -> range:
    if not 1 <= first <= last:
        raise InputError("Lines are counted from 1, and a range starts with the lower one, as in 40-52.")
    if last > len(file.lines):
        raise InputError(f"{file.name or file.path} has only {count_of(len(file.lines), 'line')}.")
    return range(max(first - 1 - _MARGIN, 0), min(last + _MARGIN, len(file.lines)))


def blame_without_git(calls: Calls, path: str, file: File, first: int, last: int) -> list[Stretch]:
    """Only the calls that changed this very path count. `path` is as the ledger spells it."""
    near, lines = _neighbourhood(file, first, last), squeezed("\n".join(file.lines))
    place = Place(calls.changes_before(path, time.time(), time.time(), is_thorough=True), is_sure=True)
    writers = _writers(calls, lines[near.start : near.stop], set(), [place], "~")
    return _stretches({at: (None, writer) for at, writer in zip(near, writers, strict=True)}, first, last)


def blame_lines(repository: Repository, tracer: Tracer, file: File, first: int, last: int) -> list[Stretch]:
    name, near, lines = file.name or "", _neighbourhood(file, first, last), squeezed("\n".join(file.lines))
    committed = _lines(repository.contents([name]).get(name, b""))
    in_head = _same_lines(squeezed("\n".join(committed)) if committed else [], lines)
    blamed = _git_blame(repository, name, [in_head[at] for at in near if at in in_head])
    uncommitted = _Source(None, name, f"HEAD:{name}")
    sources = {at: blamed.get(in_head.get(at, -1), uncommitted) for at in near}
    wanted = {sources[at] for at in range(first - 1, last)}
    commits = {each.hash: each for each in commits_of(repository, {each.commit for each in wanted if each.commit})}
    tracer.checkouts.add_names(each.name for each in wanted)
    found: dict[int, tuple[Commit | None, Change | None]] = {}
    for source in wanted:
        commit, now = commits.get(source.commit or ""), time.time()
        authored_at, committed_at = (commit.authored, commit.committed) if commit else (now, now)
        places = tracer.places_of(source.name, authored_at, committed_at, is_thorough=True)
        if commit and commit.is_by_bot and not tracer.commit_calls.makers(commit):
            places = []
        old = set(squeezed(_shown(repository, source.previous))) if places else set()
        authored = as_iso(commit.authored + CLOCK_SECONDS) if commit else "~"
        for is_its, group in groupby(near, key=lambda at: sources[at] == source):
            if is_its:
                hunk = list(group)
                writers = _writers(tracer.checkouts.calls, [lines[at] for at in hunk], old, places, authored)
                found |= {at: (commit, writer) for at, writer in zip(hunk, writers, strict=True)}
    return _stretches(found, first, last)


def _stretches(found: dict[int, tuple[Commit | None, Change | None]], first: int, last: int) -> list[Stretch]:
    groups = ((origin, list(group)) for origin, group in groupby(range(first, last + 1), lambda n: found[n - 1]))
    return [Stretch(numbers[0], numbers[-1], *origin) for origin, numbers in groups]


def _same_lines(old: list[str], new: list[str]) -> dict[int, int]:
    """For each line of `new` that `old` has too, its place there."""
    shortest = min(len(old), len(new))
    head = next((at for at in range(shortest) if old[at] != new[at]), shortest)
    tail = next((at for at in range(shortest - head) if old[-1 - at] != new[-1 - at]), shortest - head)
    middle = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail]).get_matching_blocks()
    blocks = [(0, 0, head), *((head + a, head + b, n) for a, b, n in middle), (len(old) - tail, len(new) - tail, tail)]
    return {b + step: a + step for a, b, size in blocks for step in range(size)}


def _git_blame(repository: Repository, name: str, places: list[int]) -> dict[int, _Source]:
    """Of `HEAD`, since blaming the file on disk would run the repository's filters."""
    if not places:
        return {}
    options = ("--line-porcelain", "-w", "--no-textconv", "--ignore-revs-file=", f"-L{places[0] + 1},{places[-1] + 1}")
    found = {}
    for commit, number, headers in _BLAMED.findall(repository.text_at_top("blame", *options, "HEAD", "--", name)):
        facts = {key: value for key, _, value in (line.partition(" ") for line in headers.split("\n"))}
        parent, _, earlier = facts.get("previous", "").partition(" ")
        previous = f"{parent}:{_unquoted(earlier)}" if parent else None
        found[int(number) - 1] = _Source(commit, _unquoted(facts["filename"]), previous)
    return found


def _unquoted(name: str) -> str:
    return _ESCAPE.sub(r"\1", name[1:-1]) if name.startswith('"') else name


def _shown(repository: Repository, file: str | None) -> str:
    try:
        return repository.text("cat-file", "blob", file) if file else ""
    except GitError:
        return ""  # The file is new.


class _Claim(NamedTuple):
    """A run of lines that a call wrote. Of two claims to a line, the greater wins."""

    is_sure: bool
    surely_added: bool
    # The last call that surely added a line comes highest, and of those that may have repeated it, the first.
    order: int
    change: Change
    first: int
    last: int


def _writers(calls: Calls, hunk: list[str], old: set[str], places: list[Place], authored: str) -> list[Change | None]:
    """For each of the lines that one commit added side by side. `old` holds those that the file had before."""
    counts = Counter(hunk)
    weights = [len(line) if has_words(line) and line not in old else 0 for line in hunk]
    is_unique = [weight > 0 and counts[line] == 1 for line, weight in zip(hunk, weights, strict=True)]
    claims: list[list[_Claim]] = [[] for _ in hunk]
    for changes, is_sure in places:
        for age, change in enumerate(changes):
            written = calls.written(change)
            if written.may_repeat and change.time > authored and not written.lines <= {*hunk, *old, ""}:
                continue
            for run in _runs(hunk, written.among(set(hunk), old)):
                is_plain = len(run) == len(hunk) or (not written.may_repeat and any(is_unique[at] for at in run))
                if sum(weights[at] for at in run) >= max(ENOUGH_OF_LITTLE[is_sure], 0 if is_plain else _ENOUGH):
                    order = age if written.may_repeat else -age
                    claim = _Claim(is_sure, not written.may_repeat, order, change, run[0], run[-1])
                    for at in run:
                        claims[at].append(claim)
    owners = {at: max(claims[at]) for at in range(len(hunk)) if is_unique[at] and claims[at]}
    owned = defaultdict(list)
    for at, claim in owners.items():
        owned[claim.change].append(at)

    def closeness(claim: _Claim, at: int) -> tuple[int, int, _Claim]:
        """A line that is not unique goes to the call that owns the nearest one that is."""
        nearest = min(
            (abs(at - own) for own in owned[claim.change] if claim.first <= own <= claim.last), default=len(hunk)
        )
        return -nearest, claim.last - claim.first, claim

    found = (owners.get(at) or max(its, key=partial(closeness, at=at), default=None) for at, its in enumerate(claims))
    return [claim and claim.change for claim in found]


def _runs(hunk: list[str], written: set[str]) -> Iterator[list[int]]:
    """The places of each unbroken run of written lines. A blank line breaks none."""
    for is_written, group in groupby(range(len(hunk)), lambda at: hunk[at] in written or not hunk[at]):
        if is_written:
            yield list(group)
