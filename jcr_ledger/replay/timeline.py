"""A session's steps in reading order: each call with its result, and each subagent under the call that started it."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import MISSING, dataclass, fields
from functools import lru_cache
from typing import Any

from jcr_ledger.clients.registry import client_named
from jcr_ledger.store.queries import Record, records

PROMPTS = ("prompt", "command")


@dataclass(slots=True)
class TimelineStep:
    """A row of the `timeline` view. The intent `agent` heads a subagent's steps, and its text is the agent's label."""

    seq: int
    event_id: str
    verb: str
    intent: str
    actor: str
    agent_id: str | None
    timestamp: str | None
    tool: str | None
    size: int | None
    call_id: str | None
    mcp_server: str | None
    outcome: str | None
    decided_by: str | None
    basis: str | None
    exit_code: int | None
    still_running: int
    result_event_id: str | None
    parent_event_id: str | None
    parent_call_event_id: str | None
    prompt_event_id: str | None
    copied_from: str | None
    revises: str | None
    removed: int
    removed_by: str | None
    source_id: str
    line: int | None
    client: str
    permission_mode: str | None
    approval_asked: int
    hook_only: int
    # The event that holds the input that ran. A hook can change what the model asked for.
    input_event_id: str
    # Left out of an outline, and filled in for the steps that are shown.
    text: str | None = None
    output: str | None = None
    output_size: int | None = None
    ended_at: str | None = None
    requested_input: str | None = None
    # Known only in an outline: how deep it is nested, and how many calls a script or a subagent has on record.
    depth: int = 0
    inner_calls: int | None = None
    # False for the heading of a subagent whose transcript is not in the ledger.
    is_imported: bool = True
    # Set for a page: the number of the prompt that it answers, and the seconds of any long pause before it.
    turn: int = 0
    pause: float = 0

    @property
    def was_changed(self) -> bool:
        return self.intent == "tool_call" and self.input_event_id != self.event_id

    @property
    def has_vanished(self) -> bool:
        """Gone from the source, and not because the client itself took it back, as it does on an undo."""
        return bool(self.removed) and self.removed_by != "client"

    @property
    def is_counted(self) -> bool:
        """Copied history and a rewritten line are shown and checked, but are not counted again."""
        return self.copied_from is None and self.revises is None

    @property
    def is_script(self) -> bool:
        return self.intent == "tool_call" and _is_script(self.client, self.tool, self.mcp_server)

    @property
    def anchor(self) -> str:
        """Its name in a page. A heading has no event of its own."""
        return f"agent-{self.event_id}" if self.intent == "agent" else self.event_id


@lru_cache(maxsize=1024)
def _is_script(client: str, tool: str | None, server: str | None) -> bool:
    return client_named(client).classify(tool, server, {}).kind == "script"


def bare_step(**known: Any) -> TimelineStep:
    """A step that has no row in the `timeline` view. Its other columns are null."""
    return TimelineStep(**{**dict.fromkeys(_REQUIRED), **known})


_REQUIRED = [field.name for field in fields(TimelineStep) if field.default is MISSING]
# A ledger that was tampered with is still shown, and may hold anything in place of a name.
TOOL_NAME = "(CASE typeof(t.tool) WHEN 'text' THEN t.tool END)"
# What to select from `timeline t` to make a `TimelineStep`.
STEP_COLUMNS = ", ".join(
    {"client": "(SELECT client FROM events WHERE seq = t.seq)", "tool": TOOL_NAME}.get(name, name) for name in _REQUIRED
)
_FILLING = """
    SELECT t.text, t.output, r.size, r.timestamp, t.requested_input
    FROM timeline t LEFT JOIN events r ON r.event_id = t.result_event_id
    WHERE t.seq = ?
"""
TIMELINE_SQL = "SELECT * FROM timeline WHERE session_id = :session ORDER BY seq"


def facts_of(db: sqlite3.Connection, session_id: str) -> Record:
    """A session's row of the `sessions` view."""
    (facts,) = records(db, "SELECT * FROM sessions WHERE session_id = ?", (session_id,))
    return facts


def outline(db: sqlite3.Connection, session_id: str) -> list[TimelineStep]:
    """Every step, without its text, so that a page of a long session can be picked cheaply."""
    steps = [
        TimelineStep(*row)
        for row in db.execute(f"SELECT {STEP_COLUMNS} FROM timeline t WHERE session_id = ? ORDER BY seq", (session_id,))
    ]
    calls = [step for step in steps if step.intent == "tool_call"]
    by_call_id = {call.call_id: call for call in calls}
    by_script, by_subagent = Counter(call.parent_event_id for call in calls), Counter(call.agent_id for call in calls)
    for call in calls:
        call.inner_calls = by_script[call.event_id]
    by_agent: defaultdict[str | None, list[TimelineStep]] = defaultdict(list)
    firsts: dict[str | None, TimelineStep] = {}
    for step in _in_source_order(steps):
        if step.agent_id not in firsts or (step.intent == "agent_start" and step.size):
            firsts[step.agent_id] = step
        if step.intent != "agent_start" and not _shows_in_call(step, by_call_id.get(step.call_id)):
            by_agent[step.agent_id].append(step)

    headings: defaultdict[str | None, list[TimelineStep]] = defaultdict(list)
    for agent in records(db, "SELECT * FROM agents WHERE session_id = ?", (session_id,)):
        if first := firsts.get(agent["agent_id"]):
            headings[agent["parent_event_id"]].append(_heading(first, agent, by_subagent[first.agent_id]))

    def nested(steps: Sequence[TimelineStep], depth: int) -> Iterator[TimelineStep]:
        # A stack and not recursion, because a transcript decides how deep its subagents go.
        stack = [(step, depth) for step in reversed(steps)]
        calls = set()
        while stack:
            step, level = stack.pop()
            step.depth = level + (step.intent == "tool_call" and step.parent_event_id in calls)
            yield step
            if step.intent == "agent":
                below = by_agent.pop(step.agent_id, [])
                stack += [(each, step.depth) for each in reversed(below)]
            elif step.intent == "tool_call":
                calls.add(step.event_id)
                stack += [(each, step.depth + 1) for each in reversed(headings.pop(step.event_id, []))]

    ordered = list(nested(by_agent.pop(None, []), 0))
    # Subagents that no call is known to have started come last.
    ordered += nested(sorted(headings.pop(None, []), key=lambda step: step.timestamp or "~"), 1)
    while headings:
        ordered += nested(headings.popitem()[1], 1)
    return ordered


def _shows_in_call(step: TimelineStep, call: TimelineStep | None) -> bool:
    """A result that was rewritten, or removed without its call, keeps a row of its own to carry the mark."""
    if step.intent != "tool_result" or not call or step.revises:
        return False
    return bool(call.removed or not step.removed)


def _in_source_order(steps: list[TimelineStep]) -> list[TimelineStep]:
    """By position within each file. A thread that spans files, as after a rewind, takes them oldest first."""
    began: dict[str, str] = {}
    places = {step.event_id: step.seq for step in steps}
    for step in steps:
        if step.timestamp:
            began.setdefault(step.source_id, step.timestamp)
    scripts = {step.event_id for step in steps if step.is_script}
    written: list[TimelineStep] = []
    # A script's calls go under it, however late they end. Any other that only a hook saw goes last.
    under: defaultdict[str | None, list[TimelineStep]] = defaultdict(list)
    for step in steps:
        if step.intent == "tool_call" and step.parent_event_id in scripts and step.event_id not in scripts:
            under[step.parent_event_id].append(step)
        else:
            (under[None] if step.hook_only else written).append(step)
    written.sort(
        key=lambda step: (began.get(step.source_id, "~"), step.source_id, places.get(step.revises or "", step.seq))
    )
    return [each for step in written + under[None] for each in (step, *under.get(step.event_id, ()))]


def _heading(first: TimelineStep, agent: Record, calls: int) -> TimelineStep:
    known = {"seq": first.seq, "event_id": first.event_id, "agent_id": first.agent_id, "timestamp": first.timestamp}
    own = {"verb": "D", "intent": "agent", "actor": "client", "text": agent["label"], "inner_calls": calls}
    return bare_step(**known, **own, is_imported=bool(agent["imported"]), parent_call_event_id=agent["parent_event_id"])


def fill(db: sqlite3.Connection, steps: Sequence[TimelineStep]) -> None:
    for step in steps:
        if step.intent != "agent":
            row = db.execute(_FILLING, (step.seq,)).fetchone()
            step.text, step.output, step.output_size, step.ended_at, step.requested_input = row


def load(db: sqlite3.Connection, session_id: str) -> list[TimelineStep]:
    steps = outline(db, session_id)
    fill(db, steps)
    return steps


def find_step(db: sqlite3.Connection, event_id: str | None) -> TimelineStep | None:
    row = db.execute(f"SELECT {STEP_COLUMNS} FROM timeline t WHERE event_id = ?", (event_id,)).fetchone()
    return TimelineStep(*row) if row else None


def trail(db: sqlite3.Connection, session_id: str, step: TimelineStep) -> list[TimelineStep]:
    """What led to a step: the prompt, if one is on record, and then each call that started a subagent or script."""
    spawner = "SELECT parent_event_id FROM agents WHERE session_id = ? AND agent_id = ?"
    above = {step.event_id: step}
    while step.intent not in PROMPTS:
        parent = step.parent_call_event_id or step.prompt_event_id or step.parent_event_id
        if not parent:
            (parent,) = db.execute(spawner, (session_id, step.agent_id)).fetchone() or (None,)
        if parent in above or not (found := find_step(db, parent)):
            break
        step = above[found.event_id] = found
    _, *ancestors = above.values()
    return ancestors[::-1]
