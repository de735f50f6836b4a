"""Captures of MCP traffic: JSON-RPC lines that are bare, labelled, or wrapped with a time and a direction.

Each side numbers its own requests, so a reply is paired by direction and typed id. Captures name
their directions as they please, and one's `in` is another's `out`, so the client's side is the one that
sends what only a client may. With no direction, a reply's shape decides. Nothing says who allowed a call.
"""

from collections.abc import Iterator
from itertools import islice

import msgspec

from jcr_ledger.clients.mcp.labels import RECOVERED, SIDE, as_logged, parse_labelled
from jcr_ledger.clients.mcp_results import result_text
from jcr_ledger.clients.reader import Identity, ParsedStep, Reader, Verdict, digest_of, remember
from jcr_ledger.clients.records import (
    Json,
    Parsed,
    as_arguments,
    as_json,
    identifier,
    obj,
    objects,
    string,
    timestamp,
    word,
)
from jcr_ledger.clients.results import result_step
from jcr_ledger.record.vocabulary import RETURNED, RUNNING, SETTLED

_SERVER_ASKS = ("sampling/", "elicitation/", "roots/")
_CLIENT_ASKS = ("initialize", "tools/", "prompts/", "resources/", "completion/", "logging/", "server/")
_CLIENT_ANSWERS = frozenset({"role", "model", "action", "roots"})
# Labels that name no side, since each side sends both.
_KINDS_OF_MESSAGE = ("request", "response", "notification")
_PENDING = 1024


class Request(msgspec.Struct, array_like=True, gc=False):
    method: str
    id: str | None = None
    key: str = ""
    event: str | None = None
    tool: str | None = None
    # It was cancelled, or its task failed. A reply may still come, and then that is what happened.
    has_ended: bool = False


class State(msgspec.Struct, omit_defaults=True):
    server: str | None = None
    # A mark of the label on the client's messages.
    client_side: str | None = None
    # Requests that wait for a reply, by server and typed id.
    from_client: dict[str, Request] = {}
    from_server: dict[str, bool] = {}
    tasks: dict[str, Request] = {}
    calls: int = 0
    # In a log, how often each recent call was made within its second.
    repeats: dict[str, int] = {}


def _messages(record: Json) -> list[Json]:
    if "jsonrpc" in record:
        return [record]
    for field in ("message", "msg", "payload", "data", "body", "raw", "line"):
        inner = record.get(field)
        found = objects(inner) or [as_arguments(inner)]
        if "jsonrpc" in found[0]:
            return found
    return []


def _first_of(record: Json, *fields: str) -> object:
    return next((record[field] for field in fields if field in record), None)


def _is_step(message: Json) -> bool:
    return message.get("method") == "tools/call" or isinstance(obj(message.get("result")).get("content"), list)


class McpReader(Reader[State]):
    format = "mcp"
    client = "mcp"
    state_type = State

    _time: str | None = None
    _server: str | None = None

    @classmethod
    def parse(cls, line: bytes) -> Parsed:
        return parse_labelled(line)

    @classmethod
    def recognises(cls, record: Json) -> bool:
        return bool(_messages(record))

    @classmethod
    def identify(cls, records: Iterator[Json], name: str) -> Identity:
        # Every capture of one client opens with the same handshake, so the name takes in the first call too.
        # It leaves out what only `parse_labelled` finds, so that a log which 0.1.0 imported keeps its name.
        opening, recovered = list[Json](), list[Json]()
        for record in islice(filter(cls.recognises, records), 1000):
            (recovered if RECOVERED in record else opening).append(as_logged(record))
            if RECOVERED not in record and any(map(_is_step, _messages(record))):
                return Identity(f"mcp-{digest_of(*opening)}", guessed=True)
        return Identity(f"mcp-{digest_of(next(iter(opening + recovered)))}", guessed=True)

    def read(self, record: Json) -> tuple[str, bool]:
        messages = _messages(record)
        self._time = timestamp(_first_of(record, "time", "timestamp", "ts"))
        self._server = identifier(record.get("server"))
        direction = string(_first_of(record, "direction", "dir", "from", SIDE))
        kind = "untyped"
        for message in messages:
            kind = word(message.get("method")) or "response"
            from_client = self._is_from_client(kind, direction)
            if "method" in message:
                self._request(kind, message, from_client)
            else:
                self._response(message, from_client)
        return kind, bool(messages)

    def _is_from_client(self, method: str, direction: str) -> bool | None:
        side = self.sink.mark(direction) if direction and direction.lower() not in _KINDS_OF_MESSAGE else None
        if method.startswith(_CLIENT_ASKS):
            self.state.client_side = side
            return True
        if method.startswith(_SERVER_ASKS):
            return False
        return side == self.state.client_side if side and self.state.client_side else None

    def _emit(self, step: ParsedStep) -> str:
        step.timestamp, step.server = self._time, self._server or self.state.server
        return self.sink.emit(step)

    def _slot(self, request_id: object) -> str:
        return f"{self._server} {isinstance(request_id, str)} {identifier(request_id)}"

    def _call_key(self, content: str) -> str:
        self.state.calls += 1
        return f"call {self.source_id} {self.state.calls} {self.sink.mark(content)}"

    def _request(self, method: str, message: Json, from_client: bool | None) -> None:
        state, params = self.state, obj(message.get("params"))
        if method == "notifications/cancelled" and from_client is not False:
            self._cancel(params)
        if method.startswith("notifications/tasks"):
            self._task_status(params)
        if "id" not in message:
            return
        slot, request = self._slot(message["id"]), Request(method, identifier(message["id"]))
        # Either side may ping, but the client would not use an id that it is still waiting on.
        if from_client is False or (from_client is None and slot in state.from_client):
            remember(state.from_server, slot, True, _PENDING)
            return
        if method == "tools/call":
            self._call(request, params)
        elif method == "tasks/result":
            request = state.tasks.pop(string(params.get("taskId")), request)
        remember(state.from_client, slot, request, _PENDING)

    def _call(self, request: Request, params: Json) -> None:
        arguments = as_arguments(params.get("arguments"))
        value, request.tool = as_json(arguments), identifier(params.get("name")) or "unnamed"
        request.key = self._call_key(f"{request.id} {request.tool} {value}")
        step = ParsedStep("tool_call", "agent", value, request.key, tool=request.tool, call_id=request.id)
        request.event = self._emit(step)

    def _cancel(self, params: Json) -> None:
        call = self.state.from_client.get(self._slot(params.get("requestId")))
        if call and call.key and not call.has_ended:
            call.has_ended = True
            verdict = Verdict("interrupted", basis="notifications/cancelled")
            self._end(call, verdict, string(params.get("reason")), RETURNED)

    def _response(self, message: Json, from_client: bool | None) -> None:
        state, slot, result = self.state, self._slot(message.get("id")), obj(message.get("result"))
        if from_client is None and slot in state.from_server:
            from_client = slot not in state.from_client or not result or not _CLIENT_ANSWERS.isdisjoint(result)
        if from_client:
            state.from_server.pop(slot, None)
            return
        info = obj(result.get("serverInfo") or obj(result.get("_meta")).get("io.modelcontextprotocol/serverInfo"))
        state.server = identifier(info.get("name")) or state.server
        request = state.from_client.pop(slot, None)
        if request is None and _is_step(message):
            request = Request("tools/call", identifier(message.get("id")), self._call_key("result"))
        if request and request.key:
            self._answer(request, message.get("error"), result)
        self._task_status(obj(result.get("task")) or result)

    def _task_status(self, task: Json) -> None:
        """Since protocol 2026-07-28 a task's status carries its result. Before, `tasks/result` fetched that."""
        call, status = self.state.tasks.get(string(task.get("taskId"))), task.get("status")
        if call is None or call.has_ended:
            return
        if status in ("completed", "failed") and (task.get("error") or task.get("result")):
            result = obj(task.get("result"))
            self._answer(call, task.get("error"), result | {"isError": True} if status == "failed" else result)
        elif status in ("failed", "cancelled"):
            verdict = Verdict("error" if status == "failed" else "interrupted", basis=f"task status={status}")
            self._end(call, verdict, string(task.get("statusMessage")), RETURNED)
        else:
            return
        call.has_ended = True

    def _answer(self, call: Request, error: object, result: Json) -> None:
        weight = SETTLED if call.has_ended else RETURNED
        handle = result if result.get("resultType") == "task" else obj(result.get("task"))
        if error is not None:
            self._end(call, Verdict("error"), string(obj(error).get("message")) or as_json(error), weight)
        elif task := identifier(handle.get("taskId")):
            remember(self.state.tasks, task, call, _PENDING)
            self._end(call, Verdict("ok", running=True), as_json(result), RUNNING)
        elif result.get("resultType") == "input_required":
            self._end(call, Verdict("no_result", basis="resultType=input_required"), as_json(result), weight)
        else:
            text = result_text(result) if "content" in result else as_json(result)
            self._end(call, self._judge(result), text, weight)

    def _judge(self, result: Json) -> Verdict:
        return Verdict("error" if result.get("isError") else "ok")

    def _end(self, call: Request, verdict: Verdict, text: str, weight: int) -> None:
        self._emit(result_step(verdict, text, call.key, call.event, call.tool, call.id, weight))
