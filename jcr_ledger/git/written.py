"""The lines that a call wrote into a file, in a form that can be compared with git's."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain
from typing import NamedTuple

from jcr_ledger.audit.patterns import PLACEHOLDER
from jcr_ledger.clients.actions import Action
from jcr_ledger.clients.call_effects import effects_of
from jcr_ledger.clients.contract import Client
from jcr_ledger.effects.found import is_known, shown

# Less of a line than this could be part of any line.
_SHORTEST_PART = 8
_ONE_KIND_OF_QUOTES = bytes.maketrans(b"'", b'"')

has_words = re.compile(r"\w").search


def squeezed(text: str | bytes) -> list[str]:
    """Each line without what a formatter changes most: spaces, and the kind of quotes."""
    raw = text if isinstance(text, bytes) else text.encode(errors="replace")
    return raw.translate(_ONE_KIND_OF_QUOTES, b" \t\r").decode(errors="replace").split("\n")


def lines_in_versions(contents: dict[str, bytes]) -> dict[str, set[str]]:
    """The `squeezed` lines of each. Versions of a file share most paragraphs, and each of those is read once."""
    lines_of = cache(squeezed)
    return {key: {"", *chain.from_iterable(map(lines_of, content.split(b"\n\n")))} for key, content in contents.items()}


class Written(NamedTuple):
    """All of it is `squeezed`."""

    lines: frozenset[str]
    # Lines of which only pieces are known: an edit began or ended in the middle, or a secret was redacted.
    pieces: list[list[str]]
    # The old and the new text of each replacement within a line.
    swaps: list[tuple[str, str]]
    # The call may only have repeated the lines, as when it writes a whole file or a script holds them.
    may_repeat: bool

    def among(self, lines: set[str], old: set[str]) -> set[str]:
        """Which of the lines it wrote. `old` has lines of the file from before they were added."""
        found = lines & self.lines
        for pieces in self.pieces:
            # If an old line held them, someone has only changed the rest of it.
            if (holders := _holding(pieces, lines) - found) and not _holding(pieces, old):
                found |= holders
        for before, after in self.swaps:
            found.update(line for line in lines if after in line and line.replace(after, before) in old)
        return found


def _holding(pieces: list[str], lines: set[str]) -> set[str]:
    for piece in pieces:
        lines = {line for line in lines if piece in line}
    return lines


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
        pairs = [(each.old, each.new) for edit in action.edits for each in edit.replacements]
        in_one_line = [(old, new) for old, new in pairs if old and new and "\n" not in old + new]
        own_swaps = [(squeezed(old)[0], squeezed(new)[0]) for old, new in in_one_line if new.strip()]
        for change in effects_of(action, cwd).changes:
            if change.action in ("delete", "move_from"):
                continue
            is_shown = is_known(change.added)
            lines = squeezed(change.added if is_shown else f"{shown(change.added)}\n{action.command or ''}")
            is_partial = pairs or (action.kind == "shell" and change.action == "modify" and is_shown)
            ends = {lines[0], lines[-1]} if is_partial else set()
            pieces = [PLACEHOLDER.split(line)[::2] for line in lines if line in ends or PLACEHOLDER.search(line)]
            pieces = [each for each in pieces if sum(map(len, each)) >= _SHORTEST_PART]
            swaps, may_repeat = own_swaps, not is_shown or change.action == "write"
            if earlier := found.get(change.path):
                lines, pieces, swaps = [*earlier.lines, *lines], earlier.pieces + pieces, earlier.swaps + swaps
                may_repeat |= earlier.may_repeat
            found[change.path] = Written(frozenset(lines), pieces, swaps, may_repeat)
    return found
