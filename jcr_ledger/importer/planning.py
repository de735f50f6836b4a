"""Turning files into jobs, and putting the jobs in an order."""

import sqlite3
import time
from collections import Counter, defaultdict
from collections.abc import Iterator

from jcr_ledger.clients.contract import ItemSource
from jcr_ledger.clients.reader import Identity
from jcr_ledger.errors import NotTranscriptError
from jcr_ledger.importer.tasks import Job
from jcr_ledger.sources.file_cache import CachedFile
from jcr_ledger.sources.fingerprints import Marker
from jcr_ledger.sources.identity import Source, identify, storable
from jcr_ledger.sources.inputs import Input
from jcr_ledger.sources.older_names import as_first_named
from jcr_ledger.sources.stores import store_owner

BUNDLE_BYTES = 2 << 20
# Opening a file takes about as long as reading this much of one.
_FILE_OVERHEAD = 20_000


def source_of(
    db: sqlite3.Connection, file: Input, seen: CachedFile | None, format_name: str | None, marker: Marker
) -> Source:
    try:
        return as_first_named(db, identify(file, format_name), file, seen, marker)
    except NotTranscriptError:
        # A transcript that was emptied or overwritten no longer says what it is, but the ledger knows.
        sql = "SELECT format, session_id, agent_id FROM snapshots WHERE source_id = ? ORDER BY seq DESC LIMIT 1"
        row = db.execute(sql, (seen.source_id,)).fetchone() if seen and not format_name else None
        if row is None or seen is None:
            raise
        return Source(row[0], Identity(row[1], row[2]), known_id=seen.source_id)


def sources_in(store: Input) -> Iterator[tuple[Source, ItemSource]]:
    client = store_owner(store.path)
    try:
        for items in client.sources(store.path) if client and store.path else ():
            yield Source(items.format, storable(items.identity)), items
    except OSError as error:
        raise store.failure(error) from None


def rounds(jobs: list[Job]) -> Iterator[list[list[Job]]]:
    """Jobs by session, largest first. Copies of a source build on each other, so each has a round, oldest first."""
    now = time.time_ns()
    by_round: defaultdict[int, defaultdict[str, list[Job]]] = defaultdict(lambda: defaultdict(list))
    copies: Counter[str] = Counter()
    for job in sorted(jobs, key=lambda job: (job.modified or now, job.size, job.input.label)):
        by_round[copies[job.source.id]][job.source.identity.session].append(job)
        copies[job.source.id] += 1
    for sessions in by_round.values():
        for each in sessions.values():
            each.sort(key=lambda job: (job.source.identity.agent or "", job.input.label))
        yield list(_bundled(sorted(sessions.values(), key=_size, reverse=True)))


def _size(jobs: list[Job]) -> int:
    return sum(job.size + _FILE_OVERHEAD for job in jobs)


def _bundled(sessions: list[list[Job]]) -> Iterator[list[Job]]:
    """Small sessions travel together, so that a worker does not run dry while the writer commits."""
    bundle: list[Job] = []
    size = 0
    for session in sessions:
        bundle += session
        size += _size(session)
        if size >= BUNDLE_BYTES:
            yield bundle
            bundle, size = [], 0
    if bundle:
        yield bundle
