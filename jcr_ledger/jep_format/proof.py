"""Checking that an event is in a ledger, from a proof and the ledger's public key alone.

1. The event has its hash.
2. The path leads from SHA-256(0x00 || the 32 bytes of that hash) to the checkpoint's root.
3. A trusted key signed the checkpoint.
"""

from collections.abc import Sequence

from jcr_ledger.errors import InputError
from jcr_ledger.jep_format.archive import basic
from jcr_ledger.jep_format.envelope import hash_of
from jcr_ledger.jep_format.lines import Json, Line, read_line
from jcr_ledger.jep_format.report import FileReport
from jcr_ledger.trust import tree
from jcr_ledger.trust.findings import Fault
from jcr_ledger.trust.keyring import Keyring
from jcr_ledger.trust.notes import (
    Checkpoint,
    NoteError,
    UnknownSignerError,
    VerifierKey,
    open_checkpoint,
    read_checkpoint,
)
from jcr_ledger.trust.tlog_proof import Proof

LAYERS = {
    "basic": "the event has its fields and its hash",
    "inclusion": "the event is in the checkpoint's tree",
    "signature": "a trusted key signed the checkpoint",
}


def is_included(event: Json, index: int, path: Sequence[bytes], checkpoint: Checkpoint) -> bool:
    leaf = tree.leaf_hash(bytes.fromhex(hash_of(event).removeprefix("sha256:")))
    return tree.check_inclusion(leaf, index, checkpoint.size, path, checkpoint.root)


def checkpoint_faults(note: str, keyring: Keyring | None) -> list[Fault] | None:
    """None if no key of the keyring claims to have signed it."""
    origin = read_checkpoint(note).origin
    for public in keyring.public_keys().values() if keyring else ():
        try:
            open_checkpoint(note, VerifierKey(origin, public))
        except UnknownSignerError:
            continue
        except NoteError as error:
            return [Fault("invalid_signature", str(error))]
        return []
    return None


def read_proof(content: bytes) -> Proof:
    # Line endings and outer blank lines are undone, since editors and mail programs change them.
    text = content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    return Proof.parse(text.strip() + "\n")


def check_proof(content: bytes, keyring: Keyring | None, needs_key: bool, event: Line | None = None) -> FileReport:
    """The event is the proof's `extra`, unless one is given."""
    report = FileReport("proof", is_ours=True, layers=dict(LAYERS), events=1)
    try:
        proof = read_proof(content)
    except NoteError as error:
        report.run("basic", [Fault("malformed_proof", str(error))])
        return report
    if not event and not proof.extra:
        raise InputError("This proof does not carry its event. Give the event with --event.")
    event, report.checkpoint = event or read_line(proof.extra), proof.note
    report.run("basic", (fault._replace(line=None) for fault in basic(event)))  # 1
    if record := event.record:  # 2
        holds = is_included(record, proof.index, proof.path, read_checkpoint(proof.note))
        event_id = str(record.get("event_id"))
        fault = Fault("inclusion_mismatch", "the path does not lead to the signed root", event_id=event_id)
        report.run("inclusion", [] if holds else [fault])
    if (faults := checkpoint_faults(proof.note, keyring)) is not None:  # 3
        report.run("signature", faults)
    elif needs_key:
        report.run("signature", [Fault("invalid_signature", "no key in the keyring signed the checkpoint")])
    return report
