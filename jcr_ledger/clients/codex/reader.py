"""Codex's rollouts in all three generations: flat, wrapped in `{type, payload}`, and paginated."""

import re
from collections.abc import Iterator

import msgspec

from jcr_ledger.clients.codex.authority import Settings
from jcr_ledger.clients.codex.calls import Calls, CallState, web_action
from jcr_ledger.clients.codex.prompts import BY_AGENT, BY_CLIENT, INJECTED, NOTICE, author_of, own_words
from jcr_ledger.clients.codex.threads import agent_label, identity_of, is_delegated, is_flat_header, parent_of
from jcr_ledger.clients.codex.usage import Meter
from jcr_ledger.clients.inputs import command_of
from jcr_ledger.clients.lines import LineRole, RecordLabel, Rewrite
from jcr_ledger.clients.reader import Identity, ParsedStep, Reader, Sink, Tokens, Verdict, digest_of, is_unique
from jcr_ledger.clients.records import (
    Json,
    as_arguments,
    as_json,
    identifier,
    integer,
    obj,
    objects,
    parse_line,
    string,
    text_of,
    timestamp,
    word,
)
from jcr_ledger.effects.paths import from_uri

_WRAPPERS = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "tool_search_call")
_OUTPUTS = ("function_call_output", "custom_tool_call_output", "local_shell_call_output", "tool_search_output")
# Known, and kept in the snapshot, but no step of their own.
_BOOKKEEPING = frozenset({
    "additional_tools", "agent_reasoning", "agent_reasoning_raw_content", "compaction", "context_compacted",
    "exec_command_begin", "ghost_snapshot", "guardian_assessment", "inter_agent_communication",
    "inter_agent_communication_metadata", "item_started", "mcp_tool_call_begin", "patch_apply_begin",
    "raw_response_completed", "retained_context", "security_risk_score", "state", "CollabAgentToolCall",
    "ContextCompaction", "Plan", "Reasoning", "ImageView",
})  # fmt: skip
_ENVIRONMENT = {
    "cwd": re.compile(r"<cwd>([^<\n]+)|Current working directory: ([^\n]+)"),
    "approval_policy": re.compile(r"<approval_policy>([\w-]+)|Approval policy: ([\w-]+)"),
    "sandbox_policy": re.compile(r"<sandbox_mode>([\w-]+)|Sandbox mode: ([\w-]+)"),
}
# The turns in which Codex replays a session that it took over from another client.
_IMPORTED_TURN = "external-import-turn"
_PREFIX = re.compile(r'(?:^\s?\s?- |saved:\s*)(\["[^\n]{0,10000}"\])', re.MULTILINE)


class State(msgspec.Struct, omit_defaults=True):
    settings: Settings = msgspec.field(default_factory=Settings)
    calls: CallState = msgspec.field(default_factory=CallState)
    meter: Meter = msgspec.field(default_factory=Meter)
    has_header: bool = False
    is_delegated: bool = False
    # Records below this ordinal are a subagent's copy of its parent's history.
    own_from: int = 0
    # A fork copies its parent's records under new times and no ids. The copies get the same keys from
    # the oldest thread of the family, the turn, and their count within it.
    family: str = ""
    turn: str = ""
    turn_has_id: bool = False
    counts: dict[str, int] = {}
    prompt: str | None = None
    folder_event: str | None = None
    model: str | None = None
    # Steps that Codex writes in two forms, of which only one has come so far.
    twins: list[str] = []
    # Whether what a person typed has a record of its own, apart from the message that the model is given.
    marks_prompts: bool = False
    awaits_prompt_twin: bool = False
    in_review: bool = False
    # A child that has not begun a turn. Any token counts so far are copies of its parent's.
    is_unstarted_child: bool = False


class CodexReader(Reader[State]):
    format = "codex"
    client = "codex"
    state_type = State

    _time: str | None = None

    def __init__(self, identity: Identity, source_id: str, state: str | None, sink: Sink) -> None:
        super().__init__(identity, source_id, state, sink)
        self.state.family = self.state.family or identity.agent or identity.session
        self.calls = Calls(self.state.calls, self.state.settings, self._emit, self._key, sink)
        self.calls.cwd = sink.recall(self.state.folder_event) if self.state.folder_event else None

    @classmethod
    def recognises(cls, record: Json) -> bool:
        kind = record.get("type")
        if kind is None:
            return "record_type" in record or is_flat_header(record)
        is_flat_item = kind in _CALLS or (kind == "message" and '"input_text"' in as_json(record.get("content")))
        return (kind in _WRAPPERS and "payload" in record) or is_flat_item

    @classmethod
    def identify(cls, records: Iterator[Json], name: str) -> Identity:
        return identity_of(next(filter(cls.recognises, records)), name)

    @classmethod
    def label(cls, record: Json) -> RecordLabel:
        kind = word(obj(record.get("payload")).get("type") or record.get("type"))
        return RecordLabel(None, kind, timestamp(record.get("timestamp")), "ordinal" in record)

    @classmethod
    def role_of(cls, record: Json) -> LineRole:
        item = obj(record.get("payload")) or record
        if (obj(item.get("item")) or item).get("type") in ("user_message", "UserMessage"):
            return LineRole.ECHO
        role = item.get("role") if item.get("type") == "message" else None
        is_prompt = role == "user" and not INJECTED.match(text_of(item.get("content")))
        return LineRole.MESSAGE if is_prompt or role == "assistant" else LineRole.OTHER

    @classmethod
    def housekeeping(cls, rewrite: Rewrite) -> str | None:
        was_paginated, is_paginated = (any(line.label.is_numbered for line in side) for side in rewrite[:2])
        is_known = any(line.digest for line in rewrite.old)
        return "Codex migrating a rollout to its paginated form" if is_known and is_paginated > was_paginated else None

    @classmethod
    def is_summary(cls, record: Json) -> bool:
        """With no `message`, the summary may be in `replacement_history` alone."""
        return record.get("type") == "compacted"

    def read(self, record: Json) -> tuple[str, bool]:
        outer = word(record.get("type") or record.get("record_type"))
        if outer is None and is_flat_header(record):
            outer = "session_meta"
        payload = record.get("payload", record)
        self._time = timestamp(record.get("timestamp"))
        kind = word(payload.get("type")) if outer in ("response_item", "event_msg") else outer
        if kind == "item_completed":
            payload = payload["item"]
            kind = word(payload.get("type"))
        kind = kind or "untyped"
        ordinal = integer(record.get("ordinal"))
        if ordinal is not None:
            self.state.marks_prompts = self.state.calls.has_items = True
            if ordinal < self.state.own_from:
                self._settings(kind, payload, is_inherited=True)
                return "inherited", True
        if kind in _BOOKKEEPING:
            return kind, True
        handle = self._event if outer == "event_msg" else self._response
        return kind, handle(kind, payload) or self._settings(kind, payload) or self._other(kind, payload)

    def _emit(self, step: ParsedStep) -> str:
        step.timestamp = self._time
        step.agent = step.agent or self.identity.agent
        step.parent = step.parent or self.state.prompt
        return self.sink.emit(step)

    def _key(self, kind: str, content: str) -> str:
        state = self.state
        state.counts[kind] = state.counts.get(kind, 0) + 1
        state.is_unstarted_child = False
        return f"{kind} {self._turn()} {state.counts[kind]} {self.sink.mark(content)}"

    def _turn(self) -> str:
        """Names the turn in the same way in every copy of it."""
        state = self.state
        return state.turn if state.turn_has_id else f"{state.family} {state.turn}"

    def _say(self, intent: str, actor: str, text: str | None) -> str:
        return self._emit(ParsedStep(intent, actor, text, self._key(intent, text or "")))

    def _is_twin(self, form: str, content: str) -> bool:
        """Whether this is the second form of a step that has been emitted in its other form."""
        mark, twins = self.sink.mark(content), self.state.twins
        if other := next((twin for twin in twins if twin.endswith(mark) and not twin.startswith(form)), None):
            twins.remove(other)
            return True
        twins[:] = [*twins[-7:], f"{form} {mark}"]
        return False

    def _begin_turn(self, turn_id: object) -> None:
        if (turn := identifier(turn_id)) and turn != self.state.turn:
            # Every replayed session numbers its turns from 1.
            self.state.turn_has_id = not turn.startswith(_IMPORTED_TURN)
            self.state.turn, self.state.counts, self.state.is_unstarted_child = turn, {}, False

    @property
    def _is_replay(self) -> bool:
        return self.state.turn.startswith(_IMPORTED_TURN)

    def _settings(self, kind: str, payload: Json, is_inherited: bool = False) -> bool:
        if kind == "world_state":
            prefixes = obj(obj(payload.get("state")).get("permissions")).get("approved_command_prefixes")
            if isinstance(prefixes, list):
                self.state.settings.prefixes = []
                self.state.settings.approve(prefixes, self.sink.mark)
        elif kind == "turn_context" and not is_inherited:
            self._begin_turn(payload.get("turn_id"))
            self._context(payload)
        elif kind == "thread_settings_applied" and not is_inherited:
            self._context(obj(payload.get("thread_settings")))
        else:
            return False
        return True

    def _context(self, context: Json) -> None:
        state, settings = self.state, self.state.settings
        state.model = identifier(context.get("model")) or state.model
        if (cwd := from_uri(string(context.get("cwd")))) and self.sink.mark(cwd) != settings.folder:
            self.calls.cwd, settings.folder = cwd, self.sink.mark(cwd)
            state.folder_event = self._emit(ParsedStep("folder", "client", cwd))
        mode = settings.mode
        settings.update(context)
        if settings.mode != mode:
            self._emit(ParsedStep("mode_change", "client", settings.mode, mode=settings.mode))

    def _other(self, kind: str, payload: Json) -> bool:
        if kind == "session_meta":
            self._header(payload)
        elif kind == "compacted":
            self._say("compaction", "client", string(payload.get("message")) or None)
        elif kind == "token_usage_record":
            if tokens := self.state.meter.record(obj(payload.get("usage"))):
                response = identifier(payload.get("response_id"))
                key = f"usage {response}" if is_unique(response) else self._key("usage", "")
                self._usage(key, tokens, identifier(payload.get("model")))
        else:
            return False
        return True

    def _header(self, meta: Json) -> None:
        state, thread = self.state, identifier(meta.get("id"))
        origin = identifier(meta.get("forked_from_id"))
        if state.has_header:
            if thread and thread != (self.identity.agent or self.identity.session):
                state.family = origin or parent_of(meta) or thread
            return
        state.has_header, state.family = True, origin or parent_of(meta) or state.family
        state.is_delegated = is_delegated(meta)
        state.is_unstarted_child = bool(origin or parent_of(meta))
        state.meter.inherits = state.is_unstarted_child or state.is_delegated or "history_base" in meta
        state.own_from = integer(meta.get("subagent_history_start_ordinal")) or 0
        if self.identity.agent:
            self._emit(ParsedStep("agent_start", "client", agent_label(meta)))
        elif origin:
            self._emit(ParsedStep("fork", "client", origin))
        self._context(meta)

    def _response(self, kind: str, item: Json) -> bool:
        """What the model was given or produced."""
        if kind in _CALLS:
            self.state.is_unstarted_child = False
            self.calls.function_call(item)
        elif kind in _OUTPUTS:
            call = self.calls.output(item)
            if call.own_tool == "spawn_agent" and (
                agent := identifier(as_arguments(item.get("output")).get("agent_id"))
            ):
                self._start_agent(agent, call.id)
        elif kind == "message":
            self._message(string(item.get("role")), text_of(item.get("content")))
        elif kind == "reasoning":
            if text := text_of(objects(item.get("summary")) or objects(item.get("content"))).strip():
                self._say("reasoning", "agent", text)
        elif kind == "web_search_call":
            self._web_search("response", item)
        elif kind == "agent_message":
            text = text_of(item.get("content"))
            if self.identity.agent and text.startswith("Message Type: NEW_TASK"):
                self._prompt(text)
            else:
                self._say("notice", "agent", text)
        else:
            return False
        return True

    def _message(self, role: str, text: str) -> None:
        if role == "assistant":
            if text.strip() and not self._is_twin("response", text):
                self._say("message", "agent", text)
        elif role == "developer":
            self._note_approved_prefixes(text)
        elif "<environment_context>" in text and INJECTED.match(text):
            found = {name: pattern.search(text) for name, pattern in _ENVIRONMENT.items()}
            self._context({name: match[1] or match[2] for name, match in found.items() if match})
        elif role == "user" and not self.state.marks_prompts and text.strip() and not INJECTED.match(text):
            # Only the oldest rollouts have no separate record of what the person typed.
            self._prompt(text)
            self.state.awaits_prompt_twin = True

    def _note_approved_prefixes(self, text: str) -> None:
        start = text.find("Approved command prefix")
        for listed in _PREFIX.findall(text, start) if start >= 0 else ():
            for record in parse_line(b'{"prefix":%s}' % listed.encode()).records:
                self.state.settings.approve([record.get("prefix")], self.sink.mark)

    def _prompt(self, text: str) -> None:
        state = self.state
        if self.identity.agent or state.is_delegated:
            author = BY_AGENT
        else:
            author = BY_CLIENT if self._is_replay else author_of(text)
        step = ParsedStep(*author, own_words(text), self._key("prompt", text))
        if author == NOTICE:
            self._emit(step)
        else:
            state.prompt = None
            state.prompt = self._emit(step)
        if not state.turn_has_id and not self._is_replay:
            state.turn, state.counts = digest_of(step.key), {}

    def _event(self, kind: str, event: Json) -> bool:
        """What Codex itself reported."""
        state = self.state
        match kind:
            case "user_message" | "UserMessage":
                self._typed(text_of(event.get("message", event.get("content"))), event.get("kind"))
            case "agent_message" | "AgentMessage":
                text = text_of(event.get("message", event.get("content")))
                if text.strip() and not self._is_twin("event", text):
                    self._say("message", "agent", text)
            case "task_started" | "turn_started":
                state.marks_prompts = True
                self._begin_turn(event.get("turn_id"))
            case "task_complete" | "turn_complete":
                self._say("turn_end", "agent", None)
            case "turn_aborted":
                reason, state.meter.was_interrupted = word(event.get("reason")), True
                self._say("interruption", "human" if reason == "interrupted" else "client", reason)
            case "token_count":
                tokens = state.meter.running_total(obj(event.get("info")))
                if tokens and not state.is_unstarted_child and not self._is_replay:
                    self._usage(f"usage {self._turn()} {state.meter.totals}", tokens)
            case "exec_command_end" | "CommandExecution" if event.get("source") == "user_shell":
                self._say("command", "human", f"! {command_of(event)}")
            case "exec_command_end" | "CommandExecution":
                arguments = {"cmd": command_of(event), "workdir": from_uri(string(event.get("cwd")))}
                self.calls.item("exec_command", event, arguments)
            case "patch_apply_end" | "FileChange":
                self.calls.item("apply_patch", event, {"changes": event.get("changes")})
            case "mcp_tool_call_end" | "McpToolCall":
                call = obj(event.get("invocation")) or event
                tool, server = identifier(call.get("tool")) or "unnamed", identifier(call.get("server"))
                self.calls.item(tool, event, as_arguments(call.get("arguments")), server)
            case "web_search_end" | "WebSearch":
                self._web_search("event", event)
            case "sub_agent_activity" | "SubAgentActivity" | "collab_agent_spawn_end":
                agent = identifier(event.get("agent_thread_id") or event.get("new_thread_id"))
                call_id = identifier(event.get("event_id") or event.get("call_id") or event.get("id"))
                if agent and event.get("kind", "started") == "started":
                    self._start_agent(agent, call_id)
            case "entered_review_mode" | "EnteredReviewMode":
                state.in_review = True
                self._say("command", "human", "/review")
                self._say("notice", "client", "Codex does not always record the calls that a review makes.")
            case "exited_review_mode" | "ExitedReviewMode":
                state.in_review = False
            case "thread_rolled_back":
                self._say("notice", "client", "Earlier turns were dropped from the context. What they did stands.")
            case "thread_name_updated":
                self._emit(ParsedStep("title", "client", string(event.get("thread_name")) or None))
            case "error":
                self._say("notice", "client", string(event.get("message")))
            case _:
                return False
        return True

    def _typed(self, text: str, kind: object) -> None:
        state = self.state
        if kind not in (None, "plain"):
            return
        is_twin, state.awaits_prompt_twin, state.marks_prompts = state.awaits_prompt_twin, False, True
        if state.in_review:
            self._say("notice", "client", text)
        elif not is_twin:
            self._prompt(text)

    def _start_agent(self, agent: str, call_id: str | None) -> None:
        self._emit(ParsedStep("agent_start", "client", key=f"agent {agent} {call_id}", agent=agent, call_id=call_id))

    def _web_search(self, form: str, item: Json) -> None:
        action, call_id = web_action(item), identifier(item.get("call_id") or item.get("id"))
        if (call_id or "").startswith("exec-"):
            self.calls.item("web_search", item, action)
        elif not self._is_twin(form, string(action.get("url") or action.get("query"))):
            outcome = "error" if item.get("status") == "failed" else "ok"
            self.calls.end(self.calls.start(call_id, "web_search", action), Verdict(outcome), "")

    def _usage(self, key: str, tokens: Tokens, model: str | None = None) -> None:
        self._emit(ParsedStep("usage", "agent", key=key, model=model or self.state.model, tokens=tokens))
