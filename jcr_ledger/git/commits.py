"""Commits as git describes them, and the lines that they add."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from jcr_ledger.git.program import NO_DIFF_PROGRAMS, GitError, run_git
from jcr_ledger.git.repository import Repository

# A larger file is taken to be generated.
MAX_FILE_BYTES = 1_000_000

# What a forge puts after the subject of a squashed pull request.
PULL_REQUEST = re.compile(r" \([#!]\d+\)$", re.MULTILINE)

_FORMAT = "--format=%x00%x01%H%x00%P%x00%an%x00%ae%x00%at%x00%ct%x00%B%x00"
_LISTED = re.compile("\0\x01([0-9a-f]{40,64})\0" + "([^\0]*)\0" * 6)
# Options of `git log` that choose no commits, and would change what is parsed here or start a program.
_LAYOUT = re.compile(
    r"--(?:oneline|graph|ext-diff|textconv|show-signature|remerge-diff|patch|(?:short|num)?stat"
    r"|(?:pretty|format|line-prefix|encoding|diff-merges|stat)(?:=.*)?)|-[pu]",
    re.DOTALL,
)
_BOT = re.compile(r"\[bot\]|(?:^|[\s<_-])bot[\s@]|^(?:dependabot|renovate|github.actions)\b", re.IGNORECASE)
_CHANGE = re.compile(r"([0-9a-f]{40,64})\0|:\d+ (\d+) (\w+) (\w+) \w+\0([^\0]*)\0")
_PATCH_HEADING = re.compile(rb"\nindex (\w+)\.\.(\w+).*(?:\n--- .*\n\+\+\+ .*)?")


class Commit(NamedTuple):
    """Amending, rebasing and cherry-picking keep the time at which it was authored, and renew the other."""

    hash: str
    parents: list[str]
    author: str
    email: str
    authored: int
    committed: int
    message: str

    @property
    def subject(self) -> str:
        return self.message.strip().partition("\n")[0]

    @property
    def is_by_bot(self) -> bool:
        return bool(_BOT.search(f"{self.author} <{self.email}"))

    @property
    def looks_squashed(self) -> bool:
        return bool(PULL_REQUEST.search(self.subject)) or "\n* " in self.message or self.subject.startswith("Squashed")

    def as_json(self) -> dict[str, str]:
        return {"commit": self.hash, "author": self.author, "time": as_iso(self.authored), "subject": self.subject}


class FileChange(NamedTuple):
    """`before` and `after` are the hashes of its contents, and all zeros where there is no file."""

    name: str
    before: str
    after: str


def as_iso(seconds: float) -> str:
    """As the ledger writes times."""
    moment = datetime.fromtimestamp(min(max(seconds, 0), 253_402_000_000), UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def as_seconds(timestamp: str | None) -> float | None:
    return datetime.fromisoformat(timestamp).timestamp() if timestamp else None


def list_commits(repository: Repository, arguments: Sequence[str]) -> list[Commit]:
    """The commits that `git log` lists for the user's arguments."""
    end = arguments.index("--") if "--" in arguments else len(arguments)
    options = [word for word in arguments[:end] if not _LAYOUT.fullmatch(word)]
    if any(word.partition("=")[0] == "--output" for word in options):
        raise GitError("--output would make git write a file. Redirect the output instead.")
    listing = repository.text("log", *NO_DIFF_PROGRAMS, "--no-notes", _FORMAT, *options, *arguments[end:])
    return [
        Commit(whole, parents.split(), author, email, int(authored or 0), int(committed or 0), message)
        for whole, parents, author, email, authored, committed, message in _LISTED.findall(listing)
    ]


def commits_of(repository: Repository, hashes: Iterable[str]) -> list[Commit]:
    wanted = list(hashes)
    return list_commits(repository, ["--no-walk=unsorted", "--no-follow", *wanted, "--"]) if wanted else []


def changed_files(repository: Repository, commits: Iterable[Commit]) -> dict[str, list[FileChange]]:
    """By commit. A merge changes none, and nor does the edge of a shallow clone, whose parents are not known."""
    hashes = "".join(f"{each.hash}\n" for each in commits if each.parents or not repository.is_shallow)
    listing = repository.text("diff-tree", "--stdin", "--root", "-r", "-z", "--no-renames", stdin=hashes)
    changes: dict[str, list[FileChange]] = defaultdict(list)
    commit = ""
    for heading, mode, before, after, name in _CHANGE.findall(listing):
        commit = heading or commit
        # Submodules have another mode.
        if name and mode != "160000":
            changes[commit].append(FileChange(name, before, after))
    return changes


def patches_of(repository: Repository, wanted: dict[str, list[FileChange]]) -> dict[tuple[str, str], bytes]:
    """By a file's hashes before and after, its patch, in which only the lines that changed start with `+` or `-`.

    Files that are very large, or that a partial clone lacks, are left out.
    """
    sizes = repository.sizes(blob for changes in wanted.values() for each in changes for blob in each[1:])

    def is_readable(change: FileChange) -> bool:
        return all(not blob.strip("0") or sizes.get(blob, MAX_FILE_BYTES) < MAX_FILE_BYTES for blob in change[1:])

    # Git gives up at the first file that it lacks, so a commit that has one is compared by itself.
    whole = [commit for commit, changes in wanted.items() if all(map(is_readable, changes))]
    batches: list[tuple[list[str], list[str]]] = [(whole, [])] if whole else []
    for commit in wanted.keys() - whole:
        names = [f":(top,literal){each.name}" for each in wanted[commit] if is_readable(each)]
        batches += [([commit], names[at : at + 200]) for at in range(0, len(names), 200)]
    patches = {}
    for hashes, names in batches:
        options = ("--stdin", "--root", "-r", "-p", "-U0", "--full-index", "--no-renames", "--diff-filter=AM")
        asked = "\n".join([*hashes, ""]).encode()
        patch = run_git(repository.folder, "diff-tree", *options, *NO_DIFF_PROGRAMS, "--", *names, stdin=asked)
        parts = _PATCH_HEADING.split(patch)
        for before, after, changes in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
            patches[before.decode(), after.decode()] = changes
    return patches
