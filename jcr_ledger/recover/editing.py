"""Applying replacements and patches to a text, as the tools that were given them do."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from dataclasses import replace as copied
from functools import lru_cache
from itertools import compress, count

from jcr_ledger.clients.actions import Replacement

BOM = "\ufeff"
_NUMBERED = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d")
# A patch without line numbers is matched ever more loosely.
_COMPARISONS: tuple[Callable[[str], str], ...] = (str, str.rstrip, str.strip)


class MisfitError(Exception):
    """The text is not the one that the edit was made to. `text` is the best that could be made of it."""

    def __init__(self, why: str, text: str) -> None:
        super().__init__(why)
        self.text = text


@lru_cache(maxsize=4)
def lines_of(text: str) -> tuple[str, ...]:
    """Many steps in a row look at the same text, which may be long."""
    return tuple(text.split("\n"))


def uses_crlf(text: str) -> bool:
    return "\r" in text and "\r\n" in text and text.count("\r\n") == text.count("\n")


def with_crlf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\n", "\r\n")


def replace(text: str, replacement: Replacement, deletes_newline: bool) -> str:
    old, new, everywhere = replacement
    if old is None or new is None or (not old and text.strip()):
        raise MisfitError("the edit does not show what it replaced", text)
    if not old:
        return new
    newline = "\r\n" if uses_crlf(text) else "\n"
    if newline != "\n":
        old, new = with_crlf(old), with_crlf(new)
    if deletes_newline and not new and not old.endswith("\n") and old + newline in text:
        old += newline
    if old not in text:
        raise MisfitError(f"the edit did not apply: {_quoted(old)} is not in the file", text)
    if not everywhere and text.count(old) > 1:
        raise MisfitError(f"the edit fits in more than one place: {_quoted(old)}", text.replace(old, new, 1))
    return text.replace(old, new)


def _quoted(text: str) -> str:
    line = next(filter(None, map(str.strip, text.split("\n"))), "")
    return f"“{line[:50]}…”" if len(line) > 50 else f"“{line}”"


@dataclass
class Hunk:
    # The index of its first old line, if the patch has line numbers. If not, the lines that it follows.
    start: int | None = None
    follows: list[str] = field(default_factory=list)
    old: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)
    at_end: bool = False
    # Whether the file ends without a newline afterwards, if the hunk says.
    ends_bare: bool | None = None


def hunks_of(patch: str) -> Iterator[Hunk]:
    hunk, sign, lines = Hunk(), "", patch.removesuffix("\n").split("\n")
    if lines[0].startswith(("--- ", "diff ", "Index: ")):
        lines = lines[next((at for at, line in enumerate(lines) if line.startswith("@@")), 0) :]
    for line in lines:
        if line.startswith("@@"):
            if hunk.old or hunk.new:
                yield hunk
                hunk = Hunk()
            if numbers := _NUMBERED.match(line):
                hunk.start = int(numbers[1]) - (numbers[2] != "0")
            elif line[3:].strip():
                hunk.follows.append(line[3:])
        elif line.startswith("*** End of File"):
            hunk.at_end = True
        elif line.startswith("\\"):
            hunk.ends_bare = sign != "-"
        elif (sign := line[:1] or " ") in " +-" and not (line == "" and hunk.start is not None):
            hunk.old += [line[1:]] * (sign != "+")
            hunk.new += [line[1:]] * (sign != "-")
    if hunk.old or hunk.new:
        yield hunk


def patch(text: str, hunks: list[Hunk]) -> str:
    ends_bare = not text.endswith("\n")
    lines = list(lines_of(text)[: None if ends_bare else -1]) if text else []
    result: list[str] = []
    done, misfit = 0, None
    for hunk in hunks:
        if hunk.start is None:
            # The `apply_patch` program ends every file with a newline.
            ends_bare = False
            if "\r" in text:
                misfit = "what the patch did to the file's CRLF line endings is not recorded"
            if uses_crlf(text):
                hunk = copied(hunk, new=[line.removesuffix("\r") + "\r" for line in hunk.new])
        at = _place(lines, hunk, done)
        if at is None:
            misfit = f"the patch did not apply: {_quoted(chr(10).join(hunk.old))} is not in the file"
            continue
        if hunk.start not in (None, at):
            misfit = misfit or f"the patch was made to line {(hunk.start or 0) + 1}, and fits at line {at + 1}"
        elif hunk.start is not None and lines[at : at + len(hunk.old)] != hunk.old:
            misfit = misfit or f"the patch shows other spacing at line {at + 1}"
        if not hunk.old and hunk.start is None:
            lines = lines + hunk.new
            continue
        result += lines[done:at] + hunk.new
        done = at + len(hunk.old)
        ends_bare = (ends_bare and bool(text)) if hunk.ends_bare is None else hunk.ends_bare
    result += lines[done:]
    patched = "\n".join(result) + ("" if ends_bare or not result else "\n")
    if misfit:
        raise MisfitError(misfit, patched)
    return patched


def _place(lines: list[str], hunk: Hunk, start: int) -> int | None:
    at = hunk.start
    if at is not None and start <= at <= len(lines) and lines[at : at + len(hunk.old)] == hunk.old:
        return at
    for line in hunk.follows:
        if (found := _seek(lines, [line], start)) is None:
            return None
        start = found + 1
    if not hunk.old:
        return len(lines)
    found = _seek(lines, hunk.old, max(start, len(lines) - len(hunk.old)) if hunk.at_end else start)
    if found is None and hunk.start is None and hunk.old[-1] == "" and len(hunk.old) > 1:
        # An empty last line stands for the end of the file.
        hunk.old, hunk.new = hunk.old[:-1], hunk.new[: -1 if hunk.new[-1:] == [""] else None]
        return _seek(lines, hunk.old, start)
    return found


def _seek(lines: list[str], wanted: list[str], start: int) -> int | None:
    for simplify in _COMPARISONS:
        sought = list(map(simplify, wanted))
        for at in compress(count(start), map(sought[0].__eq__, map(simplify, lines[start:]))):
            if list(map(simplify, lines[at : at + len(wanted)])) == sought:
                return at
    return None
