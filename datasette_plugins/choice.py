"""The sessions that a reader has chosen by repository, folder, client and date."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from datasette.utils.asgi import BadRequest

from jcr_ledger.record.event import utc_text
from jcr_ledger.store.queries import Record

_CONDITIONS = {
    "repository": "repository = :repository",
    "project": "project = :project",
    "client": "client = :client",
    "since": "ended_at >= :since",
    "until": "started_at < :until",
}


class Choice:
    """`since` and `until` are days, both included, in the time zone `tz` or else in UTC."""

    def __init__(self, args: Mapping[str, str]) -> None:
        # As the address has them, to pass on in links.
        self.given = {name: args[name] for name in (*_CONDITIONS, "tz") if args.get(name)}
        # For the SQL in `where` and `among`.
        self.values = {name: value for name, value in self.given.items() if name in _CONDITIONS}
        for name, days_later in (("since", 0), ("until", 1)):
            if name in self.values:
                self.values[name] = _midnight(self.given[name], days_later, self.given.get("tz"))
        # A condition on the view `sessions`, and the same for any view with a session's id.
        self.where = " AND ".join(_CONDITIONS[name] for name in self.values) or "TRUE"
        self.among = f"session_id IN (SELECT session_id FROM sessions WHERE {self.where})" if self.values else "TRUE"


def _midnight(day: str, days_later: int, zone: str | None) -> str:
    try:
        local = datetime.combine(date.fromisoformat(day), time(), ZoneInfo(zone) if zone else UTC)
        return utc_text((local + timedelta(days=days_later)).astimezone(UTC))
    except (ValueError, OverflowError, LookupError, OSError):
        raise BadRequest(f"{day} is not a day in the time zone {zone or 'UTC'}. Write it like 2026-08-09.") from None


def options(db: sqlite3.Connection) -> Record:
    """What there is to choose from."""
    repositories = [row[0] for row in db.execute("SELECT DISTINCT repository FROM session_repositories") if row[0]]
    clients = [row[0] for row in db.execute("SELECT DISTINCT client FROM sessions ORDER BY 1")]
    named = sorted(short_names(repositories).items(), key=lambda pair: pair[1].casefold())
    return {"repositories": named, "clients": clients}


def short_names(paths: Iterable[str]) -> dict[str, str]:
    """Each name by its last part, and with as many parts before that as tell it from its namesakes."""
    parts = {path: tuple(path.replace("\\", "/").rstrip("/").split("/")) for path in paths}
    endings = Counter(names[start:] for names in parts.values() for start in range(len(names)))
    short = {}
    for path, names in parts.items():
        *above, own = next((names[at:] for at in reversed(range(len(names))) if endings[names[at:]] == 1), names)
        short[path] = f"{own} (in {'/'.join(above) or '/'})" if above else own or path
    return short
