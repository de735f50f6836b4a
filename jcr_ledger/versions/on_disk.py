"""The files on disk against what the ledger last recorded of them. Nothing is written."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path, PurePath

from jcr_ledger.access.reading import reading
from jcr_ledger.clients.registry import ANY_CLIENT, client_named
from jcr_ledger.errors import InputError
from jcr_ledger.importer.planning import source_of, sources_in
from jcr_ledger.places import Places
from jcr_ledger.record.event import utc_text
from jcr_ledger.sources.changes import Located, locate
from jcr_ledger.sources.discovery import default_roots, discover
from jcr_ledger.sources.file_cache import FileCache
from jcr_ledger.sources.fingerprints import Marker
from jcr_ledger.sources.history import History
from jcr_ledger.sources.inputs import READ_ERRORS, Input
from jcr_ledger.sources.moves import files_at, likely_path
from jcr_ledger.sources.nesting import Nesting
from jcr_ledger.sources.stores import place_in, store_owner
from jcr_ledger.trust.keys import Keys
from jcr_ledger.trust.notes import Checkpoint, read_checkpoint
from jcr_ledger.versions.states import is_spooled

# Where several files hold one source, the first of these that applies is reported.
STATUSES = (
    "rewritten",
    "unknown",
    "rewound",
    "grown",
    "converted",
    "unchanged",
    "moved",
    "expired",
    "gone",
    "unlocated",
)

# What came through a pipe or an archive is not a file that an agent goes on writing.
_RECORDED = """
    SELECT v.source_id, v.session_id, v.agent_id, v.format, v.path, v.client, s.ended_at
    FROM versions v LEFT JOIN sessions s USING (session_id)
    WHERE v.client <> ? AND v.path IS NOT 'standard input'
    GROUP BY v.source_id, v.path ORDER BY max(v.seq)
"""


@dataclass(frozen=True)
class OnDisk:
    status: str
    session_id: str
    path: str | None


def compare_sources(places: Places) -> list[OnDisk]:
    """For a ledger that has just been verified."""
    with reading(places.ledger) as db:
        (note,) = db.execute("SELECT note FROM checkpoints ORDER BY size DESC").fetchone()
        return _compare(db, read_checkpoint(note), Marker(Keys.throwaway(places.trust).privacy))


def _compare(db: sqlite3.Connection, checkpoint: Checkpoint, marker: Marker) -> list[OnDisk]:
    results: dict[str, OnDisk] = {}
    files: dict[str, list[Path]] = {}
    nesting = Nesting(db)
    for source_id, session_id, agent, format_name, path, client, ended in db.execute(_RECORDED, (ANY_CLIENT,)):
        if is_spooled(source_id, format_name, session_id) or nesting.has_left(session_id, agent):
            continue
        if path and path not in files:
            files[path] = files_at(path)
        status = "unlocated" if not path else "expired" if _is_past_retention(client, path, ended) else "gone"
        results[source_id] = OnDisk(status, session_id, path)
    recorded = {path for found in files.values() for path in found}
    renamed = _in_renamed_folders([path for path, found in files.items() if not found])
    for candidate in discover(map(str, [*default_roots(), *sorted(recorded), *renamed])).candidates.values():
        for source_id, status in _statuses(db, checkpoint, marker, nesting, candidate.input):
            if known := results.get(source_id):
                is_moved = status == "unchanged" and known.path and candidate.input.path not in recorded
                found = OnDisk("moved" if is_moved else status, known.session_id, str(candidate.input.path))
                results[source_id] = min(known, found, key=_rank)
    return sorted(results.values(), key=lambda each: (_rank(each), each.path or ""))


def _rank(each: OnDisk) -> int:
    return STATUSES.index(each.status)


def _is_past_retention(client: str, redacted_path: str, ended: str | None) -> bool:
    retention = client_named(client).retention(likely_path(redacted_path))
    return retention is not None and ended is not None and ended < utc_text(datetime.now(UTC) - retention)


def _in_renamed_folders(missing: list[str]) -> Iterator[Path]:
    """Files of the same names, in the folders beside those that held them."""
    names: defaultdict[PurePath, set[str]] = defaultdict(set)
    for path in filter(PurePath.is_absolute, map(PurePath, missing)):
        names[path.parent.parent].add(path.name)
    for above, wanted in names.items():
        with suppress(OSError):
            yield from (path for path in likely_path(str(above)).glob("*/*") if path.name in wanted and path.is_file())


def _statuses(
    db: sqlite3.Connection, checkpoint: Checkpoint, marker: Marker, nesting: Nesting, file: Input
) -> Iterator[tuple[str, str]]:
    """The sources that a file holds, each with its status. An older copy, or a file never imported, gives none."""
    cache = FileCache(db, marker)
    with suppress(InputError, *READ_ERRORS):
        if store_owner(file.path):
            for source, items in sources_in(file):
                seen = cache.get(place_in(file.path, source.id))
                yield source.id, "unchanged" if seen and seen.stamp == items.stamp else "grown"
            return
        seen = cache.get(file.path) if file.path else None
        source = nesting.joined(source_of(db, file, seen, None, marker))
        with locate(partial(History, db, checkpoint), file, source, seen, marker) as found:
            if status := _status(found):
                yield found.source.id, status


def _status(found: Located) -> str | None:
    match found.change.kind:
        case "appended":
            return "grown" if found.stream.read(1) else "unchanged"
        case "diverged" | "restarted":
            return "grown"
        case "stale":
            version = found.held and found.history.latest(found.source.id, found.held.version)
            return "unchanged" if found.held and version and found.held.size == version.bytes_read else None
        case kind:
            return kind if kind in STATUSES else None
