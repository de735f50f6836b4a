"""The hashes that `git diff` prints of files in the work tree. One confirms a content, or shows that it is wrong."""

import hashlib
import re
from collections.abc import Iterator
from typing import NamedTuple

from jcr_ledger.effects.found import Effects, Run
from jcr_ledger.effects.options import split
from jcr_ledger.effects.paths import lies_in
from jcr_ledger.recover.calls import RecordedCall

_HEADER = re.compile(
    r"^diff --git a/.+ b/(.+)\n(?:\w+ (?:file )?mode \d+\n)*index \w+\.\.([0-9a-f]{7,64})\b", re.MULTILINE
)
_ONLY_LOOK = (
    "cd", "echo", "printf", "head", "tail", "cat", "grep", "rg", "wc", "sed", "nl", "ls", "git diff", "git status",
    "git add", "git branch", "git log", "git show", "git rev-parse",
)  # fmt: skip
_QUIET = frozenset({"--stat", "--check", "--name-only", "--name-status", "--numstat", "--shortstat", "--quiet"})


class PrintedHash(NamedTuple):
    call: RecordedCall
    # As short as git printed it.
    start: str

    def is_of(self, content: bytes) -> bool:
        blob = b"blob %d\0%s" % (len(content), content)
        return any(hashlib.new(name, blob).hexdigest().startswith(self.start) for name in ("sha1", "sha256"))


def printed_hashes(call: RecordedCall, effects: Effects, output: str, path: str) -> Iterator[PrintedHash]:
    """Only from a command whose every diff is of the work tree, and which changes nothing after the first."""
    runs = [(run, _git_words(run)) for run in effects.runs if not run.started]
    diffs = [run for run, words in runs if words[:1] == ["diff"] and _QUIET.isdisjoint(words)]
    if not diffs or any(_shows_other_diffs(words) for _, words in runs):
        return
    later = runs[[run for run, _ in runs].index(diffs[0]) :]
    if any(run.changes or " ".join([run.program, *words[:1]]) not in _ONLY_LOOK for run, words in later):
        return
    for name, start in _HEADER.findall(output):
        top = path.replace("\\", "/").removesuffix(f"/{name}")
        if len(top) < len(path) and all(lies_in((run.folder or "").replace("\\", "/"), top) for run in diffs):
            yield PrintedHash(call, start)


def _git_words(run: Run) -> list[str]:
    return split(run.words, "C c", in_order=True).operands if run.program == "git" else []


def _shows_other_diffs(words: list[str]) -> bool:
    if not words or ("-p" not in words and not _QUIET.isdisjoint(words)):
        return False
    return "-p" in words or words[0] == "show" or (words[0] == "diff" and not _is_of_work_tree(words))


def _is_of_work_tree(words: list[str]) -> bool:
    """With two revisions, or with the index, the new side is not the file."""
    given = split(words[: words.index("--")] if "--" in words else words)
    revisions = [word for word in given.operands if ".." in word or not re.search(r"\.\w+\Z|/\Z", word)]
    return (
        not given.has("cached staged R no-index") and len(revisions) < 2 and not any(".." in each for each in revisions)
    )
