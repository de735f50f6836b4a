"""Comparing a file with one version of its source."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO, Literal

from jcr_ledger.clients.records import parse_line
from jcr_ledger.record.snapshot import Snapshot
from jcr_ledger.sources.fingerprints import Fingerprint, Marker, length_of

# A line's number and mark. A line that was imported before its LF came has two marks.
NumberedMark = tuple[int, bytes]


@dataclass
class Match:
    """A file `extends` a version (or equals it), lies `within` it, or `differs` from it.

    `lines` and `size` say how much of the version's start the file holds.
    """

    relation: Literal["extends", "within", "differs"] = "extends"
    lines: int = 0
    size: int = 0
    ends_mid_line: bool = False


def by_fingerprint(stream: IO[bytes], version: Snapshot, fingerprint: Fingerprint) -> Match | None:
    """The quick test. It fails for any file that does not extend the version, and for what release 0.1.0 recorded."""
    last = fingerprint.read(stream, version.bytes_read)
    if fingerprint.hex() != version.fingerprint:
        return None
    return Match("extends", version.lines, version.bytes_read, last not in (b"", b"\n"))


def by_marks(stream: IO[bytes], marks: Iterable[NumberedMark], marker: Marker, fingerprint: Fingerprint) -> Match:
    """If the file extends the version, the stream and the fingerprint are left where the new bytes start."""
    match = Match()
    for number, mark in marks:
        line = stream.read(length_of(mark))
        if marker.line(line) != mark:
            is_cut = len(line) < length_of(mark) and b"\n" not in line and _could_start(line, mark, marker)
            return Match("within" if is_cut else "differs", match.lines, match.size)
        fingerprint.update(line)
        match = Match("extends", number, fingerprint.size, not line.endswith(b"\n"))
    return match


def apart_from_endings(lines: Iterator[bytes], marks: Iterable[NumberedMark], marker: Marker) -> Match:
    """As `by_marks`, for a file that was saved again with other line endings, or with or without a BOM."""
    match = Match()
    for number, mark in marks:
        if number == match.lines:
            if mark not in (marker.line(b"\n"), marker.line(b"\r\n")):
                return Match("differs", match.lines, match.size)
        elif mark not in map(marker.line, _spellings(line := next(lines, b""), number == 1)):
            is_cut = not line.endswith(b"\n") and _could_start(line, mark, marker)
            return Match("within" if is_cut else "differs", match.lines, match.size)
        match = Match("extends", number, match.size + length_of(mark))
    return match


def _spellings(piece: bytes, is_first: bool) -> list[bytes]:
    if not piece:
        return []
    bare = piece.removeprefix(BOM_UTF8 if is_first else b"").replace(b"\r\n", b"\n").removesuffix(b"\n")
    forms = [form.replace(b"\n", ending) for ending in (b"\n", b"\r\n") for form in (bare + b"\n", bare)]
    return [*forms, *(BOM_UTF8 + form for form in forms if is_first), piece]


def _could_start(rest: bytes, mark: bytes, marker: Marker) -> bool:
    """Whether a copy's unfinished last line is the start of the marked line, or at least nothing to import."""
    parsed = parse_line(rest)
    return bool(parsed.damage) or not parsed.records or mark in (marker.line(rest + end) for end in (b"\n", b"\r\n"))


def shared_start(own: Iterable[bytes], other: list[bytes]) -> int:
    """How many marks two copies share before they go their own ways. 0 for an edited copy, which joins the other again.

    Lines from the shared start do not count, because clients write some lines, such as a title, again and again.
    """
    rest, shared = iter(own), 0
    tail: list[bytes] = []
    for mark in rest:
        if shared == len(other) or mark != other[shared]:
            tail = [mark, *rest]
            break
        shared += 1
    return shared if (set(other[shared:]) - set(other[:shared])).isdisjoint(tail) else 0
