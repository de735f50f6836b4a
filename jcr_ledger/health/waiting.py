"""The sessions in the clients' folders that hold something which the ledger lacks."""

import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from jcr_ledger.clients.contract import Client
from jcr_ledger.clients.registry import all_clients
from jcr_ledger.errors import InputError, NotTranscriptError
from jcr_ledger.importer.planning import sources_in
from jcr_ledger.places import Places
from jcr_ledger.sources.discovery import Candidate, discover
from jcr_ledger.sources.file_cache import CachedFile, FileCache, no_transcript
from jcr_ledger.sources.fingerprints import Marker
from jcr_ledger.sources.identity import identify
from jcr_ledger.sources.stores import file_stamp, place_in, store_owner
from jcr_ledger.trust.keys import stored_privacy_key

# A file's session is in its first lines. Past this many files, each is known by its name.
MOST_OPENED = 300


class Waiting(NamedTuple):
    client: str
    session: str
    # When its file last changed, or came to be where it is.
    since: float
    # When the client may delete it.
    expires: datetime | None


def waiting_sessions(db: sqlite3.Connection | None, places: Places) -> list[Waiting]:
    """Each once, the first to expire first. With no ledger, all sessions are waiting."""
    key = stored_privacy_key(places.trust)
    finder = _Finder(FileCache(db, Marker(key)) if db and key else None)
    found = [each for client in all_clients() for each in finder.of_client(client)]
    never = datetime.max.replace(tzinfo=UTC)
    sessions: dict[str, Waiting] = {}
    for each in sorted(found, key=lambda each: (each.expires or never, each.since)):
        sessions.setdefault(each.session, each)
    return list(sessions.values())


class _Finder:
    def __init__(self, seen: FileCache | None) -> None:
        self._seen, self._opened = seen, 0

    def _cached(self, place: Path | str) -> CachedFile | None:
        return self._seen.get(place) if self._seen else None

    def of_client(self, client: Client) -> Iterator[Waiting]:
        retention: dict[Path, timedelta | None] = {}
        for candidate in discover(str(root) for root in client.roots() if root.exists()).candidates.values():
            path, status = candidate.input.path, candidate.stat
            if not path or not status or not (status.st_size or path.is_dir()):
                continue
            seen = self._cached(path)
            if seen and seen.stamp in (file_stamp(path, status), no_transcript(status).stamp):
                continue
            if path.parent not in retention:
                retention[path.parent] = client.retention(Path(candidate.input.label))
            kept = retention[path.parent]
            expires = None if kept is None else datetime.fromtimestamp(status.st_mtime, UTC) + kept
            # A database's own times say nothing of when one session in it changed.
            since = datetime.now(UTC).timestamp() if store_owner(path) else max(status.st_mtime, status.st_ctime)
            for session in self._sessions_in(client, candidate, path):
                yield Waiting(client.name, session, since, expires)

    def _sessions_in(self, client: Client, candidate: Candidate, path: Path) -> list[str]:
        # A file that cannot be read is waiting too, and `import` says why.
        with suppress(InputError):
            if store_owner(path):
                stamps = ((source, items.stamp) for source, items in sources_in(candidate.input))
                return [
                    source.identity.session
                    for source, stamp in stamps
                    if not (seen := self._cached(place_in(path, source.id))) or seen.stamp != stamp
                ]
            if self._opened < MOST_OPENED:
                self._opened += 1
                try:
                    return [identify(candidate.input).identity.session]
                except NotTranscriptError:
                    return []
        return [(client.session_folder(path) or path).name.partition(".")[0]]
