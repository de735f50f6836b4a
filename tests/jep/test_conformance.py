import json
from pathlib import Path

import pytest
from jep.builders import read, write

from jcr_ledger.jep import conformance

VECTORS = read(conformance.VECTORS)


def shared_with_them(group):
    """The vectors of a group, but for the rules that only we have."""
    chosen = [each for each in VECTORS if each["group"] == group and not each["name"].startswith("strict")]
    return pytest.mark.parametrize("vector", chosen, ids=[each["name"] for each in chosen])


def laid_out(vector):
    Path("file.jsonl").write_bytes(vector["given"]["file"].encode())
    if "keyring" not in vector["given"]:
        return ["file.jsonl"]
    return ["file.jsonl", "--keyring", write("keyring.json", [vector["given"]["keyring"]])]


def test_every_shipped_vector_passes(jcr):
    report = jcr.json("conformance-test", exits=None)
    assert [result for result in report["results"] if not result["passed"]] == []
    assert report["total"] == len(VECTORS) > 80
    assert "not JEP Core" in jcr("conformance-test").stdout


def test_a_wrong_answer_fails_the_run(jcr, monkeypatch):
    wrong = {**VECTORS[0], "expected": "{}"}
    monkeypatch.setattr(conformance, "VECTORS", write("vectors.jsonl", [wrong, VECTORS[1]]))
    output = jcr("conformance-test", exits=1).stdout
    assert f"FAILED canonical bytes, {wrong['name']}" in output
    assert "1 of 2 vectors" in output


@shared_with_them("archive rules")
def test_jep_claude_replay_agrees(vector, claude_replay):
    demanded = vector["given"].get("profile")
    report = claude_replay("verify-profile" if demanded else "verify", *laid_out(vector)).output
    if demanded and demanded != ["all"]:
        report = report["profiles"][demanded[0]]
    assert report["failure_codes"] == vector["expected"]["failure_codes"]


@shared_with_them("delegation rules")
def test_jep_runtime_agrees(vector, runtime):
    assert runtime("archive-verify", *laid_out(vector)).output["valid"] == (vector["expected"]["verdict"] == "valid")


@shared_with_them("signatures")
def test_jep_claude_replay_makes_the_same_signature(vector, claude_replay):
    given = vector["given"]
    archive, keyring = write("in.jsonl", [given["event"]]), write("keyring.json", [given["keyring"]])
    claude_replay("sign", archive, "--keyring", keyring, "-o", "out.jsonl")
    assert read("out.jsonl")[0]["signature"] == vector["expected"]


@shared_with_them("replay")
def test_they_replay_it_alike(vector, claude_replay, runtime):
    is_declared = "authority_lineage" in vector["expected"]
    theirs = (runtime if is_declared else claude_replay)("replay", *laid_out(vector)).output
    shared = theirs.keys() - ({"verification", "lineage_graph"} if not is_declared else set())
    assert {key: vector["expected"][key] for key in shared} == {key: theirs[key] for key in shared}


def test_the_canonical_form_passes_the_published_rfc_8785_cases(data):
    from jcr_ledger.jep_format.lines import canonical

    folder = data / "vectors" / "rfc8785"
    differing = [
        path.name
        for path in sorted((folder / "input").iterdir())
        if canonical(json.loads(path.read_bytes())) != (folder / "output" / path.name).read_bytes()
    ]
    # Its keys mix an astral character with U+FB33, which is where jep-claude-replay's order differs.
    assert differing == ["weird.json"]
