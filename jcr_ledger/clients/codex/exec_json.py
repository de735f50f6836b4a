"""What `codex exec --json` prints. It has no prompts, times or policy, so it never shows who allowed a call."""

from collections.abc import Iterator

import msgspec

from jcr_ledger.clients.codex.calls import web_action
from jcr_ledger.clients.codex.client import CLIENT
from jcr_ledger.clients.codex.outcomes import judge_item
from jcr_ledger.clients.codex.usage import tokens_of
from jcr_ledger.clients.reader import Identity, ParsedStep, Reader, digest_of, remember
from jcr_ledger.clients.records import Json, as_arguments, as_json, identifier, obj, string, word
from jcr_ledger.clients.results import result_step
from jcr_ledger.record.vocabulary import RETURNED

_TYPES = (
    "thread.started", "session.created", "turn.started", "turn.completed", "turn.failed",
    "item.started", "item.updated", "item.completed",
)  # fmt: skip
_SAID = {"agent_message": "message", "assistant_message": "message", "reasoning": "reasoning", "error": "notice"}


class State(msgspec.Struct, omit_defaults=True):
    # The key and event of each call that has started, by item id. Every run counts from `item_0`.
    open: dict[str, tuple[str, str]] = {}
    calls: int = 0


class CodexExecReader(Reader[State]):
    format = "codex-exec"
    client = "codex"
    state_type = State

    @classmethod
    def recognises(cls, record: Json) -> bool:
        return record.get("type") in _TYPES

    @classmethod
    def identify(cls, records: Iterator[Json], name: str) -> Identity:
        first = next(filter(cls.recognises, records))
        thread = identifier(first.get("thread_id") or first.get("session_id"))
        return Identity(thread or f"codex-{digest_of(first)}", segment="exec", guessed=True)

    def read(self, record: Json) -> tuple[str, bool]:
        kind = word(record.get("type")) or "untyped"
        if kind == "turn.completed":
            if usage := obj(record.get("usage")):
                self._emit(ParsedStep("usage", "agent", tokens=tokens_of(usage)))
            self._emit(ParsedStep("turn_end", "agent"))
        elif kind in ("turn.failed", "error"):
            self._emit(ParsedStep("notice", "client", string((obj(record.get("error")) or record).get("message"))))
        elif kind in ("item.started", "item.completed"):
            return kind, self._item(record["item"], kind == "item.completed")
        return kind, kind in _TYPES or kind == "error"

    def _emit(self, step: ParsedStep) -> str:
        step.relayed = True
        return self.sink.emit(step)

    def _item(self, item: Json, is_complete: bool) -> bool:
        kind = string(item.get("type") or item.get("item_type"))
        if kind in _SAID:
            if is_complete:
                actor = "client" if kind == "error" else "agent"
                self._emit(ParsedStep(_SAID[kind], actor, string(item.get("text") or item.get("message"))))
        elif kind == "command_execution":
            self._call(item, "exec_command", {"cmd": item.get("command")}, is_complete)
        elif kind == "file_change":
            self._call(item, "apply_patch", {"changes": item.get("changes")}, is_complete)
        elif kind in ("mcp_tool_call", "collab_tool_call"):
            arguments = as_arguments(item.get("arguments", item.get("prompt")))
            self._call(item, identifier(item.get("tool")) or "unnamed", arguments, is_complete)
        elif kind == "web_search":
            # The query is empty until the search is done.
            if is_complete:
                self._call(item, "web_search", web_action(item), is_complete)
        else:
            return kind == "todo_list"
        return True

    def _call(self, item: Json, tool: str, arguments: Json, is_complete: bool) -> None:
        state, call_id = self.state, identifier(item.get("id")) or ""
        server = identifier(item.get("server"))
        if call_id not in state.open:
            state.calls += 1
            value = as_json(arguments)
            key = f"call {self.source_id} {state.calls} {self.sink.mark(value)}"
            step = ParsedStep("tool_call", "agent", value, key, tool=tool, server=server)
            step.call_id = call_id or None
            remember(state.open, call_id, (key, self._emit(step)), 256)
        if is_complete:
            key, event = state.open.pop(call_id)
            verdict, text = judge_item(item)
            own = CLIENT.own_tool(tool, server)
            self._emit(result_step(verdict, text, key, event, tool, call_id or None, RETURNED, own=own))
