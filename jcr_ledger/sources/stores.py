"""Files that hold many sources and are changed in place, such as a client's database."""

import os
from contextlib import suppress
from pathlib import Path

from jcr_ledger.clients.contract import Client
from jcr_ledger.clients.registry import all_clients
from jcr_ledger.sources.file_cache import stamp_of

# SQLite writes to this file beside a database, which itself may not change for a long time.
LOG_SUFFIX = "-wal"


def store_owner(path: Path | None) -> Client | None:
    return next((client for client in all_clients() if path and client.holds_sources(path)), None)


def file_stamp(path: Path | None, status: os.stat_result) -> str:
    """Differs whenever the file's content does."""
    if store_owner(path):
        with suppress(OSError):
            if (log := Path(f"{path}{LOG_SUFFIX}").stat()).st_size:
                return f"{stamp_of(status)} {stamp_of(log)}"
    return stamp_of(status)


def place_in(store: Path | None, source_id: str) -> str:
    """What the file cache knows one source of a store by."""
    return f"{store}#{source_id}"
