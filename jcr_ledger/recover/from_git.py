"""Starting from a commit: which of a file's steps come after it, and whether that beats the calls alone."""

from collections.abc import Callable, Iterator

from jcr_ledger.privacy.people import as_stored
from jcr_ledger.recover.calls import Moment
from jcr_ledger.recover.committed import Base
from jcr_ledger.recover.draft import Draft, Source
from jcr_ledger.recover.editing import hunks_of
from jcr_ledger.recover.steps import FileStep

_MOST_TRIES = 30

# Gives the draft as it stands after each step.
Replay = Callable[[Draft, list[FileStep]], Iterator[Draft]]


def from_git(base: Base, steps: list[FileStep], replay: Replay, until: Moment) -> Draft | None:
    """The steps since the commit are added. If they misfit, the first few may be in it, or on another branch."""
    text = as_stored(base.text)
    start = next((at for at, step in enumerate(steps) if step.call.time > base.time), len(steps))
    start = max([start, *(at + 1 for at, step in enumerate(steps) if step.how == "discard")])
    if any(step.how == "delete" or (step.shows_whole and step.how != "read") for step in steps[start:]):
        return None
    edits = [at for at, step in enumerate(steps) if at >= start and step.how in ("edit", "append")]
    lacking = {at for at in edits if not _is_in(steps[at], text)}

    def drafts(first: int) -> Iterator[Draft]:
        seen = steps[min(first, len(steps) - 1)].call.moment if steps else until
        draft = Draft(text, True, seen=seen, sources=(Source("git", commit=base.commit),))
        left_out = [at for at in range(start, first) if at in lacking or steps[at].how == "unknown"]
        # Edits that the commit has may have replaced those before them.
        if left_out and not any(left_out[-1] < at < first for at in edits):
            draft = draft.doubting(
                "changed", "an earlier change is not in git, and was left out", steps[left_out[-1]].call
            )
        if start and (last := steps[start - 1]).how == "discard" and last.call.time > base.time and last.shown.doubt:
            draft = draft.doubting("changed", last.shown.doubt, last.call)
        if base.is_newer and first > max(edits, default=-1):
            draft = draft.doubting("changed", "this is how it was committed later", None)
        yield draft
        yield from replay(draft, steps[first:])

    # A try starts at an edit that the commit lacks, or at the reads between it and the edit before.
    after_edits = [start, *(at + 1 for at in edits)]
    firsts = [each for first, at in zip(after_edits, edits, strict=False) if at in lacking for each in (first, at)]
    firsts = list(dict.fromkeys(firsts if edits and edits[-1] in lacking else [*firsts, after_edits[-1]]))
    for first in firsts[:_MOST_TRIES]:
        for draft in drafts(first):
            if draft.misfits:
                break
        else:
            return draft
    *_, draft = drafts(firsts[0])
    return draft


def better(own: Draft, other: Draft | None, is_stale: bool) -> Draft:
    """`other` starts from git. `is_stale` says that the file was committed after the calls last showed all of it."""
    if other is None:
        return own
    if not own.is_whole or other.misfits < own.misfits:
        return other
    if not is_stale or (own.text == other.text and not own.doubts):
        return own
    if other.misfits == own.misfits:
        return other
    return own.doubting("changed", "git has a later version, which the edits do not fit", None)


def _is_in(step: FileStep, text: str) -> bool:
    """Whether a text has all that an edit adds. An insertion would fit such a text again, and be there twice."""
    if not (edit := step.shown.edit):
        return False
    pairs = [("\n".join(hunk.old), "\n".join(hunk.new)) for hunk in hunks_of(edit.patch or "")]
    pairs += [(old or "", new or "") for old, new, _ in edit.replacements]
    text = text.replace("\r\n", "\n")
    if step.how == "append":
        return text.endswith(edit.content or "")
    return bool(pairs) and all(new in text and (old not in text or old in new) for old, new in pairs)
