"""What a reader can say of a source's lines, apart from their steps: for `diff`, and for `branch`."""

from enum import Enum, auto
from typing import NamedTuple


class LineRole(Enum):
    MESSAGE = auto()
    # A second record of the message just before.
    ECHO = auto()
    OTHER = auto()


class RecordLabel(NamedTuple):
    # The record's own id, which stays when the record is edited.
    id: str | None = None
    type: str | None = None
    time: str | None = None
    # Whether it carries its own position in the source.
    is_numbered: bool = False


class Line(NamedTuple):
    """All that is held of a line in memory. Without kept text, only `number` and `mark` are known."""

    number: int
    mark: bytes | None
    digest: bytes | None = None
    # The BOM and line ending around the content.
    wrapping: bytes = b""
    label: RecordLabel = RecordLabel()


class Rewrite(NamedTuple):
    """How a source changed, where that was no mere append."""

    old: list[Line]
    new: list[Line]
    removed: list[Line]
    added: list[Line]
    # Whether any line was changed or moved.
    has_edits: bool
