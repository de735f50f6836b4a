"""From a commit to the calls that ran git to make it.

Only `git commit`, `merge` and `revert` count. A rebase or a cherry-pick carries over what someone else wrote, and any
other command that prints a hash has only read it.
"""

import re
from collections.abc import Callable, Container, Iterator
from functools import cache
from typing import NamedTuple

from jcr_ledger.audit.patterns import PLACEHOLDER
from jcr_ledger.clients.actions import Action
from jcr_ledger.clients.call_effects import effects_of
from jcr_ledger.derive.commit_calls import ANNOUNCED
from jcr_ledger.effects.found import is_known, shown
from jcr_ledger.effects.options import split
from jcr_ledger.git.calls import CLOCK_SECONDS
from jcr_ledger.git.checkouts import Checkouts
from jcr_ledger.git.commit_calls import CommitCall, RecordedCommitCalls
from jcr_ledger.git.commits import Commit, as_iso
from jcr_ledger.git.squashes import TELLING_LENGTH, quoted_subjects
from jcr_ledger.git.written import squeezed

# Some clients note a call only when it is over, and some commands go on in the background.
_SLACK_SECONDS = 120
# A call may wait this long for approval, or for a hook of git's.
_LONGEST_SECONDS = 12 * 3600
# A branch may wait this long to be squashed.
_SQUASH_SECONDS = 60 * 86400

_HASH = re.compile(r"(?<![0-9a-f])[0-9a-f]{7}")


class _Asked(NamedTuple):
    """What a call told git. The lines of its messages are `squeezed`."""

    # `commit`, `merge`, `revert`, or `carry` for any that carries commits over.
    commands: set[str]
    lines: set[str]
    subjects: set[str]
    # Whether a message came from somewhere that the call does not show, or from git itself.
    has_unseen_message: bool
    merged: list[str]
    folders: set[str]

    @property
    def commits(self) -> bool:
        return bool(self.commands - {"carry"})


class CommitCalls:
    def __init__(self, checkouts: Checkouts) -> None:
        self._calls = checkouts.calls
        self.recorded, self._name_of = RecordedCommitCalls(self._calls.db), cache(checkouts.name_of)
        asked_of: Callable[..., _Asked] = cache(_asked_of)
        self._asked = cache(lambda seq: asked_of(*self._calls.actions(seq)))

    def makers(self, commit: Commit) -> dict[CommitCall, str]:
        """Each call that made the commit, or the one that it was rewritten from, and what shows that."""
        found = dict.fromkeys(self._announcers(commit), "hash")
        for moment in dict.fromkeys((commit.committed, commit.authored)):
            if not any(call.seconds_from(moment) <= CLOCK_SECONDS for call in found):
                found = self._made_at(commit, moment, is_only_hope=not found) | found
        return found

    def _announcers(self, commit: Commit) -> Iterator[CommitCall]:
        for call, short, subject in self.recorded.announcing(commit.hash):
            asked, is_timely = self._asked(call.seq), call.seconds_from(commit.committed) <= _SLACK_SECONDS
            # Seven digits alone would be some other repository's now and then.
            if not (commit.hash.startswith(short) and asked.commits and (is_timely or _begins(commit, subject))):
                continue
            is_new = call.seconds_from(commit.authored) <= _SLACK_SECONDS
            if _gives_message(asked, commit) or is_new or (asked.has_unseen_message and "carry" not in asked.commands):
                yield call

    def _made_at(self, commit: Commit, moment: int, is_only_hope: bool) -> dict[CommitCall, str]:
        since, until = as_iso(moment - _SLACK_SECONDS), as_iso(moment + _SLACK_SECONDS)
        near = self.recorded.running(since, until, started_since=as_iso(moment - _LONGEST_SECONDS))
        for call in sorted(near, key=lambda call: (call.seconds_from(moment), call.outcome != "ok")):
            is_during = call.seconds_from(moment) <= CLOCK_SECONDS
            may_be_late = is_only_hope and call.outcome != "error"
            if (is_during or may_be_late) and (basis := self._basis(call, commit, is_during)):
                return {call: basis}
        return {}

    def _basis(self, call: CommitCall, commit: Commit, is_during: bool) -> str | None:
        asked = self._asked(call.seq)
        if not asked.commits:
            return None
        announced = ANNOUNCED.findall(call.output)
        is_named = _gives_message(asked, commit) or (
            asked.has_unseen_message and "carry" not in asked.commands and any(_begins(commit, s) for _, s in announced)
        )
        if is_named and commit.hash[:7] in _HASH.findall(call.output):
            return "hash"
        if is_named:
            # Git named another commit, or the words are common: then it takes the folder to show that it is ours.
            is_doubtful = bool(announced) or len(commit.subject) < TELLING_LENGTH or not is_during
            was_rewritten = commit.authored != commit.committed and is_during
            is_sure = not is_doubtful or was_rewritten or self._ran_here(asked)
            return "message" if is_sure and not (commit.is_by_bot and not is_during) else None
        if not (is_during and asked.has_unseen_message) or commit.is_by_bot:
            return None
        output = (call.longer_result and self._calls.values.whole(call.longer_result)) or call.output
        if len(commit.parents) > 1 and "merge" in asked.commands:
            is_that_merge = any(f"'{branch}'" in commit.subject for branch in asked.merged)
            return "message" if is_that_merge and self._ran_here(asked) else None
        is_printed = commit.hash[:7] in _HASH.findall(output)
        return "hash" if is_printed and not asked.commands & {"carry", "merge"} else None

    def _ran_here(self, asked: _Asked) -> bool:
        return any(self._name_of(folder) is not None for folder in asked.folders)

    def quoted_in(self, commit: Commit, changers: Container[str]) -> Iterator[str]:
        """The sessions that made a commit whose subject this one quotes. `changers` changed its files."""
        since, until = as_iso(commit.authored - _SQUASH_SECONDS), as_iso(commit.committed)
        for subject in sorted(quoted_subjects(commit)):
            for call in self.recorded.with_subject(subject, since, until):
                asked = self._asked(call.seq)
                if squeezed(subject)[0] in asked.subjects and (call.session_id in changers or self._ran_here(asked)):
                    yield call.session_id

    def commits_anything(self, call: CommitCall) -> bool:
        return call.outcome != "error" and self._asked(call.seq).commits


def _asked_of(actions: tuple[Action, ...], cwd: str | None) -> _Asked:
    commands, texts, merged, folders, has_unseen_message = set(), [], [], set(), False
    for action in actions:
        effects = effects_of(action, cwd)
        for run in effects.runs:
            words = split(run.words, "C c git-dir work-tree", in_order=True).operands
            if run.program == "(tool)" and words[0].split("_")[-2:] == ["git", "commit"]:
                words = ["commit", *(f"--message={value}" for value in words[1:])]
            elif run.program != "git" or not words:
                continue
            given = split(words, "m message F file C c author date s X")
            if words[0] in ("cherry-pick", "rebase", "am", "pull"):
                commands.add("carry")
            if words[0] not in ("commit", "merge", "revert") or given.has("dry-run help abort"):
                continue
            commands.add(words[0])
            folders.add(shown(run.folder or ""))
            merged += given.operands if words[0] == "merge" else []
            messages = given.values("m message") if words[0] != "revert" else []
            if given.has("F file"):
                messages += [*(each.added for each in effects.changes if each.action == "write"), run.stdin]
            has_unseen_message |= not messages or not all(map(is_known, messages))
            texts.append(shown("\n".join(messages)).strip())
    lines, subjects = set(squeezed("\n".join(texts))) - {""}, {squeezed(text)[0] for text in texts}
    return _Asked(commands, lines, subjects, has_unseen_message, merged, folders)


def _gives_message(asked: _Asked, commit: Commit) -> bool:
    subject = squeezed(commit.subject)[0]
    return subject in asked.lines or any(_fits(line, subject) for line in asked.lines if PLACEHOLDER.search(line))


def _begins(commit: Commit, printed: str) -> bool:
    """Whether git printed this commit's subject. It joins the lines of the first paragraph, and a preview cuts it."""
    subject, printed = "".join(squeezed(commit.message.strip().partition("\n\n")[0])), squeezed(printed)[0]
    is_cut = len(printed) >= TELLING_LENGTH and subject.startswith(printed)
    return is_cut or _fits(printed.replace("\\", ""), subject.replace("\\", ""))


def _fits(redacted: str, line: str) -> bool:
    pieces = PLACEHOLDER.split(redacted)[::2]
    if len(pieces) == 1:
        return redacted == line
    return any(pieces) and line.startswith(pieces[0]) and line.endswith(pieces[-1]) and all(p in line for p in pieces)
