"""Who allowed a call where no record says. Each client has its own rule; this gives the rule its facts.

Apart from the steps that make up the call, the facts rest only on earlier steps of the same source. A source only
grows at its end, so no new step can change an answer without its block being made again.
"""

from datetime import datetime
from functools import cache, partial

from jcr_ledger.clients.actions import Action
from jcr_ledger.clients.deciders import INFERRED, Inference
from jcr_ledger.clients.records import Json, as_json
from jcr_ledger.clients.registry import client_named
from jcr_ledger.derive.calls import PairedCall
from jcr_ledger.derive.copies import Copies
from jcr_ledger.derive.facts import is_from_hook
from jcr_ledger.derive.record import Record
from jcr_ledger.record.event import StoredEvent

_IN_SESSION = "session_id = ? AND reading = ?"
# An archive's step has no text, and the pack that follows it has.
_FIRST_FOLDER = f"{_IN_SESSION} AND source_id = ? AND intent = 'folder' AND size IS NOT NULL ORDER BY seq LIMIT 1"
_CALLS_OF = f"{_IN_SESSION} AND seq > ? AND intent = 'tool_call' AND tool_name IN (SELECT value FROM json_each(?))"


class Deciders:
    def __init__(self, record: Record, copies: Copies, session_id: str, reading: int) -> None:
        self.record, self.copies, self._session = record, copies, (session_id, reading)
        self._first_folder = cache(partial(_first_folder, record, session_id, reading))
        # For each set of tools, a place in the ledger and the session's calls of them from there on.
        self._calls: dict[tuple[str, ...], tuple[int, list[StoredEvent]]] = {}

    def infer(self, call: PairedCall) -> Inference | None:
        """None leaves the call as its steps have it."""
        ending = call.ending
        if ending.decided_by != "unknown" and not (ending.basis and (ending.basis.basis or "").startswith(INFERRED)):
            return None
        return client_named(call.step.client).pairing.infer_decider(_Facts(self, call))

    def calls_after(self, seq: int, tools: tuple[str, ...]) -> list[StoredEvent]:
        if tools not in self._calls or seq < self._calls[tools][0]:
            self._calls[tools] = seq, self.record.select(_CALLS_OF, *self._session, seq, as_json(tools))
        return [call for call in self._calls[tools][1] if call.seq > seq]

    def project_of(self, step: StoredEvent) -> str | None:
        """The folder in which the step's source began."""
        seq, folder = self._first_folder(step.source_id)
        return folder if seq < step.seq else None


def _first_folder(record: Record, session_id: str, reading: int, source_id: str | None) -> tuple[int, str | None]:
    folders = record.select(_FIRST_FOLDER, session_id, reading, source_id)
    return (folders[0].seq, record.text(folders[0]).text) if folders else (0, None)


class _Facts:
    """See `CallFacts`."""

    def __init__(self, deciders: Deciders, call: PairedCall) -> None:
        self._deciders, self._record, self._call = deciders, deciders.record, call
        self.step, self.parent, self.prompt = call.step, call.parent, call.prompt
        self.outcome, self.result, self.basis = call.ending.outcome, call.ending.result, call.ending.basis
        told = call.context if call.context and call.context.permission_mode else call.step
        self.mode, self.is_mode_from_hook = told.permission_mode, is_from_hook(told)
        self.was_asked = call.request is not None

    @property
    def output(self) -> str:
        return (self.result and self._record.text(self.result).text) or ""

    @property
    def arguments(self) -> Json:
        return self._call.input.arguments or {}

    @property
    def action(self) -> Action:
        if self._call.given is self.step:
            return self._call.input.action
        return client_named(self.step.client).classify(self.step.tool_name, self.step.mcp_server, self.arguments)

    @property
    def cwd(self) -> str | None:
        return self._call.input.text.cwd

    @property
    def project(self) -> str | None:
        return self._deciders.project_of(self.step)

    @property
    def seconds(self) -> float | None:
        results = self._deciders.copies.results(self.step)
        if not results or not results[-1].timestamp or not self.step.timestamp or is_from_hook(self.step):
            return None
        return (
            datetime.fromisoformat(results[-1].timestamp) - datetime.fromisoformat(self.step.timestamp)
        ).total_seconds()

    def kept_record(self, step: StoredEvent) -> Json:
        return self._record.kept_record(step)

    def earlier_calls(self, step: StoredEvent, tools: tuple[str, ...]) -> list[StoredEvent]:
        prompt = self._call.prompt
        calls = self._deciders.calls_after(prompt.seq if prompt and prompt.source_id == step.source_id else 0, tools)
        return [call for call in calls if call.source_id == step.source_id and call.seq < step.seq]
