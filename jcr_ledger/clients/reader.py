"""The contract between a reader and the code that records its steps.

A reader sees redacted records in file order and emits only what they show so far. Whatever it must
remember goes in its state, which is stored with each snapshot and so holds no free text. Reading a
file in any number of parts therefore gives the same steps as reading it whole.
"""

import re
from collections.abc import Iterator
from hashlib import blake2b, sha256
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar

import msgspec

from jcr_ledger.clients.lines import LineRole, RecordLabel, Rewrite
from jcr_ledger.clients.records import Json, Parsed, as_json, identifier, parse_line, timestamp, word
from jcr_ledger.record.texts import Detail

# What a reader raises on meeting a record that is valid JSON but not of the form that its type promises.
SHAPE_ERRORS = (AttributeError, KeyError, TypeError, IndexError, RecursionError)


class Tokens(NamedTuple):
    input: int | None
    output: int | None
    cache_read: int | None
    cache_write: int | None


class ParsedStep(msgspec.Struct, gc=False):
    """One thing that happened. Steps that share a `key` and a `weight` are copies of each other."""

    intent: str
    actor: str
    value: str | None = None
    key: str | None = None
    timestamp: str | None = None
    agent: str | None = None
    parent: str | None = None
    tool: str | None = None
    server: str | None = None
    call_id: str | None = None
    weight: int | None = None
    outcome: str | None = None
    exit_code: int | None = None
    decided_by: str | None = None
    basis: str | None = None
    mode: str | None = None
    model: str | None = None
    tokens: Tokens | None = None
    relayed: bool = False
    cwd: str | None = None
    details: list[Detail] | None = None
    data: Json | None = None
    # The line that holds the value, if it is not the one being read. See `Sink.hold`.
    line: int | None = None


class Verdict(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """How a call ended, and who decided. No decider means that this record does not say."""

    outcome: str
    decided_by: str | None = None
    basis: str | None = None
    exit_code: int | None = None
    running: bool = False
    http_status: int | None = None


class Sink(Protocol):
    # See `Client.project_of`.
    project: str | None

    def emit(self, step: ParsedStep) -> str:
        """Record a step, and return its event id."""

    def mark(self, text: str) -> str:
        """A short keyed digest, by which state and keys can know a text without holding it."""

    def recall(self, event_id: str) -> str | None:
        """The text of a `folder` step from an earlier import, if it was kept. For a reader that resumes."""

    def hold(self, text: str) -> int:
        """Keep a text that only a later line can show to be a step. Return the number of its line, for the state."""

    def held(self, line: int) -> str:
        """That text again. Empty if an earlier import read the line, and it was erased or never kept."""


class Identity(NamedTuple):
    """Which source a file is. It is `guessed` where different files can open in the same way."""

    session: str
    agent: str | None = None
    segment: str = ""
    guessed: bool = False


State = TypeVar("State", bound=msgspec.Struct)


class NoState(msgspec.Struct):
    """For a reader that remembers nothing."""


class Reader(Generic[State]):
    format: ClassVar[str]
    client: ClassVar[str]
    state_type: type[State]
    # Earlier versions of the format whose saved state this reader can go on from. A source that cannot be reread,
    # and has the state of any other, is read anew from its start when it grows.
    resumes_versions: ClassVar[tuple[int, ...]] = ()

    def __init__(self, identity: Identity, source_id: str, state: str | None, sink: Sink) -> None:
        self.identity = identity
        self.source_id = source_id
        self.sink = sink
        self.state = msgspec.json.decode(state or "{}", type=self.state_type)

    @classmethod
    def parse(cls, line: bytes) -> Parsed:
        return parse_line(line)

    @classmethod
    def is_unfinished(cls, last_line: bytes) -> bool:
        """Whether a last line with no LF is still being written."""
        parsed = cls.parse(last_line)
        return parsed.damage is not None or (not parsed.records and bool(last_line.strip()))

    @classmethod
    def recognises(cls, record: Json) -> bool:
        return False

    @classmethod
    def identify(cls, records: Iterator[Json], name: str) -> Identity:
        """Tell the source from its records. `name`, the file's stem, only settles what they leave open."""
        raise NotImplementedError

    @classmethod
    def label(cls, record: Json) -> RecordLabel:
        """By which `diff` names a line, and knows it again after an edit."""
        kind = word(record.get("subtype") or record.get("type"))
        return RecordLabel(identifier(record.get("uuid")), kind, timestamp(record.get("timestamp", record.get("time"))))

    @classmethod
    def role_of(cls, record: Json) -> LineRole:
        """Whether the record is part of the conversation, whose messages `branch` counts."""
        is_message = record.get("type", record.get("role")) in ("user", "assistant")
        return LineRole.MESSAGE if is_message else LineRole.OTHER

    @classmethod
    def housekeeping(cls, rewrite: Rewrite) -> str | None:
        """What the client was probably doing, if the rewrite has the shape of one of its habits."""
        return None

    @classmethod
    def is_rewind(cls, record: Json) -> bool:
        """Whether the record says that the client itself has just taken earlier lines out of the file."""
        return False

    @classmethod
    def is_summary(cls, record: Json) -> bool:
        """Whether the record retells the session so far, as a compaction or a recap does. An erasure keeps it out."""
        return False

    def read(self, record: Json) -> tuple[str, bool]:
        """Emit the record's steps. Return its type, and whether that type is known."""
        raise NotImplementedError

    def pause(self) -> None:
        """No record follows for now. Let go of the last one, which may be huge."""

    def saved_state(self) -> str:
        return as_json(self.state)


class UnreadReader(Reader[NoState]):
    """For a source that is kept, but has no steps."""

    state_type = NoState

    @classmethod
    def parse(cls, line: bytes) -> Parsed:
        return Parsed([])

    @classmethod
    def is_unfinished(cls, last_line: bytes) -> bool:
        return False


UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_UNIQUE = re.compile(rf"[A-Za-z0-9]{{16}}|{UUID.pattern}|^call_(?=.*[a-z])(?=.*\d)[a-z0-9]{{8}}$")


def is_unique(source_id: str | None) -> bool:
    """Whether an id is random enough to mean one thing everywhere. Some backends count from `call_0`."""
    if source_id is None:
        return False
    ends_at_random = len(source_id) >= 16 and source_id[-16:].isalnum()
    is_uuid = len(source_id) == 36 and source_id.count("-") == 4
    # The two usual forms first, which spares nearly every id the search.
    return ends_at_random or is_uuid or _UNIQUE.search(source_id) is not None


def stored_key(key: str) -> str:
    """A step's key as its event holds it."""
    return blake2b(key.encode(), digest_size=8).hexdigest()


def digest_of(*records: Any) -> str:
    """Names a source that has no id, whatever the spacing of its JSON."""
    return sha256(msgspec.json.encode(records, order="sorted")).hexdigest()[:16]


Value = TypeVar("Value")


def remember(memory: dict[str, Value], key: str, value: Value, limit: int) -> None:
    """Keep the newest `limit` entries, so that state stays small however long the source is."""
    memory.pop(key, None)
    memory[key] = value
    if len(memory) > limit:
        del memory[next(iter(memory))]
