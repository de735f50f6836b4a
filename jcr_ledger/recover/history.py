"""One file through time: its steps replayed from the last whole sight of it, or else from git."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import groupby, islice

from jcr_ledger.privacy.people import as_stored
from jcr_ledger.recover.calls import END, Call, Calls, Moment
from jcr_ledger.recover.committed import Base, Committed
from jcr_ledger.recover.draft import GAP, Doubt, Draft, Source
from jcr_ledger.recover.editing import hunks_of
from jcr_ledger.recover.finding import paths_below
from jcr_ledger.recover.placeholders import Placeholders
from jcr_ledger.recover.steps import FileStep
from jcr_ledger.recover.tool_steps import steps_of
from jcr_ledger.recover.unseen import Unseen

# How many calls are replayed at most, and how many copies and moves are followed back.
MOST_CALLS, MOST_MOVES = 500, 8
_SUSPECTS_NAMED, _TRIES = 3, 30
_CHANGES = ("edit", "append")


@dataclass(frozen=True)
class Version:
    path: str
    # None if nothing is known.
    content: str | None = None
    doubts: tuple[Doubt, ...] = ()
    sources: tuple[Source, ...] = ()
    # The call that took this content away, where the last known one was asked for.
    lost_to: Call | None = None

    @property
    def is_exact(self) -> bool:
        return self.content is not None and not self.doubts

    @property
    def bytes(self) -> bytes:
        return (self.content or "").encode(errors="replace")

    @property
    def line_count(self) -> int | None:
        return None if self.content is None else len(self.bytes.splitlines())

    @property
    def last_call(self) -> Call | None:
        return next((source.call for source in reversed(self.sources) if source.call), None)


class Recovery:
    """Keep one for many files: it holds what they share."""

    def __init__(self, db: sqlite3.Connection, committed: Committed | None) -> None:
        self.calls, self.committed = Calls(db), committed
        self.unseen = Unseen(self.calls)

    def history(self, path: str, moves: int = 0) -> "History":
        return History(self, path, moves)


class History:
    def __init__(self, recovery: Recovery, path: str, moves: int) -> None:
        self._recovery, self.path, self._moves = recovery, path, moves
        self.calls = recovery.calls.at_path(path)
        self._steps = cache(self._steps_of)
        self._copied = cache(self._copied_by)

    @cached_property
    def _in_git(self) -> str | None:
        return self._recovery.committed.text_of(self.path) if self._recovery.committed else None

    @cached_property
    def _placeholders(self) -> Placeholders:
        committed = self._recovery.committed
        return Placeholders(self._in_git or "", committed.redact if committed else str)

    def _steps_of(self, call: Call) -> list[FileStep]:
        return list(map(self._placeholders.fill, steps_of(call, self._recovery.calls.kept(call.seq), self.path)))

    def at(self, until: Moment) -> Version:
        """The file just before that moment."""
        return self._finished(self._draft_at(until))

    def last(self, until: Moment = END) -> Version:
        """The last content that is known, before whatever deleted the file, emptied it or put git's version there."""
        lost_to = None
        for call in reversed([call for call in self.calls if call.moment < until][-MOST_CALLS:]):
            steps = self._steps(call)
            if steps and _is_loss(steps[-1]):
                lost_to = call
                # The call may have written the file before it took it away, or carry what it held.
                if any(step.how != steps[-1].how or step.shown.before for step in steps):
                    draft = self._built(self._steps_before(call.moment) + steps[:-1], call.moment, steps[-1])
                    if draft.text is not None:
                        return replace(self._finished(draft), lost_to=call)
                until = call.moment
            elif steps:
                suspects = self._recovery.unseen.between(self.path, self.calls, call.moment, until)
                if loss := next((each.call for each in suspects if each.discards and each.call.seq != call.seq), None):
                    lost_to, until = loss, loss.moment
                if (version := self.at(until)).content is not None:
                    return replace(version, lost_to=lost_to)
                break
        else:
            return self.at(until) if lost_to else Version(self.path)
        # What was written after a loss may be unknown, where what was lost is not.
        losses = (each for each in reversed(self.calls) if each.moment < call.moment)
        earlier = next((each for each in islice(losses, MOST_CALLS) if any(map(_is_loss, self._steps(each)))), None)
        return self.last((earlier.time, earlier.seq + 1)) if earlier else version

    def versions(self, until: Moment = END, most: int = MOST_CALLS) -> Iterator[tuple[Call, str, Version]]:
        """Each content that differs from the one before, oldest first, with the call and how that made or showed it."""
        last: str | None = None
        for call in [call for call in self.calls if call.moment < until][-most:]:
            if not (steps := self._steps(call)):
                continue
            found = [(steps[-1].how, self.at((call.time, call.seq + 1)))]
            if steps[0].how != "read" and (last is None or steps[0].shown.before):
                found.insert(0, ("original", self.at(call.moment)))  # type: ignore[arg-type]
            for how, version in found:
                if version.content != last or (how in ("delete", "discard") and last is not None):
                    yield call, how, version
                last = version.content

    def was_edited(self, until: Moment) -> bool:
        """Whether it is a file that the agent worked on, and was still there, even if its content is unknown."""
        hows = [step.how for step in self._steps_before(until)]
        return any(how in ("edit", "append", "unknown") for how in hows) and (until == END or hows[-1] != "delete")

    def is_folder(self) -> bool:
        """For one that no call names a file in: whether it is a folder that was copied or moved here."""
        return any(paths_below(self._recovery.calls.db, origin) for _, origin in self.origins())

    def origins(self) -> set[tuple[Call, str]]:
        """The calls that copied or moved something here, each with where from."""
        sql = "SELECT 1 FROM summary_effects WHERE seq = ? AND +kind = 'file' AND label IN ('move_to', 'write')"
        arrivals = (
            call for call in self.calls[-MOST_CALLS:] if self._recovery.calls.db.execute(sql, (call.seq,)).fetchone()
        )
        return {(call, step.origin) for call in arrivals for step in self._steps(call) if step.origin}

    def _steps_before(self, until: Moment) -> list[FileStep]:
        """Back to the last step that shows all of the file, and to the one before, which may show its line endings."""
        steps: list[FileStep] = []
        wholes = 0
        for call in islice((call for call in reversed(self.calls) if call.moment < until), MOST_CALLS):
            steps[:0] = self._steps(call)
            wholes += any(step.shows_whole for step in self._steps(call))
            sights = (each for step in self._steps(call) for each in step.shown.before)
            if wholes > 20 or (wholes and any(step.shows_whole for step in self._steps(call)) and not any(
                each.hides_cr or each.hides_final_newline for each in sights
            )):  # fmt: skip
                break
        return steps

    def _draft_at(self, until: Moment) -> Draft:
        following = (step for call in self.calls if call.moment >= until for step in self._steps(call))
        upcoming = next(following, None) if until != END else None
        steps = self._steps_before(until)
        if upcoming and upcoming.call.seq == until[1]:
            return self._built(steps, until, upcoming)
        draft = self._built(steps, until)
        if upcoming and not draft.is_gone and not (draft.is_whole and not draft.doubts):
            return self._in_hindsight(draft, until, upcoming)
        return draft

    def _in_hindsight(self, draft: Draft, until: Moment, upcoming: FileStep) -> Draft:
        """The next sight of the whole file confirms a content that was in doubt, or stands in for an unknown one."""
        later = draft.before(upcoming)
        if later.seen != upcoming.call.moment or not later.is_whole or later.doubts:
            return draft
        suspects = self._recovery.unseen.between(self.path, self.calls, until, upcoming.call.moment)
        if later.text == draft.text and not any(suspects):
            return later
        if draft.is_whole:
            return draft
        return later.doubting("changed", "this is how it was found later, by the next call to show it", upcoming.call)

    def _built(self, steps: list[FileStep], until: Moment, upcoming: FileStep | None = None) -> Draft:
        """From the calls alone, unless git has the file as it was after they last showed all of it."""
        draft = self._replayed(Draft(likeness=self._in_git), steps, upcoming)
        if not draft.is_gone and steps and (base := self._base(steps, until)):
            is_stale = draft.seen[0] < base.time
            if not draft.is_whole or _misfits(draft) or is_stale:
                draft = _better(draft, self._from_git(base, steps, upcoming), is_stale)
        if draft.text is None:
            return draft
        suspects = self._recovery.unseen.between(self.path, self.calls, draft.seen, until)
        if draft.sources[:1] and draft.sources[0].how == "git":
            # Until the first edit, what git does to the work tree only brings it to some commit.
            edited = min((each.call.moment for each in draft.sources if each.call), default=until)
            suspects = (each for each in suspects if not each.is_git or each.call.moment > edited)
        for suspect in islice(suspects, _SUSPECTS_NAMED):
            draft = draft.doubting("changed", suspect.why, suspect.call)
        return draft

    def _base(self, steps: list[FileStep], until: Moment) -> Base | None:
        time = steps[-1].call.time if until == END else until[0]
        return self._recovery.committed and self._recovery.committed.base(self.path, self.calls[0].time, time)

    def _replayed(
        self, draft: Draft, steps: list[FileStep], upcoming: FileStep | None, most_misfits: int = -1
    ) -> Draft:
        for step in steps:
            draft = (self._copied(step.call, step.origin) if step.origin else draft).before(step).after(step)
            if 0 <= most_misfits < _misfits(draft):
                return draft
        return draft.before(upcoming) if upcoming and not upcoming.origin else draft

    def _copied_by(self, call: Call, origin: str) -> Draft:
        if self._moves == MOST_MOVES or origin == self.path:
            return Draft()
        history = self._recovery.history(origin, self._moves + 1)
        # The same command may have written the file that it then moved.
        own = history._steps(call)
        own = own[: next((at for at, step in enumerate(own) if step.how == "delete"), len(own))]
        draft = history._built(history._steps_before(call.moment) + own, call.moment)
        if own and not any(step.how == "delete" for step in history._steps(call)):
            draft = draft.doubting("changed", "one command both changed and copied the file that this came from", call)
        return draft.emptied() if draft.text is None else replace(draft, seen=call.moment)

    def _from_git(self, base: Base, steps: list[FileStep], upcoming: FileStep | None) -> Draft | None:
        """The edits since the commit are added. If they misfit, the first few may be in it, or on another branch."""
        text = as_stored(base.text)
        start = next((at for at, step in enumerate(steps) if step.call.time > base.time), len(steps))
        start = max([start, *(at + 1 for at, step in enumerate(steps) if step.how == "discard")])
        if any(step.how == "delete" or (step.shows_whole and step.how != "read") for step in steps[start:]):
            return None
        edits = [at for at, step in enumerate(steps) if at >= start and step.how in _CHANGES]
        # Each try starts just after an edit, at the first read that follows it, or at the next edit.
        firsts = [start, *(at for edit in edits[-_TRIES:] for at in (edit, edit + 1))]
        best: tuple[Draft, int] | None = None
        for first in sorted(set(firsts)):
            if (edit := next((at for at in edits if at >= first), None)) is not None and _is_in(steps[edit], text):
                continue
            seen = steps[min(first, len(steps) - 1)].call.moment
            draft = Draft(text, True, seen=seen, sources=(Source("git", commit=base.commit),))
            draft = self._replayed(draft, steps[first:], upcoming, _misfits(best[0]) - 1 if best else -1)
            if best is None or (edit is not None and _misfits(draft) < _misfits(best[0])):
                best = draft, first
            if not _misfits(best[0]):
                break
        if best is None:
            return None
        draft, first = best
        left_out = [steps[at] for at in edits if at < first]
        if left_out and not _is_in(left_out[-1], text):
            return draft.doubting("changed", "an earlier edit is not in git, and does not fit", left_out[-1].call)
        if base.is_newer and not any(each.call for each in draft.sources):
            return draft.doubting("changed", "this is how it was committed later", None)
        return draft

    def _finished(self, draft: Draft) -> Version:
        if draft.text is None:
            return Version(self.path, None, draft.doubts)
        lines, doubts = draft.text.split("\n"), list(draft.doubts)
        if gaps := _runs([number for number, line in enumerate(lines, 1) if GAP in line]):
            doubts.insert(0, Doubt("partial", "no call showed these lines, so they are left out", None, gaps))
        if not draft.has_end:
            doubts.insert(0, Doubt("partial", "only a part was read, and the file may go on"))
        content = self._placeholders.with_names("\n".join(line for line in lines if GAP not in line))
        if left := _runs(self._placeholders.lines_left(content)):
            doubts.append(Doubt("placeholder", "a placeholder stands for what was redacted", None, left))
        if "\ufffd" in content and "\ufffd" not in (self._in_git or ""):
            broken = _runs([number for number, line in enumerate(content.split("\n"), 1) if "\ufffd" in line])
            doubts.append(Doubt("bytes", "bytes that are not UTF-8 may have been replaced", None, broken))
        return Version(self.path, content, tuple(dict.fromkeys(doubts)), draft.sources)


def _misfits(draft: Draft) -> int:
    return sum(doubt.kind == "misfit" for doubt in draft.doubts)


def _better(own: Draft, from_git: Draft | None, is_stale: bool) -> Draft:
    """`is_stale` says that the file was committed after the calls last showed all of it."""
    if from_git is None:
        return own
    if not own.is_whole or _misfits(from_git) < _misfits(own):
        return from_git
    if not is_stale or (own.text == from_git.text and not own.doubts):
        return own
    if _misfits(from_git) == _misfits(own):
        return from_git
    return own.doubting("changed", "git has a later version, which the edits do not fit", None)


def _is_loss(step: FileStep) -> bool:
    is_emptied = step.how == "write" and step.shown.edit is not None and not step.shown.edit.content
    return step.how in ("delete", "discard") or (is_emptied and not step.shown.is_new)


def _is_in(step: FileStep, text: str) -> bool:
    """Whether a text has all that an edit adds. An insertion would fit such a text again, and be there twice."""
    if not (edit := step.shown.edit):
        return False
    pairs = [("\n".join(hunk.old), "\n".join(hunk.new)) for hunk in hunks_of(edit.patch or "")]
    pairs += [(old or "", new or "") for old, new, _ in edit.replacements] + [("", edit.content or "")]
    text = text.replace("\r\n", "\n")
    return all(new in text and (old not in text or old in new) for old, new in pairs)


def _runs(numbers: list[int]) -> tuple[tuple[int, int], ...]:
    """The first and last of each run of consecutive numbers."""
    groups = ([number for _, number in run] for _, run in groupby(enumerate(numbers), lambda each: each[1] - each[0]))
    return tuple((run[0], run[-1]) for run in groups)
