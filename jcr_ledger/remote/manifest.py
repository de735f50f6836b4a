"""A pushed checkpoint: a signed note whose fourth line lists what the push sent.

    origin LF size LF base64(root) LF "push" SP the manifest as JSON LF

Each names the one before it by its SHA-256, so the newest vouches for every object of the ledger.
"""

import re
from hashlib import sha256
from typing import Annotated, Literal, NamedTuple

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from jcr_ledger.errors import LedgerError
from jcr_ledger.remote.errors import DamagedError
from jcr_ledger.trust.notes import Checkpoint, NoteError, VerifierKey, open_checkpoint, sign_note

FORMAT = 1
MAX_NOTE = 64 << 20
MAX_SEGMENT = 256 << 20
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._@-]{0,63}")
TEXT_NAME = re.compile(r"text/[0-9a-f]{16}/[0-9a-f]{32}\.zst(\.age)?")

_Digest = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{64}\Z")]
_Size = Annotated[int, msgspec.Meta(ge=0, le=MAX_SEGMENT)]
_Time = Annotated[str, msgspec.Meta(pattern=r"\A\d{4}-\d\d-\d\dT[\d:.]{12}Z\Z")]
_Folder = Annotated[str, msgspec.Meta(pattern=r"\Atext(/[0-9a-f]{16})?\Z")]
_RecordName = r"record/\d{1,18}-\d{1,18}-[0-9a-f]{16}\.zst"


class TextChoice(msgspec.Struct, frozen=True, omit_defaults=True):
    """What happens to prompts, commands, paths and transcripts."""

    mode: Literal["encrypted", "plain", "none"]
    recipients: tuple[Annotated[str, msgspec.Meta(pattern=r"\Aage1[0-9a-z]{58}\Z")], ...] = ()
    since: _Time | None = None
    until: _Time | None = None

    @property
    def is_whole(self) -> bool:
        return self.mode != "none" and not self.since and not self.until


class Segment(msgspec.Struct, array_like=True, frozen=True):
    """An object that a push sent. The digest and the size are those from before any encryption."""

    name: Annotated[str, msgspec.Meta(pattern=rf"\A({_RecordName}|{TEXT_NAME.pattern})\Z")]
    digest: _Digest
    size: _Size
    unpacked: _Size

    @property
    def is_text(self) -> bool:
        return self.name.startswith("text/")

    @property
    def folder(self) -> str:
        return self.name.rpartition("/")[0]


class Manifest(msgspec.Struct, omit_defaults=True):
    format: int
    number: int
    previous: _Digest | None
    key: str
    pushed_at: _Time
    text: TextChoice
    segments: list[Segment]
    # The folders whose earlier segments no longer count, and are deleted: a session's, or `text` for all.
    replaced: list[_Folder] = []
    # The ledger that pushed is itself a clone without all of its text.
    lacks_text: bool = False


class _Heading(msgspec.Struct):
    """What a manifest of any format has."""

    format: int
    key: str


class Push(NamedTuple):
    note: str
    checkpoint: Checkpoint
    key: VerifierKey
    manifest: Manifest

    @property
    def number(self) -> int:
        return self.manifest.number

    @property
    def digest(self) -> str:
        return sha256(self.note.encode()).hexdigest()


def checkpoint_name(number: int) -> str:
    return f"checkpoints/{number:010}"


def text_folder(session_id: str) -> str:
    """A session's id may hold anything, so its digest names the folder."""
    return f"text/{sha256(session_id.encode()).hexdigest()[:16]}"


def sign_push(checkpoint: Checkpoint, manifest: Manifest, key: Ed25519PrivateKey) -> Push:
    note = sign_note(f"{checkpoint.text()}push {msgspec.json.encode(manifest).decode()}\n", checkpoint.origin, key)
    return Push(note, checkpoint, VerifierKey.of(checkpoint.origin, key), manifest)


def open_push(content: bytes, number: int) -> Push:
    """The key that it names signed it. Whether that is the ledger's key is for the caller to check."""
    name = checkpoint_name(number)
    try:
        note = content.decode()
        # Exactly one signature: anyone could add another, and change the note's digest.
        _, _, _, line, _, _, _ = note.split("\n", 7)
        listed = line.removeprefix("push ")
        heading = msgspec.json.decode(listed, type=_Heading)
        checkpoint = open_checkpoint(note, key := VerifierKey.parse(heading.key))
        if heading.format > FORMAT:
            raise LedgerError(
                f"{name} has format {heading.format}, and this release reads up to {FORMAT}. Upgrade jcr-ledger."
            )
        manifest = msgspec.json.decode(listed, type=Manifest)
    except NoteError as error:
        raise DamagedError("changed", f"{name}: {error}") from None
    except (ValueError, RecursionError, msgspec.MsgspecError):
        raise DamagedError("changed", f"{name} is not a pushed checkpoint") from None
    if manifest.number != number:
        raise DamagedError("changed", f"{name} holds push {manifest.number}")
    return Push(note, checkpoint, key, manifest)
