"""Gemini CLI's sessions.

A file only grows. A message is written again whenever it changes, and other records take messages out of the
conversation. Those calls were made all the same, so their steps stay.
"""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import dropwhile, islice

from jcr_ledger.clients.gemini_cli import outcomes, prompts
from jcr_ledger.clients.gemini_cli.client import CLIENT
from jcr_ledger.clients.gemini_cli.sessions import identity_of, is_header
from jcr_ledger.clients.gemini_cli.state import Message, OpenCall, Replay, State
from jcr_ledger.clients.lines import LineRole, RecordLabel
from jcr_ledger.clients.mcp_names import PREFIX
from jcr_ledger.clients.reader import (
    UUID,
    Identity,
    ParsedStep,
    Reader,
    Tokens,
    UnreadReader,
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
    timestamp,
    word,
)
from jcr_ledger.clients.results import result_step
from jcr_ledger.record.texts import Detail
from jcr_ledger.record.vocabulary import RETURNED, RUNNING, SETTLED

_MESSAGES, _CALLS, _TEXTS = 200, 32, 64
_NOTICES = ("info", "warning", "error")
_MCP_TITLE = re.compile(r"(.+) \((.+) MCP Server\)")
_MCP_NAME = re.compile(r"mcp_([^_]+)_(.+)")


class GeminiReader(Reader[State]):
    format = "gemini-cli"
    client = "gemini-cli"
    state_type = State

    _folder: str | None = None
    # Of the message that is being read.
    _id: str
    _time: str | None = None
    _message: Message

    @classmethod
    def recognises(cls, record: Json) -> bool:
        return is_header(record) or (record.get("type") == "gemini" and "id" in record and "content" in record)

    @classmethod
    def identify(cls, records: Iterator[Json], name: str) -> Identity:
        first = next(records)
        header = first if is_header(first) else next(filter(is_header, islice(records, 200)), {})
        return identity_of(header, name) or Identity(f"gemini-{digest_of(first)}", guessed=True)

    @classmethod
    def label(cls, record: Json) -> RecordLabel:
        return RecordLabel(identifier(record.get("id")), _type_of(record), timestamp(record.get("timestamp")))

    @classmethod
    def role_of(cls, record: Json) -> LineRole:
        if record.get("type") == "gemini":
            return LineRole.ECHO if record.get("toolCalls") else LineRole.MESSAGE
        is_said = record.get("type") == "user" and not prompts.is_context(prompts.words_in(record.get("content")))
        return LineRole.MESSAGE if is_said else LineRole.OTHER

    @classmethod
    def is_summary(cls, record: Json) -> bool:
        fields = obj(record.get("$set") or record.get("$patch")) or record
        messages = fields, *objects(fields.get("messages") or fields.get("updates"))
        texts = (prompts.words_in(each.get("content")) for each in messages)
        return bool(fields.get("summary") or fields.get("memoryScratchpad")) or any(map(prompts.is_summary, texts))

    def read(self, record: Json) -> tuple[str, bool]:
        kind = _type_of(record)
        self._message, self._time = Message(), None
        if kind in ("header", "set"):
            self._header(obj(record.get("$set")) or record)
        elif kind == "rewind":
            start = self._name(record["$rewindTo"])
            # A message that is no longer remembered came before all that are.
            self._take_back(list(dropwhile(start.__ne__, self.state.messages)) or list(self.state.messages))
        elif kind == "patch":
            removed = obj(record["$patch"]).get("removeIds")
            self._take_back(list(map(self._name, removed)) if isinstance(removed, list) else [])
        else:
            return kind, self._read_message(record)
        return kind, True

    def _name(self, message_id: object) -> str:
        return self.sink.mark(string(message_id))[:10]

    def _emit(self, step: ParsedStep) -> str:
        step.timestamp, step.agent = step.timestamp or self._time, step.agent or self.identity.agent
        step.parent = step.parent or self.state.prompt
        event = self.sink.emit(step)
        # The client's notices are not sent to the model, so it drops them whenever it saves the conversation.
        if step.actor != "client" and step.intent != "usage":
            self._message.events.append(event)
        return event

    def _key(self, kind: str) -> str:
        return (
            f"{kind} {self._id}" if is_unique(self._id) else f"{kind} {self.identity.session} {self._id} {self._time}"
        )

    def _header(self, fields: Json) -> None:
        state = self.state
        if self.identity.agent and isinstance(folders := fields.get("directories"), list) and folders:
            self._note_folder(string(folders[0]))
        title = string(fields.get("summary"))
        if title and not self.identity.agent and (mark := self.sink.mark(title)) != state.title:
            state.title = mark
            self._emit(ParsedStep("title", "client", title))
        if "messages" in fields:
            self._replace_messages(objects(fields["messages"]))

    def _replace_messages(self, messages: list[Json]) -> None:
        """The whole conversation at once, of which most or all has been read before."""
        state, by_name = self.state, {self._name(each.get("id")): each for each in messages}
        known, since = set(state.messages), state.latest if len(state.messages) >= _MESSAGES else ""
        for name, message in by_name.items():
            if name not in known and (timestamp(message.get("timestamp")) or "") >= since:
                self._read_message(message)
        self._take_back([name for name in state.messages if name not in by_name])

    def _take_back(self, names: list[str]) -> None:
        """Only a rewind drops a prompt. The client also drops a call that was refused, and all that it compresses."""
        state = self.state
        dropped = [state.messages.pop(name) for name in names if name in state.messages]
        if not state.replay and any(each.is_prompt for each in dropped):
            for event in (event for each in dropped for event in each.events):
                self.sink.emit(ParsedStep("removal", "client", agent=self.identity.agent, parent=event))
        state.replay = None

    def _note_folder(self, folder: str | None, line: int | None = None) -> None:
        if folder and not self.state.folder:
            self._folder = folder
            self.state.folder = self._emit(ParsedStep("folder", "client", folder, line=line))

    def _working_folder(self) -> str | None:
        if self._folder is None and self.state.folder:
            self._folder = self.sink.recall(self.state.folder) or self.sink.project
        return self._folder

    def _read_message(self, record: Json) -> bool:
        state, kind = self.state, record.get("type")
        if kind not in ("user", "gemini", *_NOTICES):
            return False
        self._time, text = timestamp(record.get("timestamp")), prompts.words_in(record.get("content"))
        self._id = identifier(record.get("id")) or self.sink.mark(text)
        name, is_first = self._name(self._id), not state.latest
        is_new = name not in state.messages
        self._message = state.messages.get(name) or Message()
        if is_new:
            remember(state.messages, name, self._message, _MESSAGES)
            state.latest = max(state.latest, self._time or "0")
        if kind == "user" and prompts.is_context(text):
            if not state.folder and (workspace := prompts.workspace_in(text)):
                # The client starts a file whenever it is opened, and that is no session until something is said.
                state.workspace = self.sink.hold(workspace)
            if is_new and not is_first:
                state.replay = Replay(self._time, is_whole=UUID.fullmatch(self._id) is not None)
            return True
        if not state.folder:
            named = None if state.workspace is None else self.sink.held(state.workspace)
            self._note_folder(named or self.sink.project, state.workspace if named else None)
        if kind == "gemini":
            self._response(record, text)
        elif is_new and kind == "user":
            self._user(record, text)
        elif is_new and text.strip():
            self._emit(ParsedStep("notice", "client", text, self._key("notice")))
        return True

    def _user(self, record: Json, text: str) -> None:
        state, mark = self.state, self.sink.mark(text)[:10]
        if responses := prompts.responses_in(record.get("content")):
            self._answers(responses)
        elif prompts.is_summary(text):
            if not (state.replay and state.replay.is_whole and mark in state.said):
                self._emit(ParsedStep("compaction", "client", key=self._key("compaction")))
                self._emit(ParsedStep("notice", "client", text, self._key("summary")))
                state.replay, state.said = Replay(self._time), [*state.said, mark][-_TEXTS:]
        elif text.strip() and not (state.replay and (mark in state.said or self._is_at_once(state.replay.began))):
            state.replay, state.said = None, [*state.said, mark][-_TEXTS:]
            intent, actor, shown = prompts.classify(record, text, in_subagent=self.identity.agent is not None)
            if intent == "notice" or (intent == "agent_task" and state.prompt):
                self._emit(ParsedStep("notice", "client", shown, self._key("input")))
            else:
                self._message.is_prompt, state.prompt = True, None
                state.prompt = self._emit(ParsedStep(intent, actor, shown, self._key("input")))

    def _is_at_once(self, since: str | None) -> bool:
        if not since or not self._time:
            return False
        return abs((datetime.fromisoformat(self._time) - datetime.fromisoformat(since)).total_seconds()) < 0.25

    def _response(self, record: Json, text: str) -> None:
        state, model = self.state, identifier(record.get("model"))
        calls, used = objects(record.get("toolCalls")), obj(record.get("tokens"))
        if not (model or calls or used or isinstance(record.get("content"), str)):
            # The client wrote it in the model's role: a copy, or a few words to keep the turns in order.
            return
        if not self._message.events:
            state.replay = None
            for index, thought in enumerate(objects(record.get("thoughts"))):
                words = ": ".join(filter(None, (string(thought.get("subject")), string(thought.get("description")))))
                self._emit(ParsedStep("reasoning", "agent", words, self._key(f"thought {index}")))
        if text.strip() and not self._message.has_text:
            self._message.has_text = True
            self._emit(ParsedStep("message", "agent", text, self._key("message")))
        if used and state.usage != (usage := (self._id, _tokens(used))):
            state.usage = usage
            self._emit(ParsedStep("usage", "agent", key=self._key("usage"), model=model, tokens=usage[1]))
        follows_refusal = False
        for index, fields in enumerate(calls):
            call = self._call(fields, index, room=_CALLS + len(calls))
            if fields.get("status") in outcomes.FINISHED:
                self._end(call, fields, follows_refusal)
                follows_refusal |= outcomes.is_refused(fields)

    def _call(self, fields: Json, index: int, room: int) -> OpenCall:
        call_id, value = identifier(fields.get("id")), as_json(as_arguments(fields.get("args")))
        # Older ids hold the time in milliseconds.
        is_own = is_unique(call_id) or re.search(r"\d{13}[-_]\w", call_id or "")
        name = call_id if call_id and is_own else self._key(f"{index} {call_id}")
        if call := self.state.calls.get(name):
            return call
        tool, server = _tool_of(fields)
        step = ParsedStep("tool_call", "agent", value, f"call {name}", tool=tool, server=server, call_id=call_id)
        step.cwd = self._working_folder()
        if fields.get("status") not in outcomes.FINISHED:
            # Once it has finished, this is the time of its end.
            step.timestamp, step.data = timestamp(fields.get("timestamp")), {"timed": 1}
        call = OpenCall(f"call {name}", self._emit(step), tool, self.sink.mark(value))
        remember(self.state.calls, name, call, room)
        return call

    def _end(self, call: OpenCall, fields: Json, follows_refusal: bool = False) -> None:
        if call.ended == fields["status"]:
            return
        text, call_id = outcomes.output_of(fields), identifier(fields.get("id"))
        verdict = outcomes.judge(fields, text, follows_refusal)
        weight = SETTLED if call.ended else RUNNING if verdict.running else RETURNED
        call.ended = fields["status"]
        step = result_step(
            verdict, text, call.key, call.event, call.tool, call_id, weight, own=CLIENT.tools.get(call.tool)
        )
        step.timestamp = timestamp(fields.get("timestamp"))
        if "args" in fields and self.sink.mark(as_json(as_arguments(fields["args"]))) != call.given:
            # A hook changed the input, or the person did in an editor.
            step.details = [*(step.details or ()), Detail("rewritten", "input", None)]
        self._emit(step)
        if agent := identifier(fields.get("agentId")):
            label = string(obj(fields.get("args")).get("agent_name")) or call.tool
            key = f"agent {self.identity.session} {agent} {call_id}"
            self._emit(ParsedStep("agent_start", "client", label, key, agent=agent, call_id=call_id))

    def _answers(self, responses: list[Json]) -> None:
        """What was sent to the model. It repeats the results, unless the client was stopped before it saved them."""
        for response in responses:
            call = self.state.calls.get(string(response.get("id")))
            if call and not call.ended and not self.state.replay:
                status = outcomes.status_of(response)
                self._end(call, {**response, "status": status, "result": {"functionResponse": response}})


class OutputReader(UnreadReader):
    """An output that was too large for the transcript: kept, but not read."""

    format = "gemini-output"
    client = "gemini-cli"


def _type_of(record: Json) -> str:
    for field, kind in (("$set", "set"), ("$patch", "patch"), ("$rewindTo", "rewind")):
        if field in record:
            return kind
    return "header" if is_header(record) else word(record.get("type")) or "untyped"


def _tool_of(call: Json) -> tuple[str, str | None]:
    """The tool and its MCP server. The name alone does not show where the server's part ends."""
    name = identifier(call.get("name")) or "unnamed"
    if titled := _MCP_TITLE.fullmatch(string(call.get("displayName"))[:400]):
        tool, server = titled.groups()
    elif named := _MCP_NAME.fullmatch(name):
        server, tool = named.groups()
    else:
        return name, None
    return identifier(f"{PREFIX}{server}__{tool}") or name, identifier(server)


def _tokens(used: Json) -> Tokens:
    """Gemini counts cached input inside input, and thoughts outside output. Here the columns add up."""
    given, tool, cached, output, thoughts = (
        integer(used.get(name)) or 0 for name in ("input", "tool", "cached", "output", "thoughts")
    )
    return Tokens(max(0, given - cached) + tool, output + thoughts, cached, 0)
