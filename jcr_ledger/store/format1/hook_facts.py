"""Joining what hooks saw of a call to what the transcript says of it.

The transcript comes first. A hook's steps are hidden and only lend their facts, except that one of them stands in
for a call, or a result, that no transcript has.
"""

import json
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from jcr_ledger.store.format1.steps import Step, as_arguments, string

FROM_HOOK = "hook payload "
ASKED = FROM_HOOK + "PermissionRequest"
CHANGED = FROM_HOOK + "PostToolUse, with another input"
READ_ONLY = FROM_HOOK + 'PostToolUse: "Read-only file system"'
NOT_PERMITTED = FROM_HOOK + 'PostToolUse: "not permitted" or "Permission denied"'

# A command that is still running also leaves neither a record nor a result, but its script waits this long for it.
_SHORTEST_WAIT = timedelta(seconds=1)
_SCRIPTS_AT_ONCE = 8
_CONFINED, _UNCONFINED = ("read-only", "workspace-write"), ("danger-full-access", "external-sandbox")


class Ending(NamedTuple):
    """How a call ended and who decided, and the steps that show each."""

    outcome: str
    decided_by: str
    result: Step | None
    basis: Step | None


class Script(NamedTuple):
    """A Codex code-mode call, and the result with which it ended."""

    call: Step
    end: Step | None


def is_from_hook(step: Step) -> bool:
    return step.basis is not None and step.basis.startswith(FROM_HOOK)


class HookRecord:
    """What hooks saw of one call. A hook that is installed twice sees everything twice."""

    def __init__(self, steps: list[Step]) -> None:
        steps.sort(key=lambda step: (step.call_id is None, step.session_id, step.source_id, step.seq))
        self.call = next((step for step in steps if step.intent == "tool_call"), None)
        self.changed = next((step for step in steps if step.basis == CHANGED), None)
        self.request = next((step for step in steps if step.basis == ASKED), None)
        self.result = next((step for step in steps if step.intent == "tool_result"), None)

    def complete(self, ending: Ending, mode: str | None, client: str | None) -> Ending:
        """The transcript's account of the call, with what it leaves open filled in."""
        if self.result and (not ending.result or ending.outcome == "no_result"):
            ending = Ending(self.result.outcome or "no_result", ending.decided_by, self.result, ending.basis)
        if not self.request:
            return ending
        basis = (ending.basis and ending.basis.basis) or ""
        # Codex's policy can suggest that a call needed no approval. The request shows that it did.
        if basis.startswith(("inferred: no approval", "inferred: matches")):
            ending = ending._replace(decided_by="unknown", basis=self.request)
        exit_code = ending.result and ending.result.exit_code
        ran = self.result or ending.outcome == "ok" or exit_code or "stopped_during_run" in basis
        # In Codex a reviewer model can answer instead. The mode then names it after the sandbox.
        no_reviewer = client != "codex" or (mode or "").endswith((*_CONFINED, *_UNCONFINED))
        if ending.decided_by == "unknown" and ending.outcome != "denied" and ran and no_reviewer:
            return ending._replace(decided_by="human_or_hook", basis=self.request)
        return ending

    def inner_ending(self, call: Step, script: Script, lists_inner_calls: bool) -> Ending | None:
        """For a call that a finished script made and Codex did not record: it records those that get to run."""
        if script.end is None:
            return None
        if self.result:
            mode = script.call.permission_mode or ""
            is_confined = any(sandbox in mode for sandbox in _CONFINED)
            was_stopped = self.result.basis == READ_ONLY or (self.result.basis == NOT_PERMITTED and lists_inner_calls)
            is_sandbox = is_confined and was_stopped and not self.request
            return Ending("denied", "sandbox", self.result, self.result) if is_sandbox else None
        refused = Ending("denied", "unknown", None, self.request or call)
        if call.tool_name == "apply_patch":
            # Unasked, it may as well have failed to match the file.
            return refused if self.request else refused._replace(outcome="error")
        if script.end.outcome == "interrupted":
            return refused._replace(outcome="interrupted")
        if call.tool_name == "exec_command":
            return None if _could_have_waited(call, script.call, script.end) else refused
        return refused if self.request else None


def _could_have_waited(call: Step, script: Step, end: Step) -> bool:
    if not script.timestamp or not end.timestamp:
        return True
    is_dated = call.timestamp is not None and script.timestamp <= call.timestamp <= end.timestamp
    start = call.timestamp if is_dated and call.timestamp else script.timestamp
    try:
        return datetime.fromisoformat(end.timestamp) - datetime.fromisoformat(start) >= _SHORTEST_WAIT
    except ValueError:
        return True


def hook_records(steps: Iterable[Step]) -> dict[str | None, HookRecord]:
    by_key: defaultdict[str | None, list[Step]] = defaultdict(list)
    for step in steps:
        by_key[step.step_key].append(step)
    return {key: HookRecord(group) for key, group in by_key.items()}


class Scripts:
    """Finds the script that made an inner call. No field links them."""

    def __init__(self, scripts: Sequence[Script], text_of: Callable[[Step], str]) -> None:
        self._text_of = text_of
        self._by_agent: defaultdict[str | None, list[Script]] = defaultdict(list)
        for script in sorted(scripts, key=lambda script: (_start(script), script.call.call_id or "")):
            self._by_agent[script.call.agent_id].append(script)
        self._sources: dict[int, str] = {}

    def maker_of(self, call: Step) -> Script | None:
        scripts = self._by_agent[call.agent_id]
        if call.timestamp:
            at = bisect_right(scripts, call.timestamp, key=_start)
            started = scripts[max(0, at - _SCRIPTS_AT_ONCE) : at]
            running = [each for each in started if each.end and call.timestamp <= (each.end.timestamp or "")]
            running += [each for each in started[-1:] if not each.end]
            if len(running) == 1:
                return running[0]
            scripts = running or scripts
        arguments = as_arguments(self._text_of(call))
        if not (command := string(arguments.get("cmd", arguments.get("input")))):
            return None
        spellings = (json.dumps(command, ensure_ascii=False), f"'{command}'", f"`{command}`")
        quoting = [each for each in scripts if any(spelling in self._source(each) for spelling in spellings)]
        return quoting[0] if len(quoting) == 1 else None

    def _source(self, script: Script) -> str:
        if script.call.seq not in self._sources:
            self._sources[script.call.seq] = string(as_arguments(self._text_of(script.call)).get("input"))
        return self._sources[script.call.seq]


def _start(script: Script) -> str:
    return script.call.timestamp or ""
