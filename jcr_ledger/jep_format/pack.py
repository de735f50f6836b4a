"""A pack: an archive, what goes with it, and a manifest that lists it all. docs/evidence.md gives each member.

1. The manifest has its digest, and lists every member with the digest that it has.
2. A trusted key signed the manifest, if anything shows that we made the pack.
3. The archive passes every layer.
4. Each text is the one that its event's digests cover.
5. Each event is in the tree of the checkpoint, which the seal names.

jep-claude-replay's packs have only 1 and 3, and leave their own small files out of the manifest. No signature
covers their evidence files, and one of ours can be stripped to look the same, so such files make a pack `unanchored`.
"""

import mimetypes
from collections.abc import Collection, Iterator, Sequence
from pathlib import PurePosixPath

import msgspec

from jcr_ledger.errors import TamperedError
from jcr_ledger.jep_format import archive
from jcr_ledger.jep_format.envelope import BLANK, as_lines, is_signed, kid_of, ours, seal_of
from jcr_ledger.jep_format.lines import Json, Line, canonical, digest, read_line, read_lines
from jcr_ledger.jep_format.members import Members, is_safe_name
from jcr_ledger.jep_format.proof import checkpoint_faults, is_included
from jcr_ledger.jep_format.report import FileReport
from jcr_ledger.plurals import count_of
from jcr_ledger.record.texts import SALT_BYTES, Detail, Text, salted_digest
from jcr_ledger.trust.findings import Fault
from jcr_ledger.trust.keyring import ED25519, LEDGER_KID, Keyring
from jcr_ledger.trust.notes import Checkpoint, NoteError, read_checkpoint

INDEX, ARCHIVE, MANIFEST = "pack.json", "archive.jsonl", "manifest.json"
SIGNATURES, REPORT, MANIFEST_SIGNATURE = "signatures.json", "verification-report.json", "manifest.sig.json"
TEXTS, PROOFS, CHECKPOINT, REPLAY = "texts.jsonl", "proofs.jsonl", "checkpoint.txt", "replay.html"
SECRETS, AS_RECEIVED = "secrets.jsonl", "original/archive.jsonl"
_IN_EVERY_PACK = (INDEX, ARCHIVE, MANIFEST, SIGNATURES, REPORT)
OUR_MEMBERS = (MANIFEST_SIGNATURE, TEXTS, PROOFS, CHECKPOINT, REPLAY, AS_RECEIVED)

LAYERS = {
    "manifest": "each member is listed, and matches its digest",
    **archive.LAYERS,
    "signature": "the events and the manifest are signed by a trusted key",
    "texts": "each text matches its event's digests",
    "inclusion": "each event is in the ledger's checkpoint",
}
_INDEX = {
    "archive": ARCHIVE,
    "evidence_dir": "evidence",
    "manifest": MANIFEST,
    "pack_version": "jcr-pack-v1",
    "signature_bundle": SIGNATURES,
    "verification_report": REPORT,
}
# Keeps a signature over a manifest from passing for one over an event, or anything else.
_SIGNED_AS = b"jcr-ledger manifest v1\n"
_ROLES = {
    ARCHIVE: "archive",
    TEXTS: "texts",
    SECRETS: "texts",
    PROOFS: "proofs",
    CHECKPOINT: "checkpoint",
    REPLAY: "replay",
}
_MEDIA_TYPES = mimetypes.MimeTypes()


class PackedText(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """A line of texts.jsonl. With no salt it is an excerpt, which only the manifest's signature covers."""

    event_id: str
    text: str | None = None
    cwd: str | None = None
    details: list[Detail] = []
    salt: bytes | None = None
    # The whole value, where `text` is only its start.
    whole: str | None = None


class PackedProof(msgspec.Struct, forbid_unknown_fields=True):
    """A line of proofs.jsonl."""

    event_id: str
    index: int
    path: list[bytes]


class _Artifact(msgspec.Struct):
    uri: str
    digest: str
    size: int


class _Manifest(msgspec.Struct):
    artifacts: list[_Artifact]
    manifest_digest: str
    signature: str | None = None


def assemble(events: Sequence[Json], extras: Members, keyring: Keyring, policy: str) -> Members:
    """A pack of signed events."""
    members = {**extras, ARCHIVE: b"".join(as_lines(events)), INDEX: _file(_INDEX), SIGNATURES: _file(_bundle(events))}
    members[REPORT] = _file(_check_archive(members, list(read_lines(members[ARCHIVE])), keyring, True).as_json())
    manifest = {
        "artifacts": [_artifact(name, content, policy) for name, content in sorted(members.items())],
        "manifest_version": "jcr-artifacts-v1",
        "session_id": events[0]["session_id"],
        "signature": MANIFEST_SIGNATURE,
    }
    members[MANIFEST] = _file({**manifest, "manifest_digest": digest(canonical(manifest))})
    members[MANIFEST_SIGNATURE] = _file(keyring.sign(_SIGNED_AS + members[MANIFEST]))
    return members


def _file(value: object) -> bytes:
    return canonical(value) + b"\n"


def _bundle(events: Sequence[Json]) -> Json:
    fields = ("event_hash", "event_id", "signature")
    return {"signatures": [{name: event.get(name) for name in fields} for event in events if is_signed(event)]}


def _artifact(name: str, content: bytes, policy: str) -> Json:
    role = _ROLES.get(name, "index" if name in _INDEX.values() or name == INDEX else "evidence")
    return {
        "uri": f"file://{name}",
        "source_uri": f"file://{name}",
        "digest": digest(content),
        "size": len(content),
        "media_type": _MEDIA_TYPES.types_map[True].get(PurePosixPath(name).suffix, "application/octet-stream"),
        "role": role,
        "redaction": {"texts": policy, "replay": policy, "evidence": "none"}.get(role, "digest-only"),
    }


def refused(error: TamperedError) -> FileReport:
    report = FileReport("pack", layers=dict(LAYERS))
    report.run("manifest", [Fault(error.code, str(error))])
    return report


def check_pack(
    members: Members, lines: Sequence[Line], keyring: Keyring | None, demanded: Collection[str]
) -> FileReport:
    """`lines` are those of the archive among the members."""
    try:
        manifest = _read_manifest(members)
    except TamperedError as error:
        return refused(error)
    events = [event for _, event in archive.readable(lines)]
    is_ours = bool(manifest.signature) or _was_packed_by_us(members, events)
    report = _check_archive(members, lines, keyring, "signature" in demanded or not is_ours)  # 3
    report.kind, report.layers, report.is_ours = "pack", dict(LAYERS), is_ours
    report.not_checked |= LAYERS.keys() - archive.LAYERS.keys()
    report.run("manifest", _listing(members, manifest, is_ours))  # 1
    # A changed archive differs from the bundle too, and is reported once.
    if read_line(members[SIGNATURES]).record != _bundle(events) and report.is_intact:
        report.run("manifest", [Fault("signature_bundle_mismatch", f"{SIGNATURES} differs from the archive")])
    if not is_ours:
        del report.layers["texts"], report.layers["inclusion"]
        report.layers["signature"] = archive.LAYERS["signature"]
        report.uncovered = sorted(members.keys() - set(_IN_EVERY_PACK))
        unsigned = "The manifest is not signed, so anyone could have added, removed or swapped evidence files"
        if "manifest" in demanded:
            report.run("manifest", [Fault("unsigned_manifest", unsigned)])
        else:
            report.warnings.append(f"{unsigned}. `verify --profile manifest` refuses such a pack")
        return report
    # Here the manifest's signature does a seal's work.
    report.warnings.clear()
    if faults := list(_manifest_signature(members, keyring)):  # 2
        report.run("signature", faults)
    _check_texts(report, members, events)  # 4
    _check_inclusion(report, members, events, keyring)  # 5
    return report


def _was_packed_by_us(members: Members, events: Sequence[Json]) -> bool:
    """Signs that outlast the manifest's signature, so that removing it does not make the pack one of theirs."""
    referred = {archive.referred_path(each) for event in events for each in event.get("evidence_refs") or ()}
    has_our_members = any(name in members and name not in referred for name in OUR_MEMBERS)
    is_sealed_in = any((seal_of(event) or {}).get("in_pack") for event in events)
    # A ledger's key signs another program's events only when it packs them.
    is_signed_in = any(not ours(event) and LEDGER_KID.fullmatch(kid_of(event.get("signature"))) for event in events)
    return has_our_members or is_sealed_in or is_signed_in


def _check_archive(members: Members, lines: Sequence[Line], keyring: Keyring | None, needs_key: bool) -> FileReport:
    digests: dict[str, str] = {}

    def file_digest(path: str) -> str:
        if not is_safe_name(name := str(PurePosixPath(path))):
            raise PermissionError(path)
        if name not in members:
            raise FileNotFoundError(path)
        return digests.get(name) or digests.setdefault(name, digest(members[name]))

    layers = ("evidence", "policy", "signature") if needs_key else ("evidence", "policy")
    return archive.check_archive(lines, keyring, layers, file_digest)


def _read_manifest(members: Members) -> _Manifest:
    if missing := [name for name in _IN_EVERY_PACK if name not in members]:
        raise TamperedError(f"the pack has no {missing[0]}", "missing_member")
    if read_line(members[INDEX]).record != _INDEX:
        raise TamperedError(f"{INDEX} is not the index of a {_INDEX['pack_version']} pack", "malformed_pack")
    line = read_line(members[MANIFEST])
    try:
        manifest = msgspec.convert(None if line.code else line.record, _Manifest)
    except msgspec.ValidationError as error:
        raise TamperedError(f"{MANIFEST}: {line.detail or error}", "malformed_pack") from None
    covered = {key: value for key, value in (line.record or {}).items() if key != "manifest_digest"}
    if manifest.manifest_digest != digest(canonical(covered)):
        raise TamperedError(f"{MANIFEST} was changed", "manifest_digest_mismatch")
    return manifest


def _listing(members: Members, manifest: _Manifest, is_ours: bool) -> Iterator[Fault]:
    unlisted = members.keys() - ({MANIFEST, MANIFEST_SIGNATURE} if is_ours else {MANIFEST, INDEX, SIGNATURES, REPORT})
    digests = {name: digest(content) for name, content in members.items()}
    for artifact in manifest.artifacts:
        unlisted.discard(name := artifact.uri.removeprefix("file://"))
        if name not in members:
            yield Fault("missing_member", f"{name} is in the manifest, and not in the pack")
        elif (len(members[name]), digests[name]) != (artifact.size, artifact.digest):
            yield Fault("manifest_artifact_mismatch", f"{name} was changed")
    for name in sorted(unlisted):
        yield Fault("unlisted_member", f"{name} is in the pack, and not in the manifest")


def _manifest_signature(members: Members, keyring: Keyring | None) -> Iterator[Fault]:
    if MANIFEST_SIGNATURE not in members:
        yield Fault("missing_signature", "the manifest's signature was removed")
        return
    signature = read_line(members[MANIFEST_SIGNATURE]).record or {}
    fields = {*BLANK, "public_key"} if signature.get("alg") == ED25519 else {*BLANK}
    # Nothing covers this member, so it may have only one spelling.
    if signature.keys() != fields or _file(signature) != members[MANIFEST_SIGNATURE]:
        yield Fault("invalid_signature", f"{MANIFEST_SIGNATURE} was changed")
    elif keyring and (why := keyring.fault(_SIGNED_AS + members[MANIFEST], signature)):
        yield Fault("invalid_signature", f"{MANIFEST}: {why}")


def packed_texts(members: Members) -> list[PackedText]:
    return msgspec.json.Decoder(PackedText).decode_lines(members.get(TEXTS, b""))


def _check_texts(report: FileReport, members: Members, events: Sequence[Json]) -> None:
    try:
        texts = packed_texts(members)
    except (msgspec.DecodeError, ValueError) as error:
        report.run("texts", [Fault("malformed_pack", f"{TEXTS}: {error}")])
        return
    by_id = {event.get("event_id"): event for event in events}
    whole = [text for text in texts if text.salt is not None]
    wrong = [text.event_id for text in whole if not _is_covered(text, by_id.get(text.event_id, {}))]
    if whole:
        changed = Fault("evidence_digest_mismatch", "its text was changed")
        report.run("texts", (changed._replace(event_id=each) for each in wrong))
    if lacking := sum("text_digest" in ours(event) for event in events) - len(whole):
        report.warnings.append(f"The pack has no text, or only an excerpt, to check for {count_of(lacking, 'event')}")


def _is_covered(packed: PackedText, event: Json) -> bool:
    salt = packed.salt or b""
    text = Text(salt, packed.text, packed.cwd, packed.details)
    if len(salt) != SALT_BYTES or f"sha256:{text.digest().hex()}" != ours(event).get("text_digest"):
        return False
    value_digest = event.get("tool_input_digest") or event.get("tool_output_digest")
    return packed.whole is None or f"sha256:{salted_digest(salt, packed.whole.encode()).hex()}" == value_digest


def _check_inclusion(report: FileReport, members: Members, events: Sequence[Json], keyring: Keyring | None) -> None:
    if not events or (CHECKPOINT not in members and PROOFS not in members):
        return
    try:
        checkpoint = read_checkpoint(note := members.get(CHECKPOINT, b"").decode())
        proofs = msgspec.json.Decoder(PackedProof).decode_lines(members.get(PROOFS, b""))
    except (NoteError, msgspec.DecodeError, ValueError) as error:
        report.run("inclusion", [Fault("malformed_pack", f"{CHECKPOINT} or {PROOFS}: {error}")])
        return
    report.checkpoint = note
    by_id = {proof.event_id: proof for proof in proofs}
    faults = checkpoint_faults(note, keyring)
    if faults is None and keyring:
        report.warnings.append(
            "The ledger's key is not in the keyring, so only the manifest vouches for the checkpoint"
        )
    report.run("inclusion", faults or [])
    if (seal_of(events[-1]) or {}).get("checkpoint") != checkpoint.text():
        report.run("inclusion", [Fault("checkpoint_mismatch", "this is not the checkpoint that the seal names")])
    report.run("inclusion", (fault for event in events[:-1] for fault in _inclusion(event, by_id, checkpoint)))


def _inclusion(event: Json, proofs: dict[str, PackedProof], checkpoint: Checkpoint) -> Iterator[Fault]:
    proof = proofs.get(event_id := str(event.get("event_id")))
    if not proof or not is_included(event, proof.index, proof.path, checkpoint):
        yield Fault("inclusion_mismatch", "no path leads from it to the root", event_id=event_id)
