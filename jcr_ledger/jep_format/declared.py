"""The declared event, in jep-runtime's envelope.

    event_hash = hex(SHA-256(compact UTF-8 JSON of every other field, with sorted keys and NFC strings))

This is not RFC 8785: numbers are written as Python writes them.
"""

import json
import unicodedata
from hashlib import sha256
from typing import Any, Literal

import msgspec

from jcr_ledger.jep_format.lines import Json

Verb = Literal["J", "D", "T", "V"]


class Declared(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    event_id: str
    event_type: Verb
    actor: str
    subject: str
    agent_id: str | None
    session_id: str
    delegation_chain: list[str]
    authority_scope: Json
    intent: Json
    justification: str
    previous_event_hash: str | None
    event_hash: str
    nonce: str
    timestamp: int
    profile: str
    credential_reference: str | None
    verification_state: Json

    def as_json(self) -> Json:
        return dict(sorted(msgspec.structs.asdict(self).items()))

    def line(self) -> bytes:
        return _compact(self.as_json()) + b"\n"

    def hashed_bytes(self) -> bytes:
        return _compact({name: value for name, value in self.as_json().items() if name != "event_hash"})

    def credential_bytes(self) -> bytes:
        """What a credential can sign: all that the hash covers, but for the credential itself."""
        return msgspec.structs.replace(self, credential_reference=None).hashed_bytes()

    def own_hash(self) -> str:
        return sha256(self.hashed_bytes()).hexdigest()


def is_declared(event: Json) -> bool:
    """Which of the two envelopes an event has."""
    declared = {"agent_id", "justification", "profile", "credential_reference"} & event.keys()
    return len(declared) > len({"verb", "ext", "ext_crit", "validation_result"} & event.keys())


def as_declared(record: object) -> Declared:
    """Raises msgspec.ValidationError, which names the field at fault."""
    return msgspec.convert(record, Declared)


def normalised(value: Any) -> Any:
    if isinstance(value, dict):
        return {normalised(key): normalised(each) for key, each in value.items()}
    if isinstance(value, list):
        return [normalised(each) for each in value]
    return unicodedata.normalize("NFC", value) if isinstance(value, str) else value


def _compact(value: Json) -> bytes:
    return json.dumps(normalised(value), sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()
