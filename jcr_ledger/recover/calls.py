"""The calls that bear on a file, found by its path and read again from the kept lines."""

import json
import sqlite3
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from jcr_ledger.clients.contents import FinishedCall
from jcr_ledger.clients.contract import Client
from jcr_ledger.clients.records import Json, as_arguments
from jcr_ledger.clients.registry import client_named, format_named
from jcr_ledger.effects.paths import parents
from jcr_ledger.store.kept import Values

# A session's start stands in for a time that its source does not give.
CALL_COLUMNS = """
    coalesce(e.timestamp, (SELECT started_at FROM summary_sessions WHERE session_id = e.session_id), ''),
    e.seq, e.session_id, e.agent_id, e.event_id, e.call_id, e.tool_name, c.outcome
"""
# Calls of two sessions that agree in all of this are one call, which was recorded twice. `t` is the text of its input.
LIKENESS_COLUMNS = "e.timestamp, e.tool_name, c.outcome, e.size, t.cwd, t.text"
_AT_PATH = f"""
    SELECT e.seq, e.session_id, {LIKENESS_COLUMNS}
    FROM summary_calls c CROSS JOIN events e ON e.seq = c.seq LEFT JOIN texts t ON t.seq = c.input_seq
    WHERE c.outcome <> 'denied' AND c.seq IN (
      SELECT seq FROM file_changes WHERE path = :path
      UNION ALL SELECT seq FROM summary_reads WHERE path = :path
      UNION ALL SELECT seq FROM file_changes
        WHERE path IN (SELECT value FROM json_each(:folders)) AND change IN ('delete', 'move_from', 'move_to', 'write')
    )
    ORDER BY c.seq
"""
_NUMBERED = f"""
    SELECT {CALL_COLUMNS} FROM summary_calls c CROSS JOIN events e ON e.seq = c.seq
    WHERE c.seq IN (SELECT value FROM json_each(?)) ORDER BY c.seq
"""
_NAMED = f"SELECT {CALL_COLUMNS} FROM events e JOIN summary_calls c ON c.seq = e.seq WHERE e.event_id = ?"
_PARTS = """
    SELECT given.event_id, given.client, given.tool_name, given.mcp_server, t.cwd,
      r.event_id, r.source_id, r.version, r.line
    FROM summary_calls c JOIN events given ON given.seq = c.input_seq
    LEFT JOIN texts t ON t.seq = given.seq LEFT JOIN events r ON r.seq = c.result_seq
    WHERE c.seq = ?
"""

# A time, and then a place in the ledger. Calls of different sessions can be ordered in no other way.
Moment = tuple[str, int]
BEGINNING: Moment = ("", 0)
END: Moment = ("~", 0)


class RecordedCall(NamedTuple):
    time: str
    seq: int
    session_id: str
    agent_id: str | None
    event_id: str
    call_id: str | None
    tool: str | None
    outcome: str

    @property
    def moment(self) -> Moment:
        return self.time, self.seq

    @property
    def name(self) -> str:
        """As `why` and `--before` take it."""
        return self.call_id or self.event_id


@dataclass(frozen=True)
class KeptCall:
    client: Client
    cwd: str | None
    finished: FinishedCall


def likeness(seq: int, columns: tuple[object, ...]) -> object:
    """From its `LIKENESS_COLUMNS`: equal for a call and its copies. Without a time or a text, none is known."""
    return columns if columns[0] and columns[-1] else seq


class Calls:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db, self._values = db, Values(db)
        self.kept = cache(self._kept)
        # For each copy that `at_path` left out, the call that stands for it. For that call, the sessions of its copies.
        self.original_of: dict[int, int] = {}
        self._also_in: dict[int, list[str]] = {}

    def at_path(self, path: str) -> list[RecordedCall]:
        """Oldest first. One agent's calls keep their order, even if its clock was set back."""
        latest: dict[tuple[str, str | None], str] = {}
        calls = []
        for call in map(RecordedCall._make, self.db.execute(_NUMBERED, (json.dumps(self._without_copies(path)),))):
            agent = call.session_id, call.agent_id
            latest[agent] = max(latest.get(agent, ""), call.time)
            calls.append(call._replace(time=latest[agent]))
        return sorted(calls)

    def _without_copies(self, path: str) -> list[int]:
        """An edit that two sessions hold was made once, and would not fit a second time."""
        alike: defaultdict[object, dict[str, list[int]]] = defaultdict(dict)
        for row in self.db.execute(_AT_PATH, {"path": path, "folders": json.dumps([*parents(path)])}):
            alike[likeness(row[0], row[2:])].setdefault(row[1], []).append(row[0])
        kept = []
        for sessions in alike.values():
            own = sessions.pop(min(sessions, key=lambda each: (-len(sessions[each]), each)))
            kept += own
            self._also_in[own[0]] = list(sessions)
            for copies in sessions.values():
                self.original_of.update(zip(copies, own, strict=False))
        return kept

    def sessions_holding(self, calls: list[RecordedCall]) -> set[str]:
        """Of calls that `at_path` gave."""
        return {call.session_id for call in calls}.union(*(self._also_in.get(call.seq, ()) for call in calls))

    def named(self, event_id: str, path: str) -> RecordedCall:
        """As it stands among the calls at that path."""
        call, calls = RecordedCall._make(self.db.execute(_NAMED, (event_id,)).fetchone()), self.at_path(path)
        return next((each for each in calls if each.seq == self.original_of.get(call.seq, call.seq)), call)

    def _kept(self, seq: int, with_result: bool = True) -> KeptCall | None:
        """None if it is no call, or its input was erased or not kept."""
        if (parts := self.db.execute(_PARTS, (seq,)).fetchone()) is None:
            return None
        input_id, client_name, tool, server, cwd, result_id, *place = parts
        if (given := self._values.whole(input_id)) is None:
            return None
        client, arguments = client_named(client_name), as_arguments(given)
        output = self._values.whole(result_id) if with_result else None
        records: list[Json] = []
        if with_result and (line := self._values.line(*place)):
            records = format_named(line[0]).reader.parse(line[1]).records
        own_tool = tool if client.own_tool(tool, server) else None
        action = client.classify(tool, server, arguments)
        return KeptCall(client, cwd, FinishedCall(own_tool, arguments, action, output or "", records))
