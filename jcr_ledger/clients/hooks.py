"""Hook payloads of Claude Code and Codex, as `hook` spools them or as any logging hook writes them, one a line.

They tell of calls that the transcript mostly has too, so their steps carry the call's own key, and a `basis`
that marks them as a hook's. `store/hook_facts.py` joins the two.
"""

import re
from collections.abc import Iterator

import msgspec

from jcr_ledger.clients.call_effects import call_effects
from jcr_ledger.clients.claude_code.outcomes import background_task
from jcr_ledger.clients.hook_payloads import (
    ANNOUNCED,
    ASKED,
    CAPTURE,
    CHANGED,
    CLAUDE_HOOKS,
    CODEX_HOOKS,
    NOT_PERMITTED,
    RAN,
    READ_ONLY,
    essence,
    hook_format,
)
from jcr_ledger.clients.reader import Identity, ParsedStep, Reader, Verdict, digest_of, is_unique, remember, result_step
from jcr_ledger.clients.records import Json, as_arguments, as_json, identifier, obj, string, text_of, timestamp, word
from jcr_ledger.record.vocabulary import RETURNED, RUNNING

_MCP_NAME = re.compile(r"mcp__(.+)__(.+)", re.DOTALL)
_EXIT_CODE = re.compile(r"Exit code (\d{1,9})\b")
_OPEN_CALLS = 32


class Call(msgspec.Struct, array_like=True, gc=False):
    """`likeness` stands for the agent, the tool and the input."""

    likeness: str
    event: str
    was_asked: bool = False


class State(msgspec.Struct, omit_defaults=True):
    calls: dict[str, Call] = {}
    # Requests that matched no call, as happens when a hook has changed the input. The result will match.
    stray_requests: dict[str, bool] = {}
    has_folder: bool = False


class HooksReader(Reader[State]):
    state_type = State

    _payload: Json

    @classmethod
    def recognises(cls, record: Json) -> bool:
        return hook_format(record) == cls.format

    @classmethod
    def identify(cls, records: Iterator[Json], name: str) -> Identity:
        first = next(filter(cls.recognises, records))
        return Identity(first["session_id"], None, digest_of(first), guessed=True)

    def read(self, record: Json) -> tuple[str, bool]:
        kind, call_id = word(record.get("hook_event_name")), identifier(record.get("tool_use_id"))
        self._payload = record
        if kind == "PermissionRequest":
            self._request()
        # Without an id that means one call everywhere, a step could only be counted twice.
        elif call_id and is_unique(call_id):
            if kind == "PreToolUse":
                remember(self.state.calls, call_id, Call(self._likeness(), self._call(call_id, ANNOUNCED)), _OPEN_CALLS)
            elif kind in ("PostToolUse", "PostToolUseFailure"):
                self._result(call_id, failed=kind != "PostToolUse")
        return kind or "untyped", kind is not None

    def _likeness(self) -> str:
        payload = self._payload
        given = obj(payload.get(CAPTURE)).get("input") or digest_of(essence(payload.get("tool_input")))
        return self.sink.mark(as_json([payload.get("agent_id"), payload.get("tool_name"), given]))

    def _emit(self, step: ParsedStep) -> str:
        step.timestamp = timestamp(self._payload.get("timestamp"))
        step.agent, step.relayed = identifier(self._payload.get("agent_id")), True
        return self.sink.emit(step)

    def _call(self, call_id: str, basis: str) -> str:
        cwd = string(self._payload.get("cwd")) or None
        is_ours = CAPTURE in self._payload or self._payload.get("session_id") == self.identity.session
        if cwd and is_ours and not self.state.has_folder:
            self.state.has_folder = True
            self.sink.emit(ParsedStep("folder", "client", cwd, relayed=True))
        tool, server, arguments = self._as_in_transcript()
        step = ParsedStep(
            "tool_call", "agent", as_json(arguments), f"call {call_id}", tool=tool, server=server, basis=basis
        )
        step.cwd, step.details = cwd, call_effects(tool, arguments, cwd)
        # A call can change the mode, so only the one before it counts.
        step.mode = self._mode() if basis == ANNOUNCED else None
        # A log can hold several sessions. Another's call lends its facts, but is never one of this session's calls.
        step.call_id = call_id if is_ours else None
        return self._emit(step)

    def _request(self) -> None:
        """A request names no call. It is for the newest one like it."""
        likeness = self._likeness()
        for call_id, call in reversed(self.state.calls.items()):
            if call.likeness == likeness and not call.was_asked:
                return self._asked(call_id, call)
        return remember(self.state.stray_requests, likeness, True, _OPEN_CALLS)

    def _asked(self, call_id: str, call: Call) -> None:
        call.was_asked = True
        self._emit(
            ParsedStep("notice", "client", key=f"call {call_id}", parent=call.event, call_id=call_id, basis=ASKED)
        )

    def _result(self, call_id: str, failed: bool) -> None:
        likeness = self._likeness()
        call = self.state.calls.pop(call_id, None) or Call(likeness, self._call(call_id, RAN))
        if call.likeness != likeness:
            self._call(call_id, CHANGED)
        if self.state.stray_requests.pop(likeness, False) and not call.was_asked:
            self._asked(call_id, call)
        response = self._payload.get("error" if failed else "tool_response")
        text = text_of(obj(response).get("stdout", obj(response).get("content", response)))
        verdict, tool = self._judge(failed, text), self._as_in_transcript()[0]
        weight = RUNNING if verdict.running else RETURNED
        self._emit(result_step(verdict, text, f"call {call_id}", call.event, tool, call_id, weight))

    def _as_in_transcript(self) -> tuple[str, str | None, Json]:
        """The tool, its MCP server and its input, in the words that the client's transcript uses."""
        raise NotImplementedError

    def _mode(self) -> str | None:
        raise NotImplementedError

    def _judge(self, failed: bool, text: str) -> Verdict:
        raise NotImplementedError


class ClaudeHooksReader(HooksReader):
    format = CLAUDE_HOOKS
    client = "claude-code"

    def _as_in_transcript(self) -> tuple[str, str | None, Json]:
        tool = identifier(self._payload.get("tool_name")) or "unnamed"
        named = _MCP_NAME.fullmatch(tool)
        server = identifier(obj(self._payload.get("mcp_server")).get("name")) or (named[1] if named else None)
        return tool, server, as_arguments(self._payload.get("tool_input"))

    def _mode(self) -> str | None:
        return word(self._payload.get("permission_mode"))

    def _judge(self, failed: bool, text: str) -> Verdict:
        response = obj(self._payload.get("tool_response"))
        if self._payload.get("is_interrupt") is True or response.get("interrupted") is True:
            return Verdict("interrupted", basis=RAN)
        if failed:
            code = _EXIT_CODE.match(text)
            return Verdict("error", basis=RAN, exit_code=int(code[1]) if code else None)
        return Verdict("ok", basis=RAN, running=background_task({"toolUseResult": response}) is not None)


class CodexHooksReader(HooksReader):
    format = CODEX_HOOKS
    client = "codex"

    def _as_in_transcript(self) -> tuple[str, str | None, Json]:
        tool = identifier(self._payload.get("tool_name")) or "unnamed"
        arguments = as_arguments(self._payload.get("tool_input"))
        if named := _MCP_NAME.fullmatch(tool):
            return named[2], named[1], arguments
        if tool in ("Bash", "apply_patch"):
            tool, field = ("exec_command", "cmd") if tool == "Bash" else (tool, "input")
            arguments = {field if name == "command" else name: value for name, value in arguments.items()}
        return tool, None, arguments

    def _mode(self) -> None:
        """Codex reports `bypassPermissions` even in a read-only sandbox. Its transcript knows better."""

    def _judge(self, failed: bool, text: str) -> Verdict:
        if self._payload.get("tool_name") != "Bash":
            return Verdict("error" if failed else "ok", basis=RAN)
        # The payload has no exit code, so it shows only that the command started.
        if "Read-only file system" in text:
            return Verdict("no_result", basis=READ_ONLY)
        was_refused = "Operation not permitted" in text or "Permission denied" in text
        return Verdict("no_result", basis=NOT_PERMITTED if was_refused else RAN)
