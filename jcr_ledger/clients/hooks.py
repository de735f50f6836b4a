"""Hook payloads, as `hook` spools them or as any logging hook writes them, one a line.

They tell of calls that the transcript mostly has too, so their steps carry the call's own key, and a `basis`
that marks them as a hook's. `derive` joins the two.
"""

import re
from collections.abc import Iterator

import msgspec

from jcr_ledger.clients.hook_payloads import (
    ANNOUNCED,
    ASKED,
    CAPTURE,
    CHANGED,
    RAN,
    essence,
    sender_of,
)
from jcr_ledger.clients.reader import Identity, ParsedStep, Reader, Verdict, digest_of, is_unique, remember
from jcr_ledger.clients.records import Json, as_json, identifier, obj, string, text_of, timestamp, word
from jcr_ledger.clients.registry import client_named
from jcr_ledger.clients.results import result_step
from jcr_ledger.record.vocabulary import RETURNED, RUNNING

MCP_NAME = re.compile(r"mcp__(.+)__(.+)", re.DOTALL)
_OPEN_CALLS = 32
_DISOWNED = "Another program ran this client's hooks. Its payloads are kept, and not read."


class OpenCall(msgspec.Struct, array_like=True, gc=False):
    """`likeness` stands for the agent, the tool and the input."""

    likeness: str
    event: str
    was_asked: bool = False


class State(msgspec.Struct, omit_defaults=True):
    calls: dict[str, OpenCall] = {}
    # Requests that matched no call, as happens when a hook has changed the input. The result will match.
    stray_requests: dict[str, bool] = {}
    has_folder: bool = False
    is_disowned: bool = False


class HooksReader(Reader[State]):
    state_type = State

    _payload: Json

    @classmethod
    def recognises(cls, record: Json) -> bool:
        return (hooks := sender_of(record)) is not None and hooks.format == cls.format

    @classmethod
    def identify(cls, records: Iterator[Json], name: str) -> Identity:
        first = next(filter(cls.recognises, records))
        return Identity(first["session_id"], None, digest_of(first), guessed=True)

    def read(self, record: Json) -> tuple[str, bool]:
        kind, call_id = word(record.get("hook_event_name")), identifier(record.get("tool_use_id"))
        self._payload = record
        if kind and not self._is_own(record):
            if CAPTURE in record and call_id and kind.startswith(("PreToolUse", "PostToolUse")):
                self._disown()
            return "another program's hook payload", False
        if kind == "PermissionRequest":
            self._request()
        # Without an id that means one call everywhere, a step could only be counted twice.
        elif call_id and is_unique(call_id):
            if kind == "PreToolUse":
                remember(
                    self.state.calls, call_id, OpenCall(self._likeness(), self._call(call_id, ANNOUNCED)), _OPEN_CALLS
                )
            elif kind in ("PostToolUse", "PostToolUseFailure"):
                self._result(call_id, failed=kind != "PostToolUse")
        return kind or "untyped", kind is not None

    def _is_own(self, record: Json) -> bool:
        """A log can hold any program's payloads, and so can what 0.1.0 spooled."""
        # Under a policy that keeps no lines, 0.1.0 left too little of a payload to tell.
        return self.recognises(record) or (CAPTURE in record and not record.keys() & {"cwd", "transcript_path"})

    def _disown(self) -> None:
        """0.1.0 made this client's calls of such payloads. Only a reading that has a step can take their place."""
        if not self.state.is_disowned:
            self.state.is_disowned = True
            own, self.client = self.client, "unknown"  # type: ignore[misc]
            self._emit(ParsedStep("notice", "client", _DISOWNED))
            self.client = own  # type: ignore[misc]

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
        step.cwd = cwd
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

    def _asked(self, call_id: str, call: OpenCall) -> None:
        call.was_asked = True
        self._emit(
            ParsedStep("notice", "client", key=f"call {call_id}", parent=call.event, call_id=call_id, basis=ASKED)
        )

    def _result(self, call_id: str, failed: bool) -> None:
        likeness = self._likeness()
        call = self.state.calls.pop(call_id, None) or OpenCall(likeness, self._call(call_id, RAN))
        if call.likeness != likeness:
            self._call(call_id, CHANGED)
        if self.state.stray_requests.pop(likeness, False) and not call.was_asked:
            self._asked(call_id, call)
        response = self._payload.get("error" if failed else "tool_response")
        text = text_of(obj(response).get("stdout", obj(response).get("content", response)))
        verdict, (tool, server, _) = self._judge(failed, text), self._as_in_transcript()
        own = client_named(self.client).own_tool(tool, server)
        weight = RUNNING if verdict.running else RETURNED
        self._emit(result_step(verdict, text, f"call {call_id}", call.event, tool, call_id, weight, own=own))

    def _as_in_transcript(self) -> tuple[str, str | None, Json]:
        """The tool, its MCP server and its input, in the words that the client's transcript uses."""
        raise NotImplementedError

    def _mode(self) -> str | None:
        raise NotImplementedError

    def _judge(self, failed: bool, text: str) -> Verdict:
        raise NotImplementedError
