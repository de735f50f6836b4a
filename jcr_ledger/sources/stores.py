"""Files and folders that hold many sources and are changed in place, such as a client's database."""

import os
import stat
from contextlib import suppress
from pathlib import Path
from zlib import crc32

from jcr_ledger.clients.contract import Client
from jcr_ledger.clients.registry import all_clients
from jcr_ledger.errors import InputError
from jcr_ledger.stamps import stamp_of

# SQLite writes to this file beside a database, which itself may not change for a long time.
LOG_SUFFIX = "-wal"


def store_owner(path: Path | None) -> Client | None:
    return next((client for client in all_clients() if path and client.holds_sources(path)), None)


def file_stamp(path: Path | None, status: os.stat_result) -> str:
    """Differs whenever the file's content does."""
    if path and (owner := store_owner(path)):
        if stat.S_ISDIR(status.st_mode):
            return _folder_stamp(owner, path)
        with suppress(OSError):
            if (log := Path(f"{path}{LOG_SUFFIX}").stat()).st_size:
                return f"{stamp_of(status)} {stamp_of(log)}"
    return stamp_of(status)


def _folder_stamp(owner: Client, folder: Path) -> str:
    """The folder's own times do not show what changed below it. An error is for the import to report."""
    count = checksum = 0
    with suppress(InputError, OSError):
        for source in owner.sources(folder):
            count, checksum = count + 1, crc32(source.stamp.encode(), checksum)
        return f"{count} {checksum:08x}"
    return f"{count} {checksum:08x} and an error"


def place_in(store: Path | None, source_id: str) -> str:
    """What the file cache knows one source of a store by."""
    return f"{store}#{source_id}"
