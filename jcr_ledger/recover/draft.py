"""What is known of a file's content at one moment, and how each step adds to that."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from typing import NamedTuple, Self

from jcr_ledger.clients.contents import Excerpt
from jcr_ledger.effects.found import UNKNOWN
from jcr_ledger.recover import editing
from jcr_ledger.recover.calls import BEGINNING, Moment, RecordedCall
from jcr_ledger.recover.steps import FileStep

# A line that no call showed.
GAP = UNKNOWN
_HIDES_END = "the tool does not show how the file ends"
_MOST_LINES, _DRIFT = 2_000_000, 300


class Doubt(NamedTuple):
    """Why a content may not be exact."""

    # `changed`, `misfit`, `partial`, `placeholder` or `bytes`. docs/recover.md describes them.
    kind: str
    why: str
    call: RecordedCall | None = None
    lines: tuple[tuple[int, int], ...] = ()


class Source(NamedTuple):
    """`how` is that of a step, `original` for what a result carries, `hash` for what confirmed it, or `git`."""

    how: str
    call: RecordedCall | None = None
    commit: str | None = None


@dataclass(frozen=True)
class Draft:
    # None while nothing is known, and once the file is gone.
    text: str | None = None
    # Whether the file is known to end where the text does.
    has_end: bool = False
    is_gone: bool = False
    # When all of it was last seen. A command since then may have changed it unseen.
    seen: Moment = BEGINNING
    sources: tuple[Source, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    # The file in git, or the last content that was known. It shows the line endings that a tool hides.
    likeness: str | None = None

    @property
    def is_whole(self) -> bool:
        return self.text is not None and self.has_end and GAP not in self.text

    @property
    def misfits(self) -> int:
        return sum(doubt.kind == "misfit" for doubt in self.doubts)

    def doubting(self, kind: str, why: str, call: RecordedCall | None) -> Self:
        return replace(self, doubts=(*self.doubts, Doubt(kind, why, call)))

    def emptied(self, is_gone: bool = False) -> "Draft":
        return Draft(is_gone=is_gone, likeness=self.text if self.is_whole else self.likeness)

    def before(self, step: FileStep) -> "Draft":
        """With what the step shows of the file as it found it."""
        draft = self
        if step.shown.is_new:
            return self.emptied(is_gone=True)
        if step.shown.was_changed and self.text is not None:
            draft = self.doubting("changed", "the client noticed that something else had changed it", step.call)
        for excerpt in step.shown.before:
            draft = draft._seeing(excerpt, step, "read" if step.how == "read" else "original")
        return draft

    def after(self, step: FileStep) -> "Draft":
        """`before` comes first, and the caller brings in what the step copied."""
        shown, call = step.shown, step.call
        if step.how == "delete" and shown.doubt:
            return self.doubting("changed", shown.doubt, call)
        if step.how in ("delete", "discard"):
            return self.emptied(is_gone=step.how == "delete")
        draft = self
        if step.how == "write" and shown.edit:
            draft = Draft(shown.edit.content, True, seen=call.moment, likeness=self.likeness)
            if shown.may_keep_form and _form(self.text or self.likeness) - _form(shown.edit.content):
                why = "the tool may have kept the CRLF or the byte order mark that the file had"
                draft = draft.doubting("bytes", why, call)
        elif step.how == "append" and shown.edit and (self.text is not None or self.is_gone):
            draft = replace(self._started(call), text=(self.text or "") + (shown.edit.content or ""))
        elif step.how == "edit":
            draft = self._edited(step)
        if step.how not in ("read", "unknown"):
            draft = replace(draft, sources=(*draft.sources, Source(step.how, call)))
        for excerpt in shown.after:
            draft = draft._seeing(excerpt, step, "result")
        return draft.doubting("changed", shown.doubt, call) if shown.doubt else draft

    def _started(self, call: RecordedCall) -> "Draft":
        return Draft("", True, seen=call.moment, likeness=self.likeness) if self.is_gone else self

    def _edited(self, step: FileStep) -> "Draft":
        edit = step.shown.edit
        assert edit, "a step that edits has its edit"
        hunks = list(editing.hunks_of(edit.patch)) if edit.patch else []
        creates = edit.replacements[:1] and edit.replacements[0].old == ""
        draft = replace(self, is_gone=True)._started(step.call) if creates and self.text is None else self
        if draft.text is None:
            return draft.emptied()
        if not draft.is_whole:
            for hunk in (each for each in hunks if each.start is not None and each.old):
                draft = draft._seeing(Excerpt("\n".join(hunk.old), (hunk.start or 0) + 1), step, "original")
        if not hunks and not edit.replacements:
            return draft.doubting("changed", "the text of the edit is not recorded", step.call)
        if hunks:
            draft = draft._applying(lambda text: editing.patch(text, hunks), step.call)
        for each in edit.replacements:
            draft = draft._applying(lambda text: editing.replace(text, each, step.shown.deletes_newline), step.call)  # noqa: B023
        return draft

    def _applying(self, change: Callable[[str], str], call: RecordedCall) -> "Draft":
        try:
            return replace(self, text=change(self.text or ""))
        except editing.MisfitError as misfit:
            return replace(self, text=misfit.text).doubting("misfit", str(misfit), call)

    def _seeing(self, excerpt: Excerpt, step: FileStep, how: str) -> "Draft":
        if excerpt.is_whole and not excerpt.changes_spaces:
            return self._seeing_whole(excerpt, step, how)
        start, seen = excerpt.first_line - 1, excerpt.text.split("\n")
        if (excerpt.changes_spaces and self.text is None) or max(start, excerpt.total_lines or 0) > _MOST_LINES:
            return self
        lines = [] if self.text is None else list(editing.lines_of(self.text))
        if excerpt.hides_cr and editing.uses_crlf(self.text or ""):
            # What follows the last LF has no line ending.
            last = len(lines) - 1 if self.has_end else None
            seen = [_without_cr(line) + "\r" * (at != last) for at, line in enumerate(seen, start)]
        if not self.has_end:
            lines += [GAP] * ((excerpt.total_lines or start + len(seen)) - len(lines))
        draft = replace(self, has_end=self.has_end or excerpt.total_lines is not None, is_gone=False)
        simplify = _words if excerpt.changes_spaces else _without_cr
        held = lines[start : start + len(seen)]
        differing = [at for at, line in enumerate(held) if line != GAP and simplify(line) != simplify(seen[at])]
        if excerpt.is_dedented and not differing:
            differing = _differ_in_spacing([line.removeprefix(editing.BOM) for line in held], seen)
        if differing or len(held) < len(seen):
            at = start + (differing or [len(held)])[0] + 1
            draft = draft.doubting("misfit", f"line {at} was not as expected, so something else changed it", step.call)
            lines = lines if excerpt.changes_spaces else _merged(lines, seen, start)
        elif excerpt.total_lines not in (None, len(lines), len(lines) - (lines[-1] == "")):
            why = f"it had {excerpt.total_lines:,} lines and not {len(lines):,}, so something else changed it"
            draft = draft.doubting("misfit", why, step.call)
        elif GAP in held and not excerpt.changes_spaces:
            lines[start : start + len(seen)] = seen
            seen_at = step.call.moment if self.text is None else self.seen
            draft = replace(draft, sources=(*self.sources, Source(f"partial {how}", step.call)), seen=seen_at)
            draft = draft._doubting_bytes(excerpt._replace(hides_final_newline=False), step)
        is_same = self.text is not None and tuple(lines) == editing.lines_of(self.text)
        return draft if is_same else replace(draft, text="\n".join(lines))

    def _seeing_whole(self, excerpt: Excerpt, step: FileStep, how: str) -> "Draft":
        text, like = excerpt.text, self.text if self.is_whole else self.likeness
        draft = Draft(text, True, seen=step.call.moment, sources=(Source(how, step.call),), likeness=like)
        if like is None:
            draft = draft._doubting_bytes(excerpt, step)
        elif excerpt.hides_cr and "\r\n" not in text and editing.uses_crlf(like):
            text = editing.with_crlf(text)
        elif excerpt.hides_cr and "\r\n" not in text and "\r\n" in like:
            draft = draft.doubting("bytes", "it had mixed line endings, which the tool does not show", step.call)
        if like and like.startswith(editing.BOM) and excerpt.hides_cr:
            text = editing.BOM + text.removeprefix(editing.BOM)
        if excerpt.hides_final_newline:
            if like is not None and like.strip() == text.strip():
                text = like
            elif like is not None:
                draft = draft._doubting_bytes(excerpt._replace(hides_cr=False), step)
            if text != like and not text.endswith("\n"):
                text += "\r\n" if editing.uses_crlf(text) else "\n"
        # A tool that hides some bytes settles no doubt about them.
        doubts = tuple(each for each in self.doubts if each.kind == "bytes" and _hides(excerpt, each))
        draft = replace(draft, doubts=doubts or draft.doubts)
        return replace(draft, text=text)

    def _doubting_bytes(self, excerpt: Excerpt, step: FileStep) -> "Draft":
        if excerpt.hides_final_newline:
            return self.doubting("bytes", _HIDES_END, step.call)
        may_be_crlf = editing.uses_crlf(self.likeness) if self.likeness else step.is_crlf_likely
        if excerpt.hides_cr and may_be_crlf and "\r" not in excerpt.text and not editing.uses_crlf(self.text or ""):
            return self.doubting("bytes", "its lines may end in CRLF, which the tool does not show", step.call)
        return self


def _differ_in_spacing(held: list[str], dedented: list[str]) -> list[int]:
    """The lines that are not the dedented ones behind one and the same indentation."""
    pairs = [
        (at, _without_cr(line), _without_cr(dedented[at])) for at, line in enumerate(held) if line.strip(f"{GAP} \t\r")
    ]
    indent = next((line.removesuffix(seen) for _, line, seen in pairs), "")
    return [at for at, line, seen in pairs if line != indent + seen or indent.strip()]


def _form(text: str | None) -> set[str]:
    return {mark for mark in ("\r\n", editing.BOM) if mark in (text or "")[:2000]}


def _hides(excerpt: Excerpt, doubt: Doubt) -> bool:
    return excerpt.hides_final_newline if doubt.why == _HIDES_END else excerpt.hides_cr


def _words(line: str) -> str:
    return "".join(line.split())


def _without_cr(line: str) -> str:
    return line.removesuffix("\r")


def _merged(lines: list[str], seen: list[str], start: int) -> list[str]:
    """Put newer lines in place of the run near `start` that they most resemble."""
    offset = max(start - _DRIFT, 0)
    near = lines[offset : start + len(seen) + _DRIFT]
    blocks = [each for each in SequenceMatcher(None, near, seen).get_matching_blocks() if each.size > 2]
    if not blocks or blocks[-1].a - blocks[0].a > 2 * len(seen):
        return lines
    first, last = blocks[0], blocks[-1]
    return lines[: offset + first.a] + seen[first.b : last.b + last.size] + lines[offset + last.a + last.size :]
