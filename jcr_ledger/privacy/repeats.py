"""Knowing an erased text when a later line repeats it, without keeping the text.

Clients repeat a prompt with its line breaks flattened and its end cut off, so a text is known by a short keyed
digest of its opening words.
"""

import json
from collections.abc import Callable, Iterator
from re import Match

from jcr_ledger.privacy.erased import PLACEHOLDER
from jcr_ledger.privacy.json_fields import FIELD

_SHORTEST = 4
_OPENING = 64
_DIGITS = 12


def _text_of(field: Match[bytes]) -> str:
    try:
        value = json.loads(field["value"], strict=False)
    except ValueError:
        return ""
    return value if isinstance(value, str) else ""


def strings_in(data: bytes) -> Iterator[str]:
    """The string values in JSON, which may be damaged."""
    return filter(None, map(_text_of, FIELD.finditer(data)))


class ErasedTexts:
    """`mark` gives a keyed digest in hex."""

    def __init__(self, mark: Callable[[str], str]) -> None:
        self._mark = mark
        self._digests: set[str] = set()

    def _digest(self, text: str) -> str | None:
        opening = " ".join(text.split(maxsplit=_OPENING))[:_OPENING]
        return self._mark(opening)[:_DIGITS] if len(opening) >= _SHORTEST else None

    def add(self, text: str) -> None:
        if digest := self._digest(text):
            self._digests.add(digest)

    def add_lines(self, lines: bytes) -> None:
        """Only what has a space in it. A single word may be an id or a record's type, which every line repeats."""
        for text in strings_in(lines):
            if " " in text or "\n" in text:
                self.add(text)

    def packed(self) -> str:
        return "".join(sorted(self._digests))

    def add_packed(self, packed: str) -> None:
        self._digests.update(packed[at : at + _DIGITS] for at in range(0, len(packed), _DIGITS))

    def __contains__(self, text: str) -> bool:
        return self._digest(text) in self._digests

    def hide(self, line: bytes) -> bytes:
        """Replace each string that repeats an erased text."""

        def hidden(field: Match[bytes]) -> bytes:
            if _text_of(field) not in self:
                return field[0]
            return b'%s"%s"' % (line[field.start() : field.start("value")], PLACEHOLDER)

        return FIELD.sub(hidden, line) if self._digests else line
