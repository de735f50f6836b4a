"""The script that made an inner call which only a hook saw. No field links them, so times do, or else the code."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cache, partial
from itertools import islice

from jcr_ledger.clients.pairing import Script
from jcr_ledger.clients.registry import client_named, kind_of
from jcr_ledger.derive.copies import Copies
from jcr_ledger.derive.record import Record
from jcr_ledger.record.event import StoredEvent

_RUNNING_AT_ONCE = 8
_STARTS = """
    SELECT coalesce(timestamp, ''), seq, client, tool_name, mcp_server FROM events
    WHERE session_id = ? AND reading = ? AND intent = 'tool_call' AND agent_id IS ?
    ORDER BY 1, coalesce(call_id, ''), seq
"""


def is_script(step: StoredEvent) -> bool:
    return step.intent == "tool_call" and kind_of(step.client, step.tool_name, step.mcp_server) == "script"


class Scripts:
    def __init__(self, record: Record, copies: Copies) -> None:
        self._record = record
        # No methods: those would make a cycle, which keeps the session's steps in memory until the next collection.
        self._starts, self._script = cache(partial(_starts, record)), cache(partial(_script, record, copies))
        self._input = cache(lambda seq: record.arguments(record.at([seq])[0]) or {})
        # A script that started after this time could not have changed any answer given so far.
        self.depends_until = ""

    def maker_of(self, call: StoredEvent) -> Script | None:
        pairing = client_named(call.client).pairing
        starts = self._starts(call.session_id, call.reading, call.agent_id)
        running = []
        if call.timestamp:
            self.depends_until = max(self.depends_until, call.timestamp)
            earlier = starts[: bisect_right(starts, call.timestamp, key=lambda start: start[0])]
            started = list(islice(self._scripts(earlier), _RUNNING_AT_ONCE))
            running = [each for each in started if each.end and call.timestamp <= (each.end.timestamp or "")]
            running += [each for each in started[:1] if not each.end]
        if len(running) == 1:
            return running[0]
        if not running:
            self.depends_until = "~"
        given = self._record.arguments(call) or {}
        quoting = [
            each for each in running or self._scripts(starts) if pairing.quotes(self._input(each.call.seq), given)
        ]
        return quoting[0] if len(quoting) == 1 else None

    def _scripts(self, starts: list[tuple[str, int]]) -> Iterator[Script]:
        """Newest first."""
        return filter(None, (self._script(seq) for _, seq in reversed(starts)))


def _starts(record: Record, session_id: str, reading: int, agent: str | None) -> list[tuple[str, int]]:
    calls = record.db.execute(_STARTS, (session_id, reading, agent))
    return [(time, seq) for time, seq, *tool in calls if kind_of(*tool) == "script"]


def _script(record: Record, copies: Copies, seq: int) -> Script | None:
    (call,) = record.at([seq])
    end = copies.ending(call).result
    return Script(call, end if end and end.weight else None) if copies.is_shown(call) else None
