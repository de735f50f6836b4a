"""Claude's messages in other wrappings: `claude -p --output-format stream-json`, and bare API messages."""

from collections.abc import Iterator

from jcr_ledger.clients.claude_code.outcomes import task_end
from jcr_ledger.clients.claude_code.reader import ClaudeReader
from jcr_ledger.clients.claude_code.state import OpenCall
from jcr_ledger.clients.reader import Identity, ParsedStep, Verdict, digest_of, remember
from jcr_ledger.clients.records import Json, identifier, obj, objects, string, word
from jcr_ledger.record.vocabulary import SETTLED

_NO_STEP = frozenset({
    "auth_status", "control_cancel_request", "control_request", "control_response", "keep_alive", "rate_limit_event",
    "stream_event", "tool_progress", "tool_use_summary",
})  # fmt: skip


class StreamReader(ClaudeReader):
    format = "claude-stream"
    is_relay = True

    @classmethod
    def recognises(cls, record: Json) -> bool:
        is_stream = record.get("type") in ("system", "assistant", "user", "result", "stream_event")
        return is_stream and "session_id" in record and "sessionId" not in record

    @classmethod
    def identify(cls, records: Iterator[Json], name: str) -> Identity:
        first = next(filter(cls.recognises, records))
        # Each run of a resumed session prints a stream of its own.
        segment = digest_of(first)
        return Identity(identifier(first["session_id"]) or f"claude-{segment}", segment=segment, guessed=True)

    def read(self, record: Json) -> tuple[str, bool]:
        kind = word(record.get("type")) or "untyped"
        if kind in _NO_STEP:
            return kind, True
        record = _as_in_transcript(record)
        if parent_call := identifier(record.get("parent_tool_use_id")):
            # The stream does not name its subagents, so each goes by the call that started it.
            self._follow({})
            self._relay(record, parent_call, parent_call)
            return kind, True
        known = super().read(record)[1]
        if kind == "result":
            self._finish(record)
        elif record.get("subtype") == "task_notification":
            verdict = task_end(record.get("status"), None)
            if verdict and (call := self.state.tasks.pop(string(record.get("task_id")), None)):
                self._end(call, verdict, string(record.get("summary")), SETTLED)
        return kind, known or kind == "result"

    def _start_agent(self, agent: str, call_id: str | None) -> None:
        if agent == call_id:
            super()._start_agent(agent, call_id)

    def _finish(self, record: Json) -> None:
        for denial in objects(record.get("permission_denials")):
            call_id = identifier(denial.get("tool_use_id"))
            call = self.state.failed.pop(call_id or "", None)
            if call is not None:
                self._end(call, Verdict("denied", None, "result.permission_denials"), "", SETTLED)
        self._emit(ParsedStep("turn_end", "agent", key=self._record_key("turn_end", "")))

    def _end(self, call: OpenCall, verdict: Verdict, text: str, weight: int) -> None:
        super()._end(call, verdict, text, weight)
        # A host's refusal is in its own words, and reads as a failure until the closing record lists it.
        if call.id and verdict.outcome == "error" and verdict.exit_code is None:
            remember(self.state.failed, call.id, call, 256)


def _as_in_transcript(record: Json) -> Json:
    """A stream says the same of a result as a transcript does, under other names."""
    renamed = {**record, "toolUseResult": record.get("tool_use_result")}
    # One decision must not be taken for that of several results.
    if len(notes := objects(record.get("tool_result_meta"))) == 1 and _result_ids(record) == [notes[0].get("id")]:
        renamed["toolDenialKind"] = notes[0].get("non_execution_kind")
        if decision := obj(notes[0].get("permission_decision")):
            reasons = {"reasonType": decision.get("reason_type"), "reasonCode": decision.get("reason_code")}
            renamed["permissionDecision"] = decision | reasons
    return renamed


def _result_ids(record: Json) -> list[object]:
    blocks = objects(obj(record.get("message")).get("content"))
    return [block.get("tool_use_id") for block in blocks if block.get("type") == "tool_result"]


class MessagesReader(ClaudeReader):
    """`{role, content}` objects: one to a line, in an array, or under `messages`."""

    format = "messages"

    @classmethod
    def recognises(cls, record: Json) -> bool:
        return any(
            message.get("role") in ("user", "assistant") and "content" in message and not _is_codex(message)
            for message in _messages(record)
        )

    @classmethod
    def identify(cls, records: Iterator[Json], name: str) -> Identity:
        first = next(filter(cls.recognises, records))
        if session := identifier(first.get("session_id")):
            return Identity(session, segment="messages", guessed=True)
        opening = next(message for message in _messages(first) if message.get("role") in ("user", "assistant"))
        return Identity(f"messages-{digest_of(opening)}", guessed=True)

    def read(self, record: Json) -> tuple[str, bool]:
        role, known = "untyped", False
        for message in _messages(record):
            role = word(message.get("role")) or "untyped"
            known = role in ("user", "assistant", "system")
            if role in ("user", "assistant"):
                super().read({"type": role, "message": message, "timestamp": message.get("timestamp")})
        return role, known


def _messages(record: Json) -> list[Json]:
    return objects(record.get("messages")) or [record]


def _is_codex(message: Json) -> bool:
    return any(block.get("type") in ("input_text", "output_text") for block in objects(message.get("content")))
