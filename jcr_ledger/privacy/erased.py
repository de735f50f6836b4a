"""Keeping an erased value out of later imports, without keeping the value.

Each spelling of the value leaves a trace: its length, a keyed digest, and a probe. The privacy key sorts
all bytes into four classes, and the probe is the classes of the first twelve. One fast search for the
probe finds the few places worth a digest.
"""

import json
import re
from base64 import b64encode
from collections.abc import Iterator, Sequence
from hashlib import blake2b
from itertools import groupby
from urllib.parse import quote, quote_plus

import msgspec

from jcr_ledger.privacy.spans import backslashes_before

PLACEHOLDER = b"[erased]"
_PROBE_LENGTH = 12
_ESCAPE = re.compile(rb"\\(?:u[0-9a-fA-F]{4}|.)")
_STRING = re.compile(rb'"(?:[^"\\\n]++|\\.)*+"?')
_DIGITS = b"0123456789.-"
# What the JSON encoders of PHP and of Go escape without need. Their output reaches transcripts in tools' results.
_OPTIONAL_ESCAPES = ({ord("/"): "\\/"}, {code: f"\\u{code:04x}" for code in b"&<>"})


class Trace(msgspec.Struct, frozen=True):
    length: int
    probe: str
    digest: str


class _Dumped(msgspec.Struct):
    key_check: str
    traces: list[Trace]


def _probe(trace: Trace) -> bytes:
    return trace.probe.encode()


def spellings(value: str) -> set[bytes]:
    """The value with either line ending, as it stands in plain text and in JSON nested up to three deep."""
    plain = {value, re.sub(r"\r?\n", "\n", value), re.sub(r"\r?\n", "\r\n", value)}
    found = _in_json(plain)
    found |= {each.translate(escapes) for each in found for escapes in _OPTIONAL_ESCAPES}
    found |= {re.sub(r"(?<=\\u)[0-9a-f]{4}", lambda match: match[0].upper(), each) for each in found}
    for _ in range(2):
        found |= _in_json(found)
    return {each.encode() for each in plain | found}


def encodings(value: str) -> set[bytes]:
    """The value as it stands in a URL, and in base64 wherever in the encoded text it begins."""
    data = value.encode()
    found = {quote(data).encode(), quote(data, safe="").encode(), quote_plus(data).encode(), b64encode(data)}
    for skipped in range(3):
        # The characters at either end depend on the value's neighbours, so only whole groups of three bytes count.
        groups = data[skipped:]
        found.add(b64encode(groups[: len(groups) // 3 * 3]))
    return {each for each in found if len(each) >= _PROBE_LENGTH}


def _in_json(texts: set[str]) -> set[str]:
    return {json.dumps(text, ensure_ascii=is_ascii)[1:-1] for text in texts for is_ascii in (False, True)}


class ErasedValues:
    def __init__(self, key: bytes, traces: Sequence[Trace] = ()) -> None:
        self._key, self.traces = key, list(traces)
        self._classes = bytes(b"abcd"[self._digest(b"class %d" % byte)[0] % 4] for byte in range(256))

    def _digest(self, data: bytes) -> bytes:
        return blake2b(data, digest_size=16, key=self._key, person=b"erased").digest()

    def dump(self) -> bytes:
        return msgspec.json.encode(_Dumped(self._digest(b"key check").hex(), self.traces))

    @classmethod
    def load(cls, key: bytes, data: bytes) -> "ErasedValues":
        """Raises ValueError unless `dump` wrote the data, under this key."""
        dumped = msgspec.json.decode(data, type=_Dumped)
        values = cls(key, dumped.traces)
        if values._digest(b"key check").hex() != dumped.key_check:
            raise ValueError("the traces were made with another privacy key")
        return values

    def trace_of(self, spelling: bytes) -> Trace:
        probe = spelling[:_PROBE_LENGTH].translate(self._classes)
        return Trace(len(spelling), probe.decode(), self._digest(spelling).hex())

    def _find(self, data: bytes) -> Iterator[tuple[int, int]]:
        classes = data.translate(self._classes)
        # Most spellings of a value start alike, and so share one search.
        for probe, alike in groupby(sorted(self.traces, key=_probe), _probe):
            digests = {trace.digest: trace.length for trace in alike}
            lengths, at = set(digests.values()), -1
            while (at := classes.find(probe, at + 1)) >= 0:
                yield from ((at, at + n) for n in lengths if self._digest(data[at : at + n]).hex() in digests)

    def hide(self, data: bytes) -> bytes:
        """Replace each value. Line breaks are kept, and a line of JSON stays JSON."""
        if not self.traces:
            return data
        parts, at = [], 0
        for start, end in sorted(self._find(data), key=lambda span: (span[0], -span[1])):
            if start >= at:
                start, end, mark = _within_json(data, start, end)
                parts += [data[at:start], mark, PLACEHOLDER, mark, b"\n" * data.count(b"\n", start, end)]
                at = end
        return b"".join([*parts, data[at:]])

    def hide_text(self, text: str) -> str:
        return self.hide(text.encode()).decode(errors="replace")


def _within_json(data: bytes, start: int, end: int) -> tuple[int, int, bytes]:
    """Widen a span to whole escapes, or to a whole number, which then needs quotes."""
    line_start = data.rfind(b"\n", 0, start) + 1
    if not data[start:end].strip(_DIGITS) and data.startswith(b"{", line_start):
        strings = _STRING.finditer(data, line_start, end)
        if not any(string.end() == end for string in strings):
            while data[start - 1] in _DIGITS:
                start -= 1
            while end < len(data) and data[end] in _DIGITS:
                end += 1
            return start, end, b'"'
    return _escape_around(data, start)[0], _escape_around(data, end)[1], b""


def _escape_around(data: bytes, at: int) -> tuple[int, int]:
    """The escape that `at` would cut in two, or else the empty span there."""
    opening = data.rfind(b"\\", max(0, at - 5), at)
    if opening >= 0 and backslashes_before(data, opening) % 2 == 0:
        escape = _ESCAPE.match(data, opening)
        if escape and escape.end() > at:
            return escape.span()
    return at, at
