"""The edits that a call asks for, as lines of a diff."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import NamedTuple

from jcr_ledger.clients.inputs import command_of
from jcr_ledger.clients.records import Json, obj, objects, string
from jcr_ledger.clients.tool_names import SHELL_TOOLS

# Matching lines takes worse than quadratic time. Past this many pairs, the old text is shown replaced whole.
_MAX_PAIRS = 90_000
_PATCHED_FILE = re.compile(r"\*\*\* (Add|Update|Delete) File: (.+)")
_ACTIONS = {"add": "create", "update": "modify", "delete": "delete"}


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


def diffs_of(tool: str | None, arguments: Json) -> list[Diff]:
    name = (tool or "").rpartition("__")[2]
    path = string(arguments.get("file_path") or arguments.get("notebook_path") or arguments.get("path"))
    if name in ("Edit", "MultiEdit", "edit_file") and path:
        lines: list[Line] = []
        for edit in objects(arguments.get("edits")) or [arguments]:
            old, new = edit.get("old_string", edit.get("oldText")), edit.get("new_string", edit.get("newText"))
            if lines:
                lines.append(Line("@", ""))
            lines += _compare(string(old), string(new))
        return [Diff(path, "modify", lines)]
    if name in ("Write", "write_file", "NotebookEdit") and path:
        return [Diff(path, "write", _signed("+", string(arguments.get("content") or arguments.get("new_source"))))]
    if name == "apply_patch":
        listed = [_listed(path, obj(change)) for path, change in obj(arguments.get("changes")).items()]
        return listed or _patch(string(arguments.get("input") or arguments.get("patch")))
    command = (command_of(arguments) or "") if name in SHELL_TOOLS else ""
    return _patch(command) if command.startswith(("apply_patch", "applypatch")) else []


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


def _patch(text: str) -> list[Diff]:
    diffs: list[Diff] = []
    for line in _split(text.partition("*** Begin Patch")[2]):
        if header := _PATCHED_FILE.match(line):
            diffs.append(Diff(header[2].strip(), _ACTIONS[header[1].lower()]))
        elif line.startswith("*** End Patch"):
            break
        elif diffs and line.startswith("*** Move to: "):
            diffs[-1].action = f"move to {line.removeprefix('*** Move to: ')}"
        elif diffs and not line.startswith("*** ") and (diffs[-1].lines or line != "@@"):
            diffs[-1].lines.append(_hunk_line(line))
    return diffs


def _listed(path: str, change: Json) -> Diff:
    """One file of Codex's own record of a patch."""
    action = _ACTIONS.get(string(change.get("type")), "modify")
    lines = [_hunk_line(line) for line in _split(string(change.get("unified_diff")))]
    lines = lines or _signed("-" if action == "delete" else "+", string(change.get("content")))
    moved_to = string(change.get("move_path"))
    return Diff(path, f"move to {moved_to}" if moved_to else action, lines)
