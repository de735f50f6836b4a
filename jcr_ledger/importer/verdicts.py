"""Second thoughts about a rewrite. A version that looked like one may turn out to have lost nothing.

The verdict is a snapshot with no lines, whose `change` is one of `EXCUSES`.
"""

from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from itertools import islice
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from jcr_ledger.record.snapshot import Origin, Snapshot, SnapshotData
from jcr_ledger.sources import comparing
from jcr_ledger.sources.ancestry import Ancestry, kept_lines
from jcr_ledger.sources.fingerprints import Marker
from jcr_ledger.sources.history import History
from jcr_ledger.sources.inputs import READ_ERRORS, Input
from jcr_ledger.sources.moves import files_at, recorded_places
from jcr_ledger.store.writer import Entry


def resume_point(last: Snapshot, **changes: object) -> Snapshot:
    """A snapshot that adds no lines to a version."""
    return replace(last, purpose="reread", first_line=last.lines + 1, record_counts="{}", marks=b"", **changes)


def _verdict(history: History, source_id: str, version: int, change: str, origin: Origin | None = None) -> Entry:
    last = history.latest(source_id, version)
    assert last, "only a version that was recorded is judged"
    data = msgspec.to_builtins(SnapshotData(origin))
    return history.add_snapshot(resume_point(last, change=change), data=data)


def restorations(history: History, source_id: str, version: int) -> Iterator[Entry]:
    """A rewrite is undone once its file starts again with all that it held before, and has lost nothing since."""
    ancestry = Ancestry(history, source_id)
    origins = list(ancestry.back_from(ancestry.origins.get(version)))
    children = [version, *(origin.version for origin in origins)]
    suspects = [each for each in children if ancestry.change(each) == "rewritten"]
    now = _lines(ancestry, Origin(version, ancestry.imports(version)[-1].snapshot.lines)) if suspects else []
    for child, origin in zip(children, origins, strict=False):
        if not suspects:
            return
        before = _lines(ancestry, origin)
        if _starts_with(now, before):
            yield from (_verdict(history, source_id, each, "restored") for each in suspects if each >= child)
            suspects = [each for each in suspects if each < child]
        elif not {line.mark for line in before} <= {line.mark for line in now}:
            return


def judge_again(history: History, source_id: str, marker: Marker) -> Iterator[Entry]:
    """Apply today's rules to the rewrites that release 0.1.0 recorded, which have no origin."""
    ancestry = Ancestry(history, source_id)
    for version in list(ancestry.snapshots):
        is_old = SnapshotData.of(ancestry.snapshots[version][0].event).origin is None
        if is_old and ancestry.change(version) == "rewritten" and (origin := _branch_point(ancestry, version, marker)):
            yield _verdict(history, source_id, version, "diverged", origin)
    for version in reversed(ancestry.snapshots):
        yield from restorations(history, source_id, version)


def _branch_point(ancestry: Ancestry, version: int, marker: Marker) -> Origin | None:
    """Where a version set out from, if it is a second copy that only grew."""
    first, parent = ancestry.snapshots[version][0], ancestry.origins[version].version
    before = recorded_places(ancestry.history, ancestry.source_id, first.seq)
    path = next(reversed(recorded_places(ancestry.history, ancestry.source_id, first.seq + 1)), None)
    other = next(reversed(before), None)
    if path is None or other in (None, path):
        return None
    own, others = (list(reversed(ancestry.marks(each).values())) for each in (version, parent))
    if held := before.get(path):
        marks = list(reversed(ancestry.marks(held.version).values()))[: held.lines]
        return Origin(held.version, held.lines) if own[: len(marks)] == marks else None
    # A file that was moved and then edited looks the same, but leaves no other copy behind.
    is_used_later = recorded_places(ancestry.history, ancestry.source_id)[other].version > version
    shared = comparing.shared_start(own, others)
    if shared and (is_used_later or _still_holds(other, ancestry, parent, marker)):
        return Origin(parent, shared)
    return None


def _still_holds(redacted_path: str, ancestry: Ancestry, version: int, marker: Marker) -> bool:
    for path in files_at(redacted_path):
        with suppress(*READ_ERRORS), Input(redacted_path, path).open() as stream:
            marks = ancestry.history.marks(ancestry.source_id, version)
            if comparing.by_marks(stream, marks, marker, marker.fingerprint()).relation == "extends":
                return True
    return False


class _Line(NamedTuple):
    mark: bytes | None
    # Of the kept text: a digest of its content, and the BOM and line ending around that.
    content: bytes | None
    wrapping: bytes


def _lines(ancestry: Ancestry, part: Origin) -> list[_Line]:
    lines = []
    state = ancestry.imports(part.version)[-1].snapshot
    for _, mark, text in islice(kept_lines(ancestry.history, state), part.lines):
        content = (text or b"").removeprefix(BOM_UTF8).rstrip(b"\r\n")
        lines.append(_Line(mark, text and sha256(content).digest()[:12], (text or b"").replace(content, b"", 1)))
    return lines


def _starts_with(now: list[_Line], before: list[_Line]) -> bool:
    return len(now) >= len(before) and all(map(_is_same, now, before))


def _is_same(a: _Line, b: _Line) -> bool:
    """Marks see through redaction, so the kept text decides only where they cover different line endings."""
    if a.mark and a.mark == b.mark:
        return True
    marks_differ = a.mark and b.mark and a.wrapping == b.wrapping
    return a.content is not None and a.content == b.content and not marks_differ
