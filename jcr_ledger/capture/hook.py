"""Recording one hook payload. The agent waits for this on every tool call, so it loads only what it needs."""

import json
import time
from contextlib import suppress
from functools import partial

from jcr_ledger.clients.hook_payloads import Hooks, essence, sender_of
from jcr_ledger.folders import PlainPlaces
from jcr_ledger.sources import spool
from jcr_ledger.sources.spool_lines import MAX_MESSAGE, Json, LineMaker, encode, only, stamped

# The events that start an import, and how many seconds the agent may be kept waiting for it.
# Compaction can rewrite a transcript. At a session's end the clients allow a hook hardly any time.
IMPORT_ON = {"PreCompact": 20, "SessionEnd": 0}
# Then a client may stop us within a second, and the import matters more than the payload, which holds no step.
_LOCK_SECONDS_AT_END = 0.25

_SIGNS_IN_A_NAME = "_.@+=-"
_IDS_AND_WORDS = (
    "hook_event_name", "session_id", "prompt_id", "turn_id", "agent_id", "tool_use_id", "tool_name",
    "permission_mode", "is_interrupt",
)  # fmt: skip


def record(places: PlainPlaces, data: bytes) -> None:
    """Spool a payload. Anything else is passed over, and so is a payload from a program that we do not know."""
    now, payload = time.time(), _parse(data)
    if not (hooks := sender_of(payload)):
        return
    try:
        maker = LineMaker(places)
        # Shows whether an input was changed, even under a policy that keeps none of it.
        given = {"input": maker.digest(essence(payload["tool_input"]))} if "tool_input" in payload else {}
        line = maker.line(stamped(payload, now, format=hooks.format, **given), partial(_outline, maker, hooks))
        patience = _LOCK_SECONDS_AT_END if payload["hook_event_name"] == "SessionEnd" else spool.LOCK_SECONDS
        spool.append(places.spool, hooks.format, _session_name(payload["session_id"]), line, patience)
    finally:
        if payload["hook_event_name"] in IMPORT_ON:
            _start_import(places, payload.get("transcript_path"), IMPORT_ON[payload["hook_event_name"]])


def _parse(data: bytes) -> Json:
    if len(data) > MAX_MESSAGE:
        return {}
    payload = json.loads(data.decode(errors="replace").removeprefix("\ufeff"))
    return payload if isinstance(payload, dict) else {}


def _session_name(session_id: str) -> str:
    """As `import` names it, which also makes it safe in a file's name."""
    is_plain = session_id.isascii() and all(each.isalnum() or each in _SIGNS_IN_A_NAME for each in session_id)
    if is_plain and 0 < len(session_id) <= 128:
        return session_id
    from jcr_ledger.clients.reader import digest_of

    return f"session-{digest_of(session_id)}"


def _outline(maker: LineMaker, hooks: Hooks, payload: Json) -> Json:
    kept = only(payload, *_IDS_AND_WORDS)
    if "tool_input" in payload:
        kept["tool_input"] = maker.preview_of_input(payload["tool_input"])
    if server := only(payload.get("mcp_server"), "name"):
        kept["mcp_server"] = server
    response = payload.get("tool_response")
    if outcome := only(response, *hooks.outcome_fields):
        kept["tool_response"] = outcome
    elif response is not None:
        kept["tool_response"] = maker.preview(response if isinstance(response, str) else encode(response).decode())
    return kept


def _start_import(places: PlainPlaces, transcript: object, patience: float) -> None:
    """In a process of its own, which outlives this one and holds none of the client's pipes."""
    import subprocess

    from jcr_ledger.processes import start_own

    path = transcript if isinstance(transcript, str) else ""
    # Where the agent does not wait, there is time for all that a watcher would have done.
    process = start_own("hook", f"--ledger={places.ledger}", f"--import={path}", *["--catch-up"] * (not patience))
    with suppress(subprocess.TimeoutExpired):
        process.wait(patience)
