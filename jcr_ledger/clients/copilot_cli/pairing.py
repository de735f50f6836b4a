"""Who allowed a Copilot CLI call that has no permission event."""

from collections.abc import Iterable

from jcr_ledger.clients.copilot_cli.tools import INERT
from jcr_ledger.clients.deciders import (
    INVALID_INPUT,
    NEVER_ASKS,
    READ_IN_PROJECT,
    CallFacts,
    Inference,
    reads_in_project,
)
from jcr_ledger.clients.inputs import read_action
from jcr_ledger.clients.pairing import Pairing
from jcr_ledger.clients.records import as_arguments

_NEVER_ASK = frozenset({*INERT, "read_bash", "read_powershell", "task", "update_todo"})
_READS = frozenset({"view", "grep", "rg", "glob"})


class CopilotPairing(Pairing):
    def infer_decider(self, call: CallFacts) -> Inference | None:
        if call.result is None or call.outcome == "denied":
            return None
        signs, tool = as_arguments(call.result.data), call.step.tool_name
        if "asked" in signs:
            return None
        if tool in _NEVER_ASK:
            return NEVER_ASKS
        if tool in _READS and reads_in_project(call, _paths_read(call)):
            return READ_IN_PROJECT
        if call.outcome == "error" and call.output.startswith(f"Tool '{tool}' does not exist"):
            return INVALID_INPUT
        if call.mode == "allow-all":
            return Inference("mode", "allow-all mode asks for no approval")
        # A hook that approves leaves the same events as one that says nothing. And an interrupted call may not have
        # come as far as asking.
        if "saves_requests" in signs and "hooks" not in signs and call.outcome != "interrupted":
            return Inference("automatic", "it ran with no request for permission")
        return None


def _paths_read(call: CallFacts) -> Iterable[str]:
    # `glob` names its folders as `grep` does.
    return read_action(call.arguments).reads or (".",)
