"""The edits that a call asks for, as lines of a diff."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import NamedTuple

from jcr_ledger.clients.actions import Action, Edit
from jcr_ledger.clients.inputs import patch_edits
from jcr_ledger.effects import patches

# Matching lines takes worse than quadratic time. Past this many pairs, the old text is shown replaced whole.
_MAX_PAIRS = 90_000


class Line(NamedTuple):
    """`sign` is `+`, `-`, a space, or `@` for a gap. `changed` is the part that differs from the line it replaces."""

    sign: str
    text: str
    changed: tuple[int, int] | None = None


@dataclass
class Diff:
    path: str
    action: str
    lines: list[Line] = field(default_factory=list)

    def count(self, sign: str) -> int:
        return sum(line.sign == sign for line in self.lines)


def diffs_of(action: Action) -> list[Diff]:
    """One for each edit whose text the input shows."""
    runs_patch = action.kind == "shell" and (action.command or "").startswith(patches.PROGRAM_NAMES)
    return [
        Diff(edit.path, f"move to {edit.destination}" if edit.destination else edit.change, list(_lines_of(edit)))
        for edit in (patch_edits(action.command or "") if runs_patch else action.edits)
        if edit.patch is not None or edit.content is not None or any(new is not None for _, new, _ in edit.replacements)
    ]


def _lines_of(edit: Edit) -> Iterator[Line]:
    if edit.patch:
        hunks = _split(edit.patch.removeprefix("@@\n"))
        yield from (_hunk_line(line) for line in hunks if not line.startswith("*** "))
    elif edit.content:
        yield from _signed("-" if edit.change == "delete" else "+", edit.content)
    for number, (old, new, _) in enumerate(edit.replacements):
        if number:
            yield Line("@", "")
        yield from _compare(old or "", new or "")


def _split(text: str) -> list[str]:
    return [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")] if text else []


def _signed(sign: str, text: str) -> list[Line]:
    return [Line(sign, line) for line in _split(text)]


def _compare(old_text: str, new_text: str) -> Iterator[Line]:
    old, new = _split(old_text), _split(new_text)
    if len(old) * len(new) > _MAX_PAIRS:
        yield from _signed("-", old_text) + _signed("+", new_text)
        return
    for change, old_from, old_to, new_from, new_to in SequenceMatcher(None, old, new).get_opcodes():
        before, after = old[old_from:old_to], new[new_from:new_to]
        if change == "equal":
            yield from (Line(" ", line) for line in before)
        elif len(before) == len(after):
            yield from (Line("-", a, _changed_part(a, b)) for a, b in zip(before, after, strict=True))
            yield from (Line("+", b, _changed_part(b, a)) for a, b in zip(before, after, strict=True))
        else:
            yield from [Line("-", line) for line in before] + [Line("+", line) for line in after]


def _shared_start(one: str, other: str) -> int:
    differences = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))


def _changed_part(line: str, other: str) -> tuple[int, int] | None:
    start = _shared_start(line, other)
    end = len(line) - _shared_start(line[start:][::-1], other[start:][::-1])
    return (start, end) if 0 < end - start < len(line.strip()) * 0.7 else None


def _hunk_line(line: str) -> Line:
    if line.startswith("@@"):
        return Line("@", line)
    return Line(line[0], line[1:]) if line[:1] in ("+", "-", " ") else Line(" ", line)
