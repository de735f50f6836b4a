"""A session as a check sees it: its steps, and every call with its effects."""

import sqlite3
from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from jcr_ledger.clients.actions import Action, InnerCall, Tool
from jcr_ledger.clients.call_effects import effects_of, stored_risk
from jcr_ledger.clients.mcp_names import server_in
from jcr_ledger.clients.records import Json, as_arguments, as_json
from jcr_ledger.clients.registry import client_named
from jcr_ledger.effects.found import UNKNOWN, Effects, FileUse, Request, Risk, shown
from jcr_ledger.replay.timeline import STEP_COLUMNS, TimelineStep, bare_step, facts_of
from jcr_ledger.replay.wording import step_summary
from jcr_ledger.store.kept import Values
from jcr_ledger.store.queries import Record, records

_PREVIEW = '{"preview":'


@dataclass
class AuditedCall(TimelineStep):
    """A step that is a tool call, with its whole input."""

    tool: str
    outcome: str
    decided_by: str
    cwd: str | None = None
    # `transcript`; `script` for a call that only a script's source shows; `request` for an input that a hook replaced.
    shown_by: str = "transcript"
    input: Json | None = None
    # What the ledger stored of the effects, for when the input itself is gone.
    stored: Effects = field(default_factory=Effects)
    found_risks: list[Risk] = field(default_factory=list)
    # Set when a check asks for an input that is gone, so that the check cannot count as passed.
    was_missed: bool = False

    @property
    def arguments(self) -> Json:
        self.was_missed |= self.input is None
        return self.input or {}

    @property
    def server(self) -> str | None:
        """None for a client's own tool, and empty for a tool of an MCP server with no name."""
        server = client_named(self.client).server_of(self.tool, self.mcp_server)
        return "" if server is None and server_in(self.tool) is not None else server

    @property
    def own_tool(self) -> Tool | None:
        return client_named(self.client).own_tool(self.tool, self.mcp_server)

    @cached_property
    def action(self) -> Action:
        return client_named(self.client).classify(self.tool, self.mcp_server, self.input or {})

    @property
    def effects(self) -> Effects:
        self.was_missed |= self.input is None and not self.action.is_inert
        return self._effects

    @property
    def risks(self) -> list[Risk]:
        self.was_missed |= self.input is None and not self.action.is_inert
        return self.found_risks

    @cached_property
    def _effects(self) -> Effects:
        return self.stored if self.input is None else effects_of(self.action, self.cwd)

    @property
    def was_refused(self) -> bool:
        return self.outcome == "denied"


@dataclass
class Session:
    id: str
    # Its row of the `sessions` view.
    facts: Record
    steps: list[TimelineStep]
    calls: list[AuditedCall]
    # One for each model response, where the source marks them.
    responses: list[TimelineStep]
    # The sessions that are audited along with this one.
    audited: Container[str | None]

    @property
    def project(self) -> str | None:
        project: str | None = self.facts["project"]
        return project


_STEPS = f"""
    SELECT {STEP_COLUMNS}, intent = 'tool_call', (SELECT cwd FROM texts WHERE seq = t.seq),
      CASE intent WHEN 'tool_call' THEN text END, requested_input
    FROM timeline t WHERE session_id = ? ORDER BY seq
"""
_RESPONSES = """
    SELECT e.seq, e.event_id, e.intent, e.actor, e.agent_id, e.timestamp, e.source_id, e.line, e.client, e.relayed,
      (SELECT session_id FROM events WHERE seq = m.original_seq) AS copied_from
    FROM events e
    JOIN summary_sessions s ON s.session_id = e.session_id AND s.reading = e.reading
    LEFT JOIN summary_steps m ON m.seq = e.seq
    WHERE e.session_id = ? AND e.intent = 'usage' AND coalesce(m.status, 'copy') = 'copy'
    ORDER BY e.seq
"""


def load_session(db: sqlite3.Connection, session_id: str, audited: Container[str | None] = ()) -> Session:
    """Calls that were copied from another of the `audited` sessions are left to that one."""
    facts = facts_of(db, session_id)
    steps: list[TimelineStep] = []
    calls: list[AuditedCall] = []
    for *columns, is_call, cwd, text, requested in db.execute(_STEPS, (session_id,)).fetchall():
        if not is_call:
            steps.append(TimelineStep(*columns))
            continue
        steps.append(call := AuditedCall(*columns))
        if call.copied_from in audited:
            continue
        call.tool, call.cwd = call.tool or "unnamed", cwd or facts["project"]
        call.outcome = call.outcome or "no_result"
        call.input = _whole_input(db, call.input_event_id, text)
        if call.input is None:
            call.stored = _stored_effects(db, call.input_event_id, call.cwd)
        calls.append(call)
        if requested is not None:
            asked = _whole_input(db, call.event_id, requested)
            calls.append(replace(call, shown_by="request", input=asked, outcome="denied", decided_by="hook"))
    responses = [
        bare_step(**row)
        for row in records(db, _RESPONSES, (session_id,))
        if row.pop("relayed") is None or client_named(row["client"]).marks_each_response
    ]
    return Session(session_id, facts, steps, list(_with_scripted(calls)), responses, audited)


def _whole_input(db: sqlite3.Connection, event_id: str, text: str | None) -> Json | None:
    if text is not None and text.startswith(_PREVIEW):
        text = Values(db).whole(event_id)
    return None if text is None else as_arguments(text)


def _stored_effects(db: sqlite3.Connection, event_id: str, cwd: str | None) -> Effects:
    effects = Effects()
    sql = "SELECT kind, label, value FROM details WHERE seq = (SELECT seq FROM events WHERE event_id = ?)"
    for kind, label, value in db.execute(sql, (event_id,)):
        if kind == "file":
            effects.changes.append(FileUse(label, value, added=UNKNOWN))
        elif kind == "web":
            request_kind, method, _ = label.split(" ", 2)
            effects.requests.append(Request(request_kind, method, value))
        elif kind == "risk":
            effects.risks.append(stored_risk(label, value, cwd))
    return effects


def _with_scripted(calls: list[AuditedCall]) -> Iterator[AuditedCall]:
    """After each script, the calls in its source that left no record. Nothing says how those ended."""
    children = defaultdict(list)
    for call in calls:
        children[call.parent_call_event_id].append(call)
    for call in calls:
        yield call
        if script := call.action.script:
            outcome = "no_result" if call.outcome in ("ok", "error") else call.outcome
            decided_by = call.decided_by if call.was_refused else "unknown"
            base = replace(call, shown_by="script", outcome=outcome, decided_by=decided_by, basis=None)
            recorded = [InnerCall(each.tool, each.mcp_server, each.input or {}) for each in children[call.event_id]]
            for tool, server, arguments in script.unrecorded(recorded):
                yield replace(base, tool=tool, input=arguments, mcp_server=server)


def summary_of(call: AuditedCall) -> str:
    """The call in a few words."""
    return "" if call.input is None else shown(step_summary(call, as_json(call.input)))[:200]
