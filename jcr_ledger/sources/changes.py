"""How a file stands to what the ledger holds of its source."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count, takewhile
from typing import IO

from jcr_ledger.sources import spool
from jcr_ledger.sources.file_cache import CachedFile
from jcr_ledger.sources.fingerprints import Marker, split_marks
from jcr_ledger.sources.history import History
from jcr_ledger.sources.identity import Source
from jcr_ledger.sources.inputs import Input


@dataclass(frozen=True)
class Located:
    """`change` is `first`, `appended`, `rewritten`, `unknown`, or `stale` for an older copy, which adds nothing.

    `stream` stands at the first byte that the ledger lacks.
    """

    history: History
    source: Source
    change: str
    stream: IO[bytes]
    ends_mid_line: bool = False


@contextmanager
def locate(
    history_of: Callable[[str], History], file: Input, opening: Source, seen: CachedFile | None, marker: Marker
) -> Iterator[Located]:
    # A file that only opens like a known source is tried as each of its namesakes in turn.
    for attempt in count(1):
        source = opening if attempt == 1 else opening.with_suffix(attempt)
        history = history_of(source.identity.session)
        latest = history.latest(source.id)
        change = "first" if latest is None else "unknown" if latest.privacy_key_id != marker.key_id else "rewritten"
        if latest and change == "rewritten" and source.identity.segment == spool.SEGMENT:
            with file.open() as stream:
                _skip_imported(stream, history.marks(source.id, latest.version), marker)
                yield Located(history, source, "appended", stream)
            return
        if latest and change == "rewritten":
            was_here = seen is not None and seen.source_id == source.id
            # Only the file that held the whole of the source can have lost part of it. Any other is a stale copy.
            held_all = was_here and seen is not None and seen.size == latest.bytes_read
            was_cut_short = latest.change in ("rewritten", "unknown") and not latest.complete
            with file.open() as stream:
                found = marker.compare(stream, history.marks(source.id, latest.version))
                if found.relation == "extends" and not was_cut_short:
                    yield Located(
                        history, replace(source, format=latest.format), "appended", stream, found.ends_mid_line
                    )
                    return
            if found.relation == "within" and not held_all and not was_cut_short:
                change = "stale"
            elif found.relation == "differs":
                older = (history.marks(source.id, version) for version in range(1, latest.version))
                if not held_all and any(_is_copy(file, marks, marker) for marks in older):
                    change = "stale"
                elif source.identity.guessed and not was_here:
                    continue
        with file.open() as stream:
            yield Located(history, source, change, stream)
        return


def _is_copy(file: Input, marks: bytes, marker: Marker) -> bool:
    with file.open() as stream:
        relation = marker.compare(stream, marks).relation
        return relation == "within" or (relation == "extends" and not stream.read(1))


def _skip_imported(stream: IO[bytes], marks: bytes, marker: Marker) -> None:
    """Pass over the lines of a part that a killed import had committed. No two spooled lines are alike."""
    imported = set(split_marks(marks))
    stream.seek(sum(map(len, takewhile(lambda line: marker.line(line) in imported, stream))))
