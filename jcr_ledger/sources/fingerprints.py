"""Keyed digests of a source's original bytes, by which an append is told from a rewrite.

A plain hash beside a redacted copy would confirm a guessed password, so each of these needs the privacy key.

    mark of a line = its length (4 bytes, big-endian) || first 8 bytes of SHA-256(key padded to 64 bytes || line)
    fingerprint    = first 16 bytes of HMAC-SHA-256(key, the Poly1305 tag of each 64 KiB block, then the rest as it is)

The fingerprint says quickly whether a whole version is still there. The marks say which lines are.
"""

import hmac
import struct
from hashlib import blake2b, sha256
from typing import IO

from jcr_ledger.trust.keys import privacy_key_id

_MARK = struct.Struct(">I8s")
_BLOCK = 1 << 16


def split_marks(marks: bytes) -> list[bytes]:
    return [marks[at : at + _MARK.size] for at in range(0, len(marks), _MARK.size)]


def length_of(mark: bytes) -> int:
    return int(_MARK.unpack(mark)[0])


class Marker:
    def __init__(self, key: bytes) -> None:
        self._key = key
        self._keyed = sha256(key.ljust(64, b"\0"))
        self._keyed_for_texts = blake2b(digest_size=8, key=key)
        self.key_id = privacy_key_id(key)

    def text(self, text: str) -> str:
        digest = self._keyed_for_texts.copy()
        digest.update(text.encode("utf-8", "surrogatepass"))
        return digest.hexdigest()

    def line(self, line: bytes) -> bytes:
        digest = self._keyed.copy()
        digest.update(line)
        # Packing cuts the digest to its first eight bytes.
        return _MARK.pack(len(line), digest.digest())

    def fingerprint(self) -> "Fingerprint":
        return Fingerprint(self._key)


class Fingerprint:
    """Of all the bytes given so far, however they were split.

    Each import of a grown file passes over all of it, and Poly1305 is several times as quick as SHA-256. Its key
    may be used again and again here, because no tag is ever shown.
    """

    def __init__(self, key: bytes) -> None:
        from cryptography.hazmat.primitives.poly1305 import Poly1305  # `hook` must not wait for it to load.

        self._tag, self._tag_key = Poly1305.generate_tag, hmac.digest(key, b"fingerprint blocks", "sha256")
        self._outer = hmac.new(hmac.digest(key, b"fingerprint", "sha256"), digestmod="sha256")
        self._rest = b""
        self.size = 0

    def update(self, data: bytes) -> None:
        self.size += len(data)
        view, at = memoryview(data), _BLOCK - len(self._rest)
        block: bytes | memoryview = self._rest + view[:at]
        while len(block) == _BLOCK:
            self._outer.update(self._tag(self._tag_key, block))
            block, at = view[at : at + _BLOCK], at + _BLOCK
        self._rest = bytes(block)

    def read(self, stream: IO[bytes], size: int) -> bytes:
        """Take in the stream up to `size` bytes in all, and return the last of them."""
        last = b""
        while block := stream.read(min(_BLOCK, size - self.size)):
            self.update(block)
            last = block[-1:]
        return last

    def hex(self) -> str:
        outer = self._outer.copy()
        outer.update(self._rest + self.size.to_bytes(8, "big"))
        return outer.hexdigest()[:32]
