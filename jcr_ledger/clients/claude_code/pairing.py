"""How Claude Code's steps add up to calls."""

from jcr_ledger.clients.claude_code.deciders import infer_decider
from jcr_ledger.clients.deciders import CallFacts, Inference
from jcr_ledger.clients.pairing import Ending, Pairing
from jcr_ledger.clients.records import Json, string
from jcr_ledger.record.event import StoredEvent


class ClaudePairing(Pairing):
    hooks_know_context = True

    def task_of(self, arguments: Json) -> str | None:
        return string(arguments.get("prompt")).strip() or None

    def infer_decider(self, call: CallFacts) -> Inference | None:
        return infer_decider(call)

    def after_request(self, ending: Ending, request: StoredEvent, mode: str | None, ran: bool) -> Ending:
        was_stopped_running = ending.basis is not None and "stopped_during_run" in (ending.basis.basis or "")
        return super().after_request(ending, request, mode, ran or was_stopped_running)
