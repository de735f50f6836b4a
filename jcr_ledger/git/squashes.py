"""A squash quotes the subjects of the commits in it. This finds the calls that may have made those."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from jcr_ledger.git.commits import PULL_REQUEST, Commit

# A shorter subject, such as `wip`, could be anyone's.
TELLING_LENGTH = 16
# So could one that has no other words than these.
_STOCK_WORDS = frozenset(
    """
    a add additional address addressed after again all and apply branch bug bugs build bump change changelog changes
    check checks chore ci clean cleanup code comment comments commit conflict conflicts dependencies deps docs
    documentation error errors failing failures feat feedback file files findings fix fixed fixes flaky for format
    formatting from import imports in initial into issue issues lint linter linting lock lockfile main master merge
    minor more of pr readme refactor remove resolve review run small some style suggestion suggestions test tests the
    to type types typo typos unit unused up update updated version warning warnings wip with
    """.split()  # noqa: SIM905
)
# Where a subject may begin or be interrupted in a call's input, which is JSON.
_BREAK = re.compile(r"""\\+n|\\*["'`$]""")
_SEARCHED_CHARACTERS, _KEY_LENGTH = 400, 24


def quoted_subjects(commit: Commit) -> set[str]:
    """The lines of its message that could tell whose commit they were the subject of."""
    lines = (line.strip().removeprefix("* ") for line in PULL_REQUEST.sub("", commit.message).splitlines())
    return {
        line
        for line in lines
        if len(line) >= TELLING_LENGTH and not _STOCK_WORDS.issuperset(re.findall(r"[^\W\d]+", line.lower()))
    }


class SubjectIndex:
    """Quicker than parsing every command, and as good for ruling calls out."""

    def __init__(self, inputs: Iterable[tuple[int, str]]) -> None:
        """`inputs` are each call's number and input."""
        self._calls, alike = defaultdict[str, set[int]](set), defaultdict(list)
        for seq, text in inputs:
            alike[text].append(seq)
        for text, seqs in alike.items():
            for after in text.split("commit ")[1:]:
                for key in _keys(after[:_SEARCHED_CHARACTERS]):
                    self._calls[key].update(seqs)

    def calls_with(self, subject: str) -> set[int]:
        return self._calls.get(next(_keys(subject), ""), set())


def _keys(text: str) -> Iterator[str]:
    return (part[:_KEY_LENGTH] for part in _BREAK.split(text) if len(part) >= TELLING_LENGTH // 2)
