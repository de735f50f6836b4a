"""The files in `HEAD` of the current repository, which supply what the calls do not show."""

import re
import sqlite3
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache, cached_property
from typing import NamedTuple

from jcr_ledger.effects.paths import is_windows, lies_in
from jcr_ledger.git.checkouts import Checkouts
from jcr_ledger.git.program import NO_DIFF_PROGRAMS, GitError, as_text, run_git
from jcr_ledger.git.repository import Repository
from jcr_ledger.record.event import utc_text

_CHANGE = re.compile(r"^(\w+) (\d{1,11})\n+:\d+ \d+ (\w+) (\w+) ", re.MULTILINE)


class Base(NamedTuple):
    """A file as a commit has it. `time` is when it became so, and empty if that was before any call touched it."""

    commit: str
    text: str
    time: str = ""
    # Git has no version as old as the one that was asked for.
    is_newer: bool = False


class _Change(NamedTuple):
    commit: str
    time: str
    old_blob: str
    new_blob: str


class Committed:
    def __init__(self, db: sqlite3.Connection, repository: Repository, redact: Callable[[str], str]) -> None:
        self.repository, self.redact = repository, redact
        self.checkouts = Checkouts(db, repository, redact)
        self._changes, self._blob = cache(self._changes_of), cache(self._text_of_blob)

    def text_of(self, path: str) -> str | None:
        """For a path in the ledger, in any checkout. None if `HEAD` has no such file, or it is not UTF-8."""
        blob = self.repository.files.get(self.checkouts.name_of(path) or "")
        return self._blob(blob) if blob else None

    def texts_in(self, folder: str, ending: str, most: int) -> list[str]:
        """Of some files with that ending in a folder of the ledger."""
        if (top := self.checkouts.name_of(folder)) is None:
            return []
        alike = (name for name in self.repository.files if name.endswith(f".{ending}"))
        names = [name for name in alike if name.rpartition("/")[0] == top][:most]
        return list(map(as_text, self.repository.contents(names).values()))

    def adds_cr(self, path: str) -> bool:
        """Whether git checks the file out with CRLF, though it stores LF."""
        if (name := self.checkouts.name_of(path)) is None:
            return False
        # The setting is this machine's, so it says nothing of a session that ran elsewhere.
        is_automatic = self._converts and (is_windows(path) or lies_in(path, self.redact(str(self.repository.root))))
        if not is_automatic and not self._has_crlf_rule:
            return False
        answer = run_git(
            self.repository.root, "check-attr", "-z", "--stdin", "text", "eol", stdin=name.encode(errors="replace")
        )
        text, eol = as_text(answer).split("\0")[2::3]
        return text != "unset" and (eol == "crlf" or (is_automatic and eol != "lf"))

    @cached_property
    def _converts(self) -> bool:
        return self.repository.text("config", "--default", "", "--get", "core.autocrlf").strip().lower() == "true"

    @cached_property
    def _has_crlf_rule(self) -> bool:
        names = [name for name in self.repository.files if name.endswith(".gitattributes")]
        return any(b"eol=crlf" in each for each in self.repository.contents(names).values())

    def base(self, path: str, since: str, time: str) -> Base | None:
        """The file in `HEAD`, or as it stood at `time` if later commits changed it. Git reads back to `since`."""
        if (text := self.text_of(path)) is None:
            return None
        changes = self._changes(self.checkouts.name_of(path), since)
        later = [each for each in changes if each.time > time]
        earlier = changes[changes.index(later[-1]) + 1 :] if later else changes
        if not later:
            return Base(self._head, text, earlier[0].time if earlier else "")
        if not later[-1].old_blob.strip("0"):
            return Base(later[-1].commit, self._blob(later[-1].new_blob) or text, is_newer=True)
        older = self._blob(later[-1].old_blob)
        return None if older is None else Base(f"{later[-1].commit}^", older, earlier[0].time if earlier else "")

    @cached_property
    def _head(self) -> str:
        return self.repository.commit_named("HEAD") or "HEAD"

    def _changes_of(self, name: str, since: str) -> list[_Change]:
        """Newest first. `name` is one that git listed, and `since` is passed as a number."""
        try:
            seconds = max(int(datetime.fromisoformat(since).timestamp()), 1)
        except ValueError:
            seconds = 1
        listing = self.repository.text(
            "log", f"--max-age={seconds}", "--first-parent", "-m", "--raw", "--no-abbrev", "--no-renames",
            "--no-follow", *NO_DIFF_PROGRAMS, "--format=%H %at", "HEAD", "--", f":(top,literal){name}",
        )  # fmt: skip
        return [
            # Git counts whole seconds. A call in the same second more likely led to the commit than followed it.
            _Change(commit, utc_text(datetime.fromtimestamp(int(time) + 0.999, UTC)), old, new)
            for commit, time, old, new in _CHANGE.findall(listing)
        ]

    def _text_of_blob(self, blob: str) -> str | None:
        try:
            return run_git(self.repository.root, "cat-file", "blob", blob).decode()
        except (UnicodeDecodeError, GitError):
            return None
