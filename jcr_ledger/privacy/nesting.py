"""Takes the quotes, escapes and colour codes off a text, layer by layer, so that a rule sees it as a person would.

A rule that is given the inside of one string cannot run past its end. So JSON stays valid, and the quote that closes
`echo "password:"` is never taken for one that opens a value.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from io import BytesIO
from typing import NamedTuple

from jcr_ledger.privacy.spans import Passage, Span, any_of, pattern

_LONG_TEXT = 1 << 18

# The inside of a string on one line. Leaping from quote to quote is several times as quick as stopping at each escape,
# so the second way is only for the end of a line, and for a quote after more backslashes than the first can count.
_BY_QUOTES = rb'[^"]*+(?>(?:(?<=[^\\]\\)|(?<=[^\\]\\\\\\))"[^"]*+)*+(?:(?<!\\)|(?<=[^\\]\\\\))'
_IN_DOUBLE = b"(?>%s|%s)" % (_BY_QUOTES, rb'[^"\\]*+(?>\\.[^"\\]*+)*+')
# A patch in a transcript is a list of its lines, so a list of strings is read as one text.
_LIST = rb'\[ ?"(?P<list>%s(?>" ?, ?"%s)++)"' % (_IN_DOUBLE, _IN_DOUBLE)
_STRING_IN_TEXT = pattern(
    any_of(
        rb'"(?P<double>%s)"?' % _IN_DOUBLE,
        _LIST,
        # An apostrophe follows a word, and `b'…'` or `-p'…'` only one letter.
        rb"'(?<!\w\w')(?<![^\Wbfrup]')(?P<single>(?>[^'\\\n]++|\\[^\n])*+)'",
        rb"`(?P<backticks>[^`\n]++)`",
        rb"\\[^\n]",
    )
)
_STRING_IN_SHELL = pattern(
    any_of(
        rb'"(?P<double>(?>[^"\\]++|\\.)*+)"?',
        rb"'(?P<single>[^']*+)'?",
        rb"<<(?<!<<<)-? *+\\?['\"]?(?P<marker>[A-Za-z_]\w*+)[^\n]*+\n(?P<document>.*?)(?:(?<=\n)\t*(?P=marker)\b|\Z)",
        rb"\\.|#(?<!\S#)[^\n]*+",
    )
)
_OPENS_COMMAND = pattern(
    any_of(
        rb"""\b(?:command|cmd)["']? ?[:=] ?\[? ?["'`]""",
        rb"""(?:sh -[a-z]*c|\beval|\bssh(?: [^\s"']+)+) ["']""",
        rb"\b(?:ssh|sh|bash|zsh)(?: [^\n|;&>]*)? ?<<[^\n]*\n",
    ),
    rb"\Z",
)
_BARE_QUOTE = pattern(rb'(?<!\\)"')

_COLOUR = pattern(rb"\x1b\[[0-9;?]{0,40}[A-Za-z]")
_ESCAPE = pattern(rb"""\\(?:[\\"'nrt]|u[0-9a-fA-F]{4})""")
_SHORT_ESCAPES = (b"\\n", b'\\"', b"\\\\")
_BETWEEN_ITEMS = pattern(rb'" ?, ?"')
_ESCAPE_IN_LIST = pattern(rb"""\\(?:[\\"'nrt]|u[0-9a-fA-F]{4})|" ?, ?\"""")
_CODE_POINT = pattern(rb"\\u([0-9a-fA-F]{4})")
# No escape, colour code or gap between a list's items goes on past one of these.
_BETWEEN_ESCAPES = pattern(rb"\w |[.:}\n]|[^\\]\\n")
_READ_OTHERWISE_AS_JSON = pattern(rb"\\(?:[/bf]|u[dD])")


class Layer(NamedTuple):
    """A part of a text. `kind` is how it is quoted, or `colour` for a whole text with colour codes."""

    kind: str
    start: int
    end: int

    def holds(self, text: bytes, start: int, end: int) -> bool:
        is_inside = self.start <= start and end <= self.end
        return is_inside and not (self.kind == "list" and _BARE_QUOTE.search(text, start, end))

    def has_lines(self, text: bytes) -> bool:
        return self.kind == "list" or text.find(b"\\n", self.start, self.end) >= 0

    def is_command(self, outer: Passage) -> bool:
        if self.kind == "colour":
            return outer.is_command
        return _OPENS_COMMAND.search(outer.text, max(0, self.start - 80), self.start) is not None

    def content_key(self, outer: bytes) -> bytes:
        """The same for layers with the same content. A long one is not copied."""
        content = memoryview(outer)[self.start : self.end]
        return bytes(content) if len(content) < _LONG_TEXT else sha256(content).digest()

    def inside(self, outer: bytes) -> bytes:
        """The text of its passage. A long one is made piece by piece, so that few copies of it are held at once."""
        whole, at = BytesIO(), self.start
        while cut := _BETWEEN_ESCAPES.search(outer, at + _LONG_TEXT, self.end):
            whole.write(self._plain(outer[at : cut.end()]))
            at = cut.end()
        whole.write(self._plain(outer[at : self.end]))
        return whole.getvalue()

    def _plain(self, text: bytes) -> bytes:
        if self.kind == "colour":
            return _COLOUR.sub(b"", text)
        if self.kind == "document" or (self.kind != "list" and b"\\" not in text):
            return text
        if self.kind in ("double", "list") and not _READ_OTHERWISE_AS_JSON.search(text):
            # Most strings are valid JSON, and its decoder needs only one pass.
            with suppress(ValueError):
                return "\n".join(json.loads(b'["%s"]' % text)).encode()
        # UTF-8 has no use for these two bytes, so they can keep the place of what must not be read again.
        text = text.replace(b"\\\\", b"\xff").replace(b'\\"', b"\xfe")
        if self.kind == "list":
            text = _BETWEEN_ITEMS.sub(b"\n", text)
        for escape, letter in ((b"\\n", b"\n"), (b"\\t", b"\t"), (b"\\r", b"\r"), (b"\\'", b"'")):
            text = text.replace(escape, letter)
        return _CODE_POINT.sub(_letter, text).replace(b"\xfe", b'"').replace(b"\xff", b"\\")

    def in_outer(self, outer: bytes, spans: list[Span]) -> list[Span]:
        """The places in the outer text of spans in this layer's passage."""
        if not spans:
            return spans
        escapes = {"colour": _COLOUR, "list": _ESCAPE_IN_LIST}.get(self.kind, _ESCAPE)
        end = self.start if self.kind == "document" else self.end
        shift, escape = self.start, escapes.search(outer, self.start, end)
        places = {}
        # An end is placed by the byte before it, so that a colour code next to a span stays outside.
        for at, is_start in sorted({edge for span in spans for edge in ((span.start, True), (span.end, False))}):
            while escape and escape.start() < at + shift + (is_start and self.kind == "colour"):
                # No escape has a space in it, so all of them up to one can be counted at once.
                space = outer.rfind(b" ", escape.end(), at + shift) if escapes is _ESCAPE else -1
                passed = outer[escape.start() : max(escape.end(), space)]
                shift += 1 if passed in _SHORT_ESCAPES else len(passed) - len(self._plain(passed))
                escape = escapes.search(outer, escape.start() + len(passed), end)
            places[at, is_start] = at + shift
        return [self._moved(span, places[span.start, True], places[span.end, False]) for span in spans]

    def _moved(self, span: Span, start: int, end: int) -> Span:
        quote = span.quote
        if quote and self.kind in ("double", "list"):
            quote = quote.replace(b"\\", b"\\\\").replace(b'"', b'\\"')
        return Span(start, end, span.kind, span.value, quote)


def _letter(escape: re.Match[bytes]) -> bytes:
    return chr(int(escape[1], 16)).encode(errors="surrogatepass")


def colour_layer(text: bytes) -> Layer | None:
    return Layer("colour", 0, len(text)) if b"\x1b" in text and _COLOUR.search(text) else None


class Strings:
    """Finds the string that a place is in. Places must be asked for in order, so that a text is read once."""

    def __init__(self, passage: Passage) -> None:
        self._passage = passage
        self._matches: Iterator[re.Match[bytes]] = iter(())
        self._match: re.Match[bytes] | None = None
        self._read_to = -1

    def around(self, at: int) -> Layer | None:
        if at > self._read_to:
            self._start_line(at)
        while self._match and self._match.end() <= at:
            self._match = next(self._matches, None)
        if not self._match or not (kind := self._match.lastgroup):
            return None
        start, end = self._match.span(kind)
        return Layer(kind, start, end) if start <= at < end else None

    def _start_line(self, at: int) -> None:
        """A shell's strings run over lines. Elsewhere a stray quote must not spoil more than its own line."""
        text = self._passage.text
        if self._passage.is_command:
            self._matches, self._read_to = _STRING_IN_SHELL.finditer(text), len(text)
        else:
            end = text.find(b"\n", at)
            self._read_to = len(text) if end < 0 else end
            self._matches = _STRING_IN_TEXT.finditer(text, text.rfind(b"\n", 0, at) + 1, self._read_to)
        self._match = next(self._matches, None)
