"""`prove`, and our notes and proofs in the hands of Go's sumdb packages."""

import json
import os
import shutil
import subprocess
from base64 import b64encode
from pathlib import Path

import pytest

from jcr_ledger.jep.conformance import VECTORS
from jcr_ledger.store.database import reading
from jcr_ledger.store.proofs import StoredTree
from jcr_ledger.trust.tree import prove_consistency

GOPATH = Path("/usr/share/gocode")


@pytest.fixture(scope="module")
def go_accepts(tmp_path_factory):
    if not shutil.which("go") or not (GOPATH / "src/golang.org/x/mod/sumdb").is_dir():
        pytest.skip("Go and Debian's golang-golang-x-mod-dev are not installed")
    folder = tmp_path_factory.mktemp("go")
    environment = {**os.environ, "GO111MODULE": "off", "GOPATH": str(GOPATH), "GOCACHE": str(folder / "cache")}
    subprocess.run(
        ["go", "build", "-o", folder / "oracle", Path(__file__).with_name("oracle.go")], env=environment, check=True
    )

    def accepts(cases):
        ran = subprocess.run([folder / "oracle"], input=json.dumps(cases).encode(), capture_output=True, check=True)
        return [json.loads(line) for line in ran.stdout.split()]

    return accepts


@pytest.fixture
def proof(jcr, grow):
    grow()
    (event_id,) = jcr.column("SELECT event_id FROM tool_calls")
    grow()
    jcr("prove", event_id, "-o", "call.tlog-proof")
    Path("ledger.vkey").write_bytes(jcr("checkpoint", "--key").stdout_bytes)
    return Path("call.tlog-proof")


def test_go_accepts_the_proof_of_every_event_and_no_other(jcr, grow, go_accepts):
    for _ in range(6):
        grow()
    key, cases = jcr.json("checkpoint")["key"], []
    for seq, event_hash in jcr.rows("SELECT seq, event_hash FROM events"):
        head, _, note = jcr("prove", seq).stdout.partition("\n\n")
        header, _, index, *path = head.split("\n")
        assert (header, index) == ("c2sp.org/tlog-proof@v1", f"index {seq - 1}")
        entry = b64encode(bytes.fromhex(event_hash.removeprefix("sha256:"))).decode()
        cases.append({"key": key, "note": note, "entry": entry, "index": seq - 1, "path": path})
    assert len(cases) > 32
    assert go_accepts(cases) == [True] * len(cases)
    assert go_accepts([{**case, "entry": cases[at - 1]["entry"]} for at, case in enumerate(cases)]) == [False] * len(
        cases
    )


def test_go_accepts_that_the_ledger_extends_each_earlier_checkpoint(jcr, grow, go_accepts):
    for _ in range(5):
        grow()
    newest, cases = jcr.json("checkpoint"), []
    with reading(jcr.ledger) as db:
        for size, note in db.execute("SELECT size, note FROM checkpoints").fetchall():
            path = [b64encode(value).decode() for value in prove_consistency(size, newest["size"], StoredTree(db))]
            cases.append({"key": newest["key"], "note": newest["checkpoint"], "old": note, "path": path})
    assert go_accepts([*cases, {**cases[0], "old": cases[1]["old"]}]) == [True] * 6 + [False]


def test_go_opens_a_handover_and_the_golden_checkpoints(jcr, grow, go_accepts):
    grow()
    old, new = jcr.json("checkpoint")["key"], jcr.json("rotate-key")["key"]
    (handover,) = jcr.column("SELECT json_extract(data, '$.handover') FROM events ORDER BY seq DESC LIMIT 1")
    golden = [
        each["expected"]
        for each in map(json.loads, VECTORS.read_bytes().splitlines())
        if each["group"] == "checkpoints"
    ]
    assert go_accepts([*golden, {"key": old, "note": handover}, {"key": new, "note": handover}]) == [True] * 5 + [False]


def test_a_proof_needs_only_the_public_key(jcr, new_jcr, proof):
    assert jcr.json("verify", proof)["verdict"] == "anchored"
    auditor = new_jcr()
    assert auditor.json("verify", proof, exits=3)["not_checked"] == ["signature"]
    proof.write_bytes(b"\xef\xbb\xbf" + proof.read_bytes().replace(b"\n", b"\r\n"))
    assert auditor.json("verify", proof, "--keyring", "ledger.vkey")["verdict"] == "anchored"
    assert auditor.json("replay", proof)["timeline"][0]["tool_name"] == "Bash"
    assert "Bash" in auditor("replay", proof).stdout


def test_a_change_to_any_line_fails_it(new_jcr, proof):
    auditor, lines = new_jcr(), proof.read_bytes().split(b"\n")
    for at, line in enumerate(lines):
        if at and line:
            middle = len(line) // 2
            changed = line[:middle] + (b"B" if line[middle : middle + 1] == b"A" else b"A") + line[middle + 1 :]
            proof.write_bytes(b"\n".join([*lines[:at], changed, *lines[at + 1 :]]))
            auditor("verify", proof, "--keyring", "ledger.vkey", exits=1)


def test_the_event_can_come_from_an_archive(jcr, proof):
    header, _, *rest = proof.read_bytes().split(b"\n")
    proof.write_bytes(b"\n".join([header, *rest]))
    assert "--event" in jcr("verify", proof, exits=2).stderr
    session, call = jcr.rows("SELECT session_id, event_id FROM tool_calls ORDER BY seq")[0]
    jcr("export", session, "-o", "archive.jsonl")
    for line in Path("archive.jsonl").read_bytes().splitlines():
        Path("event.json").write_bytes(line)
        jcr("verify", proof, "--event", "event.json", exits=int(json.loads(line)["event_id"] != call))


def test_an_event_is_named_by_its_id_hash_number_or_call(jcr, grow):
    grow()
    (names,) = jcr.rows("SELECT event_id, event_hash, seq, call_id FROM events WHERE intent = 'tool_call'")
    assert {jcr.json("prove", name)["event_id"] for name in names} == {names[0]}
    assert "No event is named" in jcr("prove", "nothing", exits=2).stderr


def test_a_changed_event_gets_no_proof(jcr, grow):
    grow()
    with jcr.tampering() as db:
        db.execute("UPDATE events SET actor = 'ghost' WHERE seq = 2")
    assert jcr("prove", 2, exits=1).stdout == ""
