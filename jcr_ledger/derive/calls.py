"""Each call put together: how it ended, who decided, and what led to it."""

from functools import cache

import msgspec

from jcr_ledger.clients.deciders import Inference
from jcr_ledger.clients.pairing import Ending, HookRecord, Script
from jcr_ledger.clients.registry import client_named
from jcr_ledger.derive.agents import Agents
from jcr_ledger.derive.copies import Copies
from jcr_ledger.derive.facts import Facts, is_from_hook
from jcr_ledger.derive.inputs import Input
from jcr_ledger.derive.record import Record
from jcr_ledger.derive.scripts import Scripts
from jcr_ledger.record.event import StoredEvent

_MAX_DEPTH = 100


class PairedCall(msgspec.Struct):
    step: StoredEvent
    ending: Ending
    # The script or the subagent's call that it was made in, and the person's words behind it.
    parent: StoredEvent | None
    prompt: StoredEvent | None
    # The step that holds the input that really ran.
    given: StoredEvent
    input: Input
    # The steps that hold a truer mode and server, and a request for approval.
    context: StoredEvent | None
    request: StoredEvent | None
    # Who decided, where that is worked out from the circumstances.
    inferred: Inference | None = None


class Calls:
    def __init__(self, record: Record, copies: Copies, facts: Facts, agents: Agents) -> None:
        self._record, self._copies, self._facts, self._agents = record, copies, facts, agents
        self._step_at = cache(lambda seq: record.at([seq])[0])
        self.scripts = Scripts(record, copies)

    def of(self, step: StoredEvent) -> PairedCall:
        ending, hooks = self._copies.ending(step), self._copies.hooks(step)
        parent, prompt = self._origins(step)
        if hooks is None:
            return PairedCall(step, ending, parent, prompt, step, Input.of(self._record, step), None, None)
        pairing, script = client_named(step.client).pairing, self._script(step)
        # An inner call has its script's mode.
        context = hooks.call if pairing.hooks_know_context else script.call if script else None
        unrecorded = None
        if script and not ending.result:
            unrecorded = pairing.unrecorded_ending(step, hooks, script, self._facts.records_inner_calls)
        ending = unrecorded or _with_hooks(step, ending, hooks, (context or step).permission_mode)
        given = hooks.changed or step
        return PairedCall(step, ending, parent, prompt, given, Input.of(self._record, given), context, hooks.request)

    def _script(self, call: StoredEvent) -> Script | None:
        is_unlinked = is_from_hook(call) and client_named(call.client).is_scripted(call.call_id)
        return self.scripts.maker_of(call) if is_unlinked else None

    def _parent_call(self, call: StoredEvent, parent: StoredEvent | None) -> StoredEvent | None:
        if script := self._script(call):
            parent = script.call
        if parent and parent.intent == "tool_call":
            return parent
        link = self._agents.links.get(call.agent_id or "")
        return self._step_at(link.call_seq) if link else None

    def _origins(self, call: StoredEvent, depth: int = 1) -> tuple[StoredEvent | None, StoredEvent | None]:
        """The call that this one was made in, and the prompt, through any scripts and subagents between."""
        parent = self._copies.parent(call)
        outer = self._parent_call(call, parent)
        if parent and parent.intent in ("prompt", "command"):
            return outer, parent
        return outer, self._origins(outer, depth + 1)[1] if outer and depth < _MAX_DEPTH else None


def _with_hooks(call: StoredEvent, ending: Ending, hooks: HookRecord, mode: str | None) -> Ending:
    """The transcript's account of the call, with what it leaves open filled in."""
    if hooks.result and (not ending.result or ending.outcome == "no_result"):
        ending = ending._replace(outcome=hooks.result.outcome or "no_result", result=hooks.result)
    if not hooks.request:
        return ending
    ran = hooks.result or ending.outcome == "ok" or (ending.result and ending.result.exit_code)
    return client_named(call.client).pairing.after_request(ending, hooks.request, mode, bool(ran))
