"""The columns of an event that summaries are worked out from."""

from typing import Any

import msgspec


class Step(msgspec.Struct, gc=False):
    seq: int
    event_id: str
    session_id: str
    reading: int
    intent: str
    timestamp: str | None
    client: str | None
    agent_id: str | None
    parent_event_id: str | None
    tool_name: str | None
    call_id: str | None
    step_key: str | None
    weight: int | None
    outcome: str | None
    decided_by: str | None
    basis: str | None
    output_tokens: int | None
    relayed: int | None
    source_id: str | None
    version: int | None
    size: int | None
    exit_code: int | None
    permission_mode: str | None


def as_arguments(text: str) -> dict[str, Any]:
    """A call's stored input, which is a JSON object unless it was erased or never kept."""
    try:
        return msgspec.json.decode(text, type=dict)
    except msgspec.DecodeError:
        return {"input": text}


def string(value: object) -> str:
    return value if type(value) is str else ""
