"""A Copilot CLI call, from the model's request through its permission events to its end."""

from msgspec.structs import replace

from jcr_ledger.clients.copilot_cli import outcomes
from jcr_ledger.clients.copilot_cli.state import OpenCall, Planned
from jcr_ledger.clients.copilot_cli.steps import EventReader
from jcr_ledger.clients.copilot_cli.tools import POLLS, SHELLS, TOOLS
from jcr_ledger.clients.mcp_names import PREFIX
from jcr_ledger.clients.reader import ParsedStep, Verdict, remember
from jcr_ledger.clients.records import Json, as_arguments, as_json, identifier, obj, objects, string, timestamp
from jcr_ledger.clients.results import result_step
from jcr_ledger.record.vocabulary import RETURNED, RUNNING, SETTLED

_OPEN_CALLS, _SHELLS = 256, 64


class CallReader(EventReader):
    def _plan(self, requests: list[Json]) -> None:
        """The start has the input that ran and the MCP server, so a request is a step only if it never starts."""
        line = self.sink.hold(as_json({"requests": requests}))
        for call_id in filter(None, (identifier(each.get("toolCallId")) for each in requests)):
            planned = Planned(line, timestamp(self._event.get("timestamp")), self._agent)
            remember(self.state.planned, call_id, planned, _OPEN_CALLS)

    def _start_planned(self, call_id: str) -> OpenCall:
        line, time, agent = (planned := self.state.planned[call_id]).line, planned.timestamp, planned.agent
        requests = objects(as_arguments(self.sink.held(line)).get("requests"))
        request = next((each for each in requests if identifier(each.get("toolCallId")) == call_id), {})
        reading, self._agent = self._agent, agent
        call = self._start({**request, "toolName": request.get("name"), "toolCallId": call_id}, line, time)
        self._agent = reading
        return call

    def _start_all_planned(self) -> None:
        """The agent has gone on, so those that it has not started never will."""
        for call_id in [call_id for call_id, each in self.state.planned.items() if each.agent == self._agent]:
            self._start_planned(call_id)

    def _start(self, data: Json, line: int | None = None, time: str | None = None) -> OpenCall:
        call_id, arguments = identifier(data.get("toolCallId")), as_arguments(data.get("arguments"))
        tool, server = identifier(data.get("toolName")) or "unnamed", identifier(data.get("mcpServerName"))
        if server:
            tool = (
                identifier(f"{PREFIX}{server}__{string(data.get('mcpToolName')) or tool.removeprefix(f'{server}-')}")
                or tool
            )
        key = self._key("call", call_id)
        step = ParsedStep(
            "tool_call", "agent", as_json(arguments), key, time, tool=tool, server=server, call_id=call_id
        )
        step.cwd, step.mode, step.line = self._working_folder(), self.state.mode, line
        shell = identifier(arguments.get("shellId", arguments.get("sessionId")))
        call = OpenCall(call_id, key, self._emit(step), tool, self._agent, shell and self.sink.mark(shell))
        self.state.planned.pop(call_id or "", None)
        remember(self.state.calls, call_id or "", call, _OPEN_CALLS)
        return call

    def _open_call(self, call_id: object) -> OpenCall | None:
        name = identifier(call_id) or ""
        return self._start_planned(name) if name in self.state.planned else self.state.calls.get(name)

    def _permission_requested(self, data: Json) -> None:
        self.state.saves_requests = True
        if call := self._open_call(obj(data.get("permissionRequest")).get("toolCallId")):
            # One call can ask twice, for its command and for a path.
            call.was_asked, call.hook_answered, call.decision = True, data.get("resolvedByHook") is True, None
            remember(self.state.requests, identifier(data.get("requestId")) or "", call.id or "", _SHELLS)

    def _permission_completed(self, data: Json) -> None:
        asked_for = self.state.requests.pop(identifier(data.get("requestId")) or "", None)
        if call := self._open_call(data.get("toolCallId") or asked_for):
            call.was_asked, call.decision = True, outcomes.decision_in(data, call.hook_answered)

    def _complete(self, data: Json) -> None:
        call_id, text = identifier(data.get("toolCallId")), outcomes.output_of(data)
        call = self._open_call(call_id) or OpenCall(call_id, self._key("call", call_id), agent=self._agent)
        self.state.calls.pop(call_id or "", None)
        if call.was_aborted and data.get("success") is False:
            return
        verdict = outcomes.judge(data, text, call.decision, is_shell=call.tool in (*SHELLS, None))
        self._end(call, verdict, text, SETTLED if call.was_aborted else RUNNING if verdict.running else RETURNED)
        note = outcomes.shell_note(text)
        shell = self.sink.mark(note.shell) if note.shell else call.shell
        if verdict.running and shell:
            remember(self.state.shells, shell, call, _SHELLS)
        elif call.tool in POLLS and verdict.outcome == "ok":
            if note.exit_code is not None:
                self._shell_ended(shell, note.exit_code, text)
            elif call.tool.startswith("stop_") and (command := self.state.shells.pop(shell or "", None)):
                self._end(command, _ending("interrupted", command), text, SETTLED)

    def _shell_ended(self, shell: str | None, exit_code: int, text: str) -> None:
        """The command gets the outcome. A call that only collected it is `ok`."""
        if command := self.state.shells.pop(shell or "", None):
            self._end(
                command, replace(_ending("error" if exit_code else "ok", command), exit_code=exit_code), text, SETTLED
            )

    def _abort(self, by_person: bool) -> None:
        """No call that is open now gets a completion."""
        self._start_all_planned()
        for call in self.state.calls.values():
            if call.was_aborted or self._agent not in (None, call.agent):
                continue
            call.was_aborted, answer = True, call.decision and call.decision.outcome
            if call.decision and answer == "denied":
                verdict = call.decision
            elif call.was_asked and answer != "ok" and by_person:
                verdict = Verdict("denied", "human", "abort while the request for permission was open")
            else:
                verdict = _ending("interrupted", call)
            self._end(call, verdict, "", RETURNED)

    def _end(self, call: OpenCall, verdict: Verdict, text: str, weight: int) -> None:
        step = result_step(
            verdict, text, call.key, call.event, call.tool, call.id, weight, own=TOOLS.get(call.tool or "")
        )
        if call.event:
            # For `pairing.py`, which infers a decider from these.
            signs = {
                "asked": call.was_asked,
                "hooks": self.state.has_hooks,
                "saves_requests": self.state.saves_requests,
            }
            step.data = {name: 1 for name, holds in signs.items() if holds}
        reading, self._agent = self._agent, call.agent
        self._emit(step)
        self._agent = reading


def _ending(outcome: str, call: OpenCall) -> Verdict:
    return replace(call.decision or Verdict(outcome), outcome=outcome)
