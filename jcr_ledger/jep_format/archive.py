"""The layers of an archive. Failure codes are jep-claude-replay's, wherever it has one."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from types import NoneType

from jcr_ledger.jep_format.envelope import hash_of, is_signed, ours, seal_of, signed_bytes
from jcr_ledger.jep_format.lines import Json, Line
from jcr_ledger.jep_format.report import FileReport
from jcr_ledger.trust.findings import Fault
from jcr_ledger.trust.keyring import ED25519, Keyring

LAYERS = {
    "basic": "each event has its fields and its hash",
    "chain": "no event is missing or out of order",
    "signature": "each event is signed by a trusted key",
    "replay": "there are events, and a sealed archive ends at its seal",
    "evidence": "the files that events refer to match their digests",
    "policy": "no raw payload, and no preview without its digest",
}
# What an archive of either envelope can be found to have.
CHANGED = ("invalid_event_hash", "the event was changed after it was hashed")
UNCHAINED = ("broken_hash_chain", "the event before this one was removed, moved or replaced")
NO_SEAL = "This archive has no seal, so events cut from its end would not show"
REQUIRED = (
    "event_id", "session_id", "event_type", "verb", "actor", "subject", "intent", "delegation_chain",
    "previous_event_hash", "event_hash", "nonce", "timestamp", "authority_scope", "verification_state",
    "validation_result", "ext", "ext_crit",
)  # fmt: skip
_TYPES = {
    **dict.fromkeys(("event_id", "session_id", "nonce", "tool_name", "parent_event_id"), str),
    **dict.fromkeys(("delegation_chain", "ext_crit", "evidence_refs"), list),
}
_KNOWN_EXTENSIONS = ("jep_claude_replay.v0",)
_SIGNATURE_KEYS = ("alg", "kid", "value", "public_key")
_ROOTS = ("Human", "Claude", "MCP")

# The digest of a file that an event names. Raises PermissionError for one outside the archive's folder.
FileDigest = Callable[[str], str]
Numbered = Sequence[tuple[int, Json]]


def wrong_types(event: Json) -> list[str]:
    return [name for name, kind in _TYPES.items() if not isinstance(event.get(name), kind | NoneType)]


def readable(lines: Sequence[Line]) -> Numbered:
    """The events whose shape lets the later layers look at them. `basic` reports the rest."""
    return [(line.number, line.record) for line in lines if line.record and not wrong_types(line.record)]


def check_archive(
    lines: Sequence[Line], keyring: Keyring | None, demanded: Collection[str], file_digest: FileDigest
) -> FileReport:
    """Like jep-claude-replay, this checks `evidence` and `policy` in one of its archives only on demand."""
    events = readable(lines)
    report = FileReport("archive", any(ours(event) for _, event in events), layers=dict(LAYERS), events=len(lines))
    report.run("basic", (fault for line in lines for fault in basic(line)))
    report.run("chain", _chain(events))
    report.run("replay", _replay(events))
    if keyring:
        report.run("signature", _signatures(events, keyring))
    elif faults := list(_without_keyring(events, report.is_ours, "signature" in demanded)):
        report.run("signature", faults)
    if report.is_ours or "evidence" in demanded:
        report.run("evidence", _evidence(events, file_digest))
    if report.is_ours or "policy" in demanded:
        report.run("policy", _policy(events))
    if events and not report.is_ours:
        report.warnings.append(NO_SEAL)
    return report


def _at(number: int, event: Json, code: str, detail: str) -> Fault:
    event_id = event.get("event_id")
    return Fault(code, detail, event_id=event_id if isinstance(event_id, str) else None, line=number)


def basic(line: Line) -> Iterator[Fault]:
    number, event = line.number, line.record
    if line.code:
        yield _at(number, event or {}, line.code, line.detail)
    if event is None:
        return
    if missing := [name for name in REQUIRED if name not in event]:
        yield _at(number, event, "missing_required_field", f"it lacks {', '.join(missing)}")
    if event.get("event_hash") != hash_of(event):
        yield _at(number, event, *CHANGED)
    # The hash leaves these out, so anything could be written there.
    unhashed = [key for key in event if key.startswith("_")]
    if isinstance(signature := event.get("signature"), dict):
        unhashed += [f"signature.{key}" for key in signature if key not in _SIGNATURE_KEYS]
    if unhashed:
        yield _at(number, event, "unexpected_key", f"no hash covers the key {unhashed[0]!r}")
    if wrong := wrong_types(event):
        yield _at(number, event, "malformed_event", f"{wrong[0]} has the wrong type")
    elif unknown := [name for name in event.get("ext_crit") or () if name not in _KNOWN_EXTENSIONS]:
        yield _at(number, event, "unsupported_critical_extension", f"it needs the extension {unknown[0]!r}")


def _chain(events: Numbered) -> Iterator[Fault]:
    heads: dict[object, object] = {}
    nonces = set()
    ids = {*_ROOTS, *(event.get("event_id") for _, event in events)}
    for number, event in events:
        if event.get("previous_event_hash") != heads.get(event.get("session_id")):
            yield _at(number, event, *UNCHAINED)
        heads[event.get("session_id")] = event.get("event_hash")
        if event.get("nonce") in nonces:
            yield _at(number, event, "duplicate_nonce", "an earlier event has the same nonce")
        nonces.add(event.get("nonce"))
        if event.get("verb") in ("D", "V") and (tool := event.get("tool_name")):
            chain = event.get("delegation_chain")
            if not chain or any(link != tool and not (isinstance(link, str) and link in ids) for link in chain):
                yield _at(number, event, "delegation_chain_missing", "an event that led to this one is missing")


def _replay(events: Numbered) -> Iterator[Fault]:
    if not events:
        yield Fault("empty_replay", "the archive holds no events")
    sessions: defaultdict[object, list[tuple[int, Json]]] = defaultdict(list)
    for number, event in events:
        sessions[event.get("session_id")].append((number, event))
    if not any(ours(event) for _, event in events):
        return
    for chain in sessions.values():
        number, last = chain[-1]
        if (seal := seal_of(last)) is None:
            yield _at(number, last, "archive_truncated", "the session ends here, and not at its seal")
        elif seal.get("events") != len(chain) - 1:
            detail = f"the seal counts {seal.get('events')} events, and {len(chain) - 1} come before it"
            yield _at(number, last, "archive_truncated", detail)


def _signatures(events: Numbered, keyring: Keyring) -> Iterator[Fault]:
    if not events:
        yield Fault("empty_archive", "nothing in the archive is signed")
    for number, event in events:
        if why := keyring.fault(signed_bytes(event), event.get("signature")):
            yield _at(number, event, "invalid_signature", why)
        elif ours(event) and ("public_key" in event["signature"]) != (event["signature"]["alg"] == ED25519):
            yield _at(number, event, "invalid_signature", "a public_key was added to its signature, or removed")


def _without_keyring(events: Numbered, is_ours: bool, is_demanded: bool) -> Iterator[Fault]:
    unsigned = [(number, event) for number, event in events if not is_signed(event)]
    if is_ours and unsigned:
        yield from (_at(number, event, "missing_signature", "its signature was removed") for number, event in unsigned)
    elif is_demanded and len(unsigned) == len(events):
        yield Fault("missing_signature", "the archive is not signed")
    elif is_demanded:
        yield Fault("missing_keyring", "the archive is signed, and no keyring was given to check it. Add --keyring")


def referred_path(reference: object) -> str | None:
    uri = reference.get("uri") if isinstance(reference, dict) else None
    return uri.removeprefix("file://") if isinstance(uri, str) and uri.startswith("file://") else None


def _evidence(events: Numbered, file_digest: FileDigest) -> Iterator[Fault]:
    for number, event in events:
        for reference in event.get("evidence_refs") or ():
            if (path := referred_path(reference)) is None:
                yield _at(number, event, "unsupported_evidence_uri", "only file:// evidence can be checked")
                continue
            try:
                found = file_digest(path)
            except PermissionError:
                yield _at(number, event, "evidence_outside_base_path", f"{path} is outside the archive's folder")
            except (OSError, ValueError):
                yield _at(number, event, "missing_evidence", f"{path} is missing")
            else:
                if not str(reference.get("digest")).startswith("sha256:"):
                    yield _at(number, event, "evidence_digest_missing_or_unsupported", f"{path} has no SHA-256 digest")
                elif found != reference["digest"]:
                    yield _at(number, event, "evidence_digest_mismatch", f"{path} was changed")


def _policy(events: Numbered) -> Iterator[Fault]:
    for number, event in events:
        for side in ("input", "output"):
            if event.get(f"redacted_{side}_preview") and not event.get(f"tool_{side}_digest"):
                yield _at(number, event, "policy_digest_missing", f"its {side} has a preview and no digest")
            if f"raw_{side}" in event:
                yield _at(number, event, "policy_raw_payload_forbidden", f"it holds its raw {side}")
