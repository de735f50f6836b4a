"""Codex's tool calls. One call leaves up to three records, in either order, and any of them can be missing."""

import re
from collections.abc import Callable

import msgspec

from jcr_ledger.clients.call_effects import followed, storable
from jcr_ledger.clients.codex import authority
from jcr_ledger.clients.codex.authority import Authority, Settings
from jcr_ledger.clients.codex.client import CLIENT, FROM_SOURCE
from jcr_ledger.clients.codex.outcomes import SANDBOX_DENIED, judge_item, judge_output, output_text, script_refusal
from jcr_ledger.clients.codex.script_commands import commands_in
from jcr_ledger.clients.codex.tools import SHELL_TOOLS
from jcr_ledger.clients.inputs import command_of
from jcr_ledger.clients.reader import ParsedStep, Sink, Verdict, is_unique, remember
from jcr_ledger.clients.records import Json, as_arguments, as_json, identifier, obj, string
from jcr_ledger.clients.results import result_step
from jcr_ledger.effects.found import is_known
from jcr_ledger.record.vocabulary import RETURNED, RUNNING, SETTLED

_OPEN_CALLS, _RECENT = 256, 12
_MCP_NAME = re.compile(r"(?:mcp__)?(.+)__.")
_ABORTED_AT_PROMPT = Verdict("denied", "human", '"aborted by user" before it ran')
_SANDBOX_WORDS = re.compile(r"Read-only file system|(Operation not permitted|Permission denied)")


class OpenCall(msgspec.Struct, array_like=True, gc=False):
    id: str | None
    key: str
    tool: str | None = None
    event: str | None = None
    authority: Authority = authority.UNKNOWN
    # Whether it may have waited for an approval. For a script, whether it asks anywhere to leave the sandbox.
    asks: bool = False
    # The running process or script that this call waits on.
    polls: str | None = None
    verdict: Verdict | None = None
    has_item: bool = False
    server: str | None = None
    # Where a script's source is, if its commands may have to be read from that.
    line: int | None = None

    @property
    def own_tool(self) -> str | None:
        """The tool, unless it is an MCP server's, which may have the name of one of Codex's."""
        return None if self.server else self.tool


class CallState(msgspec.Struct, omit_defaults=True):
    open: dict[str, OpenCall] = {}
    done: dict[str, OpenCall] = {}
    # Call ids, by the id of the process or script cell that they left running.
    running: dict[str, str] = {}
    last_inner: str | None = None
    has_items: bool = False
    # Whether a script's command has had a record. Until then they are read from the source, and remembered by
    # their marks in case a record does follow.
    records_commands: bool = False
    from_source: dict[str, OpenCall] = {}


class Calls:
    def __init__(
        self,
        state: CallState,
        settings: Settings,
        emit: Callable[[ParsedStep], str],
        key: Callable[[str, str], str],
        sink: Sink,
    ) -> None:
        self._state, self._settings = state, settings
        self._emit, self._key, self._mark, self._sink = emit, key, sink.mark, sink
        self.cwd: str | None = None

    def _find(self, call_id: str | None) -> OpenCall | None:
        return self._state.open.get(call_id or "") or self._state.done.get(call_id or "")

    def start(
        self, call_id: str | None, tool: str, arguments: Json, server: str | None = None, script: OpenCall | None = None
    ) -> OpenCall:
        value = as_json(arguments)
        own_tool = "" if server else tool
        key = f"call {call_id}" if is_unique(call_id) else self._key("call", f"{call_id} {value}")
        # Codex checks where a patch writes before it runs. What a command writes is left to the sandbox.
        is_checked = self._settings.is_confined and (own_tool == "apply_patch" or "*** Begin Patch" in value)
        paths = self._paths_changed(tool, server, arguments) if is_checked else []
        expected, waits = authority.expected(self._settings, own_tool, arguments, paths, self._mark)
        is_recorded = not (call_id or "").startswith(FROM_SOURCE)
        if script and script.asks and is_recorded and own_tool in SHELL_TOOLS and self._settings.approval != "never":
            # The record of a script's command does not say whether this was the one that asked.
            expected, waits = authority.UNKNOWN, True
        step = ParsedStep("tool_call", "agent", value, key, tool=tool, server=server, call_id=call_id)
        step.cwd, step.mode, step.parent = self.cwd, self._settings.mode, script.event if script else None
        # If the script failed, any command that left no record may be the one that was refused.
        may_be_refused = not is_recorded and script and script.verdict and script.verdict.outcome != "ok"
        if not waits and not may_be_refused:
            step.decided_by, step.basis = expected
        call = OpenCall(call_id, key, tool, self._emit(step), expected if waits else authority.UNKNOWN, server=server)
        call.asks = "require_escalated" in value if own_tool == "exec" else waits
        if own_tool == "exec" and not self._state.has_items and not self._state.records_commands:
            call.line = self._sink.hold(value)
        if own_tool in ("write_stdin", "wait"):
            call.polls = f"{tool} {identifier(arguments.get('session_id', arguments.get('cell_id')))}"
        if call_id:
            self._state.done.pop(call_id, None)
            remember(self._state.open, call_id, call, _OPEN_CALLS)
        return call

    def _paths_changed(self, tool: str, server: str | None, arguments: Json) -> list[str]:
        changes = followed(CLIENT.name, CLIENT.classify(tool, server, arguments), self.cwd).changes
        return [storable(use.path) for use in changes if use.path and is_known(use.path)]

    def function_call(self, item: Json) -> None:
        """A call as the model made it."""
        kind = string(item.get("type"))
        tool = identifier(item.get("name")) or kind.removesuffix("_call")
        arguments = as_arguments(item.get("arguments", item.get("input", item.get("action"))))
        namespace, named = string(item.get("namespace")), _MCP_NAME.match(tool)
        server = named[1] if named else None
        if namespace.startswith("mcp__"):
            server = identifier(namespace.removeprefix("mcp__").removesuffix("__"))
        self.start(identifier(item.get("call_id") or item.get("id")), tool, arguments, server)

    def output(self, item: Json) -> OpenCall:
        """A result as the model saw it."""
        call_id = identifier(item.get("call_id"))
        call = self._find(call_id)
        if call is None:
            call = OpenCall(call_id, f"call {call_id}" if is_unique(call_id) else self._key("result", ""))
        text, code = output_text(item.get("output", item.get("tools")))
        verdict, running = judge_output(call.own_tool, text, code)
        if call.own_tool == "exec":
            self._explain_inner(text)
        if running and call_id and not call.polls:
            poller = "wait" if call.own_tool == "exec" else "write_stdin"
            remember(self._state.running, f"{poller} {running}", call_id, _OPEN_CALLS)
        elif call.polls:
            has_ended = self._polled(call.polls, verdict, text)
            # The failure is that of the command, and not of the poll that brought the news.
            verdict = Verdict("ok") if running or (has_ended and verdict.outcome == "error") else verdict
        if news := self._reconciled(call, verdict, text):
            self.end(call, news, text)
        return call

    def _reconciled(self, call: OpenCall, verdict: Verdict, text: str) -> Verdict | None:
        """What the output adds to, or corrects in, what is known of the call."""
        if verdict.outcome == "interrupted":
            was_declined = call.verdict is not None and call.verdict.outcome == "denied"
            # A patch takes no time, so one that was aborted was still waiting for its approval.
            if was_declined or (call.own_tool == "apply_patch" and call.asks):
                return _ABORTED_AT_PROMPT
            return verdict
        if call.has_item:
            # What a tool that succeeded prints is its own affair, however much it reads like a refusal.
            succeeded = call.verdict is not None and call.verdict.outcome == "ok"
            return verdict if verdict.outcome == "denied" and not succeeded else None
        if verdict.outcome == "error" and call.own_tool in SHELL_TOOLS and self._settings.is_confined and not call.asks:
            words = _SANDBOX_WORDS.search(text)
            if words and (self._state.has_items or not words[1]):
                return Verdict("denied", "sandbox", f'"{words[0]}" inside the sandbox', verdict.exit_code)
            if words:
                return Verdict("error", "unknown", f'"{words[0]}" may be the sandbox', verdict.exit_code)
        return verdict

    def _polled(self, process: str, verdict: Verdict, text: str) -> bool:
        """Whether the output of a call that waited shows the end of a command or script that is known."""
        if verdict.running or (verdict.exit_code is None and not text.startswith("Script ")):
            return False
        call_id = self._state.running.pop(process, "")
        if call := self._state.open.get(call_id):
            self.end(call, verdict, text)
        return bool(call_id)

    def _explain_inner(self, text: str) -> None:
        """A script's command that never started is only `failed`. The script's error says why."""
        inner, self._state.last_inner = self._find(self._state.last_inner), None
        refused = script_refusal(text)
        said = inner.verdict if inner else None
        if inner and refused and said and said.outcome != "ok" and said.exit_code in (None, refused.exit_code):
            self.end(inner, refused, text)

    def _commands_from_source(self, script: OpenCall, output: str) -> None:
        """Only once a script has ended does it show that Codex left no record of its commands."""
        state, line, script.line = self._state, script.line, None
        if line is None or state.records_commands:
            return
        source = string(as_arguments(self._sink.held(line)).get("input"))
        for number, (command, verdict) in enumerate(commands_in(source, output), 1):
            call_id = f"{FROM_SOURCE}{number}-{script.id}"
            call = self.start(call_id, command.tool, command.arguments, script=script)
            del state.open[call_id]
            if verdict:
                self.end(call, verdict, "")
            else:
                remember(state.from_source, self._mark(command_of(command.arguments) or ""), call, _RECENT)

    def item(self, tool: str, item: Json, arguments: Json, server: str | None = None) -> None:
        """Codex's own record of a finished command, patch or MCP call. For a script's calls it is the only one."""
        call_id = identifier(item.get("call_id") or item.get("id"))
        call = self._find(call_id)
        is_inner = (call_id or "").startswith("exec-")
        if call is None and is_inner and not server and tool in SHELL_TOOLS:
            self._state.records_commands = True
            call = self._state.from_source.pop(self._mark(command_of(arguments) or ""), None)
        if call is None and is_inner:
            script = next((each for each in reversed(self._state.open.values()) if each.own_tool == "exec"), None)
            call, self._state.last_inner = self.start(call_id, tool, arguments, server, script), call_id
        call = call or self.start(call_id, tool, arguments, server)
        verdict, text = judge_item(item)
        if server:
            call.authority = authority.for_mcp(self._settings, item.get("readOnlyHint"))
        call.has_item = True
        # The output may have come first. Where it told of a stop, it knew more than the item does.
        match call.verdict:
            case Verdict(decided_by="sandbox", basis=basis) if basis != SANDBOX_DENIED:
                verdict = Verdict(verdict.outcome, "mode", "it ran inside the sandbox", verdict.exit_code)
            case Verdict("interrupted") if verdict.outcome == "denied":
                verdict = _ABORTED_AT_PROMPT
            case Verdict("interrupted"):
                return
            case Verdict("denied") if verdict.outcome != "ok":
                return
        if not server and tool in SHELL_TOOLS and verdict.outcome == "error" and verdict.exit_code is None:
            verdict = Verdict("error", "unknown", "status=failed, and it never started")
        self.end(call, verdict, text, server)

    def end(self, call: OpenCall, verdict: Verdict, text: str, server: str | None = None) -> None:
        """Record a result, unless it only repeats the last."""
        if verdict.decided_by is None and verdict.outcome in ("ok", "error"):
            verdict = Verdict(verdict.outcome, *call.authority, verdict.exit_code, verdict.running)
        elif verdict.decided_by is None and verdict.outcome == "denied":
            verdict = Verdict("denied", "unknown", verdict.basis)
        last, call.verdict = call.verdict, verdict
        if last and not server and _gist(last) == _gist(verdict):
            return
        weight = RETURNED
        if verdict.running:
            weight = RUNNING
        elif last and not last.running:
            weight = SETTLED
        own = CLIENT.own_tool(call.tool, server or call.server)
        step = result_step(verdict, text, call.key, call.event, call.tool, call.id, weight, own=own)
        step.server = server
        self._emit(step)
        if call.id and not verdict.running:
            self._state.open.pop(call.id, None)
            remember(self._state.done, call.id, call, _RECENT)
            if verdict.outcome != "denied":
                self._commands_from_source(call, text)


def _gist(verdict: Verdict) -> tuple[str, str | None, bool]:
    return verdict.outcome, verdict.decided_by, verdict.running


def web_action(item: Json) -> Json:
    return obj(item.get("action")) or {"query": item.get("query")}
