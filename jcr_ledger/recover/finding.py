"""From the path that a user gives to the file or folder in the ledger that it means."""

import json
import os
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from jcr_ledger.effects.paths import base_name, is_absolute, is_windows, parents, resolve
from jcr_ledger.errors import InputError
from jcr_ledger.recover.committed import Committed
from jcr_ledger.store.known_paths import changed_paths, read_paths

_LAST_NAMED = """
    SELECT max(
      coalesce((SELECT max(seq) FROM summary_effects WHERE kind = 'file' AND value = :path), 0),
      coalesce((SELECT max(seq) FROM summary_reads WHERE path = :path), 0)
    )
"""
_ARRIVALS = """
    SELECT value, seq FROM summary_effects
    WHERE kind = 'file' AND value IN (SELECT value FROM json_each(?)) AND label IN ('move_to', 'write')
"""


class Found(NamedTuple):
    """As the ledger spells them. `below` is empty unless the path is a folder."""

    path: str
    below: list[str]
    # The same path in other checkouts of the repository.
    elsewhere: tuple[str, ...] = ()


def find(db: sqlite3.Connection, given: str, redact: Callable[[str], str], committed: Committed | None) -> Found:
    """A relative path is looked for here, then in the repository's other checkouts, and then in every project."""
    given = os.path.expanduser(given)  # noqa: PTH111 (a Path would drop a leading `./`)
    here = resolve(given, str(Path.cwd()))
    spellings = [here] if is_windows(here) else [here, os.path.realpath(here), here.removeprefix("/private")]
    for path in dict.fromkeys(map(redact, spellings)):
        if (below := paths_below(db, path)) or _is_known(db, path):
            return Found(path, below)
    name = committed.repository.name_of(Path(here)) if committed and not is_windows(given) else None
    if committed and name and (places := _ending_in(db, name)):
        ours = [path for path in places if committed.checkouts.name_of(path) == name]
        if ours:
            return Found(ours[0], paths_below(db, ours[0]), tuple(ours[1:]))
    places = [] if is_absolute(given) or given.startswith(("./", "../")) else _ending_in(db, redact(given.rstrip("/")))
    if len(places) > 1:
        listed = "".join(f"\n  {path}" for path in places[:10])
        raise InputError(f"{given} is in {len(places)} places. Give one of them in full:{listed}")
    return Found(places[0], paths_below(db, places[0])) if places else Found(redact(here), [])


def paths_below(db: sqlite3.Connection, folder: str) -> list[str]:
    slash = "\\" if is_windows(folder) else "/"
    stem = folder.rstrip(slash)
    return _between(db, stem + slash, stem + chr(ord(slash) + 1))


def _between(db: sqlite3.Connection, low: str, high: str) -> list[str]:
    return sorted({*changed_paths(db, low, high), *read_paths(db, low, high)})


def _is_known(db: sqlite3.Connection, path: str) -> bool:
    """A call named it, or moved or copied a folder above it into place."""
    named = _between(db, path, path + "\1")
    return bool(named or db.execute(_ARRIVALS, (json.dumps([*parents(path)]),)).fetchone())


def _ending_in(db: sqlite3.Connection, name: str) -> list[str]:
    """The files and folders whose path ends so, the last one touched first."""
    latest: dict[str, int] = {}
    ending = "/" + name.replace("\\", "/")
    last_name = base_name(name)
    for path in sorted(each for each in {*changed_paths(db), *read_paths(db)} if last_name in each):
        (seq,) = db.execute(_LAST_NAMED, {"path": path}).fetchone()
        for place in (*parents(path), path):
            if ("/" + place.replace("\\", "/")).endswith(ending):
                latest[place] = max(seq, latest.get(place, 0))
    sql = "SELECT coalesce(timestamp, '') FROM events WHERE seq = ?"
    return sorted(latest, key=lambda place: db.execute(sql, (latest[place],)).fetchone()[0], reverse=True)
