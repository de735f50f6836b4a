"""The files that a patch changes and the lines that it adds: for the `apply_patch` program, and in unified diffs."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from jcr_ledger.effects.found import UNKNOWN, Scope

PROGRAM = "apply_patch"
PROGRAM_NAMES = (PROGRAM, "applypatch")

_ONLY_A_PATCH = re.compile(r"""\s*(?:apply_?patch\s*<<\s*(['"])(\w+)\1\s*)?\*\*\* Begin Patch""")
_HEADER = re.compile(r"\n[ \t]*\*\*\* (Add|Update|Delete) File: ([^\r\n]+)(?:\r?\n\*\*\* Move to: ([^\r\n]+))?")
_DIFF_HEADER = re.compile(r"^--- (?:a/)?([^\t\r\n]+).*\n\+\+\+ (?:b/)?([^\t\r\n]+).*", re.MULTILINE)
_ADDED = re.compile(r"\n\+(.*)")
_ACTIONS = {"add": "create", "update": "modify", "delete": "delete"}


class PatchedFile(NamedTuple):
    change: str
    path: str
    moved_to: str | None = None
    hunks: str | None = None


def added_lines(diff: str) -> str:
    return "\n".join(_ADDED.findall("\n" + diff))


def change_named(word: str) -> str:
    """Our word for a patch's `Add`, `Update` or `Delete`."""
    return _ACTIONS.get(word.lower(), "modify")


def change_file(scope: Scope, change: str, path: str, moved_to: str | None, added: str) -> None:
    if moved_to:
        scope.change("move_from", path)
        scope.change("move_to", moved_to.strip(), added)
    else:
        scope.change(change, path, "" if change == "delete" else added)


def _sections(header: re.Pattern[str], patch: str) -> Iterator[tuple[str, ...]]:
    """The header's groups, and then the text up to the next header."""
    parts, size = header.split(patch), header.groups + 1
    return (tuple(parts[at : at + size]) for at in range(1, len(parts), size))


def files(patch: str) -> list[PatchedFile]:
    """The files of a patch that opens with `*** Begin Patch`, as they are spelled there."""
    found = [
        PatchedFile(change_named(word), path.strip(), moved_to, body.partition("\n*** End Patch")[0].partition("\n")[2])
        for word, path, moved_to, body in _sections(_HEADER, "\n" + patch)
    ]
    return found or ([PatchedFile("modify", f"{UNKNOWN}(the files of a patch)")] if UNKNOWN in patch else [])


def is_only_a_patch(command: str) -> bool:
    """A client applies such a command itself, even when the here-document is never closed."""
    if not (start := _ONLY_A_PATCH.match(command)):
        return False
    if start[2] is None:
        return command.rstrip().endswith("*** End Patch")
    return not command.partition(f"\n{start[2]}\n")[2].strip()


def apply_patch(scope: Scope, patch: str) -> None:
    for change, path, moved_to, hunks in files(patch):
        change_file(scope, change, path, moved_to, UNKNOWN if hunks is None else added_lines(hunks))


def apply_diff(scope: Scope, diff: str) -> None:
    sections = list(_sections(_DIFF_HEADER, diff))
    for old, new, body in sections:
        if new == "/dev/null":
            scope.change("delete", old)
        else:
            scope.change("create" if old == "/dev/null" else "modify", new, added_lines(body))
    if not sections:
        scope.change("modify", f"{UNKNOWN}(the files of a patch)", UNKNOWN)
