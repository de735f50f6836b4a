"""Golden vectors: inputs, and the very bytes or verdicts that any implementation of the format must give.

Each line of the file is `{group, name, given, expected}`. Bytes are hex, and files are text.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from jcr_ledger.errors import LedgerError
from jcr_ledger.jep_format.declared import as_declared
from jcr_ledger.jep_format.envelope import hash_of, signed_bytes
from jcr_ledger.jep_format.evidence import Evidence, check, recognise
from jcr_ledger.jep_format.lines import Json, canonical
from jcr_ledger.jep_format.members import zipped
from jcr_ledger.jep_format.replay import replay_file
from jcr_ledger.jep_format.report import FileReport
from jcr_ledger.record.event import Event, canonical_bytes, hash_event
from jcr_ledger.trust import tree
from jcr_ledger.trust.keyring import parse_keyring
from jcr_ledger.trust.notes import Checkpoint, VerifierKey, sign_checkpoint

VECTORS = Path(__file__).with_name("vectors.jsonl")


class Result(NamedTuple):
    group: str
    name: str
    expected: Any
    found: Any

    @property
    def passed(self) -> bool:
        return bool(self.expected == self.found)


def _hashes(given: Json) -> Json:
    if "columns" in given:
        columns: Json = {
            name: bytes.fromhex(v) if name.endswith("_digest") else v for name, v in given["columns"].items()
        }
        return {"bytes": canonical_bytes(Event(**columns)).decode(), "hash": hash_event(Event(**columns))}
    return {"hash": as_declared(given["declared"]).own_hash() if "declared" in given else hash_of(given["event"])}


def _signature(given: Json) -> Json:
    return parse_keyring(canonical(given["keyring"])).sign(signed_bytes(given["event"]))


def _checkpoint(given: Json) -> Json:
    frontier, key = tree.Frontier(), Ed25519PrivateKey.from_private_bytes(bytes.fromhex(given["seed"]))
    frontier.extend([tree.leaf_hash(bytes.fromhex(entry)) for entry in given["entries"]])
    note = sign_checkpoint(Checkpoint(given["origin"], frontier.size, frontier.root()), key)
    return {"key": str(VerifierKey.of(given["origin"], key)), "note": note}


def _checked(given: Json) -> tuple[Evidence, FileReport]:
    members = {name: text.encode() for name, text in given.get("members", {}).items()}
    evidence = recognise(zipped(members) if members else given["file"].encode(), "vector.jsonl")
    if evidence is None:
        raise LedgerError("the file was not recognised")
    keyring = parse_keyring(canonical(given["keyring"])) if "keyring" in given else None
    return evidence, check(evidence, keyring, demanded=given.get("profile", ()))


def _verdict(given: Json) -> Json:
    report = _checked(given)[1]
    return {"verdict": report.verdict, "failure_codes": report.codes()}


def _replay(given: Json) -> Json:
    return {key: value for key, value in replay_file(*_checked(given)).items() if key != "verification"}


_GROUPS: dict[str, Callable[[Json], Any]] = {
    "canonical bytes": lambda given: canonical(json.loads(given["json"])).decode(),
    "hashes": _hashes,
    "signatures": _signature,
    "checkpoints": _checkpoint,
    "replay": _replay,
    "archive rules": _verdict,
    "delegation rules": _verdict,
    "proof rules": _verdict,
    "pack rules": _verdict,
}


def run_vectors(path: Path) -> list[Result]:
    results = []
    for line in path.read_bytes().splitlines():
        vector = json.loads(line)
        try:
            found = _GROUPS[vector["group"]](vector["given"])
        except LedgerError as error:
            found = f"an error: {error}"
        results.append(Result(vector["group"], vector["name"], vector["expected"], found))
    return results
