"""Turning the bytes that pass through `proxy` into spooled lines, in a thread of its own.

Each line has a `type`: `start`, `message`, `text` (anything that is not JSON-RPC), `gap` or `exit`.
"""

import json
import os
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import NamedTuple

from jcr_ledger.errors import LedgerError
from jcr_ledger.places import Places
from jcr_ledger.sources import spool
from jcr_ledger.sources.spool_lines import MAX_MESSAGE, Json, LineMaker, only, stamped

TO_SERVER, TO_CLIENT = "client_to_server", "server_to_client"

# How far recording may fall behind the traffic before it leaves a gap, in bytes each way.
MAX_BACKLOG = 2 * MAX_MESSAGE
_MAX_TEXT = 1 << 20
_FINISH_SECONDS = 10


class _Block(NamedTuple):
    time: float
    direction: str
    data: bytes
    # How many bytes were dropped just before these.
    lost: int


class _Stream:
    """Cuts one direction into records."""

    def __init__(self, direction: str) -> None:
        self._direction = direction
        self._line, self._text, self._lost = bytearray(), bytearray(), 0

    def feed(self, data: bytes, lost: int = 0) -> Iterator[Json]:
        self._lost += lost
        *whole, rest = data.split(b"\n")
        for end in whole:
            self._line += end
            yield from self._end_line()
        self._line += rest
        if len(self._line) > MAX_MESSAGE:
            self._lost, self._line = self._lost + len(self._line), bytearray()

    def close(self, lost: int) -> Iterator[Json]:
        self._lost += lost
        if self._line or self._lost:
            yield from self._end_line()
        yield from self._end_text()

    def _end_line(self) -> Iterator[Json]:
        line, self._line = self._line, bytearray()
        message = None if self._lost else _message_in(line)
        if message is None and (self._lost or len(line) > _MAX_TEXT):
            # A piece of a line is not kept: half a secret would get past the redactor.
            yield {"type": "gap", "direction": self._direction, "bytes": self._lost + len(line)}
            self._lost = 0
        elif message is None:
            # Kept together up to the next message, so that the redactor sees a private key whole.
            self._text += line + b"\n"
            if len(self._text) > _MAX_TEXT:
                yield from self._end_text()
        else:
            yield from self._end_text()
            yield {"type": "message", "direction": self._direction, "message": message}

    def _end_text(self) -> Iterator[Json]:
        text, self._text = self._text.decode(errors="replace"), bytearray()
        if text.strip():
            yield {"type": "text", "direction": self._direction, "text": text}


def _message_in(line: bytearray) -> Json | list[Json] | None:
    try:
        value = json.loads(line.decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError):
        return None
    batch = value if isinstance(value, list) else [value]
    return value if batch and all(isinstance(each, dict) and "jsonrpc" in each for each in batch) else None


class Tap:
    """`saw` never waits and never fails. Whatever goes wrong in recording is told to `on_fault`, once."""

    def __init__(self, places: Places, on_fault: Callable[[str], None]) -> None:
        self._places, self._on_fault = places, on_fault
        self.session = f"mcp-{os.urandom(8).hex()}"
        self._queue = SimpleQueue[_Block | int]()
        self._thread = Thread(target=self._record_all, daemon=True)
        self._command: Sequence[str] = ()
        # Bytes by direction. Each count has one thread that writes it, so they need no lock.
        self._queued, self._taken, self._dropped = Counter[str](), Counter[str](), Counter[str]()
        self._maker: LineMaker | None = None
        self._file_times: list[int | None] = []
        self._unwritten = 0
        self._faults: set[str] = set()

    def start(self, command: Sequence[str]) -> None:
        self._command = command
        self._thread.start()

    def saw(self, direction: str, data: bytes) -> None:
        if self._queued[direction] - self._taken[direction] > MAX_BACKLOG:
            self._dropped[direction] += len(data)
        else:
            self._queued[direction] += len(data)
            self._queue.put(_Block(time.time(), direction, data, self._dropped.pop(direction, 0)))

    def finish(self, status: int) -> None:
        self._queue.put(status)
        self._thread.join(_FINISH_SECONDS)
        if self._thread.is_alive():
            self._on_fault(f"recording was more than {_FINISH_SECONDS} s behind when the server ended")

    def _record_all(self) -> None:
        self._write(time.time(), [{"type": "start", "command": list(self._command)}], 0)
        streams = {direction: _Stream(direction) for direction in (TO_SERVER, TO_CLIENT)}
        while isinstance(block := self._queue.get(), _Block):
            self._write(block.time, list(streams[block.direction].feed(block.data, block.lost)), len(block.data))
            self._taken[block.direction] += len(block.data)
        rest = [record for direction, each in streams.items() for record in each.close(self._dropped[direction])]
        self._write(time.time(), [*rest, {"type": "exit", "status": block}], 0)

    def _write(self, moment: float, records: list[Json], size: int) -> None:
        if not records:
            return
        if self._unwritten:
            records.insert(0, {"type": "gap", "bytes": self._unwritten})
        try:
            maker = self._line_maker()
            lines = [maker.line(self._dated(record, moment), partial(_outline, maker)) for record in records]
            spool.append(self._places.spool, "mcp-proxy", self.session, b"".join(lines))
            self._unwritten = 0
        except Exception as error:
            self._unwritten += size
            # Only these two are sure not to quote the traffic.
            fault = str(error) if isinstance(error, LedgerError | OSError) else type(error).__name__
            if fault not in self._faults:
                self._faults.add(fault)
                self._on_fault(fault)

    def _dated(self, record: Json, moment: float) -> Json:
        is_call = only(record.get("message"), "method").get("method") == "tools/call"
        folder = {"cwd": str(Path.cwd())} if is_call else {}
        return stamped({**record, **folder}, moment, session_id=self.session)

    def _line_maker(self) -> LineMaker:
        """A server can run for days, so a new pattern or an erased value must not need a restart."""
        files = (self._places.config, self._places.erased_values)
        changed = [path.stat().st_mtime_ns if path.exists() else None for path in files]
        if self._maker is None or changed != self._file_times:
            self._maker, self._file_times = LineMaker(self._places.plain), changed
        return self._maker


def _outline(maker: LineMaker, record: Json) -> Json:
    kept = only(record, "type", "direction", "bytes", "status")
    if message := record.get("message"):
        batch = message if isinstance(message, list) else [message]
        kept["message"] = [_message_outline(maker, each) for each in batch]
    return kept


def _message_outline(maker: LineMaker, message: Json) -> Json:
    """What pairs a reply with its call and tells how it ended."""
    from jcr_ledger.clients.records import obj, string, text_of

    kept = {**only(message, "id", "method"), "jsonrpc": "2.0"}
    params, result = obj(message.get("params")), obj(message.get("result"))
    if message.get("method") == "tools/call":
        kept["params"] = {**only(params, "name"), "arguments": maker.preview_of_input(params.get("arguments", {}))}
    elif ids := only(params, "requestId", "taskId"):
        kept["params"] = ids
    if "error" in message:
        kept["error"] = {"message": maker.preview(string(obj(message["error"]).get("message")))}
    elif "result" in message:
        server = result.get("serverInfo") or obj(result.get("_meta")).get("io.modelcontextprotocol/serverInfo")
        kept["result"] = {
            **only(result, "isError", "resultType"),
            "serverInfo": only(server, "name"),
            "task": only(result.get("task"), "taskId"),
            "content": maker.preview(text_of(result.get("content"))),
        }
    return kept
