"""The recorded calls that changed the repository's files, and what each was given."""

import sqlite3
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable
from functools import cache, cached_property, lru_cache
from operator import attrgetter
from typing import NamedTuple

from jcr_ledger.clients.actions import Action
from jcr_ledger.clients.records import as_arguments
from jcr_ledger.clients.registry import client_named
from jcr_ledger.git.commits import as_iso
from jcr_ledger.git.written import Written, actions_of, written_by
from jcr_ledger.store.kept import Values
from jcr_ledger.store.known_paths import changed_paths

# For one commit, a file's changes are searched this far back, but never fewer or more of them than these.
_DAYS, _FEWEST, _MOST = 30, 20, 100
# Clocks differ a little, and git drops the fraction of a second.
CLOCK_SECONDS = 3

_INPUT = """
    SELECT e.client, e.tool_name, e.mcp_server, t.text, t.cwd, e.size, e.timestamp, length(t.text) < e.size, e.event_id
    FROM summary_calls c JOIN events e ON e.seq = c.input_seq JOIN texts t ON t.seq = e.seq WHERE c.seq = ?
"""
# A command that failed may have written the file first.
_CHANGES = """
    SELECT DISTINCT e.timestamp, d.seq, e.session_id, d.value
    FROM summary_effects d JOIN summary_calls c ON c.seq = d.seq JOIN events e ON e.seq = d.seq
    WHERE d.kind = 'file' AND d.value = ? AND e.timestamp IS NOT NULL
      AND c.outcome <> 'denied' AND NOT (c.action = 'edit' AND c.outcome IN ('error', 'interrupted'))
"""
_NOTHING = Written(frozenset(), [], [], True)


class Change(NamedTuple):
    time: str
    seq: int
    session_id: str
    path: str


def _actions_in(client_name: str | None, tool: str | None, server: str | None, text: str | None) -> tuple[Action, ...]:
    client = client_named(client_name)
    return tuple(actions_of(client, client.classify(tool, server, as_arguments(text))))


class Calls:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db, self.values = db, Values(db)
        self.changes_to = cache(self._changes_to)
        # Sessions that were resumed or retried hold the same call many times.
        written: Callable[..., dict[str, Written]] = lru_cache(maxsize=1024)(written_by)
        self._actions_in = lru_cache(maxsize=1024)(_actions_in)
        self._whole: dict[tuple[object, ...], str | None] = {}
        self._written = cache(lambda seq: written(*self.actions(seq)))

    def actions(self, seq: int) -> tuple[tuple[Action, ...], str | None]:
        """What a call asked for, and its working folder. There is no action if its input is not kept."""
        if not (row := self.db.execute(_INPUT, (seq,)).fetchone()):
            return (), None
        client_name, tool, server, text, cwd, _, time, is_cut, event_id = row
        if is_cut:
            # A copy of a call has its time, size and beginning, and need not be unpacked again.
            key = (*row[:-1], None if time else event_id)
            text = self._whole[key] = self._whole.get(key) or self.values.whole(event_id)
        return self._actions_in(client_name, tool, server, text), cwd

    def written(self, change: Change) -> Written:
        return self._written(change.seq).get(change.path, _NOTHING)

    @cached_property
    def _paths(self) -> dict[str, list[str]]:
        """By their last name."""
        paths = defaultdict(list)
        for path in changed_paths(self.db):
            paths[path.replace("\\", "/").rpartition("/")[2]].append(path)
        return paths

    def paths_ending(self, name: str) -> list[str]:
        paths = self._paths.get(name.rpartition("/")[2], ())
        return [path for path in paths if f"/{path}".replace("\\", "/").endswith(f"/{name}")]

    def _changes_to(self, path: str) -> list[Change]:
        """Oldest first."""
        return sorted(map(Change._make, self.db.execute(_CHANGES, (path,))))

    def changes_before(self, path: str, authored: float, committed: float, is_thorough: bool = False) -> list[Change]:
        """Those that a commit could hold, newest first. One file can afford to be thorough."""
        changes, time = self.changes_to(path), attrgetter("time")
        end = bisect_right(changes, as_iso(max(authored, committed) + CLOCK_SECONDS), key=time)
        middle = bisect_right(changes, as_iso(authored + CLOCK_SECONDS), key=time)
        start = min(bisect_left(changes, as_iso(authored - _DAYS * 86400), key=time), middle - _FEWEST)
        most = 10 * _MOST if is_thorough else _MOST
        return changes[max(start, middle - most, 0) : min(end, middle + most)][::-1]
