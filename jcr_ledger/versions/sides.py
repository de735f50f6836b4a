"""One side of a comparison, a kept version or a file: the marks of its original lines, and their redacted text."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from io import BytesIO

from jcr_ledger.clients.records import parse_line
from jcr_ledger.clients.registry import PLAIN_FORMAT, format_named
from jcr_ledger.errors import NotTranscriptError
from jcr_ledger.sources.ancestry import kept_lines
from jcr_ledger.sources.identity import identify
from jcr_ledger.sources.inputs import READ_ERRORS, Input, pieces
from jcr_ledger.sources.sanitiser import Sanitiser
from jcr_ledger.versions.states import State

_BLOCK_BYTES = 2 << 20

# A line's number, its mark if it has just one, and its text with its ending if that is kept.
Row = tuple[int, bytes | None, bytes | None]


@dataclass(frozen=True)
class Side:
    name: str
    format: str
    key_id: str
    rows: Callable[[], Iterator[Row]]


def side_of_state(state: State) -> Side:
    return Side(
        state.name,
        state.snapshot.format,
        state.snapshot.privacy_key_id,
        partial(kept_lines, state.history, state.snapshot),
    )


def side_of_file(source: Input, sanitiser: Sanitiser) -> Side:
    try:
        is_empty = source.path is not None and not source.path.stat().st_size
    except OSError as error:
        raise source.failure(error) from None
    # An emptied transcript no longer says what it was.
    format_name = PLAIN_FORMAT if is_empty else _format_of(source)
    return Side(source.label, format_name, sanitiser.marker.key_id, partial(_file_rows, source, format_name, sanitiser))


def _format_of(source: Input) -> str:
    """JSON lines of no known client can still be compared, by their `uuid`."""
    try:
        return identify(source).format
    except NotTranscriptError:
        with source.open() as stream:
            if parse_line(next(pieces(stream, as_document=False), b"")).records:
                return PLAIN_FORMAT
        raise


def _file_rows(source: Input, format_name: str, sanitiser: Sanitiser) -> Iterator[Row]:
    number = 1
    for block in _blocks(source, format_name):
        redacted = BytesIO(sanitiser.erased_values.hide(sanitiser.redactor.redact(b"".join(block))[0]))
        for raw, text in zip(block, redacted, strict=True):
            yield number, sanitiser.marker.line(raw), text
            number += 1


def _blocks(source: Input, format_name: str) -> Iterator[list[bytes]]:
    """Runs of lines that end with a record, so that no secret is cut in two. A half-written last line is left out."""
    block: list[bytes] = []
    size = 0
    try:
        with source.open() as stream:
            for line in pieces(stream, as_document=False):
                if line.endswith(b"\n") or not format_named(format_name).reader.is_unfinished(line):
                    block.append(line)
                    size += len(line)
                if size > _BLOCK_BYTES and line.rstrip().endswith(b"}"):
                    yield block
                    block, size = [], 0
    except READ_ERRORS as error:
        raise source.failure(error) from None
    yield block
