"""Starting the worker processes, which redact, read, hash and follow commands while the parent inserts."""

import gc
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from jcr_ledger.pools import Pool, Work
from jcr_ledger.privacy.policy import Privacy
from jcr_ledger.processes import usable_cores
from jcr_ledger.sources.discovery import Candidate
from jcr_ledger.sources.file_cache import FileCache
from jcr_ledger.sources.stores import store_owner
from jcr_ledger.store.database import open_for_reading

# Less than this is read sooner than a worker starts.
BYTES_PER_WORKER = 4 << 20
# Each takes about 80 MB, and on most transcripts one writer cannot keep up with more.
MAX_WORKERS = 2
# Parsed records and rows hold no cycles. Python's default is to look for some after every 700 new objects.
OBJECTS_PER_COLLECTION = 20_000

Workers = Pool[Any, Any]


def workers_for(
    due: list[Candidate], seen: FileCache, ledger: Path | None, key: bytes, privacy: Privacy
) -> AbstractContextManager[Workers | None]:
    """As many as are worth starting. A pipe's bytes, and a ledger in memory, are only in this process."""
    size = sum(_new_bytes(each, seen) for each in due)
    sources = sum(MAX_WORKERS if store_owner(each.input.path) else 1 for each in due[:MAX_WORKERS])
    count = min(usable_cores() - 1, MAX_WORKERS, size // BYTES_PER_WORKER, sources)
    if count and ledger and all(each.input.path for each in due):
        return Pool(count, partial(_start, ledger, key, privacy), jobs_ahead=4)
    return nullcontext()


def _new_bytes(candidate: Candidate, seen: FileCache) -> int:
    if not candidate.stat or not candidate.input.path:
        return 0
    before = seen.get(candidate.input.path)
    return max(0, candidate.stat.st_size - (before.size if before else 0))


def _start(ledger: Path, privacy_key: bytes, privacy: Privacy) -> Work[Any, bytes]:
    # Only now: the parent starts its workers first, and all of them then load the readers at once.
    from jcr_ledger.importer.tasks import TaskRunner, parcels

    gc.set_threshold(OBJECTS_PER_COLLECTION)
    return partial(parcels, TaskRunner(open_for_reading(ledger), privacy_key, privacy), ledger)
