"""A session as a check sees it: its steps, and every call with its effects."""

import sqlite3
from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass, field, fields, replace
from functools import cached_property

from jcr_ledger.clients.actions import Action, InnerCall
from jcr_ledger.clients.call_effects import effects_of
from jcr_ledger.clients.records import Json, as_arguments, as_json
from jcr_ledger.clients.registry import client_named
from jcr_ledger.effects.found import UNKNOWN, Effects, FileUse, Request, Risk, shown
from jcr_ledger.replay.timeline import facts_of
from jcr_ledger.replay.wording import call_summary
from jcr_ledger.store.kept import Values
from jcr_ledger.store.queries import Record

_PREVIEW = '{"preview":'


@dataclass
class Step:
    """The columns of the `timeline` view that checks use."""

    seq: int
    event_id: str
    intent: str
    actor: str
    agent_id: str | None
    timestamp: str | None
    permission_mode: str | None
    copied_from: str | None
    revises: str | None
    source_id: str
    line: int | None

    @property
    def is_counted(self) -> bool:
        """Copied history and a rewritten line are checked, but are not counted again."""
        return self.copied_from is None and self.revises is None


@dataclass
class Call(Step):
    tool: str
    mcp_server: str | None
    call_id: str | None
    outcome: str
    decided_by: str
    basis: str | None
    parent_call_event_id: str | None
    result_event_id: str | None
    cwd: str | None
    client: str = ""
    # `transcript`; `script` for a call that only a script's source shows; `request` for an input that a hook replaced.
    shown_by: str = "transcript"
    input: Json | None = None
    # What the ledger stored of the effects, for when the input itself is gone.
    stored: Effects = field(default_factory=Effects)
    # Set when a check asks for an input that is gone, so that the check cannot count as passed.
    was_missed: bool = False

    @property
    def arguments(self) -> Json:
        self.was_missed |= self.input is None
        return self.input or {}

    @cached_property
    def action(self) -> Action:
        return client_named(self.client).classify(self.tool, self.mcp_server, self.input or {})

    @property
    def effects(self) -> Effects:
        self.was_missed |= self.input is None and not self.action.is_inert
        return self._effects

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
    steps: list[Step]
    calls: list[Call]
    # One for each model response, where the source marks them.
    responses: list[Step]
    # The sessions that are audited along with this one.
    audited: Container[str | None]

    @property
    def project(self) -> str | None:
        project: str | None = self.facts["project"]
        return project


_STEP_COLUMNS = [each.name for each in fields(Step)]
_STEPS = f"""
    SELECT {", ".join(_STEP_COLUMNS)}, tool, mcp_server, call_id, outcome, decided_by, basis, parent_call_event_id,
      result_event_id, (SELECT cwd FROM texts WHERE seq = t.seq),
      CASE intent WHEN 'tool_call' THEN text END, input_event_id, requested_input
    FROM timeline t WHERE session_id = ? ORDER BY seq
"""
# `codex exec --json` reports usage by the turn, not by the response.
_RESPONSES = """
    SELECT e.seq, e.event_id, e.intent, e.actor, e.agent_id, e.timestamp, NULL,
      (SELECT session_id FROM events WHERE seq = m.original_seq), NULL, e.source_id, e.line
    FROM events e
    JOIN summary_sessions s ON s.session_id = e.session_id AND s.reading = e.reading
    LEFT JOIN summary_steps m ON m.seq = e.seq
    WHERE e.session_id = ? AND e.intent = 'usage' AND coalesce(m.status, 'copy') = 'copy'
      AND NOT (e.client = 'codex' AND e.relayed IS NOT NULL)
    ORDER BY e.seq
"""


def load_session(db: sqlite3.Connection, session_id: str, audited: Container[str | None] = ()) -> Session:
    """Calls that were copied from another of the `audited` sessions are left to that one."""
    facts = facts_of(db, session_id)
    steps: list[Step] = []
    calls: list[Call] = []
    for *columns, text, input_event_id, requested in db.execute(_STEPS, (session_id,)).fetchall():
        if columns[2] != "tool_call":
            steps.append(Step(*columns[: len(_STEP_COLUMNS)]))
            continue
        steps.append(call := Call(*columns))
        if call.copied_from in audited:
            continue
        call.tool, call.cwd = call.tool or "unnamed", call.cwd or facts["project"]
        call.client, call.outcome = facts["client"], call.outcome or "no_result"
        call.input = _whole_input(db, input_event_id, text)
        if call.input is None:
            call.stored = _stored_effects(db, input_event_id)
        calls.append(call)
        if requested is not None:
            asked = _whole_input(db, call.event_id, requested)
            calls.append(replace(call, shown_by="request", input=asked, outcome="denied", decided_by="hook"))
    responses = [Step(*row) for row in db.execute(_RESPONSES, (session_id,))]
    return Session(session_id, facts, steps, list(_with_scripted(calls)), responses, audited)


def _whole_input(db: sqlite3.Connection, event_id: str, text: str | None) -> Json | None:
    if text is not None and text.startswith(_PREVIEW):
        text = Values(db).whole(event_id)
    return None if text is None else as_arguments(text)


def _stored_effects(db: sqlite3.Connection, event_id: str) -> Effects:
    effects = Effects()
    sql = "SELECT kind, label, value FROM details WHERE seq = (SELECT seq FROM events WHERE event_id = ?)"
    for kind, label, value in db.execute(sql, (event_id,)):
        if kind == "file":
            effects.changes.append(FileUse(label, value, added=UNKNOWN))
        elif kind == "web":
            request_kind, method, _ = label.split(" ", 2)
            effects.requests.append(Request(request_kind, method, value))
        elif kind == "risk":
            effects.risks.append(Risk(label, value))
    return effects


def _with_scripted(calls: list[Call]) -> Iterator[Call]:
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


def summary_of(call: Call) -> str:
    """The call in a few words."""
    return "" if call.input is None else shown(call_summary(call.tool, as_json(call.input)))[:200]
