"""A replay as JSON, with the keys that jep-claude-replay's has."""

import sqlite3
from collections import defaultdict
from typing import Any

from jcr_ledger.record.vocabulary import EVENT_TYPES
from jcr_ledger.replay.reasons import Reasons
from jcr_ledger.replay.timeline import TimelineStep
from jcr_ledger.replay.wording import ending
from jcr_ledger.store.queries import records
from jcr_ledger.verify.session import SessionCheck


def replay_document(
    db: sqlite3.Connection, session_id: str, steps: list[TimelineStep], check: SessionCheck
) -> dict[str, Any]:
    hashes = dict(db.execute("SELECT event_id, event_hash FROM events WHERE session_id = ?", (session_id,)))
    sql = "SELECT source, target, relation AS label, event_id FROM lineage_edges WHERE session_id = ?"
    edges = records(db, sql, (session_id,))
    nodes = dict.fromkeys(edge[end] for edge in edges for end in ("source", "target"))
    calls = {step.event_id: step for step in steps if step.intent == "tool_call"}
    reasons = Reasons(db)
    flow: defaultdict[str | None, list[str]] = defaultdict(list)
    for call in calls.values():
        flow[call.tool] += filter(None, (call.event_id, call.result_event_id))
    return {
        "session_id": session_id,
        "timeline": [_entry(step, hashes.get(step.event_id)) for step in steps],
        "lineage_graph": {"nodes": [{"id": node, "type": node.partition(":")[0]} for node in nodes], "edges": edges},
        "delegation_chains": {event_id: _chain(call, calls) for event_id, call in calls.items()},
        "reasons": {
            step.event_id: [cause._asdict() for cause in causes]
            for step in steps
            if step.intent == "prompt" and (causes := reasons.behind(step.event_id))
        },
        "tool_flow": [{"tool_name": tool, "events": events} for tool, events in flow.items()],
        "verification": check.as_json(),
    }


def _entry(step: TimelineStep, event_hash: str | None) -> dict[str, Any]:
    return {
        "time": step.timestamp,
        "event_id": step.event_id,
        "event_hash": event_hash,
        "event_type": EVENT_TYPES.get(step.verb),
        "verb": step.verb,
        "actor": step.actor,
        "action": step.intent,
        "agent_id": step.agent_id,
        "depth": step.depth,
        "tool_name": step.tool,
        "call_id": step.call_id,
        "text": step.text,
        "output": step.output,
        "outcome": step.outcome,
        "decided_by": step.decided_by,
        "basis": step.basis,
        "caveat": ending(step).caveat if step.intent == "tool_call" else None,
        "requested_input": step.requested_input,
        "copied_from": step.copied_from,
        "removed": bool(step.removed),
    }


def _chain(call: TimelineStep, calls: dict[str, TimelineStep]) -> list[str | None]:
    """From the person, through the prompt and the calls that started each subagent or script, to the tool."""
    above: dict[str, None] = {}
    step = call
    while step.parent_call_event_id in calls and step.parent_call_event_id not in above:
        above[step.parent_call_event_id] = None
        step = calls[step.parent_call_event_id]
    return [*(["Human", call.prompt_event_id] if call.prompt_event_id else []), *reversed(above), call.tool]
