import json
from pathlib import Path

import pytest
from jep.builders import BLANK, as_text, digest, read, rechained, their_archive, write
from transcripts import Claude, Codex

THEIR_FILES = {
    "jep-claude-replay/archive.jsonl": [],
    "jep-claude-replay/archive.hs256.jsonl": [],
    "jep-claude-replay/archive.ed25519.jsonl": [],
    "jep-claude-replay/archive.tampered.jsonl": ["invalid_event_hash"],
    "jep-claude-replay/session.jcrpack": ["missing_keyring"],
    "jep-runtime/valid.jsonl": [],
    "jep-runtime/credential-of-another-actor.jsonl": ["identity_mismatch"],
    "jep-runtime/descendant-acts-after-termination.jsonl": ["terminated_authority"],
    "jep-runtime/duplicate-nonce.jsonl": ["duplicate_nonce"],
    "jep-runtime/edited.jsonl": ["invalid_event_hash"],
    "jep-runtime/event-removed.jsonl": ["broken_hash_chain"],
    "jep-runtime/regrant-after-termination.jsonl": ["terminated_authority"],
    "jep-runtime/scope-outlives-parent.jsonl": ["scope_violation"],
    "jep-runtime/scope-widened.jsonl": ["scope_violation"],
}


@pytest.fixture
def archive(jcr, shop):
    jcr("export", shop, "-o", "archive.jsonl")
    return Path("archive.jsonl")


def test_the_lines_are_the_events_that_the_ledger_hashed(jcr, shop, archive):
    *events, seal = read(archive)
    hashes = jcr.column("SELECT event_hash FROM events WHERE session_id = ? ORDER BY seq", shop)
    assert [event["event_hash"] for event in events] == hashes
    assert seal["ext"]["jcr_ledger"]["data"]["events"] == len(hashes)
    assert jcr("checkpoint").stdout.startswith(seal["ext"]["jcr_ledger"]["data"]["checkpoint"])
    assert b"prices" not in archive.read_bytes()


def mcp_capture():
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "search", "arguments": {"q": "é"}}}
    return write("mcp.jsonl", [call, {"jsonrpc": "2.0", "id": 1, "result": {"content": []}}])


@pytest.mark.parametrize(
    "transcript",
    [
        lambda: Claude().prompt("Go").run("ls").call("Bash", command="rm x").refuse().write(),
        lambda: Codex().prompt("Go").run("false", exit_code=1).write(),
        mcp_capture,
    ],
    ids=["claude-code", "codex", "mcp"],
)
def test_jep_claude_replay_accepts_each_clients_archive(jcr, claude_replay, transcript):
    jcr("import", transcript())
    jcr("export", "last", "-o", "archive.jsonl")
    jcr("public-keys", "-o", "public.json")
    assert claude_replay("verify", "archive.jsonl").exit_code == 0
    assert claude_replay("verify-profile", "archive.jsonl", "--keyring", "public.json").output["valid"]
    assert claude_replay("replay", "archive.jsonl").output["tool_flow"]


def test_jep_claude_replay_accepts_real_sessions(corpus, claude_replay):
    sql = "SELECT session_id FROM sessions WHERE tool_calls BETWEEN 5 AND 60 AND client = ? ORDER BY subagents DESC"
    for client in ("claude-code", "codex"):
        corpus("export", corpus.column(sql, client)[0], "-o", f"{client}.jsonl")
        assert claude_replay("verify", f"{client}.jsonl").output["failure_codes"] == []


def test_another_machine_needs_the_public_keyring(jcr, new_jcr, archive, public):
    assert jcr.json("verify", archive)["verdict"] == "anchored"
    assert new_jcr().json("verify", archive, exits=3)["not_checked"] == ["signature"]
    assert new_jcr().json("verify", archive, "--keyring", public, "--profile", "all")["not_checked"] == []


def test_every_cut_of_the_tail_is_noticed(jcr, archive):
    events = read(archive)
    for length in range(1, len(events)):
        assert jcr.json("verify", write("cut.jsonl", events[:length]), exits=1)["failure_codes"] == [
            "archive_truncated"
        ]


@pytest.mark.parametrize(
    ("edit", "code"),
    [
        (lambda line: line.replace(b"{", b'{"actor":"nobody",', 1), "duplicate_key"),
        (lambda line: line.replace(b'"jcr_ledger":{', b'"jcr_ledger":{"format":2,', 1), "duplicate_key"),
        (lambda line: line.replace(b"{", b'{"_approved":true,', 1), "unexpected_key"),
        (lambda line: line.replace(b'"signature":{', b'"signature":{"approved":true,', 1), "unexpected_key"),
        (lambda line: line.replace(b"{", b'{"approved":true,', 1), "invalid_event_hash"),
    ],
)
def test_a_duplicate_or_added_key_is_noticed(new_jcr, archive, edit, code):
    lines = archive.read_bytes().splitlines(keepends=True)
    event_id = json.loads(lines[2])["event_id"]
    archive.write_bytes(b"".join([*lines[:2], edit(lines[2]), *lines[3:]]))
    report = new_jcr().json("verify", archive, exits=1)
    assert (report["failure_codes"], report["tampered_events"]) == ([code], [event_id])


def test_a_key_inside_the_archive_is_never_trusted(jcr, new_jcr, archive, public):
    events = read(archive)
    forged = rechained([{**events[0], "actor": "agent"}, *events[1:]])
    forger = new_jcr()
    forger("keygen", "forger.json", "--kid", events[0]["signature"]["kid"])
    for event in forged:
        event["signature"]["kid"] = "not checked before signing"
    forger("sign", write("forged.jsonl", forged), "--keyring", "forger.json", "-o", "signed.jsonl")
    assert forger.json("verify", "signed.jsonl", exits=3)["verdict"] == "unanchored"
    assert forger.json("verify", "signed.jsonl", "--keyring", public, exits=1)["failure_codes"] == ["invalid_signature"]
    assert jcr.json("verify", "signed.jsonl", exits=1)["failure_codes"] == ["invalid_signature"]


def test_ours_with_its_signatures_stripped_fails_even_without_a_keyring(new_jcr, archive):
    stripped = write("stripped.jsonl", [{**event, "signature": BLANK} for event in read(archive)])
    assert new_jcr().json("verify", stripped, exits=1)["failure_codes"] == ["missing_signature"]


def test_a_ledger_that_nothing_vouches_for_is_not_signed(jcr, shop):
    for pin in (jcr.places.trust / "pins").iterdir():
        pin.unlink()
    assert "jcr-ledger trust" in jcr("export", shop, "-o", "archive.jsonl", exits=2).stderr
    assert not Path("archive.jsonl").exists()


def test_a_transcript_is_exported_with_no_checkpoint(jcr):
    jcr("export", Claude().prompt("Go").write(), "-o", "archive.jsonl")
    assert read("archive.jsonl")[-1]["ext"]["jcr_ledger"]["data"]["checkpoint"] is None
    assert jcr.json("verify", "archive.jsonl")["verdict"] == "anchored"
    assert not jcr.ledger.exists()


def test_every_sample_file_gets_its_verdict(jcr, data):
    folder = data / "jep"
    assert {path.relative_to(folder).as_posix() for path in folder.glob("*/*.jsonl")} <= THEIR_FILES.keys()
    for name, codes in THEIR_FILES.items():
        report = jcr.json("verify", folder / name, exits=1 if codes else 0)
        assert (name, report["failure_codes"]) == (name, codes)
        assert bool(report["tampered_events"]) == (codes not in ([], ["missing_keyring"]))


@pytest.mark.parametrize("keyring", ["ed25519", "hs256"])
def test_sample_signatures_hold_only_under_their_own_keyring(jcr, data, keyring):
    folder = data / "jep" / "jep-claude-replay"
    for name in ("archive.jsonl", "archive.ed25519.jsonl", "archive.hs256.jsonl", "session.jcrpack"):
        holds = keyring in name.replace("jcrpack", "ed25519")
        # The pack holds an evidence file, which no signature covers.
        status = 1 if not holds else 3 if name.endswith("jcrpack") else 0
        report = jcr.json("verify", folder / name, "--keyring", folder / f"{keyring}-keyring.json", exits=status)
        assert report["failure_codes"] == ([] if holds else ["invalid_signature"])


def test_unchecked_layers_are_named_and_can_be_demanded(jcr):
    path = write("archive.jsonl", their_archive(raw_output="x"))
    assert "Not checked: signature, evidence, policy" in jcr("verify", path).stdout
    assert jcr.json("verify", path, "--profile", "evidence")["not_checked"] == ["signature", "policy"]
    assert jcr.json("verify", path, "--profile", "basic,policy", exits=1)["tampered_events"] == ["e2"]
    assert "missing_signature" in jcr("verify", path, "--profile", exits=1).stdout
    assert "Its layers are basic" in jcr("verify", path, "--profile", "sigs", exits=2).stderr


@pytest.mark.parametrize(
    ("uri", "content", "codes"),
    [
        ("file://log.txt", b"log", []),
        ("file://log.txt", b"other", ["evidence_digest_mismatch"]),
        ("file://gone.txt", b"log", ["missing_evidence"]),
        ("file://../outside.txt", b"log", ["evidence_outside_base_path"]),
        ("file://link.txt", b"log", ["evidence_outside_base_path"]),
    ],
)
def test_evidence_files_are_judged_as_they_judge_them(jcr, claude_replay, uri, content, codes):
    Path("in").mkdir()
    for name in ("in/log.txt", "outside.txt"):
        Path(name).write_bytes(b"log")
    Path("in/link.txt").symlink_to(Path("outside.txt").resolve())
    path = write("in/archive.jsonl", their_archive(evidence_refs=[{"uri": uri, "digest": digest(content)}]))
    assert jcr.json("verify", path, "--profile", "evidence", exits=None)["failure_codes"] == codes
    assert claude_replay("verify-profile", path).output["profiles"]["evidence"]["failure_codes"] == codes


def test_an_archive_as_people_save_it_gets_the_same_verdict(jcr, archive):
    content = archive.read_bytes()
    spaced = b"\n\n".join(json.dumps(event).encode() for event in read(archive))
    utf16 = content.decode().encode("utf-16")
    for variant in (b"\xef\xbb\xbf" + content, content.replace(b"\n", b"\r\n"), spaced, utf16):
        Path("saved.txt").write_bytes(variant)
        assert jcr.json("verify", "saved.txt")["verdict"] == "anchored"


def test_what_is_not_evidence_never_passes(jcr):
    Path("empty.jsonl").touch()
    assert jcr.json("verify", "empty.jsonl", exits=1)["failure_codes"] == ["empty_replay"]
    assert "no such file" in jcr("verify", "gone.jsonl", exits=2).stderr
    assert "not an archive" in jcr("verify", Claude().prompt("Go").write(), exits=2).stderr


def test_too_many_lines_are_refused_unread(jcr):
    Path("long.jsonl").write_bytes(as_text(their_archive()).encode() + b"1\n" * 1_000_000)
    assert "long.jsonl: it has more than the limit" in jcr("verify", "long.jsonl", exits=2).stderr


def test_deep_nesting_is_a_finding_and_no_crash(jcr):
    for depth in (150, 100_000):
        deep = as_text(their_archive()).replace('"ext":{}', '"ext":' + "[" * depth + "]" * depth, 1)
        Path("deep.jsonl").write_bytes(deep.encode())
        assert "nested more than 100 deep" in jcr("verify", "deep.jsonl", exits=1).stdout


def test_replay_shows_a_broken_file_and_says_so(jcr):
    prompt, call = their_archive()
    path = write("archive.jsonl", [prompt, {**call, "intent": "Read \x1b[2Jsecrets"}])
    output = jcr("replay", path).stdout
    assert "Check the café prices" in output and "line 2, event e2" in output and "\x1b" not in output
    assert [entry["status"] for entry in jcr.json("replay", path)["timeline"]] == ["pass", "fail"]
    assert not jcr.ledger.exists()


def test_replay_picks_one_session_of_several(jcr):
    second = their_archive("second")
    path = write("archive.jsonl", their_archive() + rechained([{**e, "nonce": e["nonce"] * 2} for e in second]))
    assert len(jcr.json("replay", path)["timeline"]) == 4
    document = jcr.json("replay", path, "--session-id", "second")
    assert (document["session_id"], len(document["timeline"])) == ("second", 2)
    assert "no session" in jcr("replay", path, "--session-id", "third", exits=2).stderr


def test_replay_of_a_broken_archive_exits_as_its_maker_does(jcr, claude_replay, shop, public):
    prompt, call = their_archive()
    theirs = write("theirs.jsonl", [prompt, {**call, "intent": "Nothing"}])
    assert claude_replay("replay", theirs).exit_code == 0
    assert jcr.json("replay", theirs)["verification"]["failure_codes"] == ["invalid_event_hash"]
    jcr("replay", theirs, "--keyring", public, exits=1)
    jcr("export", shop, "-o", "ours.jsonl")
    jcr("replay", write("cut.jsonl", read("ours.jsonl")[:-1]), exits=1)


def test_a_public_key_cannot_be_added_to_a_signature_or_taken_from_it(jcr, shop):
    jcr("export", shop, "-o", "ours.jsonl")
    jcr("keygen", "shared.json", "--alg", "HS256")
    jcr("sign", "ours.jsonl", "--keyring", "shared.json", "-o", "shared.jsonl")
    added, removed = read("shared.jsonl"), read("ours.jsonl")
    added[0]["signature"]["public_key"] = "Approved by the board"
    del removed[0]["signature"]["public_key"]
    report = jcr.json("verify", write("added.jsonl", added), "--keyring", "shared.json", exits=1)
    assert report["failure_codes"] == ["invalid_signature"]
    assert jcr.json("verify", write("removed.jsonl", removed), exits=1)["failure_codes"] == ["invalid_signature"]


def test_an_archive_cut_within_its_first_event_is_broken(jcr):
    Path("cut.jsonl").write_bytes(as_text(their_archive()).encode()[:300])
    assert "malformed_line" in jcr.json("verify", "cut.jsonl", exits=1)["failure_codes"]
