"""An event's columns, and the J/D/T/V object that they stand for.

    event_hash = "sha256:" + hex(SHA-256(canonical JSON of the object, with event_hash null))

Canonical JSON is RFC 8785. Every key is fixed ASCII and no value is a float, so structs whose
fields are declared in sorted order encode to exactly those bytes.
"""

import re
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any

import msgspec
import rfc8785
from msgspec.structs import astuple

from jcr_ledger.record.vocabulary import EVENT_FORMAT, EVENT_TYPES


class Event(msgspec.Struct, array_like=True, gc=False):
    """A row of the `events` table, without its `seq`. docs/format.md describes each column."""

    event_id: str
    session_id: str
    reading: int
    verb: str
    intent: str
    actor: str
    timestamp: str | None = None
    client: str | None = None
    agent_id: str | None = None
    parent_event_id: str | None = None
    tool_name: str | None = None
    mcp_server: str | None = None
    call_id: str | None = None
    step_key: str | None = None
    weight: int | None = None
    outcome: str | None = None
    exit_code: int | None = None
    decided_by: str | None = None
    basis: str | None = None
    permission_mode: str | None = None
    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    relayed: int | None = None
    source_id: str | None = None
    version: int | None = None
    line: int | None = None
    size: int | None = None
    data: str | None = None
    input_digest: bytes | None = None
    output_digest: bytes | None = None
    text_digest: bytes | None = None
    previous_event_hash: str | None = None
    event_hash: str = ""


COLUMNS: tuple[str, ...] = Event.__struct_fields__


class StoredEvent(Event, gc=False):
    """An event and its place in the ledger."""

    seq: int = 0


class _Authority(msgspec.Struct, omit_defaults=True, gc=False):
    basis: str | None = None
    decided_by: str | None = None
    permission_mode: str | None = None


class _Ours(msgspec.Struct, omit_defaults=True, gc=False):
    agent_id: str | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    call_id: str | None = None
    client: str | None = None
    data: msgspec.Raw | None = None
    exit_code: int | None = None
    format: int | None = None
    input_tokens: int | None = None
    line: int | None = None
    mcp_server: str | None = None
    model: str | None = None
    outcome: str | None = None
    output_tokens: int | None = None
    reading: int | None = None
    relayed: int | None = None
    size: int | None = None
    source_id: str | None = None
    step_key: str | None = None
    text_digest: str | None = None
    version: int | None = None
    weight: int | None = None


class _Envelope(msgspec.Struct, gc=False):
    actor: str
    authority_scope: _Authority
    delegation_chain: list[str]
    event_hash: str | None
    event_id: str
    event_type: str | None
    evidence_refs: tuple[()]
    ext: dict[str, _Ours]
    ext_crit: tuple[()]
    failure_code: None
    intent: str
    nonce: str
    parent_event_id: str | None
    previous_event_hash: str | None
    redacted_input_preview: None
    redacted_output_preview: None
    session_id: str
    signature: msgspec.Raw
    subject: str
    timestamp: str | None
    tool_input_digest: str | None
    tool_name: str | None
    tool_output_digest: str | None
    validation_result: msgspec.Raw
    verb: str
    verification_state: str


_UNSIGNED = msgspec.Raw(b'{"alg":null,"kid":null,"value":null}')
_VALID = msgspec.Raw(b'{"failure_codes":[],"valid":true,"warnings":[]}')
_NOT_AN_EVENT = (AttributeError, TypeError, ValueError, RecursionError, msgspec.MsgspecError)
_encode = msgspec.json.Encoder().encode
_encode_sorted = msgspec.json.Encoder(order="sorted").encode
# What nearly every `data` is, and plainly canonical.
_ONE_COUNT = re.compile(r'\{"[a-z0-9_]+":[1-9][0-9]{0,14}\}')
_STATES: dict[str | None, str] = {"ok": "passed", "error": "failed"}


def canonical_bytes(event: Event, event_hash: str | None = None) -> bytes:
    """The event as RFC 8785 JSON. With no `event_hash`, these are the bytes that are hashed."""
    e = event
    chain = ["Human"] if e.actor == "human" else []
    if e.parent_event_id is not None:
        chain.append(e.parent_event_id)
    if e.tool_name is not None:
        chain.append(e.tool_name)
    # Positional, because this runs three times for every event and keywords cost twice as much.
    ours = _Ours(
        e.agent_id, e.cache_read_tokens, e.cache_write_tokens, e.call_id, e.client,
        None if e.data is None else _embedded(e.data), e.exit_code, EVENT_FORMAT, e.input_tokens, e.line,
        e.mcp_server, e.model, e.outcome, e.output_tokens, e.reading, e.relayed, e.size, e.source_id, e.step_key,
        None if e.text_digest is None else "sha256:" + e.text_digest.hex(), e.version, e.weight,
    )  # fmt: skip
    envelope = _Envelope(
        e.actor, _Authority(e.basis, e.decided_by, e.permission_mode), chain, event_hash, e.event_id,
        EVENT_TYPES.get(e.verb), (), {"jcr_ledger": ours}, (), None, e.intent, e.event_id, e.parent_event_id,
        e.previous_event_hash, None, None, e.session_id, _UNSIGNED, e.tool_name or e.agent_id or e.session_id,
        e.timestamp, None if e.input_digest is None else "sha256:" + e.input_digest.hex(), e.tool_name,
        None if e.output_digest is None else "sha256:" + e.output_digest.hex(), _VALID, e.verb,
        _STATES.get(e.outcome, "unchecked"),
    )  # fmt: skip
    return _encode(envelope)


def _embedded(data: str) -> msgspec.Raw:
    # Unchecked text could close the object early and pass itself off as the next column.
    if not _ONE_COUNT.fullmatch(data) and canonical_json(msgspec.json.decode(data, type=dict)) != data:
        raise ValueError("the data column is not canonical JSON")
    return msgspec.Raw(data.encode())


def canonical_json(value: Any) -> str:
    """RFC 8785 for values whose keys are not ours to fix."""
    # Nearly all are a few counts. Those every sorting encoder writes alike, and `rfc8785` is slow.
    if isinstance(value, dict) and all(map(_is_count, value.items())):
        return _encode_sorted(value).decode()
    return rfc8785.dumps(value).decode()


def _is_count(field: tuple[object, object]) -> bool:
    name, value = field
    return type(name) is str and name.isascii() and type(value) is int and abs(value) < 1 << 53


def hash_event(event: Event) -> str:
    return "sha256:" + sha256(canonical_bytes(event)).hexdigest()


def holds_its_hash(event: Event) -> bool:
    """Whether a row, which may hold anything at all, is the event that its hash names."""
    try:
        # JSON spells a blob in base64, so one could hash like a column's text and yet not equal it in a query.
        msgspec.convert(astuple(event), Event, builtin_types=(bytes,))
        return hash_event(event) == event.event_hash
    except _NOT_AN_EVENT:
        return False


def all_hold_their_hashes(rows: list[Any]) -> bool:
    """As `holds_its_hash`, but much quicker for many rows. Each has the columns and then `seq`."""
    try:
        events = msgspec.convert(rows, list[StoredEvent], builtin_types=(bytes,))
        return [each.event_hash for each in events] == list(map(hash_event, events))
    except _NOT_AN_EVENT:
        return False


def seal(event: Event, previous_hash: str | None) -> str:
    """Chain the event to its predecessor, and return the chain's new head."""
    event.previous_event_hash = previous_hash
    event.event_hash = hash_event(event)
    return event.event_hash


def utc_text(moment: datetime) -> str:
    """The one spelling of a time in the ledger, which sorts as text."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
