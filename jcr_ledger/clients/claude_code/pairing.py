"""How Claude Code's steps add up to calls."""

import re

from jcr_ledger.clients.claude_code.deciders import infer_decider
from jcr_ledger.clients.claude_code.usage import long_cache_writes
from jcr_ledger.clients.deciders import CallFacts, Inference
from jcr_ledger.clients.pairing import Ending, Pairing
from jcr_ledger.clients.records import Json, obj, string
from jcr_ledger.record.event import StoredEvent
from jcr_ledger.record.vocabulary import LONG_CACHE_WRITES

_WORKFLOW_RUN = re.compile(r"(\bwf_[^\\/]+|(?<=workflows[\\/])[^\\/]+)[\\/]agent-[^\\/]+\Z")


class ClaudePairing(Pairing):
    hooks_know_context = True
    handover_tool = "ExitPlanMode"

    def was_handed_over(self, arguments: Json, refusal: str, task: str) -> bool:
        """Approving a plan with "clear context" is written as a refusal that gives no reason."""
        plan = string(arguments.get("plan")).strip()
        return "user said:" not in refusal and (
            not plan or not task or task.partition("\n")[2].lstrip().startswith(plan)
        )

    def group_of(self, path: str) -> str | None:
        """A workflow's agents lie in a folder that is named for its run."""
        run = _WORKFLOW_RUN.search(path[-400:])
        return run[1] if run else None

    def group_started(self, result: Json) -> str | None:
        return string(obj(result.get("toolUseResult")).get("runId")) or None

    def long_cache_writes(self, response: Json) -> int | None:
        data = long_cache_writes(obj(obj(response.get("message")).get("usage")))
        return data[LONG_CACHE_WRITES] if data else None

    def branch_of(self, call: Json) -> str | None:
        return string(call.get("gitBranch")) or None

    def task_of(self, arguments: Json) -> str | None:
        return string(arguments.get("prompt")).strip() or None

    def infer_decider(self, call: CallFacts) -> Inference | None:
        return infer_decider(call)

    def after_request(self, ending: Ending, request: StoredEvent, mode: str | None, ran: bool) -> Ending:
        was_stopped_running = ending.basis is not None and "stopped_during_run" in (ending.basis.basis or "")
        return super().after_request(ending, request, mode, ran or was_stopped_running)
