"""How a file stands to what the ledger holds of its source. docs/history.md has the rules in a table."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from io import BytesIO
from itertools import accumulate, count
from typing import IO

import msgspec

from jcr_ledger.clients.registry import format_named
from jcr_ledger.record.snapshot import Origin, Snapshot, SnapshotData
from jcr_ledger.sources import comparing
from jcr_ledger.sources.comparing import Match
from jcr_ledger.sources.file_cache import CachedFile, FileCache, Held
from jcr_ledger.sources.fingerprints import Fingerprint, Marker, length_of
from jcr_ledger.sources.history import History
from jcr_ledger.sources.identity import Source
from jcr_ledger.sources.inputs import READ_ERRORS, Input, pieces
from jcr_ledger.sources.moves import held_before_moving


@dataclass(frozen=True)
class Change:
    """`kind` is a snapshot's `change`, or `stale` for an older copy, which adds nothing.

    An append goes on from the snapshot `resumed`. Any other kind but `first` starts a version that has an `origin`.
    """

    kind: str
    resumed: Snapshot | None = None
    origin: Origin | None = None
    # Of the bytes that are passed over. None for a source that has no file to pass over again.
    fingerprint: Fingerprint | None = None
    ends_mid_line: bool = False


@dataclass(frozen=True)
class Located:
    """`stream` stands at the first byte that the ledger lacks. `held` is what a stale copy is a copy of."""

    history: History
    source: Source
    change: Change
    stream: IO[bytes]
    held: Held | None = None


@contextmanager
def locate(
    history_of: Callable[[str], History], file: Input, opening: Source, seen: CachedFile | None, marker: Marker
) -> Iterator[Located]:
    file = replace(file, is_text=not opening.is_media)
    # A file that only opens like a known source is tried as each source of that name in turn.
    for attempt in count(1):
        source = opening if attempt == 1 else opening.with_suffix(attempt)
        own_row = seen if seen and seen.source_id == source.id else None
        with ExitStack() as streams:
            if found := _Locator(history_of(source.identity.session), file, source, own_row, marker, streams).locate():
                yield found
                return


def continuation(history: History, source: Source, marker: Marker) -> Change:
    """For a source whose new lines are simply added, such as the spool or a session in a database."""
    if (latest := history.latest(source.id)) is None:
        return Change("first")
    if latest.privacy_key_id != marker.key_id:
        return Change("unknown", origin=Origin(latest.version, latest.lines))
    return Change("appended", latest)


def can_resume(snapshot: Snapshot) -> bool:
    """Whether today's reader can go on from the snapshot's state. If not, `reread` could not bring it up to date."""
    form = format_named(snapshot.format)
    try:
        msgspec.json.decode(snapshot.state, type=form.reader.state_type)
    except msgspec.DecodeError:
        return False
    return snapshot.reader_version in (form.version, *form.reader.resumes_versions)


@dataclass
class _Locator:
    history: History
    file: Input
    source: Source
    seen: CachedFile | None
    marker: Marker
    streams: ExitStack
    _matches: dict[int, Match] = field(default_factory=dict)
    # For each version that the file extends, the stream and the fingerprint at that version's end.
    _ends: dict[int, tuple[IO[bytes], Fingerprint]] = field(default_factory=dict)

    def locate(self) -> Located | None:
        """None if the file is another source that opens in the same way."""
        if (latest := self.history.latest(self.source.id)) is None:
            return self._anew("first", None)
        if self.file.is_put_back and not self._is_original(latest):
            return self._anew("put_back", self._whole(latest.version))
        cache = FileCache(self.history.db, self.marker)
        held = cache.held(self.seen) if self.seen else None
        # The usual case, which needs only one snapshot.
        usual = held.version if held else latest.version
        if (held or usual == 1) and self._is_comparable(usual) and self._match(usual).relation == "extends":
            return self._append(usual)
        versions = list(filter(self._is_comparable, self.history.versions(self.source.id)))
        best = max(versions, key=self._closeness, default=None)
        if not self.seen and self.file.path and not self.source.identity.guessed:
            now = Held(best, self._match(best).size) if best and self._match(best).relation != "differs" else None
            held = held_before_moving(self.history, self.source.id, self.file.path, cache, now)
        if held and self._version(held.version).privacy_key_id != self.marker.key_id:
            return self._anew("unknown", self._whole(held.version))
        if held and self._match(held.version).size < held.size:
            # An import that was killed may have recorded the rewrite, and not yet that this file is the one.
            is_recorded = best == latest.version > held.version and self._match(latest.version).relation == "extends"
            if is_recorded and not any(row.version == best for row in cache.places_of(self.source.id)):
                return self._append(latest.version)
            return self._lost(held)
        if best is None:
            return self._anew("unknown", self._whole(latest.version))
        if held and held.version in versions and self._match(held.version).relation == "extends":
            best = held.version
        match = self._match(best)
        if match.relation == "extends":
            return self._append(best)
        if match.relation == "within":
            return self._stale(best, match)
        return self._anew("diverged", Origin(best, match.lines)) if held else self._other_copy(best)

    def _is_original(self, latest: Snapshot) -> bool:
        return self._is_comparable(latest.version) and self._match(latest.version).relation == "extends"

    def _version(self, version: int) -> Snapshot:
        snapshot = self.history.latest(self.source.id, version)
        assert snapshot, "versions are numbered without gaps"
        return snapshot

    def _whole(self, version: int) -> Origin:
        return Origin(version, self._version(version).lines)

    def _is_comparable(self, version: int) -> bool:
        """A version that was not read to its end has not been paired with its origin, and is never gone on with."""
        if self._version(version).privacy_key_id != self.marker.key_id:
            return False
        _, event, last = self.history.last_import(self.source.id, version)
        return last.change in ("first", "appended") or (
            bool(last.complete) and not SnapshotData.of(event).stopped_early
        )

    def _closeness(self, version: int) -> tuple[int, int, int]:
        match = self._match(version)
        return match.size, ("differs", "within", "extends").index(match.relation), version

    def _match(self, version: int) -> Match:
        if version not in self._matches:
            with ExitStack() as stack:
                stream, fingerprint = stack.enter_context(self.file.open()), self.marker.fingerprint()
                if not (match := comparing.by_fingerprint(stream, self._version(version), fingerprint)):
                    stream, fingerprint = stack.enter_context(self.file.open()), self.marker.fingerprint()
                    match = comparing.by_marks(stream, self._marks(version), self.marker, fingerprint)
                if match.relation == "extends":
                    self._ends[version] = stream, fingerprint
                    self.streams.push(stack.pop_all())
            self._matches[version] = match
        return self._matches[version]

    def _marks(self, version: int) -> Iterator[tuple[int, bytes]]:
        return self.history.marks(self.source.id, version)

    def _lines(self) -> Iterator[bytes]:
        """As far as they can be read. The import that follows says why it is no further."""
        with self.file.open() as stream, suppress(*READ_ERRORS):
            yield from pieces(stream, self.source.as_document)

    def _apart_from_endings(self, version: int) -> Match:
        return comparing.apart_from_endings(self._lines(), self._marks(version), self.marker)

    def _append(self, version: int) -> Located:
        resumed, (stream, fingerprint) = self._version(version), self._ends[version]
        if not can_resume(resumed):
            if stream.read(1) or not resumed.complete:
                return self._anew("restarted", self._whole(version))
            return self._stale(version, self._match(version))
        change = Change("appended", resumed, None, fingerprint, self._match(version).ends_mid_line)
        return Located(self.history, replace(self.source, format=resumed.format), change, stream)

    def _stale(self, version: int, match: Match) -> Located:
        return Located(self.history, self.source, Change("stale"), BytesIO(), Held(version, match.size))

    def _anew(self, kind: str, origin: Origin | None) -> Located:
        if origin:
            self._fail_as_before()
        change = Change(kind, None, origin, self.marker.fingerprint())
        return Located(self.history, self.source, change, self.streams.enter_context(self.file.open()))

    def _fail_as_before(self) -> None:
        """A rewritten file that still cannot be read past the same point is not recorded again at every import."""
        _, event, last = self.history.last_import(self.source.id, self.history.versions(self.source.id)[-1])
        if SnapshotData.of(event).stopped_early and self._match(last.version).relation == "extends":
            next(pieces(self._ends[last.version][0], self.source.as_document, last.lines + 1), None)

    def _lost(self, held: Held) -> Located:
        """The file no longer starts with the bytes that it held."""
        if (match := self._apart_from_endings(held.version)).size >= held.size:
            return self._anew("converted", Origin(held.version, match.lines))
        if held.size == self._version(held.version).bytes_read:
            return self._rewritten(self._whole(held.version))
        marks = list(self._marks(held.version))
        ends = accumulate(length_of(mark) for _, mark in marks)
        lines = max((number for (number, _), end in zip(marks, ends, strict=True) if end <= held.size), default=0)
        return self._rewritten(Origin(held.version, lines))

    def _other_copy(self, version: int) -> Located | None:
        """A file that was never imported, and that no version starts like."""
        match = self._apart_from_endings(version)
        if match.relation == "within":
            return self._stale(version, match)
        if match.relation == "extends":
            return self._anew("converted", self._whole(version))
        if self.source.identity.guessed and not self.seen:
            return None
        if comparing.shared_start(map(self.marker.line, self._lines()), [mark for _, mark in self._marks(version)]):
            return self._anew("diverged", Origin(version, self._match(version).lines))
        return self._rewritten(self._whole(version))

    def _rewritten(self, origin: Origin) -> Located:
        """It is the client's own doing if one of its new lines says so."""
        known, reader = {mark for _, mark in self._marks(origin.version)}, self.source.reader
        new = (line for line in self._lines() if self.marker.line(line) not in known)
        is_rewind = any(reader.is_rewind(record) for line in new for record in reader.parse(line).records)
        return self._anew("rewound" if is_rewind else "rewritten", origin)
