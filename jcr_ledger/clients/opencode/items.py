"""A session's objects as the lines that the ledger keeps. They are the same from the database and from JSON files.

    {"opencode": "session", "session": {…}, "root": ID}
    {"opencode": "fork", "origin": ID}
    {"opencode": "message", "id": ID, "message": {…}}
    {"opencode": "part", "id": ID, "of": {…}, "part": {…}}
    {"opencode": "output", "id": ID, "text": "…"}

`of` repeats what never changes of a part's message, so that a part can be read by itself. What opencode rewrites
all the time is left out, or each import would keep the line again: running totals, and text that is still arriving.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from jcr_ledger.clients.contract import DeletedItem
from jcr_ledger.clients.reader import Identity
from jcr_ledger.clients.records import Json, as_json, obj, parse_line, string

Item = tuple[str, bytes]

_IDS = ("id", "sessionID", "messageID")
_OUTPUT_FILE = re.compile(r"tool-output[\\/](tool_\w+)\Z")
_MAX_OUTPUT = 16 << 20
_SESSION_FIELDS = ("id", "parentID", "directory", "title", "version", "permission")


class Stored(NamedTuple):
    """A message or a part."""

    id: str
    # The bytes, if they are no JSON object.
    data: Json | bytes
    is_deleted: bool = False

    @classmethod
    def of(cls, stored_id: str, raw: bytes) -> "Stored":
        records, damage = parse_line(raw)
        return cls(stored_id, raw if damage or len(records) != 1 else records[0])


def milliseconds(value: object) -> int:
    return value if type(value) is int else 0


def created(data: Json | bytes) -> int:
    return milliseconds(obj(obj(data).get("time")).get("created"))


def identity_of(session_id: str, parents: Mapping[str, str | None]) -> Identity:
    """A child session is a subagent of the one at the top."""
    chain = [session_id]
    while (parent := parents.get(chain[-1])) and parent not in chain:
        chain.append(parent)
    return Identity(chain[-1], session_id if len(chain) > 1 else None)


def session_item(session: Json, identity: Identity) -> Item:
    kept = {name: session[name] for name in _SESSION_FIELDS if session.get(name) is not None}
    kept["time"] = {"created": created(session)}
    return "session", _line({"opencode": "session", "session": kept, "root": identity.session})


def fork_item(origin: str | None) -> Item:
    """None if the session that was copied has been deleted."""
    return "fork", _line({"opencode": "fork", "origin": origin})


def last_copied(session: Json, messages: Iterable[Stored]) -> int | None:
    """A fork names no origin, but its copied messages keep their times, and so are older than it is."""
    return max((time for each in messages if 0 < (time := created(each.data)) < created(session)), default=None)


def replies_before(messages: list[Stored]) -> int:
    """The time of the newest reply. Each earlier one is over, even if opencode was killed before it could say so."""
    return max((created(each.data) for each in messages if obj(each.data).get("role") == "assistant"), default=0)


def message_items(message: Stored, parts: Iterable[Stored], newest_reply: int) -> Iterator[Item]:
    """A reply's own line comes after its parts, because it tells how the reply ended."""
    data = _without(obj(message.data), *_IDS)
    is_reply = data.get("role") == "assistant"
    has_ended = "completed" in obj(data.get("time")) or "error" in data
    is_over = not is_reply or has_ended or message.is_deleted or created(data) < newest_reply
    if not is_reply:
        # A prompt's summary holds the changes of its whole turn so far.
        yield _item(message, {"opencode": "message", "id": message.id, "message": _without(data, "summary")})
    context = {
        "id": message.id,
        "role": data.get("role"),
        "created": created(data),
        "parentID": data.get("parentID"),
        "agent": data.get("agent") or data.get("mode"),
        "cwd": obj(data.get("path")).get("cwd"),
        "summary": data.get("summary") is True,
    }
    context, calls = {name: value for name, value in context.items() if value}, 0
    for part in parts:
        kept = _without(obj(part.data), *_IDS)
        line: Json = {"opencode": "part", "id": part.id, "of": context, "part": kept}
        if kept.get("type") == "tool":
            kept["state"], line["call"] = _settled_state(obj(kept.get("state"))), (calls := calls + 1)
        if is_over or not _is_arriving(kept):
            yield _item(part._replace(is_deleted=part.is_deleted or message.is_deleted), line)
    if is_reply and (is_over or obj(data.get("tokens")).get("output")):
        yield _item(message, {"opencode": "message", "id": message.id, "message": data})


def output_items(parts: Iterable[Stored], data_folder: Path) -> Iterator[Item]:
    """The whole of each output that opencode cut. It keeps those in files, for a week."""
    for part in parts:
        state = obj(obj(part.data).get("state"))
        named = _OUTPUT_FILE.search(string(obj(state.get("metadata")).get("outputPath")))
        if named and state.get("status") != "running":
            with suppress(OSError):
                if (file := data_folder / "tool-output" / named[1]).is_file() and file.stat().st_size <= _MAX_OUTPUT:
                    text = file.read_bytes().decode(errors="replace")
                    yield f"output {part.id}", _line({"opencode": "output", "id": part.id, "text": text})


def _is_arriving(part: Json) -> bool:
    if part.get("type") in ("text", "reasoning"):
        return "end" not in obj(part.get("time"))
    state = obj(part.get("state"))
    return state.get("status") == "pending" and not state.get("input")


def _settled_state(state: Json) -> Json:
    if state.get("status") == "running":
        # Each piece of output updates the rest, and in some releases the time too.
        child = string(obj(state.get("metadata")).get("sessionId"))
        return _without(state, "title", "metadata", "time") | ({"metadata": {"sessionId": child}} if child else {})
    return state | {"time": _without(obj(state.get("time")), "compacted")}


def _without(data: Json, *names: str) -> Json:
    return {name: value for name, value in data.items() if name not in names}


def _item(stored: Stored, record: Json) -> Item:
    # The reader reports a damaged object like any damaged line.
    line = b" ".join(stored.data.split()) + b"\n" if isinstance(stored.data, bytes) else _line(record)
    return DeletedItem(stored.id, line) if stored.is_deleted else (stored.id, line)


def _line(record: Json) -> bytes:
    return f"{as_json(record)}\n".encode()
