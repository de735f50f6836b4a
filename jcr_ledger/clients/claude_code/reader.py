"""Claude Code's transcripts, from version 1.0 on."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import ClassVar

from jcr_ledger.clients.claude_code.client import CLIENT, SET_ASIDE
from jcr_ledger.clients.claude_code.deciders import NEVER_ASK
from jcr_ledger.clients.claude_code.housekeeping import habit_of
from jcr_ledger.clients.claude_code.outcomes import background_task, judge, task_end, with_hook, with_note
from jcr_ledger.clients.claude_code.prompts import classify, classify_queued, is_note, is_persons, planned_in, tag
from jcr_ledger.clients.claude_code.state import OpenCall, State, Thread
from jcr_ledger.clients.claude_code.typed_ahead import Queued
from jcr_ledger.clients.claude_code.usage import long_cache_writes, side_requests, tokens_of
from jcr_ledger.clients.handover import handover
from jcr_ledger.clients.lines import LineRole, Rewrite
from jcr_ledger.clients.reader import (
    UUID,
    Identity,
    ParsedStep,
    Reader,
    Tokens,
    Verdict,
    digest_of,
    is_unique,
    remember,
)
from jcr_ledger.clients.records import (
    Json,
    as_arguments,
    as_json,
    identifier,
    integer,
    obj,
    objects,
    string,
    text_of,
    timestamp,
    word,
)
from jcr_ledger.clients.results import result_step
from jcr_ledger.record.texts import BRANCH, Detail
from jcr_ledger.record.vocabulary import RETURNED, RUNNING, SETTLED

# Known, and kept in the snapshot, but no step of their own.
_BOOKKEEPING = frozenset({
    "agent-color", "agent-name", "agent-setting", "api-request", "api-request-blob", "api-request-route",
    "api-request-shape", "atis-latch", "bridge-session", "call-started", "cost-state", "declined-call",
    "file-history-delta", "file-history-snapshot", "last-prompt", "mode", "pr-link", "summary", "tag", "tools-used",
    "worktree-state",
})  # fmt: skip
_MCP_NAME = re.compile(r"mcp__(.+)__.", re.DOTALL)
_EXIT_CODE = re.compile(r"exit code (\d{1,9})\)?\Z")
_OPEN_CALLS, _RECENT = 512, 16
_NO_TOKENS = Tokens(None, None, None, None)
# What a fork subagent is told in place of the result of each call that its parent was making, and then its task.
_FORK_PLACEHOLDER, _FORK_TASK = "Fork started — processing in background", "<fork-boilerplate>"
REWOUND = "The conversation went back to an earlier point. What was done since then stands."


class ClaudeReader(Reader[State]):
    format = "claude-code"
    client = "claude-code"
    state_type = State
    resumes_versions = (1,)
    # Whether the file only repeats what a transcript says first-hand.
    is_relay: ClassVar[bool] = False

    _record: Json
    _thread: Thread
    _relayed = False

    @classmethod
    def recognises(cls, record: Json) -> bool:
        kind = record.get("type")
        if kind in ("summary", "file-history-snapshot"):
            return "leafUuid" in record or "snapshot" in record
        has_message = kind in ("user", "assistant") and "message" in record and "session_id" not in record
        # Gemini CLI's log of what was typed has a type, a session and a message too.
        is_ours = isinstance(kind, str) and not isinstance(record.get("messageId"), int)
        return is_ours and ("sessionId" in record or "parentUuid" in record or has_message)

    @classmethod
    def identify(cls, records: Iterator[Json], name: str) -> Identity:
        if aside := re.fullmatch(SET_ASIDE, name):
            # Another transcript of the same session, and no version of the one that took its name.
            return cls.identify(records, aside[1])._replace(segment=digest_of(aside[2]))
        first, session, agent = None, None, None
        for record in islice(records, 10_000):
            first = first or record
            session = session or identifier(record.get("sessionId"))
            if session and "uuid" in record:
                agent = identifier(record.get("agentId")) if record.get("isSidechain") else None
                break
        if session == name:
            return Identity(name)
        if name.startswith("agent-") and not agent:
            agent = name.removeprefix("agent-")
        # Old clients resumed into a new file that opens with the earlier session's records, ids and all.
        if UUID.fullmatch(name) and not agent and (not session or any(r.get("sessionId") == name for r in records)):
            return Identity(name)
        return Identity(session, agent) if session else Identity(f"claude-{digest_of(first)}", agent, guessed=True)

    @classmethod
    def role_of(cls, record: Json) -> LineRole:
        return LineRole.OTHER if record.get("isMeta") else super().role_of(record)

    @classmethod
    def is_summary(cls, record: Json) -> bool:
        is_recap = record.get("type") == "summary" or record.get("subtype") == "away_summary"
        return is_recap or record.get("isCompactSummary") is True

    @classmethod
    def housekeeping(cls, rewrite: Rewrite) -> str | None:
        # The readers of streams and bare messages inherit this, and Claude Code rewrites neither.
        return habit_of(rewrite) if cls is ClaudeReader else None

    def read(self, record: Json) -> tuple[str, bool]:
        kind = word(record.get("type")) or "untyped"
        if kind in _BOOKKEEPING:
            return kind, True
        self._follow(record)
        if kind == "progress":
            self._progress(record)
            return kind, True
        if kind == "queue-operation":
            self._queue_operation(record)
            return kind, True
        self._note_context(record)
        return kind, self._dispatch(kind, record)

    def pause(self) -> None:
        self._record = {}

    def _queue_operation(self, record: Json) -> None:
        text = text_of(record.get("content"))
        if record.get("operation") != "enqueue":
            self.state.queue.take(record, self.sink.mark(text) if text else None)
        elif text.strip() and is_persons(text):
            intent, _, typed = classify_queued(text)
            line = self.sink.hold(typed)
            self.state.queue.add(Queued(self.sink.mark(text), line, intent, timestamp(record.get("timestamp"))))
        else:
            # A notification that the session did not live to deliver, or delivered mid-turn, may show only here.
            self._notification(text)

    def _deliver_queued(self) -> None:
        """Emit what was typed in the middle of the turn, and has no other record."""
        if not self.state.queue.removed or self._thread.agent != self.identity.agent:
            return
        record = self._record
        for queued in self.state.queue.delivered_by(timestamp(record.get("timestamp"))):
            self._record = {"timestamp": queued.typed_at}
            text, key = self.sink.held(queued.line), self._key("queued", None, queued.mark)
            self._input(ParsedStep(queued.intent, "human", text, key, line=queued.line))
        self._record = record

    def _progress(self, record: Json) -> None:
        data, call_id = obj(record.get("data")), identifier(record.get("parentToolUseID"))
        if data.get("type") == "agent_progress":
            inner = {"cwd": record.get("cwd"), "timestamp": record.get("timestamp"), **obj(data.get("message"))}
            self._relay(inner, identifier(data.get("agentId")) or call_id, call_id)

    def _dispatch(self, kind: object, record: Json) -> bool:
        match kind:
            case "assistant":
                self._assistant(record)
            case "user":
                self._user(record)
            case "attachment":
                self._attachment(obj(record.get("attachment")))
            case "system":
                self._system(record)
            case "ai-title" | "custom-title":
                self._title(string(record.get("aiTitle") or record.get("customTitle")), kind == "custom-title")
            case _:
                return kind == "permission-mode"
        return True

    def _follow(self, record: Json) -> None:
        """Find the thread that a record belongs to."""
        state = self.state
        thread = state.thread or Thread(self.identity.agent)
        if uuid := identifier(record.get("uuid")):
            parent = identifier(record.get("parentUuid"))
            if parent != state.last_uuid:
                if state.last_uuid:
                    remember(state.paused, state.last_uuid, thread, _RECENT)
                thread = state.paused.get(parent or "", thread)
                # A copy, because a paused thread must keep its own prompt.
                thread = Thread(thread.agent, thread.prompt)
            thread = self._own_thread(record, thread, uuid, parent)
            state.last_uuid = uuid
        self._record, self._relayed = record, self.is_relay
        self._thread = state.thread = thread

    def _own_thread(self, record: Json, thread: Thread, uuid: str, parent: str | None) -> Thread:
        agent = self.identity.agent
        if agent is None and record.get("isSidechain"):
            inline = thread.agent if parent and thread.agent else f"inline-{uuid[:8]}"
            agent = identifier(record.get("agentId")) or inline
        if agent == thread.agent:
            return thread
        prompts = [paused.prompt for paused in self.state.paused.values() if paused.agent == agent]
        return Thread(agent, prompts[-1] if prompts else None)

    def _relay(self, record: Json, agent: str | None, call_id: str | None) -> None:
        """Read a subagent's record that its parent passes on."""
        if not agent:
            return
        self._record, self._relayed = record, True
        if agent not in self.state.relayed:
            remember(self.state.relayed, agent, Thread(agent), 64)
            self._start_agent(agent, call_id)
        self._thread = self.state.relayed[agent]
        self._dispatch(record.get("type"), record)

    def _emit(self, step: ParsedStep) -> str:
        step.timestamp = timestamp(self._record.get("timestamp"))
        step.agent = step.agent or self._thread.agent
        step.parent = step.parent or self._thread.prompt
        step.relayed = self._relayed
        return self.sink.emit(step)

    def _key(self, kind: str, own_id: str | None, content: str) -> str:
        """A key that every copy of a step shares. A short id needs the step's time and content to be unique."""
        if is_unique(own_id):
            return f"{kind} {own_id}"
        if stamp := self._record.get("timestamp"):
            return f"{kind} {own_id} {stamp} {self.sink.mark(content)}"
        self.state.unnamed += 1
        return f"{kind} {self.source_id} {self.state.unnamed} {self.sink.mark(content)}"

    def _record_key(self, kind: str, content: str) -> str:
        # The SDK gives a fork's records new uuids, and notes the old ones.
        uuid = obj(self._record.get("forkedFrom")).get("messageUuid") or self._record.get("uuid")
        return self._key(kind, identifier(uuid), content)

    def _note_context(self, record: Json) -> None:
        state = self.state
        if not state.has_folder and (cwd := string(record.get("cwd"))):
            state.has_folder = True
            self._emit(ParsedStep("folder", "client", cwd))
        if (mode := word(record.get("permissionMode"))) and mode != state.mode:
            state.mode = mode
            self._emit(ParsedStep("mode_change", "client", mode, mode=mode))
        if not state.has_origin and not self.identity.agent and "uuid" in record:
            self._note_origin(record)

    def _note_origin(self, record: Json) -> None:
        """A fork's copied records name their first session, or in old clients still carry its id."""
        state, session = self.state, self.identity.session
        origin = record.get("requestSessionId") or obj(record.get("forkedFrom")).get("sessionId")
        if not state.has_own_records:
            state.has_own_records = record.get("sessionId") == session
            origin = origin or record.get("sessionId")
        if origin and origin != session and identifier(origin):
            state.has_origin = True
            self._emit(ParsedStep("fork", "client", identifier(origin)))

    def _assistant(self, record: Json) -> None:
        message = record["message"]
        self._deliver_queued()
        content, model = message.get("content"), identifier(message.get("model"))
        is_synthetic = model == "<synthetic>"
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else objects(content)
        for index, block in enumerate(blocks):
            kind = string(block.get("type"))
            if kind in ("tool_use", "server_tool_use", "mcp_tool_use"):
                self._call(block)
            elif kind.endswith("_tool_result"):
                failed = block.get("is_error") is True or "error_code" in obj(block.get("content"))
                self._result(block, failed)
            elif kind in ("text", "thinking") and (text := string(block.get(kind))).strip():
                intent = "message" if kind == "text" else "reasoning"
                intent, actor = ("notice", "client") if is_synthetic else (intent, "agent")
                self._emit(ParsedStep(intent, actor, text, self._record_key(f"{intent} {index}", text)))
        if not is_synthetic:
            response, usage = identifier(message.get("id")), obj(message.get("usage"))
            self._usage(response, model, usage)
            for number, side_model, part in side_requests(record, usage, model) if response else ():
                self._usage(f"{response} {number}", side_model, part)

    def _usage(self, response: str | None, model: str | None, usage: Json) -> None:
        """Each line of a response repeats its usage, and the last has the true output count."""
        tokens = tokens_of(usage)
        if response is None:
            key = self._record_key("usage", "")
        else:
            key, last = self.state.responses.get(response) or (self._key("usage", response, ""), None)
            if last and tokens in (last, _NO_TOKENS):
                return
            remember(self.state.responses, response, (key, tokens), _RECENT)
        self._emit(ParsedStep("usage", "agent", key=key, model=model, tokens=tokens, data=long_cache_writes(usage)))

    def _call(self, block: Json) -> None:
        call_id, tool = identifier(block.get("id")), identifier(block.get("name")) or "unnamed"
        arguments, cwd = as_arguments(block.get("input")), string(self._record.get("cwd")) or None
        value = as_json(arguments)
        key = self.state.early_results.pop(call_id or "", None) or self._key("call", call_id, value)
        named = _MCP_NAME.match(tool)
        step = ParsedStep("tool_call", "agent", value, key, tool=tool, call_id=call_id, cwd=cwd)
        step.server = named[1] if named else identifier(block.get("server_name"))
        step.mode = self.state.mode if self._thread.agent == self.identity.agent else None
        if "push" in string(arguments.get("command")) and (branch := string(self._record.get("gitBranch"))):
            step.details = [Detail(BRANCH, "current", branch)]
        event = self._emit(step)
        if call_id:
            call = OpenCall(call_id, key, event, tool, step.agent, server=step.server)
            remember(self.state.calls, call_id, call, _OPEN_CALLS)

    def _user(self, record: Json) -> None:
        content = record["message"].get("content")
        if results := [block for block in objects(content) if block.get("type") == "tool_result"]:
            self._results(results, text_of([block for block in objects(content) if block.get("type") != "tool_result"]))
        elif content and (text := text_of(content)).strip():
            intent, actor, shown = classify(record, text, in_subagent=self._thread.agent is not None)
            if self._thread.agent == self.identity.agent and (self.state.queue.waiting or self.state.queue.removed):
                self.state.queue.note_input(self.sink.mark(text), intent in ("prompt", "command"))
                self._deliver_queued()
            self._said(intent, actor, shown)

    def _results(self, blocks: list[Json], beside: str) -> None:
        """Text beside a result is a person's note on that call or the client's addition, and starts no turn."""
        intent, actor, text = "", "", beside
        if beside.strip():
            intent, actor, text = classify(self._record, beside, in_subagent=self._thread.agent is not None)
        if intent in ("prompt", "agent_task") and not beside.startswith(_FORK_TASK):
            call = self.state.calls.get(string(blocks[-1].get("tool_use_id")))
            is_typed = is_note(self._record, text) and not (call and call.tool in NEVER_ASK)
            intent, actor = "notice", "human" if is_typed else "client"
        has_note = (intent, actor) == ("notice", "human") and len(blocks) == 1
        for block in blocks:
            self._result(block, block.get("is_error") is True, has_note)
        if intent:
            self._said(intent, actor, text)

    def _said(self, intent: str, actor: str, text: str) -> None:
        if intent == "prompt" and self._is_rewind():
            self._emit(ParsedStep("notice", "client", REWOUND, self._record_key("rewind", "")))
        step = ParsedStep(intent, actor, text, self._record_key("input", text))
        if intent == "agent_task" and (earlier := planned_in(text)):
            step = handover(earlier, text)
        self._input(step)

    def _input(self, step: ParsedStep) -> None:
        if step.intent in ("prompt", "command", "agent_task"):
            self._thread.prompt = None
            self._thread.prompt = self._emit(step)
        else:
            self._emit(step)
            self._notification(step.value or "")

    def _is_rewind(self) -> bool:
        uuid, parent = string(self._record.get("uuid"))[:13], string(self._record.get("parentUuid"))[:13]
        if not parent:
            return False
        earlier = self.state.prompts_after.get(parent, uuid)
        remember(self.state.prompts_after, parent, uuid, 64)
        return earlier != uuid

    def _result(self, block: Json, is_error: bool, has_note: bool = False) -> None:
        call_id, text = identifier(block.get("tool_use_id")), text_of(block.get("content"))
        call = self.state.calls.pop(call_id or "", None)
        if text == _FORK_PLACEHOLDER:
            return
        if call is None:
            call = OpenCall(call_id, self._key("call", call_id, text))
            if call_id and not is_unique(call_id):
                remember(self.state.early_results, call_id, call.key, _RECENT)
        verdict = with_hook(judge(self._record, is_error, text), call.hook_said)
        verdict = with_note(verdict) if has_note else verdict
        self._end(call, verdict, text, RUNNING if verdict.running else RETURNED)
        if result := obj(self._record.get("toolUseResult")):
            self._note_work_left(call, result)

    def _note_work_left(self, call: OpenCall, result: Json) -> None:
        """A result can start a background task or a subagent, or tell of a task's end."""
        if task := background_task(self._record):
            remember(self.state.tasks, task, call, 64)
        agent = identifier(result.get("agentId") or result.get("agent_id"))
        if agent and call.tool in (None, "Agent", "Task"):
            self._start_agent(agent, call.id)
        if self.state.tasks:
            self._polled(obj(result.get("task")) or result, call.tool)

    def _end(self, call: OpenCall, verdict: Verdict, text: str, weight: int) -> None:
        own = CLIENT.own_tool(call.tool, call.server)
        step = result_step(verdict, text, call.key, call.event, call.tool, call.id, weight, own=own)
        step.agent = call.agent
        if obj(self._record.get("executedInput")).get("sources"):
            # A hook or the SDK's host changed the input, and the transcript keeps only the original.
            step.details = [*(step.details or ()), Detail("rewritten", "input", None)]
        self._emit(step)

    def _start_agent(self, agent: str, call_id: str | None) -> None:
        key = f"agent {self.identity.session} {agent} {call_id}"
        self._emit(ParsedStep("agent_start", "client", key=key, agent=agent, call_id=call_id))

    def _notification(self, text: str) -> None:
        """The real end of a call that went on in the background."""
        if "<task-notification>" not in text[:200]:
            return
        summary, call_id = tag(text, "summary") or "", identifier(tag(text, "tool-use-id"))
        code = _EXIT_CODE.search(summary)
        if not (verdict := task_end(tag(text, "status"), int(code[1]) if code else None)):
            return
        call = self.state.tasks.pop(tag(text, "task-id") or "", None)
        if call or is_unique(call_id):
            self._end(call or OpenCall(call_id, f"call {call_id}"), verdict, tag(text, "result") or summary, SETTLED)

    def _polled(self, task: Json, tool: str | None) -> None:
        """Before notifications, a background task's end showed only when the agent asked after it or killed it."""
        task_id = string(task.get("task_id") or task.get("shellId") or task.get("shell_id"))
        status = "killed" if tool in ("KillShell", "KillBash", "TaskStop") else task.get("status")
        if task_id in self.state.tasks and (verdict := task_end(status, integer(task.get("exitCode")))):
            self._end(self.state.tasks.pop(task_id), verdict, f"Background task {status}", SETTLED)

    def _attachment(self, attachment: Json) -> None:
        kind = attachment.get("type")
        if kind == "hook_permission_decision":
            if call := self.state.calls.get(string(attachment.get("toolUseID"))):
                call.hook_said = word(attachment.get("decision"))
        elif kind == "queued_command" and (text := text_of(attachment.get("prompt"))).strip():
            self.state.queue.note_attachment()
            if attachment.get("commandMode") in (None, "prompt"):
                self._said(*classify(attachment, text, in_subagent=self._thread.agent is not None))
            else:
                self._said("notice", "client", text)

    def _system(self, record: Json) -> None:
        subtype, text = record.get("subtype"), string(record.get("content"))
        if subtype == "compact_boundary":
            trigger = word(obj(record.get("compactMetadata") or record.get("compact_metadata")).get("trigger"))
            self._emit(ParsedStep("compaction", "client", trigger, self._record_key("compaction", "")))
        elif subtype == "turn_duration":
            self._emit(ParsedStep("turn_end", "agent", key=self._record_key("turn_end", "")))
        elif subtype == "local_command" and text:
            intent, actor, text = classify({}, text, in_subagent=False)
            if intent != "command":
                intent, actor = "notice", "client"
            self._said(intent, actor, text)

    def _title(self, title: str, by_user: bool) -> None:
        state, mark = self.state, self.sink.mark(title)
        if title and mark != state.title and (by_user or not state.named_by_user):
            state.title, state.named_by_user = mark, by_user
            self._emit(ParsedStep("title", "human" if by_user else "client", title))
