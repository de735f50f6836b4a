"""Calls that read as refused, but that a later session shows to have been approved. See `clients/handover.py`."""

import json

from jcr_ledger.clients.deciders import Inference
from jcr_ledger.clients.handover import FOLLOWS, handover_key
from jcr_ledger.clients.reader import stored_key
from jcr_ledger.clients.registry import client_named
from jcr_ledger.derive.copies import Copies
from jcr_ledger.derive.record import Record
from jcr_ledger.record.event import StoredEvent

APPROVED = Inference("human", "the next session carries on with this plan")

_LAST_CALL = """
    session_id = ? AND reading = ? AND intent = 'tool_call' AND tool_name = ? AND agent_id IS NULL AND timestamp <= ?
    ORDER BY timestamp DESC, call_id LIMIT 1
"""


def session_before(step: StoredEvent) -> str | None:
    """The session that handed over to this step's, if the step is a handover."""
    return json.loads(step.data).get(FOLLOWS) if step.intent == "agent_task" and step.data else None


def handed_over(record: Record, copies: Copies, session_id: str, reading: int) -> set[str]:
    """The keys of the session's calls that were approved in this way."""
    keys = set()
    for task in copies.with_key(stored_key(handover_key(session_id))):
        pairing = client_named(task.client).pairing
        for call in record.select(_LAST_CALL, session_id, reading, pairing.handover_tool, task.timestamp):
            outcome, _, result, _ = copies.ending(call)
            if outcome == "denied" and result and call.step_key:
                refusal, text = (record.text(step).text or "" for step in (result, task))
                if pairing.was_handed_over(record.arguments(call) or {}, refusal, text):
                    keys.add(call.step_key)
    return keys
