"""Writes the golden vectors: `python -m jep.make_vectors`, from the tests folder.

Each verdict is stated here. test_conformance.py holds the rest to the other implementations.
"""

import json
from base64 import b64encode
from hashlib import sha256

import rfc8785
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from jep.builders import BLANK, NARROWER, SCOPE, as_text, compact, digest, granted, rechained, their_archive

from jcr_ledger.jep.conformance import VECTORS
from jcr_ledger.jep_format import pack
from jcr_ledger.jep_format.declared import as_declared
from jcr_ledger.jep_format.envelope import signed
from jcr_ledger.jep_format.evidence import check, recognise
from jcr_ledger.jep_format.identity import KeyringAdapter
from jcr_ledger.jep_format.replay import replay_file
from jcr_ledger.record.event import Event, canonical_bytes, canonical_json, seal
from jcr_ledger.record.texts import Text
from jcr_ledger.trust.keyring import Keyring, to_base64url
from jcr_ledger.trust.notes import Checkpoint, VerifierKey, sign_checkpoint
from jcr_ledger.trust.tlog_proof import Proof

SEED, SALT, ORIGIN = bytes(range(32)), bytes(range(16)), "example.org/ledger"
KEY = Ed25519PrivateKey.from_private_bytes(SEED)
SECRET = {"active_ed25519_kid": "owner", "ed25519_seeds": {"owner": to_base64url(SEED)}}
SHARED = {"active_kid": "shared", "keys": {"shared": to_base64url(SEED)}}
PUBLIC = {"ed25519_public_keys": Keyring(**SECRET).without_secrets().ed25519_public_keys}
STRANGER = {"ed25519_public_keys": {"stranger": to_base64url(sha256(SEED).digest())}}
TEXT = Text(SALT, "Check the prices", None, [])
COLUMNS = {"event_id": "e1", "session_id": "s", "reading": 1, "verb": "J", "intent": "prompt", "actor": "human"}


def root_of(entries):
    if len(entries) < 2:
        return sha256(b"".join(b"\0" + entry for entry in entries)).digest()
    left = 1 << (len(entries) - 1).bit_length() - 1
    return sha256(b"\1" + root_of(entries[:left]) + root_of(entries[left:])).digest()


def our_session(count=1, in_pack=False):
    """One event of a ledger of two, its seal, and the ledger's checkpoint."""
    prompt = Event(**COLUMNS, text_digest=TEXT.digest())
    seal(prompt, None)
    checkpoint = Checkpoint(ORIGIN, 2, root_of([SEED, bytes.fromhex(prompt.event_hash[7:])]))
    data = canonical_json({"events": count, "checkpoint": checkpoint.text(), "in_pack": in_pack})
    end = Event("e1-seal", "s", 1, "V", "seal", "ledger", data=data)
    seal(end, prompt.event_hash)
    events = [json.loads(canonical_bytes(event, event.event_hash)) for event in (prompt, end)]
    return list(signed(events, Keyring(**SECRET))), sign_checkpoint(checkpoint, KEY)


def fixed_bytes():
    for name, text in {
        "keys are sorted and spaces dropped": '{"b": [1, true, null], "a": {"z": "", "A": 0}}',
        "numbers": "[0.5, 1e-7, 1E21, 1.0, -0.0, 100000000000000000000.0, 333333333.33333329]",
        "escapes": '["\\u00e9\\u20ac\\ud83e\\uddea", "\\u0001\\n\\/\\"\\\\\\u007f"]',
    }.items():
        yield "canonical bytes", name, {"json": text}, rfc8785.dumps(json.loads(text)).decode()
    astral = '{"\\ud83d\\ude00": 1, "\\ufb33": 2}'
    yield "canonical bytes", "keys sort by code point", {"json": astral}, '{"\ufb33":2,"\U0001f600":1}'

    event, declared = their_archive()[1], granted(intent={"task": "café"})[0]
    ledger_bytes = rfc8785.dumps({**our_session()[0][0], "event_hash": None, "signature": BLANK})
    columns = {"columns": {**COLUMNS, "text_digest": TEXT.digest().hex()}}
    yield "hashes", "a ledger's event", columns, {"bytes": ledger_bytes.decode(), "hash": digest(ledger_bytes)}
    yield "hashes", "an archive's event", {"event": event}, {"hash": event["event_hash"]}
    yield "hashes", "a declared event", {"declared": declared}, {"hash": declared["event_hash"]}
    decomposed = {**declared, "intent": {"task": "cafe\u0301"}}
    yield "hashes", "declared text is NFC", {"declared": decomposed}, {"hash": declared["event_hash"]}

    for name, ring in {"Ed25519": SECRET, "HS256": SHARED}.items():
        yield "signatures", name, {"keyring": ring, "event": event}, Keyring(**ring).sign(rfc8785.dumps(event))
    for size in (0, 1, 2, 7):
        entries = [bytes([number]) * 32 for number in range(size)]
        given = {"origin": ORIGIN, "seed": SEED.hex(), "entries": [entry.hex() for entry in entries]}
        note = sign_checkpoint(Checkpoint(ORIGIN, size, root_of(entries)), KEY)
        yield "checkpoints", f"{size} entries", given, {"key": str(VerifierKey.of(ORIGIN, KEY)), "note": note}

    ended = granted().delegate().add("T", "planner", "reader")
    for name, events in {"an archive": their_archive(), "a declared archive": ended}.items():
        evidence = recognise(as_text(events).encode())
        document = replay_file(evidence, check(evidence))
        del document["verification"]
        yield "replay", name, {"file": as_text(events)}, document


def archive_rules():
    """Each is a name, a verdict or failure codes, the file, and what else the verifier is given."""
    theirs, ours = their_archive(), our_session()[0]
    by_owner, key, every = list(signed(theirs, Keyring(**SECRET))), {"keyring": PUBLIC}, {"profile": ["all"]}

    def resigned(**fields):
        return [by_owner[0], {**by_owner[1], "signature": {**by_owner[1]["signature"], **fields}}]

    def referring(uri):
        return their_archive(evidence_refs=[{"uri": uri, "digest": digest(b"")}])

    yield "unsigned", "valid", theirs
    yield "signed, every layer", "valid", by_owner, key | every
    yield "edited", ["invalid_event_hash"], [theirs[0], {**theirs[1], "intent": "Delete prices.py"}]
    yield "no actor", ["missing_required_field"], rechained([{k: v for k, v in theirs[0].items() if k != "actor"}])
    yield "unknown extension", ["unsupported_critical_extension"], their_archive(ext_crit=["other.v1"])
    yield "swapped", ["broken_hash_chain"], theirs[::-1]
    yield "nonce used twice", ["duplicate_nonce"], their_archive(nonce="n1")
    yield "unknown delegator", ["delegation_chain_missing"], their_archive(delegation_chain=["e9"])
    yield "unknown kid", ["invalid_signature"], by_owner, {"keyring": STRANGER}
    yield "changed algorithm", ["invalid_signature"], resigned(alg="HS256"), key
    yield "stripped signature", ["invalid_signature"], [by_owner[0], theirs[1]], key
    yield "another event's signature", ["invalid_signature"], resigned(value=by_owner[0]["signature"]["value"]), key
    yield "another embedded key", ["invalid_signature"], resigned(public_key=to_base64url(SEED)), key
    yield "signature demanded of an unsigned archive", ["missing_signature"], theirs, every
    yield "signature demanded without a keyring", ["missing_keyring"], by_owner, every
    yield "evidence is gone", ["missing_evidence"], referring("file://gone.txt"), {"profile": ["evidence"]}
    yield "evidence is remote", ["unsupported_evidence_uri"], referring("urn:example:1"), {"profile": ["evidence"]}
    yield "preview alone", ["policy_digest_missing"], their_archive(redacted_input_preview="x"), {"profile": ["policy"]}
    yield "raw payload", ["policy_raw_payload_forbidden"], their_archive(raw_input="x"), {"profile": ["policy"]}
    yield "strict: wrong type", ["malformed_event"], their_archive(nonce=2)
    yield "strict: torn line", ["malformed_line"], as_text(theirs)[:-40]
    yield "strict: duplicate key", ["duplicate_key"], as_text(theirs).replace("{", '{"actor":"Eve",', 1)
    yield "strict: unhashed key", ["unexpected_key"], [theirs[0], {**theirs[1], "_note": "approved"}]
    yield "strict: key in a signature", ["unexpected_key"], resigned(note="approved"), key
    yield "strict: sealed", "anchored", ours, key
    yield "strict: sealed, with no key", "unanchored", ours
    yield "strict: tail cut", ["archive_truncated"], ours[:1], key
    yield "strict: seal miscounts", ["archive_truncated"], our_session(count=2)[0], key


def delegation_rules():
    def ended():
        return granted().delegate().delegate(actor="reader", subject="grep", parent=1).add("T", "planner", "reader")

    unsigned = as_declared(granted(profile="ed25519")[0])
    proven = granted(profile="ed25519", credential_reference=KeyringAdapter(Keyring(**SECRET)).issue(unsigned))
    moved = granted(NARROWER, profile="ed25519", credential_reference=proven[0]["credential_reference"])
    edited = granted()
    edited[0]["subject"] = "intruder"

    yield "granted, delegated, ended and verified", "valid", ended().add("V", "planner", "grep")
    yield "another session starts clean", "valid", ended().add("J", "reader", "reader", session_id="next")
    yield "edited", ["invalid_event_hash"], edited
    yield "removed", ["broken_hash_chain"], granted().add("V", "owner", "planner")[1:]
    yield "nonce used twice", ["duplicate_nonce"], granted().delegate(nonce="n1")
    yield "id used twice", ["duplicate_event_id"], granted().delegate(event_id="e1")
    yield "no parent", ["delegation_parent_missing"], granted().delegate(parent=None)
    yield "not the parent's subject", ["delegation_actor_mismatch"], granted().delegate(actor="intruder")
    yield "parent in another session", ["delegation_actor_mismatch"], granted().delegate(session_id="next")
    yield "before its parent", ["delegation_precedes_parent"], granted().delegate(timestamp=1)
    yield "wrong ancestry", ["delegation_chain_mismatch"], granted().delegate(delegation_chain=[])
    yield "more actions", ["scope_violation"], granted().delegate({**SCOPE, "actions": ["delete"]})
    yield "more resources", ["scope_violation"], granted().delegate({**SCOPE, "resources": ["repo:bank"]})
    yield "outlives its parent", ["scope_violation"], granted().delegate({**SCOPE, "valid_until": 5001})
    yield "drops the expiry", ["scope_violation"], granted().delegate({"actions": ["read"]})
    yield "changes another key", ["scope_violation"], granted({"budget": 1}).delegate({"budget": 2})
    yield "expired", ["scope_expired"], granted().delegate(timestamp=2000)
    yield "acts after it was ended", ["terminated_authority"], ended().add("J", "reader", "reader")
    yield "its delegate acts after", ["terminated_authority"], ended().add("J", "grep", "grep")
    yield "granted again", ["terminated_authority"], ended().delegate()
    yield "another actor's credential", ["identity_mismatch"], granted(credential_reference="jep-ref:mock:planner")
    yield "unreadable credential", ["invalid_credential"], granted(credential_reference="owner")
    yield "no adapter", ["unknown_profile"], granted(profile="oidc")
    yield "strict: proven identity", "valid", proven, {"keyring": PUBLIC}
    yield "strict: no keyring for it", ["missing_keyring"], proven
    yield "strict: credential moved to another event", ["invalid_credential"], moved, {"keyring": PUBLIC}
    yield "strict: mock with a keyring", ["missing_signature"], granted(), {"keyring": PUBLIC}


def proof_rules():
    (event, _), note = our_session()
    sibling, extra, key = root_of([SEED]), compact(event).encode(), {"keyring": PUBLIC}
    yield "included", "anchored", Proof(1, [sibling], note, extra).text(), key
    yield "no key", "unanchored", Proof(1, [sibling], note, extra).text()
    yield "another key", ["invalid_signature"], Proof(1, [sibling], note, extra).text(), {"keyring": STRANGER}
    yield "wrong index", ["inclusion_mismatch"], Proof(0, [sibling], note, extra).text(), key
    yield "wrong path", ["inclusion_mismatch"], Proof(1, [SEED], note, extra).text(), key
    yield "no checkpoint", ["malformed_proof"], Proof(1, [sibling], "", extra).text(), key


def pack_rules():
    events, note = our_session(in_pack=True)

    def packed(text=TEXT.text, index=1):
        extras = {
            "texts.jsonl": {"event_id": "e1", "text": text, "salt": b64encode(SALT).decode()},
            "proofs.jsonl": {"event_id": "e1", "index": index, "path": [b64encode(root_of([SEED])).decode()]},
        }
        extras = {name: as_text([line]).encode() for name, line in extras.items()} | {"checkpoint.txt": note.encode()}
        members = pack.assemble(events, extras, Keyring(**SECRET), "redacted")
        return {name: content.decode() for name, content in members.items()}

    def without(name):
        return {each: content for each, content in packed().items() if each != name}

    whole, key = packed(), {"keyring": PUBLIC}
    renamed = whole["manifest.json"].replace('"session_id":"s"', '"session_id":"t"')
    yield "whole", "anchored", whole, key
    yield "changed member", ["manifest_artifact_mismatch"], whole | {"verification-report.json": "{}"}, key
    yield "changed manifest", ["manifest_digest_mismatch"], whole | {"manifest.json": renamed}, key
    yield "missing member", ["missing_member"], without("texts.jsonl"), key
    yield "unlisted member", ["unlisted_member"], whole | {"notes.txt": ""}, key
    yield "manifest's signature removed", ["missing_signature"], without("manifest.sig.json"), key
    yield "signed over a wrong text", ["evidence_digest_mismatch"], packed(text="Raise the prices"), key
    yield "signed over a wrong proof", ["inclusion_mismatch"], packed(index=0), key
    yield "path escape", ["unsafe_member"], {"pack.json": "", "../outside": ""}, key
    yield "one name twice", ["duplicate_member"], {"pack.json": "", "PACK.json": ""}, key


def vectors():
    for group, name, given, expected in fixed_bytes():
        yield {"group": group, "name": name, "given": given, "expected": expected}
    for rules in (archive_rules, delegation_rules, proof_rules, pack_rules):
        for name, outcome, file, *more in rules():
            given = (
                {"members": file}
                if isinstance(file, dict)
                else {"file": as_text(file) if isinstance(file, list) else file}
            )
            verdict, codes = ("broken", outcome) if isinstance(outcome, list) else (outcome, [])
            yield {
                "group": rules.__name__.replace("_", " "),
                "name": name,
                "given": given | (more[0] if more else {}),
                "expected": {"verdict": verdict, "failure_codes": codes},
            }


if __name__ == "__main__":
    VECTORS.write_text("".join(json.dumps(vector, separators=(",", ":")) + "\n" for vector in vectors()), "ascii")
