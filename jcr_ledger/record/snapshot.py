"""What a snapshot event says about the run of source lines that it keeps."""

from hashlib import sha256

import msgspec

from jcr_ledger.record.event import Event

# A later snapshot with one of these as its `change` says that a version that was `rewritten` lost nothing after all.
EXCUSES = ("restored", "diverged")


class Snapshot(msgspec.Struct, array_like=True, gc=False):
    """A row of the `snapshots` table, without its `seq`. docs/format.md describes each column."""

    source_id: str
    session_id: str
    client: str
    format: str
    is_document: int
    agent_id: str | None
    version: int
    purpose: str
    change: str
    complete: int
    first_line: int
    lines: int
    bytes_read: int
    steps: int
    unknown: int
    damaged: int
    record_counts: str
    fingerprint: str
    privacy_key_id: str
    policy: str
    reader_version: int
    redactor_version: int
    reading: int
    head: str | None
    state: str
    marks: bytes

    def digest(self) -> bytes:
        """SHA-256 of the columns as a canonical JSON array, with `marks` in base64."""
        return sha256(msgspec.json.encode(self)).digest()


SNAPSHOT_COLUMNS: tuple[str, ...] = Snapshot.__struct_fields__


class Origin(msgspec.Struct, frozen=True):
    """What a file held before it became a new version: the first `lines` of an earlier one."""

    version: int
    lines: int


class SnapshotData(msgspec.Struct, omit_defaults=True):
    """What a snapshot event's `data` says of its version."""

    origin: Origin | None = None
    # The file could not be read to its end, so nothing is known to be gone from it.
    stopped_early: bool = False
    # For a store of items: a keyed digest of the id on each of the chunk's lines, and the items that went or came back.
    items: list[str] = []
    deleted: list[str] = []
    returned: list[str] = []

    @classmethod
    def of(cls, event: Event) -> "SnapshotData":
        return msgspec.json.decode(event.data or "{}", type=cls)
