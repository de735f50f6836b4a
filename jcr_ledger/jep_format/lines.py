"""JSON that is hashed: read strictly, since a lenient parser loses the evidence of an edit, and written canonically."""

import json
import math
from collections import Counter
from collections.abc import Iterator
from hashlib import sha256
from typing import Any, NamedTuple

import msgspec
import rfc8785

from jcr_ledger.errors import InputError

Json = dict[str, Any]

BOM = b"\xef\xbb\xbf"
MAX_DEPTH = 100
MAX_LINES = 1_000_000

_SHARED_FIELDS = frozenset({
    "actor", "authority_scope", "delegation_chain", "event_hash", "event_id", "event_type", "intent", "nonce",
    "previous_event_hash", "session_id", "subject", "timestamp", "verification_state",
})  # fmt: skip
_encode = msgspec.json.Encoder(order="sorted").encode


def is_event(record: Json) -> bool:
    """Whether a record is a J/D/T/V event of either envelope, even one that has lost some of its fields."""
    return len(_SHARED_FIELDS & record.keys()) >= 8


class Line(NamedTuple):
    """`record` is None if the line is no JSON object. With a duplicate key, it is what a lenient parser sees."""

    number: int
    raw: bytes
    record: Json | None
    code: str | None = None
    detail: str = ""


def read_line(raw: bytes, number: int = 1) -> Line:
    duplicates: list[str] = []

    def as_object(pairs: list[tuple[str, Any]]) -> Json:
        record = dict(pairs)
        if len(record) < len(pairs):
            duplicates.append(Counter(key for key, _ in pairs).most_common(1)[0][0])
        return record

    try:
        record = json.loads(raw.decode(), object_pairs_hook=as_object, parse_float=_finite, parse_constant=_finite)
        if not isinstance(record, dict):
            raise ValueError("it is some other JSON value")
        if raw.count(b"{") + raw.count(b"[") > MAX_DEPTH and _is_too_deep(record):
            raise RecursionError
        _encode(record)  # Half a surrogate pair parses, but has no UTF-8 form to hash.
    except RecursionError:
        return Line(number, raw, None, "malformed_line", f"it is nested more than {MAX_DEPTH} deep")
    except ValueError as error:
        cause = f"{error.msg}: column {error.colno}" if isinstance(error, json.JSONDecodeError) else str(error)
        return Line(number, raw, None, "malformed_line", f"not a JSON object ({cause[:100]})")
    if duplicates:
        return Line(number, raw, record, "duplicate_key", f"the key {duplicates[0]!r} is given twice")
    return Line(number, raw, record)


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a finite number")
    return number


def _is_too_deep(record: Json) -> bool:
    level: list[Any] = [record]
    for _ in range(MAX_DEPTH):
        inside = (each.values() if isinstance(each, dict) else each for each in level)
        level = [value for values in inside for value in values if isinstance(value, dict | list)]
    return bool(level)


def read_lines(content: bytes) -> Iterator[Line]:
    if content.count(b"\n") > MAX_LINES:
        raise InputError(f"it has more than the limit of {MAX_LINES:,} lines")
    for number, raw in enumerate(content.removeprefix(BOM).split(b"\n"), 1):
        if raw.strip():
            yield read_line(raw, number)


def canonical(value: Any) -> bytes:
    """RFC 8785, but with keys in code point order, as jep-claude-replay has them. Ours sort alike either way."""
    return _encode(_with_canonical_numbers(value))


def _with_canonical_numbers(value: Any) -> Any:
    if type(value) is dict:
        return {key: _with_canonical_numbers(each) for key, each in value.items()}
    if type(value) is list:
        return [_with_canonical_numbers(each) for each in value]
    return msgspec.Raw(rfc8785.dumps(value)) if type(value) is float else value


def digest(content: bytes) -> str:
    return f"sha256:{sha256(content).hexdigest()}"
