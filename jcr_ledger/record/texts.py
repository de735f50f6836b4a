"""What sits beside an event: free text, which a salted digest ties to it and which can be erased.

value digest = SHA-256(salt || the whole redacted value)
text digest  = SHA-256(salt || canonical JSON of [text, cwd, [[kind, label, value, line], ...]])
"""

from hashlib import sha256

import msgspec
from msgspec.structs import astuple

SALT_BYTES = 16
# What a call does is derived from its input. Where that is not kept whole, details of these kinds record it.
EFFECT_KINDS = ("file", "web", "risk")
# Details of a snapshot, on the git checkout that the disk showed around the session's folder.
CHECKOUT = "checkout"
# The label of the one that holds the folder itself, where only a file beside the transcript names it.
PROJECT = "project"
# A detail of a call that may push: the git branch that the client says its folder was on.
BRANCH = "branch"

_encode = msgspec.json.Encoder().encode


class Detail(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """A file, request, secret or damaged line that an event tells of."""

    kind: str
    label: str
    value: str | None
    line: int | None = None


class Text(msgspec.Struct, array_like=True, gc=False):
    salt: bytes
    text: str | None
    cwd: str | None
    details: list[Detail]

    def digest(self) -> bytes:
        return salted_digest(self.salt, _encode((self.text, self.cwd, self.details)))

    def matches(self, digest: bytes | None) -> bool:
        """For rows that may hold anything. JSON spells a blob in base64, so one could hash like a text."""
        values = [self.text, self.cwd, *(value for detail in self.details for value in astuple(detail))]
        return isinstance(self.salt, bytes) and bytes not in map(type, values) and self.digest() == digest


def salted_digest(salt: bytes, content: bytes) -> bytes:
    digest = sha256(salt)
    digest.update(content)
    return digest.digest()
