"""Keeping an erased value out of later imports, without keeping the value.

Each spelling of the value leaves a trace: its length, a keyed digest, and a probe. The privacy key sorts
all bytes into four classes, and the probe is the classes of the first twelve. One fast search for the
probe finds the few places worth a digest.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from hashlib import blake2b
from typing import TypedDict

from jcr_ledger.privacy.spans import backslashes_before

PLACEHOLDER = b"[erased]"
_PROBE_LENGTH = 12
_ESCAPE = re.compile(rb"\\(?:u[0-9a-fA-F]{4}|.)")
_STRING = re.compile(rb'"(?>[^"\\\n]++|\\.)*+"?')
_DIGITS = b"0123456789.-"
# What the JSON encoders of PHP and of Go escape without need. Their output reaches transcripts in tools' results.
_OPTIONAL_ESCAPES = ({ord("/"): "\\/"}, {code: f"\\u{code:04x}" for code in b"&<>"})


class Trace(TypedDict):
    """Not a `msgspec.Struct`, which would take `hook` longer to load than all else here."""

    length: int
    probe: str
    digest: str


class _Search:
    """For all probes at once, so that its time does not grow with the number of erased values."""

    def __init__(self, traces: list[Trace]) -> None:
        import re2

        self.traces, self.digests = list(traces), {trace["digest"] for trace in traces}
        self._lengths: defaultdict[bytes, set[int]] = defaultdict(set)
        for trace in traces:
            self._lengths[trace["probe"].encode()].add(trace["length"])
        self._search = re2.compile(b"|".join(map(re.escape, self._lengths))).search

    def candidates(self, classes: bytes) -> Iterator[tuple[int, int]]:
        at = -1
        while found := self._search(classes, at + 1):
            at = found.start()
            for end in range(at + 1, min(at + _PROBE_LENGTH, len(classes)) + 1):
                yield from ((at, at + length) for length in self._lengths.get(classes[at:end], ()))


def spellings(value: str) -> set[bytes]:
    """The value with either line ending, as it stands in plain text and in JSON nested up to three deep."""
    plain = {value, re.sub(r"\r?\n", "\n", value), re.sub(r"\r?\n", "\r\n", value)}
    found = _in_json(plain)
    found |= {each.translate(escapes) for each in found for escapes in _OPTIONAL_ESCAPES}
    found |= {re.sub(r"(?<=\\u)[0-9a-f]{4}", lambda match: match[0].upper(), each) for each in found}
    for _ in range(2):
        found |= _in_json(found)
    return {each.encode() for each in plain | found}


def _in_json(texts: set[str]) -> set[str]:
    return {json.dumps(text, ensure_ascii=is_ascii)[1:-1] for text in texts for is_ascii in (False, True)}


class ErasedValues:
    def __init__(self, key: bytes, traces: Sequence[Trace] = ()) -> None:
        self._key, self.traces = key, list(traces)
        self._search: _Search | None = None
        self._classes = bytes(b"abcd"[self._digest(b"class %d" % byte)[0] % 4] for byte in range(256))

    def _digest(self, data: bytes) -> bytes:
        return blake2b(data, digest_size=16, key=self._key, person=b"erased").digest()

    def dump(self) -> bytes:
        return json.dumps([self._digest(b"key check").hex(), self.traces]).encode()

    @classmethod
    def load(cls, key: bytes, data: bytes) -> "ErasedValues":
        """Raises ValueError unless `dump` wrote the data, under this key."""
        key_check, traces = json.loads(data)
        values = cls(key, traces)
        if values._digest(b"key check").hex() != key_check:
            raise ValueError("the traces were made with another privacy key")
        return values

    def trace_of(self, spelling: bytes) -> Trace:
        probe = spelling[:_PROBE_LENGTH].translate(self._classes)
        return Trace(length=len(spelling), probe=probe.decode(), digest=self._digest(spelling).hex())

    def _find(self, data: bytes) -> Iterator[tuple[int, int]]:
        if self._search is None or self._search.traces != self.traces:
            self._search = _Search(self.traces)
        for start, end in self._search.candidates(data.translate(self._classes)):
            if self._digest(data[start:end]).hex() in self._search.digests:
                yield start, end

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
