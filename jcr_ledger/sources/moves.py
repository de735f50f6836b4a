"""Where a source was seen, and whether a file in a new place took the place of one that is gone."""

import glob
import re
from pathlib import Path

from jcr_ledger.record.snapshot import Snapshot
from jcr_ledger.sources.file_cache import CachedFile, FileCache, Held
from jcr_ledger.sources.history import History
from jcr_ledger.sources.stores import store_owner
from jcr_ledger.store.content import checked_text

_PLACEHOLDER = re.compile(r"\[(?:user|erased|[a-z0-9-]+:[0-9a-f]{6})\]")


def _matches(redacted_path: str) -> list[Path]:
    """Any name may stand where redaction left a placeholder."""
    pattern = "*".join(map(glob.escape, _PLACEHOLDER.split(redacted_path)))
    return list(map(Path, glob.glob(pattern)))  # noqa: PTH207


def files_at(redacted_path: str) -> list[Path]:
    return [path for path in _matches(redacted_path) if path.is_file() or store_owner(path)]


def likely_path(redacted_path: str) -> Path:
    """The path with real names for its placeholders, as far as it still exists. The user's own home comes first."""
    path = Path(redacted_path)
    for start in (path, *path.parents) if _PLACEHOLDER.search(redacted_path) else ():
        if found := _matches(str(start)):
            return max(found, key=lambda each: each.is_relative_to(Path.home())) / path.relative_to(start)
    return path


def recorded_places(history: History, source_id: str, before: int | None = None) -> dict[str, Snapshot]:
    """The last import from each redacted path that is still kept, oldest first. `before` is a `seq`."""
    places: dict[str, Snapshot] = {}
    for seq, event, snapshot in history.sources.get(source_id, ()):
        if snapshot.purpose == "import" and 0 < seq < (before or seq + 1):
            path = checked_text(history.db, seq, event).text
            if path and Path(path).is_absolute():
                places.pop(path, None)
                places[path] = snapshot
    return places


def held_before_moving(history: History, source_id: str, path: Path, cache: FileCache, now: Held | None) -> Held | None:
    """What a file with no row in the cache held at the last import. None if it is a copy that was never imported.

    `now` is the part of a version that it is, if it is one. An old place that cannot be looked at counts as there.
    """
    recorded = {name: Held(each.version, each.bytes_read) for name, each in recorded_places(history, source_id).items()}
    found = {name: files_at(name) for name in recorded}
    if here := [name for name in recorded if found[name] == [path]]:
        return recorded[here[-1]]
    gone = [name for name in recorded if not found[name]]
    has_other_copy = len(gone) < len(recorded)
    rows = [(row, held) for row in cache.places_of(source_id) if (held := cache.held(row))]
    # A rename keeps the inode. But a new file can be given that of a deleted one, so some place must have gone too.
    inode = path.stat().st_ino
    if (gone or not has_other_copy) and (renamed := [held for row, held in rows if _inode(row) == inode]):
        return max(renamed)
    # A copy that added nothing left a row but no path.
    if has_other_copy or not gone or len(rows) > len(recorded) or any(held == now for _, held in rows):
        return None
    return recorded[gone[-1]]


def _inode(row: CachedFile) -> int:
    return int(row.stamp.split()[3])
