"""One file through time: its steps replayed from the last whole sight of it, or else from git."""

import sqlite3
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property, lru_cache, partial
from itertools import islice

from jcr_ledger.recover.calls import BEGINNING, END, Calls, Moment, RecordedCall
from jcr_ledger.recover.committed import Base, Committed
from jcr_ledger.recover.draft import Draft, Source
from jcr_ledger.recover.editing import BOM, uses_crlf, with_crlf
from jcr_ledger.recover.endings import Endings
from jcr_ledger.recover.finding import paths_below
from jcr_ledger.recover.from_git import better, from_git
from jcr_ledger.recover.go_layout import is_laid_out
from jcr_ledger.recover.notices import Notices
from jcr_ledger.recover.placeholders import Placeholders
from jcr_ledger.recover.project_files import ProjectFiles, start_on_disk
from jcr_ledger.recover.rewinds import Rewinds
from jcr_ledger.recover.steps import FileStep
from jcr_ledger.recover.tool_steps import steps_of
from jcr_ledger.recover.unseen import Unseen
from jcr_ledger.recover.version import Version, finished

# How many calls are replayed at most, and how many copies and moves are followed back.
MOST_CALLS, MOST_MOVES = 500, 8
_DRAFTS_KEPT = 256
_SUSPECTS_NAMED, _STEPS_FOR_ENDINGS = 3, 40


class Recovery:
    """Keep one for many files: it holds what they share."""

    def __init__(self, db: sqlite3.Connection, committed: Committed | None) -> None:
        self.calls, self.committed = Calls(db), committed
        self.kept_history, self.calls_at = cache(self.history), cache(self.calls.at_path)
        # A file that was copied away and back is followed through the same calls many times.
        self.steps_of = cache(lambda path, call: steps_of(call, self.calls.kept(call.seq), path))
        self.files = ProjectFiles(committed, lambda path, until: self.kept_history(path).roughly_at(until))
        self.unseen, self.endings = Unseen(self.calls, self.files), Endings(self.calls, committed)
        self.notices, self.rewinds = Notices(db), Rewinds(db)

    def history(self, path: str, moves: int = 0) -> "History":
        return History(self, path, moves)


class History:
    def __init__(self, recovery: Recovery, path: str, moves: int) -> None:
        self._recovery, self.path, self._moves = recovery, path, moves
        self.calls = recovery.calls_at(path)
        self._unfilled = partial(recovery.steps_of, path)
        self._steps = cache(self._steps_of)
        self._copied = cache(self._copied_by)
        # One version after another replays the same first steps.
        self._advanced = lru_cache(_DRAFTS_KEPT)(lambda draft, step: draft.before(step).after(step))

    @cached_property
    def _in_git(self) -> str | None:
        return self._recovery.committed.text_of(self.path) if self._recovery.committed else None

    @cached_property
    def _likeness(self) -> str | None:
        """A text with the file's line endings: from the disk, whatever else has become of it there, or from git."""
        on_disk = start_on_disk(self.path)
        if on_disk and (uses_crlf(on_disk) or on_disk.startswith(BOM)):
            return on_disk
        if self._in_git is not None:
            return self._recovery.endings.as_checked_out(self.path, self._in_git)

        def steps() -> Iterator[FileStep]:
            return (step for call in self.calls[:_STEPS_FOR_ENDINGS] for step in self._unfilled(call))

        sights = next((step.shown.before for step in steps() if step.shows_whole), ())
        if not (hidden := next((each.text for each in sights if each.is_whole and each.hides_cr), None)):
            return None
        changed = next((step.call.moment for step in steps() if step.how != "read"), END)
        return self._recovery.endings.as_shown_elsewhere(self.path, hidden, self.calls, changed)

    @cached_property
    def _is_crlf_likely(self) -> bool:
        return self._likeness is None and self._recovery.endings.is_crlf_likely(self.path, self.calls)

    @cached_property
    def _placeholders(self) -> Placeholders:
        committed = self._recovery.committed
        return Placeholders(self._in_git or "", committed.redact if committed else str)

    def _steps_of(self, call: RecordedCall) -> list[FileStep]:
        steps = map(self._placeholders.fill, self._unfilled(call))
        return [step._replace(is_crlf_likely=step.hides_cr and self._is_crlf_likely) for step in steps]

    def roughly_at(self, until: Moment) -> str | None:
        """From the calls alone, if they show all of it. Nothing is asked about what else may have changed it."""
        draft = Draft()
        for step in self._steps_before(until):
            draft = self._advanced(draft, step)
        return draft.text if draft.is_whole else None

    def at(self, until: Moment) -> Version:
        """The file just before that moment."""
        return finished(self.path, self._draft_at(until), self._placeholders)

    def last(self, until: Moment = END) -> Version:
        """The last content that is known, before whatever deleted the file, emptied it or put git's version there."""
        lost_to, asked = None, until
        for call in reversed([call for call in self.calls if call.moment < until][-MOST_CALLS:]):
            steps = self._steps(call)
            if steps and _is_loss(steps[-1]):
                lost_to = call
                # The call may have written the file before it took it away, or carry what it held.
                if any(step.how != steps[-1].how or step.shown.before for step in steps):
                    draft = self._built(self._steps_before(call.moment) + steps[:-1], call.moment, steps[-1])
                    if draft.text is not None:
                        return replace(finished(self.path, draft, self._placeholders), lost_to=call)
                until = call.moment
            elif steps:
                if loss := self._recovery.unseen.first_loss(self.path, self.calls, call, until):
                    lost_to, until = loss, loss.moment
                if (version := self.at(until)).content is not None:
                    return replace(version, lost_to=lost_to)
                break
        else:
            version = self.at(until) if lost_to else Version(self.path)
            # A file that was only ever written empty was not emptied.
            return replace(version, lost_to=lost_to) if version.content is not None else self.at(asked)
        # What was written after a loss may be unknown, where what was lost is not.
        losses = (each for each in reversed(self.calls) if each.moment < call.moment)
        earlier = next((each for each in islice(losses, MOST_CALLS) if any(map(_is_loss, self._steps(each)))), None)
        return self.last((earlier.time, earlier.seq + 1)) if earlier else version

    def versions(self, until: Moment = END, most: int = MOST_CALLS) -> Iterator[tuple[RecordedCall, str, Version]]:
        """Each content that differs from the one before, oldest first, with the call and how that made or showed it."""
        last: str | None = None
        is_whole = False
        for call in [call for call in self.calls if call.moment < until][-most:]:
            steps = self._steps(call)
            if not steps or (
                is_whole and all(step.how in ("read", "unknown") and not step.shows_whole for step in steps)
            ):
                continue
            found: list[tuple[str, Version]] = [(steps[-1].how, self.at((call.time, call.seq + 1)))]
            if steps[0].how != "read" and (last is None or any(each.is_whole for each in steps[0].shown.before)):
                found.insert(0, ("original", self.at(call.moment)))
            for how, version in found:
                if version.content != last or (how in ("delete", "discard") and last is not None):
                    yield call, how, version
                last = version.content
                is_whole = last is not None and all(doubt.kind != "partial" for doubt in version.doubts)

    def was_edited(self, until: Moment) -> bool:
        """Whether it is a file that the agent worked on, and was still there, even if its content is unknown."""
        hows = [step.how for step in self._steps_before(until)]
        return any(how in ("edit", "append", "unknown") for how in hows) and (until == END or hows[-1] != "delete")

    def is_folder(self) -> bool:
        """For one that no call names a file in: whether it is a folder that was copied or moved here."""
        for call in reversed(self.calls[-MOST_CALLS:]):
            steps = self._steps(call)
            if any(step.origin and paths_below(self._recovery.calls.db, step.origin) for step in steps):
                return True
            if any(step.how in ("read", "write", "append", "edit") and not step.origin for step in steps):
                break
        return False

    def origins(self) -> set[tuple[RecordedCall, str]]:
        """The calls that copied or moved something here, each with where from."""
        sql = "SELECT 1 FROM summary_effects WHERE seq = ? AND +kind = 'file' AND label IN ('move_to', 'write')"
        arrivals = (
            call for call in self.calls[-MOST_CALLS:] if self._recovery.calls.db.execute(sql, (call.seq,)).fetchone()
        )
        return {(call, step.origin) for call in arrivals for step in self._steps(call) if step.origin}

    def _steps_before(self, until: Moment) -> list[FileStep]:
        """Back to the last step that shows all of the file. If that hides line endings, an earlier one may not."""
        steps: list[FileStep] = []
        is_blind = False
        for call in islice((call for call in reversed(self.calls) if call.moment < until), MOST_CALLS):
            own = self._steps(call)
            steps[:0] = own
            if any(step.shows_whole for step in own):
                sights = (each for step in own for each in step.shown.before)
                if not any(each.hides_cr or each.hides_final_newline for each in sights):
                    break
                is_blind = True
            if is_blind and (self._in_git is not None or len(steps) > _STEPS_FOR_ENDINGS):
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
        replay = partial(self._replayed, upcoming=upcoming)
        [draft] = deque(replay(Draft(likeness=self._likeness), steps), maxlen=1)
        known = steps or list(filter(None, [upcoming]))
        if not draft.is_gone and known and (base := self._base(known, until)):
            is_stale = draft.seen[0] < base.time
            if not draft.is_whole or draft.misfits or is_stale:
                draft = better(draft, from_git(base, steps, replay, until), is_stale)
        if draft.text is None:
            return draft
        edited = [each.call.moment for each in draft.sources if each.call]
        suspects = self._recovery.unseen.between(self.path, self.calls, draft.seen, until)
        if draft.sources and draft.sources[0].how == "git":
            # Until the first edit, what git does to the work tree only brings it to some commit.
            suspects = (each for each in suspects if not each.is_git or each.call.moment > min(edited, default=until))
        is_tidy = cache(partial(is_laid_out, draft.text, self._in_git or ""))
        suspects = (each for each in suspects if not (each.only_lays_out_go and is_tidy()))
        draft, confirmed = self._held_to_hash(draft, max([draft.seen, *edited]), until)
        wanted = max(_SUSPECTS_NAMED - len(draft.doubts), 0)
        for suspect in islice((each for each in suspects if each.call.moment > confirmed), wanted):
            draft = draft.doubting("changed", suspect.why, suspect.call)
        if not draft.doubts and (doubt := self._clients_doubt(steps, draft.seen, max(draft.seen, confirmed), until)):
            return draft.doubting("changed", *doubt)
        return draft

    def _clients_doubt(
        self, steps: list[FileStep], seen: Moment, since: Moment, until: Moment
    ) -> tuple[str, RecordedCall | None] | None:
        """What the client itself may have done to the file since it was last seen or confirmed."""
        recovery, recent = self._recovery, [step for step in steps if step.call.moment >= seen]
        changes = [step.call for step in recent if step.how != "read"]
        # A read that followed an edit is as out of date as the edit, once that is undone.
        for call in reversed([call for call in self.calls if call.moment < until][-_STEPS_FOR_ENDINGS:]):
            if recovery.rewinds.took_back(call, since, until) and any(each.how != "read" for each in self._steps(call)):
                return "the conversation was later rewound, which may have undone this change", call
        for step in recent:
            if step.shown.may_format and step.call.moment >= since and recovery.files.has_formatter(self.path, until):
                return "the client may have run a formatter after this change", step.call
        why = recovery.notices.doubt(self.path, [step.call for step in recent], changes, since[0], until[0])
        return (why, None) if why else None

    def _held_to_hash(self, draft: Draft, since: Moment, until: Moment) -> tuple[Draft, Moment]:
        """Also returns the moment at which git confirmed it."""
        printed = self._recovery.unseen.last_hash(self.path, self.calls, since, until)
        if printed is None or draft.text is None:
            return draft, BEGINNING
        content = finished(self.path, draft, self._placeholders).encoded
        if not printed.is_of(content):
            # Git may hash a file with other line endings than it has.
            if not draft.doubts and not printed.is_of(content.replace(b"\r\n", b"\n")):
                draft = draft.doubting("changed", "`git diff` printed the hash of another content", printed.call)
            return draft, BEGINNING
        moment = printed.call.moment
        left = (each for each in draft.doubts if each.kind == "bytes" or (each.call and each.call.moment > moment))
        sources = (*draft.sources, Source("hash", printed.call))
        return replace(draft, doubts=tuple(left), has_end=True, sources=sources), moment

    def _base(self, steps: list[FileStep], until: Moment) -> Base | None:
        time = steps[-1].call.time if until == END else until[0]
        committed = self._recovery.committed
        base = committed.base(self.path, self.calls[0].time, time) if committed else None
        return base._replace(text=with_crlf(base.text)) if base and self._is_checked_out_with_crlf else base

    @cached_property
    def _is_checked_out_with_crlf(self) -> bool:
        return uses_crlf(self._likeness or "") and "\r" not in (self._in_git or "")

    def _replayed(self, draft: Draft, steps: list[FileStep], upcoming: FileStep | None) -> Iterator[Draft]:
        for step in steps:
            draft = self._advanced(self._copied(step.call, step.origin) if step.origin else draft, step)
            yield draft
        yield draft.before(upcoming) if upcoming and not upcoming.origin else draft

    def _copied_by(self, call: RecordedCall, origin: str) -> Draft:
        if self._moves == MOST_MOVES or origin == self.path:
            return Draft()
        history = self._recovery.kept_history(origin, self._moves + 1)
        # The same command may have written the file that it then moved.
        own = history._steps(call)
        own = own[: next((at for at, step in enumerate(own) if step.how == "delete"), len(own))]
        draft = history._built(history._steps_before(call.moment) + own, call.moment)
        if own and not any(step.how == "delete" for step in history._steps(call)):
            draft = draft.doubting("changed", "one command both changed and copied the file that this came from", call)
        return draft.emptied() if draft.text is None else replace(draft, seen=call.moment)


def _is_loss(step: FileStep) -> bool:
    is_emptied = step.how == "write" and step.shown.edit is not None and not step.shown.edit.content
    return step.how in ("delete", "discard") or (is_emptied and not step.shown.is_new)
