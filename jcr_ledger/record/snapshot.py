"""What a snapshot event says about the run of source lines that it keeps."""

from hashlib import sha256

import msgspec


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
