"""What every redaction rule shares: how it is declared, and how to find its way in escaped text.

A `Rule` sees raw bytes, in which a quote may be `"`, `\\"` or `\\\\\\"` according to how deeply JSON is nested.
A span must never split an escape or cross the end of a string, or the line would stop being JSON.
A `TextRule` is spared that care: it sees a passage from which `nesting` has taken the escapes.
"""

import re
from collections.abc import Callable

from jcr_ledger.quick_typing import Any, NamedTuple, cast

# Building blocks for patterns. Each level of nesting doubles the backslashes before a quote and adds one.
QUOTE = rb"""(?:(?:\\{15}|\\{7}|\\{3}|\\)?"|\\{0,8}')"""
GAP = rb"(?:[ \t]|\\{1,8}t){0,40}"
LINE_BREAK = rb"(?:\r|\\+r)?(?:\n|\\+n)"
PLACEHOLDER = rb"\[(?:[a-z0-9-]{1,40}:[0-9a-f]{6}|secret|user|erased|media sha256:[0-9a-f]{64} [0-9]+ bytes)\]"
# The module `string` would take the hook a millisecond to load.
ALPHANUMERIC = bytes(code for code in range(128) if chr(code).isalnum())


class Span(NamedTuple):
    start: int
    end: int
    kind: str
    # What the placeholder is derived from, where that is not the span's own text.
    value: bytes | None = None
    # Put on both sides of the placeholder when it replaces a JSON number.
    quote: bytes = b""


class Rule(NamedTuple):
    """`trigger` is a short RE2 pattern that marks a place worth a look.

    `find` takes that look. It is given the data, and the start and end of what the trigger matched.
    """

    trigger: bytes
    find: Callable[[bytes, int, int], list[Span]]


class Passage(NamedTuple):
    text: bytes
    # Whether a shell ran it. There `;` and `>` end a value, and in a settings file they may be part of one.
    is_command: bool = False


class TextRule(NamedTuple):
    """As `Rule`. The trigger must match in escaped text as well as in the passage."""

    trigger: bytes
    find: Callable[[Passage, int, int], list[Span]]


class _LazyPattern:
    def __init__(self, source: bytes) -> None:
        self._source = source

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(re.compile(self._source, re.DOTALL), name)
        setattr(self, name, attribute)
        return attribute


def pattern(*parts: bytes) -> re.Pattern[bytes]:
    """Compiled on first use. The hook redacts one small payload a run, and needs few of these."""
    return cast(re.Pattern[bytes], _LazyPattern(b"".join(parts)))


def any_of(*choices: bytes) -> bytes:
    return b"(?:%s)" % b"|".join(choices)


_BREAK = pattern(rb"(?:[^A-Za-z0-9]|\\[nrtbf]|\\u[0-9a-fA-F]{4}|\[[0-9;]{0,9}m|%[0-9A-F]{2})\Z")
_ESCAPE_TAIL = pattern(rb"u[0-9a-fA-F]{4}|[nrtbf]")
_COLOUR_TAIL = pattern(rb"[0-9]{0,3}m")
_LONGEST_ESCAPE = len(rb"\u0000")
_BACKSLASH = ord("\\")


def backslashes_before(data: bytes, at: int) -> int:
    start = at
    while start and data[start - 1] == _BACKSLASH:
        start -= 1
    return at - start


def starts_word(data: bytes, at: int) -> bool:
    """Whether `at` follows a break, which may be an escape or a colour code that ends in a letter."""
    if at == 0:
        return True
    is_in_escape = data.startswith((b"n", b"r", b"t", b"b", b"f", b"u"), at) and backslashes_before(data, at) % 2
    return not is_in_escape and _BREAK.search(data, max(0, at - 12), at) is not None


def word_start(data: bytes, end: int, letters: bytes, limit: int) -> int:
    """Where the run of `letters` that ends at `end` begins, leaving out the tail of an escape before it."""
    before = data[max(0, end - limit) : end]
    start = end - len(before) + len(before.rstrip(letters))
    if start == end - limit:
        return start + _LONGEST_ESCAPE
    tail = None
    if data.endswith(b"\\", 0, start):
        tail = _ESCAPE_TAIL.match(data, start, end)
    elif data.endswith((b"001b[", b"001B[", b"\x1b["), 0, start):
        tail = _COLOUR_TAIL.match(data, start, end)
    return tail.end() if tail else start


_ESCAPES = pattern(rb"\\++(?:u([0-9a-fA-F]{4}))?")


def unescaped(text: bytes) -> bytes:
    """One spelling for every depth of nesting. Placeholders are derived from it, so it must never change."""

    def letter(escape: re.Match[bytes]) -> bytes:
        return chr(int(escape[1], 16)).encode(errors="surrogatepass") if escape[1] else b""

    return _ESCAPES.sub(letter, text) if b"\\" in text else text
