"""How Codex's steps add up to calls. It records only those of a script's calls that get to run, and hooks see all."""

import json
from datetime import datetime, timedelta

from jcr_ledger.clients.codex.client import FROM_SOURCE
from jcr_ledger.clients.codex.deciders import infer_decider
from jcr_ledger.clients.deciders import CallFacts, Inference
from jcr_ledger.clients.hook_payloads import NOT_PERMITTED, READ_ONLY
from jcr_ledger.clients.pairing import Ending, HookRecord, Pairing, Script
from jcr_ledger.clients.records import Json, string
from jcr_ledger.record.event import StoredEvent

# A command that is still running also leaves neither a record nor a result, but its script waits this long for it.
_SHORTEST_WAIT = timedelta(seconds=1)
_CONFINED, _UNCONFINED = ("read-only", "workspace-write"), ("danger-full-access", "external-sandbox")


class CodexPairing(Pairing):
    stream_has_own_ids = True

    def after_request(self, ending: Ending, request: StoredEvent, mode: str | None, ran: bool) -> Ending:
        # The policy can suggest that a call needed no approval. The request shows that it did.
        if ending.basis and (ending.basis.basis or "").startswith(("inferred: no approval", "inferred: matches")):
            ending = ending._replace(decided_by="unknown", basis=request)
        # A reviewer model can answer in the person's place. The mode then names it after the sandbox.
        has_reviewer = not (mode or "").endswith((*_CONFINED, *_UNCONFINED))
        return ending if has_reviewer else super().after_request(ending, request, mode, ran)

    def infer_decider(self, call: CallFacts) -> Inference | None:
        return infer_decider(call)

    def loses_id_in_copies(self, step: StoredEvent) -> bool:
        # The id is in a record of its own, which Codex does not copy.
        return step.tool_name == "web_search"

    def is_read_from_script(self, call_id: str | None) -> bool:
        return (call_id or "").startswith(FROM_SOURCE)

    def quotes(self, script: Json, call: Json) -> bool:
        command = string(call.get("cmd", call.get("input")))
        spellings = (json.dumps(command, ensure_ascii=False), f"'{command}'", f"`{command}`")
        return bool(command) and any(spelling in string(script.get("input")) for spelling in spellings)

    def unrecorded_ending(
        self, call: StoredEvent, hooks: HookRecord, script: Script, others_recorded: bool
    ) -> Ending | None:
        if script.end is None:
            return None
        if result := hooks.result:
            is_confined = any(sandbox in (script.call.permission_mode or "") for sandbox in _CONFINED)
            # Older rollouts record none of a script's calls, so that a missing one means nothing.
            was_stopped = result.basis == READ_ONLY or (result.basis == NOT_PERMITTED and others_recorded)
            is_sandbox = is_confined and was_stopped and not hooks.request
            return Ending("denied", "sandbox", result, result) if is_sandbox else None
        refused = Ending("denied", "unknown", None, hooks.request or call)
        if call.tool_name == "apply_patch":
            # Unasked, it may as well have failed to match the file.
            return refused if hooks.request else refused._replace(outcome="error")
        if script.end.outcome == "interrupted":
            return refused._replace(outcome="interrupted")
        if call.tool_name == "exec_command":
            return None if _could_have_waited(call, script.call, script.end) else refused
        return refused if hooks.request else None


def _could_have_waited(call: StoredEvent, script: StoredEvent, end: StoredEvent) -> bool:
    if not script.timestamp or not end.timestamp:
        return True
    is_dated = call.timestamp is not None and script.timestamp <= call.timestamp <= end.timestamp
    start = call.timestamp if is_dated and call.timestamp else script.timestamp
    try:
        return datetime.fromisoformat(end.timestamp) - datetime.fromisoformat(start) >= _SHORTEST_WAIT
    except ValueError:
        return True
