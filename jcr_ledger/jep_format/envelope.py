"""The event of an archive, ours or jep-claude-replay's: its hash and its signature.

Both cover the canonical JSON of the event with `signature` blanked. For the hash, `event_hash` is null too.
"""

from collections.abc import Iterable, Iterator

from jcr_ledger.jep_format.lines import Json, canonical, digest
from jcr_ledger.trust.keyring import Keyring

BLANK = {"alg": None, "kid": None, "value": None}
SEAL = "seal"


def signed_bytes(event: Json) -> bytes:
    covered = {key: value for key, value in event.items() if not key.startswith("_")}
    if isinstance(covered.get("signature"), dict):
        covered["signature"] = BLANK
    return canonical(covered)


def hash_of(event: Json) -> str:
    return digest(signed_bytes({**event, "event_hash": None}))


def is_signed(event: Json) -> bool:
    return isinstance(signature := event.get("signature"), dict) and bool(signature.get("value"))


def kid_of(signature: object) -> str:
    return str(signature.get("kid")) if isinstance(signature, dict) else ""


def signed(events: Iterable[Json], keyring: Keyring, alg: str | None = None) -> Iterator[Json]:
    for event in events:
        yield {**event, "signature": keyring.sign(signed_bytes(event), alg)}


def as_lines(records: Iterable[Json]) -> Iterator[bytes]:
    return (canonical(record) + b"\n" for record in records)


def ours(event: Json) -> Json:
    """The fields that only an event from one of our ledgers has."""
    extensions = event.get("ext")
    fields = extensions.get("jcr_ledger") if isinstance(extensions, dict) else None
    return fields if isinstance(fields, dict) else {}


def seal_of(event: Json) -> Json | None:
    """What a seal says of the events before it, if this is one."""
    data = ours(event).get("data")
    return data if event.get("intent") == SEAL and isinstance(data, dict) else None


def for_pack(event: Json) -> Json:
    """A seal that says it is in a pack, to be signed anew. Any other event is left as it is."""
    if (seal := seal_of(event)) is None:
        return event
    fields = {**ours(event), "data": {**seal, "in_pack": True}}
    event = {**event, "ext": {**event["ext"], "jcr_ledger": fields}}
    return {**event, "event_hash": hash_of(event)}
