"""The lines that a call wrote into a file, in a form that can be compared with git's."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from jcr_ledger.audit.patterns import PLACEHOLDER
from jcr_ledger.clients.actions import Action
from jcr_ledger.clients.call_effects import effects_of
from jcr_ledger.clients.registry import Client
from jcr_ledger.effects.found import is_known, shown

# Less of a line than this could be part of any line.
_SHORTEST_PART = 8
_WORD = re.compile(r"\w")


def squeezed(text: str) -> list[str]:
    """Each line without what a formatter changes most: spaces, and the kind of quotes."""
    return text.replace(" ", "").replace("\t", "").replace("\r", "").replace("'", '"').split("\n")


def has_words(line: str) -> bool:
    return _WORD.search(line) is not None


class Written(NamedTuple):
    """All of it is `squeezed`."""

    lines: frozenset[str]
    # Lines of which only pieces are known: an edit began or ended in the middle, or a secret was redacted.
    pieces: list[list[str]]
    # The call may only have repeated the lines, as when it writes a whole file or a script holds them.
    may_repeat: bool

    def among(self, lines: set[str]) -> set[str]:
        found = lines & self.lines
        for first, *others in self.pieces:
            found.update(line for line in lines if first in line and all(each in line for each in others))
        return found


def actions_of(client: Client, action: Action) -> Iterator[Action]:
    """A script's calls, or else the action itself."""
    if action.script:
        yield from (client.classify(*call) for call in action.script.calls())
    else:
        yield action


def written_by(actions: Iterable[Action], cwd: str | None) -> dict[str, Written]:
    """By path."""
    found: dict[str, Written] = {}
    for action in actions:
        replaces = any(edit.replacements for edit in action.edits)
        for change in effects_of(action, cwd).changes:
            if change.action in ("delete", "move_from"):
                continue
            is_shown = is_known(change.added)
            lines = squeezed(change.added if is_shown else f"{shown(change.added)}\n{action.command or ''}")
            is_partial = replaces or (action.kind == "shell" and change.action == "modify" and is_shown)
            ends = {lines[0], lines[-1]} if is_partial else set()
            pieces = [PLACEHOLDER.split(line)[::2] for line in lines if line in ends or PLACEHOLDER.search(line)]
            pieces = [each for each in pieces if sum(map(len, each)) >= _SHORTEST_PART]
            may_repeat = not is_shown or change.action == "write"
            if earlier := found.get(change.path):
                lines, pieces = [*earlier.lines, *lines], earlier.pieces + pieces
                may_repeat |= earlier.may_repeat
            found[change.path] = Written(frozenset(lines), pieces, may_repeat)
    return found
