"""The files on disk against what the ledger last recorded of them. Nothing is written."""

import glob
import re
import sqlite3
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from jcr_ledger.access.reading import reading
from jcr_ledger.errors import InputError
from jcr_ledger.importer.planning import source_of
from jcr_ledger.places import Places
from jcr_ledger.record.event import utc_text
from jcr_ledger.sources.changes import locate
from jcr_ledger.sources.discovery import Candidate, default_roots, discover
from jcr_ledger.sources.file_cache import FileCache
from jcr_ledger.sources.fingerprints import Marker
from jcr_ledger.sources.history import History
from jcr_ledger.sources.inputs import READ_ERRORS
from jcr_ledger.trust.keys import Keys
from jcr_ledger.trust.notes import Checkpoint, read_checkpoint
from jcr_ledger.versions.states import is_spooled

# Where several files hold one source, the first of these that applies is reported.
STATUSES = ("rewritten", "unknown", "grown", "unchanged", "moved", "expired", "gone", "unlocated")
RETENTION = timedelta(days=30)
_PLACEHOLDER = re.compile(r"\[(?:user|erased|[a-z0-9-]+:[0-9a-f]{6})\]")

# What came through a pipe or an archive is not a file that an agent goes on writing.
_LATEST = """
    SELECT v.source_id, v.session_id, v.format, v.path, v.client, s.ended_at, max(v.seq)
    FROM versions v LEFT JOIN sessions s USING (session_id)
    WHERE v.client <> 'jep' AND v.path IS NOT 'standard input'
    GROUP BY v.source_id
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
        return _compare(db, read_checkpoint(note), Keys.throwaway(places.trust).privacy)


def _compare(db: sqlite3.Connection, checkpoint: Checkpoint, privacy_key: bytes) -> list[OnDisk]:
    marker, long_ago = Marker(privacy_key), utc_text(datetime.now(UTC) - RETENTION)
    results: dict[str, OnDisk] = {}
    for source_id, session_id, format_name, path, client, ended, _ in db.execute(_LATEST):
        if is_spooled(source_id, format_name, session_id):
            continue
        is_expired = client == "claude-code" and ended is not None and ended < long_ago
        results[source_id] = OnDisk("unlocated" if not path else "expired" if is_expired else "gone", session_id, path)
    recorded = {path for each in results.values() if each.path for path in _files_at(each.path)}
    for candidate in discover([*map(str, default_roots()), *sorted(recorded)]).candidates.values():
        source_id, status = _status(db, checkpoint, marker, candidate)
        if status and (known := results.get(source_id)):
            path = str(candidate.input.path)
            status = "moved" if status == "unchanged" and known.path and path not in recorded else status
            if STATUSES.index(status) < STATUSES.index(known.status):
                results[source_id] = OnDisk(status, known.session_id, path)
    return sorted(results.values(), key=lambda each: (STATUSES.index(each.status), each.path or ""))


def _files_at(redacted_path: str) -> list[str]:
    """Any name may stand where redaction left a placeholder."""
    pattern = "*".join(map(glob.escape, _PLACEHOLDER.split(redacted_path)))
    return [path for path in glob.glob(pattern) if Path(path).is_file()]  # noqa: PTH207


def _status(db: sqlite3.Connection, checkpoint: Checkpoint, marker: Marker, file: Candidate) -> tuple[str, str | None]:
    """The source that a file is, and its status. A stale copy, or a file that was never imported, has none."""
    seen = FileCache(db, marker).get(file.input.path) if file.input.path else None
    try:
        source = source_of(db, file.input, seen, None)
        with locate(lambda session_id: History(db, checkpoint, session_id), file.input, source, seen, marker) as found:
            if found.change == "appended":
                return found.source.id, "grown" if found.stream.read(1) else "unchanged"
            return found.source.id, found.change if found.change in STATUSES else None
    except (InputError, *READ_ERRORS):
        return "", None
