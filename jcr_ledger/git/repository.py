"""The repository that a folder lies in."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from io import BytesIO
from pathlib import Path

from jcr_ledger.git.program import GitError, as_text, run_git


class Repository:
    """A file's *name* is its path from the top of the repository, with forward slashes."""

    def __init__(self, folder: Path | None = None) -> None:
        """Raises `GitError`, which says what is missing, without git or outside a repository."""
        self.folder = folder or Path.cwd()
        asked = self.text("rev-parse", "--is-shallow-repository", "--show-cdup").splitlines()
        self.is_shallow = asked[0] == "true"
        self.root = self.folder.joinpath(*asked[1:]).resolve()

    def text(self, *arguments: str, stdin: str = "") -> str:
        return as_text(run_git(self.folder, *arguments, stdin=stdin.encode(errors="replace")))

    def text_at_top(self, *arguments: str) -> str:
        """For a command that is given a file's name."""
        return as_text(run_git(self.root, *arguments))

    def commit_named(self, revision: str) -> str | None:
        """The whole hash of the commit that the user's words name."""
        try:
            return self.text("rev-parse", "--verify", "-q", "--end-of-options", f"{revision}^{{commit}}").strip()
        except GitError:
            return None

    def name_of(self, path: Path) -> str | None:
        """The name of a path on this machine, which need not exist. The top is ``, and outside is None."""
        whole = self.folder / path
        whole = whole.resolve() if whole.is_dir() else whole.parent.resolve() / whole.name
        return "/".join(whole.relative_to(self.root).parts) if whole.is_relative_to(self.root) else None

    @cached_property
    def files(self) -> dict[str, str]:
        """The hash of each file in `HEAD`, by name."""
        if not self.commit_named("HEAD"):
            return {}
        listing = self.text("ls-tree", "-r", "-z", "--full-tree", "HEAD")
        return {name: blob for blob, name in re.findall(r"\d+ blob (\w+)\t([^\0]+)\0", listing)}

    def contents(self, names: Sequence[str]) -> dict[str, bytes]:
        """Those of the files that `HEAD` has, as git stores them."""
        blobs = self.blobs(self.files[name] for name in names if name in self.files)
        return {name: blobs[self.files[name]] for name in names if self.files.get(name) in blobs}

    def blobs(self, hashes: Iterable[str]) -> dict[str, bytes]:
        """The contents that have these hashes. A partial clone may lack some."""
        present = list(self.sizes(hashes))
        asked = "".join(f"{each}\n" for each in present).encode()
        answer = BytesIO(run_git(self.root, "cat-file", "--batch", stdin=asked) if present else b"")
        return {each: answer.read(int(answer.readline().split()[-1]) + 1)[:-1] for each in present}

    def sizes(self, hashes: Iterable[str]) -> dict[str, int]:
        """In bytes, of those objects that are present."""
        asked = "".join(f"{each}\n" for each in set(hashes) if each.strip("0"))
        if asked and self._is_partial:
            # Asked about an object that it would have fetched, `cat-file` gives up. This lists the others.
            asked = self.text("rev-list", "--objects", "--no-object-names", "--missing=allow-any",
                              "--ignore-missing", "--stdin", stdin=asked)  # fmt: skip
        answer = self.text("cat-file", "--batch-check", stdin=asked) if asked else ""
        return {each: int(size) for each, size in re.findall(r"(\w+) blob (\d+)", answer)}

    @cached_property
    def _is_partial(self) -> bool:
        return bool(re.search(r"\.promisor=true|extensions\.partialclone=", self.text("config", "--list", "--local")))

    @cached_property
    def worktrees(self) -> list[str]:
        """This checkout's folder, and those of the others that share its objects."""
        listed = re.findall(r"^worktree (.+)", self.text("worktree", "list", "--porcelain"), re.MULTILINE)
        return list(dict.fromkeys([str(self.root), *listed]))

    @cached_property
    def remotes(self) -> list[str]:
        """The address of each remote."""
        return list(dict.fromkeys(re.findall(r"\t(.+) \(fetch\)", self.text("remote", "-v"))))


def current_repository() -> Repository | None:
    """For a job that can do without one."""
    try:
        return Repository()
    except GitError:
        return None
