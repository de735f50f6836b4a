"""Knowing an erased text when a later line repeats it, without keeping the text.

Clients repeat a prompt with its line breaks flattened, its end cut off or a word added, so a text is known by a
short keyed digest of its opening words.
"""

from collections.abc import Callable, Iterator
from re import Match

import msgspec

from jcr_ledger.privacy.erased import PLACEHOLDER
from jcr_ledger.privacy.json_fields import FIELD, string_values

_SHORTEST = 4
_OPENING = 64
# A shorter text could open a longer one by chance.
_SHORTEST_START = 12
_DIGITS = 12

_decode = msgspec.json.Decoder(str).decode


def _text_of(string: bytes) -> str:
    try:
        return _decode(string)
    except ValueError:
        return ""


def _opening(text: str) -> str:
    return " ".join(text.split(maxsplit=_OPENING))[:_OPENING]


def strings_in(data: bytes) -> Iterator[str]:
    """The string values in JSON, which may be damaged."""
    return filter(None, map(_text_of, string_values(data)))


class ErasedTexts:
    """`mark` gives a keyed digest in hex."""

    def __init__(self, mark: Callable[[str], str]) -> None:
        self._mark = mark
        self._digests: set[str] = set()

    def _digest(self, opening: str) -> str:
        return self._mark(opening)[:_DIGITS]

    def add(self, text: str) -> None:
        if len(opening := _opening(text)) >= _SHORTEST:
            self._digests.add(self._digest(opening))

    def add_lines(self, lines: bytes) -> None:
        """Only what has a space in it. A single word may be an id or a record's type, which every line repeats."""
        for string in string_values(lines):
            if b" " in string or b"\\n" in string:
                self.add(_text_of(string))

    def packed(self) -> str:
        return "".join(sorted(self._digests))

    def add_packed(self, packed: str) -> None:
        self._digests.update(packed[at : at + _DIGITS] for at in range(0, len(packed), _DIGITS))

    def __contains__(self, text: str) -> bool:
        """Whether the text is an erased one, or starts with one."""
        opening = _opening(text)
        starts = (opening[:at] for at in range(_SHORTEST_START, len(opening)) if opening[at] == " ")
        return any(self._digest(each) in self._digests for each in (opening, *starts))

    def hide(self, line: bytes) -> bytes:
        """Replace each string that repeats an erased text."""

        def hidden(field: Match[bytes]) -> bytes:
            if _text_of(field["value"]) not in self:
                return field[0]
            return b'%s"%s"' % (line[field.start() : field.start("value")], PLACEHOLDER)

        return FIELD.sub(hidden, line) if self._digests else line
