"""What a segment holds, and its bytes: one zstd frame of MessagePack."""

from typing import TypeVar

import msgspec

from jcr_ledger.compression import zstd
from jcr_ledger.errors import LedgerError
from jcr_ledger.record.event import Event
from jcr_ledger.record.snapshot import Snapshot
from jcr_ledger.record.texts import Text
from jcr_ledger.remote.errors import DamagedError
from jcr_ledger.remote.manifest import MAX_SEGMENT, Segment
from jcr_ledger.store.blocks import Block, Rows

# A segment is closed once it has about this much.
SEGMENT_BYTES = 4 << 20


class PlainBlock(msgspec.Struct, array_like=True):
    """A block of derived rows, without its salt and its text columns."""

    block: Block
    rows: Rows


class CountedSecret(msgspec.Struct, array_like=True):
    """A row of the `secrets` view, with nothing taken from text. Rows with one `number` are of one secret."""

    number: int
    session_id: str
    kind: str
    confidence: str
    occurrences: int
    seen_in: str
    seen_at: str | None
    event_id: str | None
    dismissed_at: str | None


class RecordSegment(msgspec.Struct, omit_defaults=True):
    """Its parts are applied in this order."""

    first_seq: int = 0
    events: list[Event] = []
    snapshots: list[tuple[int, Snapshot]] = []
    checkpoints: list[tuple[int, str]] = []
    # After a rebuild, the SQL of each derived table, index and view.
    definitions: list[str] | None = None
    # For each session that changed, the `first_seq` of those of its earlier blocks that stay.
    unchanged: dict[str, list[int]] = {}
    blocks: list[PlainBlock] = []
    # All of the ledger's, whenever they may have changed.
    secrets: list[CountedSecret] | None = None


class BlockText(msgspec.Struct, array_like=True):
    first_seq: int
    text_digest: bytes
    salt: bytes
    rows: Rows


class TextSegment(msgspec.Struct, omit_defaults=True):
    session_id: str
    texts: list[tuple[int, Text]] = []
    chunks: list[tuple[int, bytes]] = []
    blocks: list[BlockText] = []


Content = TypeVar("Content", RecordSegment, TextSegment)


def pack(content: RecordSegment | TextSegment) -> tuple[bytes, int]:
    """The bytes, which are the same each time, and their size unpacked."""
    encoded = msgspec.msgpack.encode(content)
    if len(encoded) > MAX_SEGMENT * 0.99:
        raise LedgerError(f"A step or line of {len(encoded):,} bytes is too large to push. Erase its session first.")
    return zstd.compress(encoded, 3), len(encoded)


def unpack(segment: Segment, packed: bytes, kind: type[Content]) -> Content:
    try:
        return msgspec.msgpack.decode(zstd.ZstdDecompressor().decompress(packed, segment.unpacked), type=kind)
    except (zstd.ZstdError, msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        raise DamagedError("changed", f"{segment.name} is not a segment: {error}") from None
