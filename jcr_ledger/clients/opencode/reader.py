"""opencode's sessions, from the lines that `items.py` makes of them.

A fork gives its copies new ids, so keys are made of what it keeps: times, contents and the ids of calls.
"""

import re
from collections.abc import Iterator

import msgspec

from jcr_ledger.clients.lines import LineRole, RecordLabel
from jcr_ledger.clients.opencode.client import CLIENT
from jcr_ledger.clients.opencode.items import created, milliseconds
from jcr_ledger.clients.opencode.outcomes import REJECTED, judge
from jcr_ledger.clients.opencode.pairing import Signs
from jcr_ledger.clients.opencode.places import FORMAT
from jcr_ledger.clients.opencode.tools import likely_server
from jcr_ledger.clients.reader import Identity, ParsedStep, Reader, Tokens, Verdict, is_unique, remember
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
from jcr_ledger.record.vocabulary import RETURNED, RUNNING

# Known, and kept in the snapshot, but no step of their own.
_BOOKKEEPING = frozenset({"step-start", "step-finish", "snapshot", "patch", "file", "agent", "retry", "output"})
_TYPED_COMMAND = "The following tool was executed by the user"
_UNTITLED = re.compile(r"(?:New|Child) session - \d{4}-")
# `opencode run` quotes an argument that has a space, and adds what was piped to it on a new line.
_QUOTED = re.compile(r'"((?>\\"|[^"])*+)"(\n.*)?', re.DOTALL)
# An id starts with the low 36 bits of the time at which it was made.
_ID_TIME, _ID_CLOCK = re.compile(r"prt_([0-9a-f]{9})"), 1 << 36
_MINOR_VERSION = re.compile(r"1\.(\d{1,4})\.")
_RECENT, _OPEN_CALLS = 16, 256


class State(msgspec.Struct):
    # The time at which the session began.
    created: int = 0
    # A keyed digest.
    title: str | None = None
    has_folder: bool = False
    has_origin: bool = False
    began_as_run: bool = False
    # Before 1.19, a call's start time may be that of its last output.
    restarts_clock: bool = True
    # The id of the last message that stands for a `!` command.
    typed: str | None = None
    # By a message's id: the event of its prompt.
    prompts: dict[str, str] = {}
    prompt: str | None = None
    # By a part's id: the event of its call, while that has no result.
    calls: dict[str, str] = {}


class OpencodeReader(Reader[State]):
    format = FORMAT
    client = "opencode"
    state_type = State

    # The part being read, and what the line says of its message.
    _part: Json
    _of: Json

    @classmethod
    def recognises(cls, record: Json) -> bool:
        return record.get("opencode") == "session" and "root" in record

    @classmethod
    def identify(cls, records: Iterator[Json], name: str) -> Identity:
        first = next(filter(cls.recognises, records))
        own, root = identifier(obj(first.get("session")).get("id")), identifier(first["root"]) or name
        return Identity(root, None if own == root else own)

    @classmethod
    def label(cls, record: Json) -> RecordLabel:
        time = obj(record.get("of")).get("created") or created(obj(record.get("message") or record.get("session")))
        return RecordLabel(identifier(record.get("id")), _kind(record), timestamp(time or None))

    @classmethod
    def role_of(cls, record: Json) -> LineRole:
        return LineRole.MESSAGE if _kind(record) in ("text", "tool") else LineRole.OTHER

    @classmethod
    def is_summary(cls, record: Json) -> bool:
        return obj(record.get("of")).get("summary") is True

    def read(self, record: Json) -> tuple[str, bool]:
        kind, self._part, self._of = _kind(record), obj(record.get("part")), obj(record.get("of"))
        match kind:
            case "session":
                self._session(record["session"])
            case "fork":
                self._fork(identifier(record.get("origin")))
            case "message":
                self._message(record["message"])
            case "text" | "reasoning":
                self._text(kind, string(self._part.get("text")))
            case "subtask":
                name, task = string(self._part.get("command") or self._part.get("agent")), self._part.get("prompt")
                self._input(ParsedStep("command", "human", f"/{name} {string(task)}".strip()))
            case "compaction":
                key = self._key("compaction", milliseconds(self._of.get("created")))
                self._emit(ParsedStep("compaction", "client", "auto" if self._part.get("auto") else "manual", key))
            case "tool":
                self._tool(string(record.get("id")), integer(record.get("call")) or 1)
            case _:
                return kind, kind in _BOOKKEEPING
        return kind, True

    def _emit(self, step: ParsedStep, time: object = None) -> str:
        sent = self._of.get("created")
        time = time or obj(self._part.get("time")).get("start") or sent
        step.key = step.key or self._key(step.intent, sent, time, self.sink.mark(step.value or ""))
        step.timestamp, step.agent = timestamp(time), step.agent or self.identity.agent
        step.parent = step.parent or self.state.prompts.get(string(self._of.get("parentID"))) or self.state.prompt
        return self.sink.emit(step)

    def _key(self, *words: object) -> str:
        # Subagents that start together can be alike to the millisecond.
        return " ".join(map(str, ("opencode", self.identity.agent, *words)))

    def _setting(self, intent: str, value: str | None) -> None:
        self.sink.emit(
            ParsedStep(intent, "client", value, None, timestamp(self.state.created or None), self.identity.agent)
        )

    def _session(self, session: Json) -> None:
        state, title = self.state, string(session.get("title"))
        state.created = created(session)
        denied = {
            string(rule.get("permission"))
            for rule in objects(session.get("permission"))
            if rule.get("action") == "deny"
        }
        state.began_as_run = "question" in denied
        minor = _MINOR_VERSION.match(string(session.get("version")))
        state.restarts_clock = minor is None or int(minor[1]) < 19
        if not state.has_folder and (folder := string(session.get("directory"))):
            state.has_folder = True
            self._setting("folder", folder)
        if title and not self.identity.agent and not _UNTITLED.match(title) and self.sink.mark(title) != state.title:
            state.title = self.sink.mark(title)
            self._setting("title", title)

    def _fork(self, origin: str | None) -> None:
        if not self.state.has_origin and not self.identity.agent:
            self.state.has_origin = True
            self._setting("fork", origin)

    def _message(self, message: Json) -> None:
        if message.get("role") != "assistant":
            return
        self._of = {"created": created(message), "parentID": message.get("parentID")}
        ended, error = obj(message.get("time")).get("completed"), obj(message.get("error"))
        tokens, model = _tokens(obj(message.get("tokens"))), identifier(message.get("modelID"))
        # The client itself makes a reply with no tokens for a command that the person typed.
        if any(tokens) or error:
            key = self._key("usage", created(message), model, tokens.input, tokens.cache_read)
            self._emit(ParsedStep("usage", "agent", key=key, model=model, tokens=tokens))
        if error.get("name") == "MessageAbortedError":
            self._emit(ParsedStep("interruption", "human", "The reply was interrupted."), ended)
        elif error:
            words = (string(error.get("name")), string(obj(error.get("data")).get("message")))
            self._emit(ParsedStep("notice", "client", ": ".join(filter(None, words))), ended)
        elif ended and message.get("finish") == "stop" and message.get("summary") is not True:
            self._emit(ParsedStep("turn_end", "agent"), ended)

    def _text(self, kind: str, text: str) -> None:
        is_clients = self._part.get("synthetic") or self._part.get("ignored") or self._of.get("summary")
        if not text.strip():
            return
        if is_clients and text == _TYPED_COMMAND:
            self.state.typed = identifier(self._of.get("id"))
        elif is_clients:
            self._emit(ParsedStep("notice", "client", text))
        elif self._of.get("role") != "user":
            self._emit(ParsedStep("message" if kind == "text" else "reasoning", "agent", text))
        elif self.identity.agent:
            self._input(ParsedStep("agent_task", "agent", text))
        elif (quoted := _QUOTED.fullmatch(text)) and " " in quoted[1]:
            typed = quoted[1].replace('\\"', '"') + (quoted[2] or "").rstrip()
            self._input(ParsedStep("prompt", "human", typed, data=Signs(quoted=True).as_data()))
        else:
            self._input(ParsedStep("prompt", "human", text))

    def _input(self, step: ParsedStep) -> None:
        """A message is one prompt, however many texts it has."""
        state, message = self.state, string(self._of.get("id"))
        if message in state.prompts:
            self._emit(ParsedStep("notice", step.actor, step.value, parent=state.prompts[message]))
        else:
            state.prompt = None
            state.prompt = self._emit(step)
            remember(state.prompts, message, state.prompt, _RECENT)

    def _tool(self, part_id: str, number: int) -> None:
        state, tool = self._part["state"], identifier(self._part.get("tool")) or "unnamed"
        arguments, verdict = as_arguments(state.get("input")), judge(tool, state)
        if tool == "bash" and self.state.typed and self.state.typed == self._of.get("parentID"):
            self._typed_command(part_id, string(arguments.get("command")), state if verdict else None)
            return
        if tool == "invalid":
            # The arguments are lost.
            tool, arguments = identifier(arguments.get("tool")) or tool, {}
        call_id, value = identifier(self._part.get("callID")), as_json(arguments)
        key = self._key("call", call_id, self._of.get("created"), "" if is_unique(call_id) else (number, tool))
        call = ParsedStep("tool_call", "agent", value, key, tool=tool, server=likely_server(tool), call_id=call_id)
        call.cwd = string(self._of.get("cwd")) or None
        call.mode = self._of["agent"] if self._of.get("agent") in CLIENT.modes else None
        event = self.state.calls.pop(part_id, None) or self._emit(call, self._began(part_id, state))
        if tool == "task":
            self._start_agent(call_id, arguments, obj(state.get("metadata")))
        if verdict:
            self._result(call, event, verdict, self._signs(part_id, number, verdict))
        else:
            remember(self.state.calls, part_id, event, _OPEN_CALLS)

    def _began(self, part_id: str, state: Json) -> int:
        """When the model began to write the call. A fork's copy has a later id, and its start time stands in."""
        sent, made = milliseconds(self._of.get("created")), _ID_TIME.match(part_id)
        start = milliseconds(obj(state.get("time")).get("start"))
        since_sent = (int(made[1], 16) - sent) % _ID_CLOCK if made else _ID_CLOCK
        if since_sent > 86_400_000:
            return start
        return min(sent + since_sent, start) if start else sent + since_sent

    def _signs(self, part_id: str, number: int, verdict: Verdict) -> Signs:
        time = obj(self._part["state"].get("time"))
        start, end = milliseconds(time.get("start")), milliseconds(time.get("end"))
        # A rejected call had no output to move its start.
        if self.state.restarts_clock and verdict.basis != REJECTED:
            start = self._began(part_id, {}) if self._began(part_id, {}) <= start else 0
        took = integer(end - start) if 0 < start <= end else None
        return Signs(run=self.state.began_as_run, ms=took, follows=number > 1 and verdict.basis == REJECTED)

    def _result(self, call: ParsedStep, event: str, verdict: Verdict, signs: Signs) -> None:
        state = self._part["state"]
        text, weight = text_of(state.get("error") or state.get("output")), RUNNING if verdict.running else RETURNED
        own = CLIENT.own_tool(call.tool, call.server)
        step = result_step(verdict, text, call.key or "", event, call.tool, call.call_id, weight, own=own)
        step.data = signs.as_data()
        self._emit(step, obj(state.get("time")).get("end"))

    def _start_agent(self, call_id: str | None, arguments: Json, metadata: Json) -> None:
        # The subagent of a call that a fork copied belongs to the first session.
        is_copy = milliseconds(self._of.get("created")) < self.state.created
        if (agent := identifier(metadata.get("sessionId"))) and not is_copy:
            label = ": ".join(filter(None, (string(arguments.get(name)) for name in ("subagent_type", "description"))))
            step = ParsedStep("agent_start", "client", label, self._key("agent", agent, call_id), agent=agent)
            step.call_id = call_id
            self._emit(step)

    def _typed_command(self, part_id: str, command: str, ended: Json | None) -> None:
        """The person ran it, so it is no call of the agent's."""
        if self.state.calls.pop(part_id, None) is None:
            self.state.prompt = None
            self.state.prompt = self._emit(ParsedStep("command", "human", f"! {command}"))
        if ended is None:
            remember(self.state.calls, part_id, self.state.prompt or "", _OPEN_CALLS)
        elif (output := string(ended.get("output"))).strip():
            self._emit(ParsedStep("notice", "client", output), obj(ended.get("time")).get("end"))


def _kind(record: Json) -> str:
    kind = obj(record.get("part")).get("type") if record.get("opencode") == "part" else record.get("opencode")
    return word(kind) or "untyped"


def _tokens(given: Json) -> Tokens:
    """Earlier releases count reasoning in `output` too, which the total shows. It is always counted there once."""
    cache = obj(given.get("cache"))
    counts = given.get("input"), given.get("output"), given.get("reasoning"), cache.get("read"), cache.get("write")
    sent, output, reasoning, read, written = (integer(each) or 0 for each in counts)
    total = integer(given.get("total"))
    is_apart = total >= sent + output + reasoning + read + written if total else reasoning > output
    return Tokens(sent, output + reasoning * is_apart, read, written)
