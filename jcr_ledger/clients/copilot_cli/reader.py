"""Copilot CLI's `events.jsonl`. A subagent's events lie in the same file, under its `agentId`."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from jcr_ledger.clients.copilot_cli.saved import TimelineReader
from jcr_ledger.clients.copilot_cli.usage import counts_of
from jcr_ledger.clients.lines import LineRole, RecordLabel
from jcr_ledger.clients.reader import UUID, Identity, ParsedStep, Tokens, digest_of
from jcr_ledger.clients.records import Json, identifier, integer, obj, objects, string, timestamp, word

# Known, and kept in the snapshot, but no step of their own. The client keeps adding events to these families.
_BOOKKEEPING = (
    "assistant.", "external_tool.", "hook.", "human_response.", "mcp.", "model.", "permission.", "session.", "skill.",
    "subagent.", "system.message", "tool.execution_p", "tool_search.",
)  # fmt: skip
_TELLING = ("session.start", "user.message", "assistant.message", "tool.execution_start", "tool.execution_complete")
# A `model.` event holds a side request, such as a compaction's, with the whole conversation that it was given.
_RETELLING = ("model.", "session.compaction_complete", "session.handoff", "session.task_complete")
# The first release whose files are known to hold every request for permission.
_SAVES_REQUESTS = (1, 0, 64)


class CopilotReader(TimelineReader):
    format = "copilot-cli"

    @classmethod
    def recognises(cls, record: Json) -> bool:
        return record.get("type") in _TELLING and isinstance(record.get("data"), dict)

    @classmethod
    def identify(cls, records: Iterator[Json], name: str) -> Identity:
        first = next(records)
        starts = (each for each in chain([first], islice(records, 200)) if each.get("type") == "session.start")
        if session := identifier(obj(next(starts, {}).get("data")).get("sessionId")):
            return Identity(session)
        return Identity(name) if UUID.fullmatch(name) else Identity(f"copilot-{digest_of(first)}", guessed=True)

    @classmethod
    def label(cls, record: Json) -> RecordLabel:
        return RecordLabel(identifier(record.get("id")), word(record.get("type")), timestamp(record.get("timestamp")))

    @classmethod
    def role_of(cls, record: Json) -> LineRole:
        is_message = record.get("type") in ("user.message", "assistant.message") and "agentId" not in record
        return LineRole.MESSAGE if is_message else LineRole.OTHER

    @classmethod
    def is_rewind(cls, record: Json) -> bool:
        return record.get("type") == "session.info" and obj(record.get("data")).get("infoType") == "rewind"

    @classmethod
    def is_summary(cls, record: Json) -> bool:
        return string(record.get("type")).startswith(_RETELLING)

    def pause(self) -> None:
        self._event = {}

    def read(self, record: Json) -> tuple[str, bool]:
        kind, data = word(record.get("type")) or "untyped", obj(record.get("data"))
        # Older releases know a subagent only by the call that started it.
        self._event, self._agent = record, identifier(record.get("agentId") or data.get("parentToolCallId"))
        is_read = self._of_conversation(kind, data) or self._of_call(kind, data) or self._of_session(kind, data)
        return kind, is_read or kind.startswith(_BOOKKEEPING)

    def _of_conversation(self, kind: str, data: Json) -> bool:
        match kind:
            case "user.message":
                self._user(data)
            case "tool.user_requested":
                command = string(obj(data.get("arguments")).get("command")) or string(data.get("toolName"))
                self._emit(ParsedStep("command", "human", f"! {command}", self._key("input")))
            case "assistant.message":
                self._reply(data)
            case "assistant.reasoning":
                self._say("reasoning", "agent", string(data.get("content")))
            case "assistant.turn_end":
                self._start_all_planned()
            case "subagent.started":
                self._start_agent(data)
            case "system.notification":
                self._notification(data)
            case "session.usage_record":
                usage, self.state.meter.has_records = obj(data.get("usage")), True
                request = identifier(obj(usage.get("accounting")).get("usageId"))
                self._usage(self._key("usage", request), usage.get("model"), Tokens(*counts_of(usage)))
            case _:
                return False
        return True

    def _of_call(self, kind: str, data: Json) -> bool:
        match kind:
            case "tool.execution_start":
                self._start(data)
            case "permission.requested":
                self._permission_requested(data)
            case "permission.completed":
                self._permission_completed(data)
            case "tool.execution_complete" if data.get("isUserRequested") is True:
                self._say("notice", "client", string(obj(data.get("result")).get("content")))
            case "tool.execution_complete":
                self._complete(data)
            case "hook.start":
                self.state.has_hooks |= data.get("hookType") in ("preToolUse", "permissionRequest")
            case "abort":
                by_person = string(data.get("reason")).startswith("user")
                self._abort(by_person)
                self._emit(ParsedStep("interruption", "human" if by_person else "client", key=self._key("abort")))
            case _:
                return False
        return True

    def _of_session(self, kind: str, data: Json) -> bool:
        match kind:
            case "session.start" | "session.resume":
                self._open(data)
            case "session.context_changed":
                self._note_folder(string(data.get("cwd")))
            case "session.model_change" if not self._agent:
                self.state.model = identifier(data.get("newModel"))
            case "session.permissions_changed":
                allows_all = "allow-all" if data.get("allowAllPermissions") is True else "manual"
                self._set_mode(word(data.get("mode")) or allows_all)
            case "session.compaction_complete":
                self._compaction(data)
            case "session.title_changed":
                self._emit(ParsedStep("title", "client", string(data.get("title"))))
            case "session.info" if data.get("infoType") == "fork":
                self._fork(string(data.get("message")))
            case "session.info" | "session.error" | "session.warning":
                if kind != "session.info" or data.get("infoType") == "rewind":
                    self._say("notice", "client", string(data.get("message")))
            case "session.import_legacy":
                for entry in objects(obj(data.get("legacySession")).get("timeline")):
                    self._entry(entry)
            case "session.shutdown":
                self._start_all_planned()
                for model, tokens in self.state.meter.remainder(data):
                    self._usage(self._key(f"totals {model}"), model, tokens, is_total=True)
            case _:
                return False
        return True

    def _open(self, data: Json) -> None:
        state = self.state
        # A resumed session may or may not keep its mode, and does not say which.
        state.mode = None
        if data.get("sessionWasActive") is not True:
            self._start_all_planned()
            state.has_hooks, state.calls, state.shells = False, {}, {}
        state.model = identifier(data.get("selectedModel")) or state.model
        version = tuple(map(int, re.findall(r"\d{1,9}", string(data.get("copilotVersion")))))
        state.saves_requests |= version >= _SAVES_REQUESTS
        self._note_folder(string(obj(data.get("context")).get("cwd")))

    def _note_folder(self, folder: str) -> None:
        if folder and folder != self._working_folder():
            self._folder = folder
            self.state.folder = self._emit(ParsedStep("folder", "client", folder))

    def _set_mode(self, mode: str) -> None:
        if mode != self.state.mode:
            self.state.mode = mode
            self._emit(ParsedStep("mode_change", "client", mode, self._key("mode"), mode=mode))

    def _fork(self, note: str) -> None:
        """A fork of a fork has a copy of the earlier note too, which names another session."""
        named = UUID.findall(note) if note.startswith("Forked from") else []
        if len(named) > 1 and named[-1] == self.identity.session:
            self._emit(ParsedStep("fork", "client", named[-2]))

    def _user(self, data: Json) -> None:
        text, source = string(data.get("content")), data.get("source")
        if self._agent:
            self._begin_turn("agent_task", "agent", text)
        elif source not in (None, "", "user") or data.get("isAutopilotContinuation") is True:
            self._say("notice", "client", text)
        else:
            self._prompt(text)

    def _reply(self, data: Json) -> None:
        meter, output = self.state.meter, integer(data.get("outputTokens"))
        if requests := objects(data.get("toolRequests")):
            self._plan(requests)
        self._say("reasoning", "agent", string(data.get("reasoningText")))
        self._say("message", "agent", string(data.get("content")))
        if output and not meter.has_records:
            meter.output += output
            self._usage(self._key("usage"), data.get("model"), Tokens(None, output, None, None))

    def _usage(self, key: str, model: object, tokens: Tokens, is_total: bool = False) -> None:
        named = identifier(model) or self.state.model
        self._emit(ParsedStep("usage", "agent", key=key, model=named, tokens=tokens, relayed=is_total))

    def _compaction(self, data: Json) -> None:
        if data.get("success") is not False:
            self._emit(ParsedStep("compaction", "client", word(data.get("trigger")), self._key("compaction")))
        if used := obj(data.get("compactionTokensUsed")):
            self._usage(self._key("usage"), used.get("model"), Tokens(*counts_of(used)))

    def _start_agent(self, data: Json) -> None:
        call_id = identifier(data.get("toolCallId"))
        agent = identifier(self._event.get("agentId")) or call_id
        label = ": ".join(filter(None, (string(data.get("agentName")), string(data.get("agentDescription"))[:200])))
        self._emit(ParsedStep("agent_start", "client", label, self._key("agent"), agent=agent, call_id=call_id))

    def _notification(self, data: Json) -> None:
        text, about = string(data.get("content")), obj(data.get("kind"))
        self._say("notice", "client", text)
        if (shell := identifier(about.get("shellId"))) and (code := integer(about.get("exitCode"))) is not None:
            self._shell_ended(self.sink.mark(shell), code, text)
