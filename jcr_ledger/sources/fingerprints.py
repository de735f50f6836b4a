"""Keyed marks of a source's original lines, by which an append is told from a rewrite.

A plain hash beside a redacted copy would confirm a guessed password, so every mark needs the privacy key.

    mark of a line = its length (4 bytes, big-endian) || first 8 bytes of SHA-256(key padded to 64 bytes || line)
"""

import struct
from hashlib import blake2b, sha256
from typing import IO, Literal, NamedTuple

from jcr_ledger.clients.records import parse_line

_MARK = struct.Struct(">I8s")


class Comparison(NamedTuple):
    """A file `extends` a version (or equals it), lies `within` it, or `differs` from it."""

    relation: Literal["extends", "within", "differs"]
    ends_mid_line: bool = False


def split_marks(marks: bytes) -> list[bytes]:
    return [marks[at : at + _MARK.size] for at in range(0, len(marks), _MARK.size)]


def length_of(mark: bytes) -> int:
    return int(_MARK.unpack(mark)[0])


class Marker:
    def __init__(self, key: bytes) -> None:
        self._key = key
        self._keyed = sha256(key.ljust(64, b"\0"))
        self.key_id = self.text("key id")[:8]

    def text(self, text: str) -> str:
        return blake2b(text.encode(errors="surrogatepass"), digest_size=8, key=self._key).hexdigest()

    def _digest(self, line: bytes) -> bytes:
        return self.line(line)[4:]

    def line(self, line: bytes) -> bytes:
        digest = self._keyed.copy()
        digest.update(line)
        # Packing cuts the digest to its first eight bytes.
        return _MARK.pack(len(line), digest.digest())

    def compare(self, stream: IO[bytes], marks: bytes) -> Comparison:
        """Read the stream against a version's marks. If it extends them, it is left where the new bytes start."""
        line = b"\n"
        for length, digest in _MARK.iter_unpack(marks):
            line = stream.read(length)
            if self._digest(line) != digest:
                is_cut = len(line) < length and b"\n" not in line and self._could_start(line, digest)
                return Comparison("within" if is_cut else "differs")
        return Comparison("extends", not line.endswith(b"\n"))

    def _could_start(self, rest: bytes, digest: bytes) -> bool:
        """Whether a copy's unfinished last line is the start of the marked line, or at least nothing to import."""
        parsed = parse_line(rest)
        return (
            bool(parsed.damage)
            or not parsed.records
            or digest in (self._digest(rest + end) for end in (b"\n", b"\r\n"))
        )
