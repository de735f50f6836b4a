"""From a line of bytes to the JSON records on it, and from those to values of a known type."""

import gc
import json
import re
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from jcr_ledger.record.event import utc_text

Json = dict[str, Any]

MAX_IDENTIFIER = 200
MAX_DEPTH = 256

_decode = msgspec.json.Decoder().decode
_encode = msgspec.json.Encoder().encode
_lenient = json.JSONDecoder(strict=False)

_SURROGATES = re.compile(r"\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(\\u[dD][89a-fA-F]\w\w)")
_PADDING = re.compile(r"[\s\ufeff]*")
_NULS = re.compile(r"[\0\s]+")
_OBJECT_START = re.compile(r'\{\s*"')
# After damage, an object with one of these is a record and not a part of the torn one.
_RECORD_KEYS = frozenset({"sessionId", "session_id", "payload", "jsonrpc", "direction", "leafUuid", "call_id"})
_DIGITS = re.compile(r"-?[0-9]{1,15}")
_TOO_LARGE = 1 << 40
_MAX_ATTEMPTS = 50
_TOO_DEEP = f"nested more than the limit of {MAX_DEPTH} levels"


class Parsed(NamedTuple):
    records: list[Json]
    damage: str | None = None


def parse_line(line: bytes) -> Parsed:
    """Every record that the line holds. Damage to one part of it does not cost the rest."""
    try:
        value = _decode(line)
        parsed = Parsed([value]) if type(value) is dict else _records_of(value)
    except RecursionError:
        return Parsed([], _TOO_DEEP)
    except (ValueError, msgspec.DecodeError):
        parsed = _salvage(line)
    # Where Python's own limit falls depends on the caller, and one line must always read the same.
    if len(line) > 2 * MAX_DEPTH and _is_too_deep(parsed.records):
        return Parsed([], _TOO_DEEP)
    return parsed


def _is_too_deep(records: list[Json]) -> bool:
    level: list[Any] = records
    for _ in range(MAX_DEPTH + 1):
        # The values of every object and array on one level, without a loop in Python.
        level = gc.get_referents(*level)
        if not level:
            return False
    return True


def _records_of(value: Any) -> Parsed:
    values = value if isinstance(value, list) else [value]
    records = [record for record in values if isinstance(record, dict)]
    return Parsed(records, None if len(records) == len(values) else "not a JSON object")


def _salvage(line: bytes) -> Parsed:
    # Half a surrogate pair is valid JSON but not valid text.
    text = _SURROGATES.sub(lambda match: "\\ufffd" if match[1] else match[0], line.decode(errors="replace"))
    records: list[Json] = []
    damage, at, failures = None, 0, 0
    while (at := _skip(_PADDING, text, at)) < len(text) and failures < _MAX_ATTEMPTS:
        if text[at] == "\0":
            damage, at = damage or "NUL bytes", _skip(_NULS, text, at)
            continue
        try:
            value, at = _lenient.raw_decode(text, at)
        except RecursionError:
            return Parsed([], _TOO_DEEP)
        except ValueError:
            damage = damage or ("cut-off or malformed JSON" if text[at] in "{[" else "not JSON")
            restart = _OBJECT_START.search(text, at + 1)
            at = restart.start() if restart else len(text)
            failures += 1
            continue
        if not failures:
            found = _records_of(value)
            records += found.records
            damage = damage or found.damage
        elif isinstance(value, dict) and _RECORD_KEYS & value.keys() and not text.startswith((",", "}", "]"), at):
            records.append(value)
    return Parsed(records, damage)


def _skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    match = pattern.match(text, at)
    return match.end() if match else at


def obj(value: Any) -> Json:
    return value if type(value) is dict else {}


def objects(value: Any) -> list[Json]:
    return [item for item in value if type(item) is dict] if type(value) is list else []


def string(value: Any) -> str:
    return value if type(value) is str else ""


def identifier(value: Any) -> str | None:
    """An id or a name, fit to go in an event."""
    if type(value) is str:
        return value[:MAX_IDENTIFIER].replace("\0", "\N{SYMBOL FOR NULL}") or None
    if type(value) is float and value.is_integer():
        value = int(value)
    return str(value)[:MAX_IDENTIFIER] if type(value) is int else None


def integer(value: Any) -> int | None:
    """A count or a code. The bound keeps it exact in JSON, and any sum of them inside SQLite's range."""
    if type(value) is int:
        return value if -_TOO_LARGE < value < _TOO_LARGE else None
    if (type(value) is float and value.is_integer()) or (type(value) is str and _DIGITS.fullmatch(value)):
        return integer(int(value))
    return None


_is_word = lru_cache(maxsize=1024)(re.compile(r"[\w:./-]+").fullmatch)


def word(value: Any) -> str | None:
    """A value from one of the source's own enumerations. Anything longer is free text, which events never hold."""
    return value if type(value) is str and len(value) <= 60 and _is_word(value) else None


_UTC_TEXT = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", re.ASCII)


def timestamp(value: Any) -> str | None:
    """An ISO 8601 time, or seconds or milliseconds since 1970. A time with no zone is taken as UTC."""
    try:
        if type(value) is str:
            if _UTC_TEXT.fullmatch(value):
                return value
            moment = datetime.fromisoformat(value)
            return utc_text(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
        if type(value) in (int, float):
            return utc_text(datetime.fromtimestamp(value / 1000 if value > 1e11 else value, UTC))
    except (ValueError, OverflowError, OSError):
        pass
    return None


def as_json(value: Any) -> str:
    return _encode(value).decode()


def as_arguments(value: Any) -> Json:
    """A call's input as an object, whether it came as one, as JSON text, or as plain text such as a patch."""
    if type(value) is str and value.lstrip().startswith("{"):
        parsed = parse_line(value.encode())
        if len(parsed.records) == 1 and not parsed.damage:
            return parsed.records[0]
    if type(value) is dict:
        return value
    return {} if value is None else {"input": value}


def text_of(content: Any) -> str:
    """The readable text of a message or a result: a string, or a list of blocks."""
    if type(content) is str:
        return content
    if type(content) is not list:
        return "" if content is None else as_json(content)
    return "\n".join(_block_text(block) for block in content)


def _block_text(block: Any) -> str:
    if type(block) is not dict:
        return block if type(block) is str else as_json(block)
    if type(text := block.get("text")) is str:
        return text
    kind = block.get("type")
    if kind in ("image", "input_image", "local_image", "audio", "document", "encrypted_content"):
        return f"[{kind.replace('_', ' ')}]"
    return as_json(block)
