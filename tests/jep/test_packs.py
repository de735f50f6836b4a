import json
import stat
import warnings
import zipfile
from pathlib import Path

import pytest
import rfc8785
from jep.builders import digest, granted, members_of, read, their_archive, write, write_pack
from transcripts import Claude

from jcr_ledger.jep_format import members as zip_limits
from jcr_ledger.jep_format.evidence import may_be_evidence

SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


@pytest.fixture
def pack(jcr, shop):
    Path("notes.txt").write_bytes(b"Reviewed")
    jcr("pack", shop, "-o", "shop.jcrpack", "--evidence", "notes.txt")
    return Path("shop.jcrpack")


def relisted(members):
    """With a manifest that matches the members again, as a forger would leave it."""
    manifest = json.loads(members["manifest.json"])
    del manifest["manifest_digest"]
    manifest["artifacts"] = [
        {**each, "digest": digest(members[name]), "size": len(members[name])}
        for each in manifest["artifacts"]
        if (name := each["uri"].removeprefix("file://")) in members
    ]
    if "manifest.sig.json" not in members:
        del manifest["signature"]
    return {**members, "manifest.json": rfc8785.dumps({**manifest, "manifest_digest": digest(rfc8785.dumps(manifest))})}


def test_it_verifies_on_a_clean_machine_with_only_the_public_keyring(new_jcr, pack, public):
    auditor = new_jcr()
    report = auditor.json("verify", pack, "--keyring", public, "--profile", "all")
    assert (report["verdict"], report["not_checked"], report["warnings"]) == ("anchored", [], [])
    assert auditor.json("verify", pack, exits=3)["verdict"] == "unanchored"
    auditor("unpack", pack, "-o", "out", "--keyring", public)
    assert Path("out/evidence/0001-notes.txt").read_bytes() == b"Reviewed"
    assert "Fix the café prices" in Path("out/replay.html").read_text("utf-8")
    assert "Fix the café prices" in auditor("replay", pack, "--keyring", public).stdout
    assert list(auditor.folder.iterdir()) == []


def test_it_holds_whole_texts_and_nothing_of_other_sessions(jcr, pack):
    members = members_of(pack)
    assert b"The very end" in members["texts.jsonl"]
    (other,) = jcr.column("SELECT session_id FROM sessions WHERE client = 'codex'")
    assert not any(word in content for content in members.values() for word in (b"unicorn", other.encode()))


def test_any_one_changed_or_removed_member_fails_it(new_jcr, pack, public):
    auditor, members = new_jcr(), members_of(pack)
    assert len(members) == 11
    for name, content in members.items():
        middle = len(content) // 2
        flipped = content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]
        others = {each: members[each] for each in members if each != name}
        changes = [others, {**members, name: flipped}, {**members, name: content + b"\n"}]
        if name != "manifest.json":
            changes += [relisted(changed) for changed in changes]
        for changed in changes:
            auditor("unpack", write_pack("changed.jcrpack", changed), "-o", "out", "--keyring", public, exits=1)
            assert not Path("out").exists()


def stripped(members, *more):
    """Passed off as a pack of jep-claude-replay's kind, with its evidence file swapped."""
    kept = {name: content for name, content in members.items() if name not in ("manifest.sig.json", *more)}
    return write_pack("stripped.jcrpack", relisted(kept | {"evidence/0001-notes.txt": b"Rejected"}))


@pytest.mark.parametrize(
    ("source", "keyring", "removed"),
    [
        ("ours.jsonl", None, ["replay.html"]),
        ("ours.jsonl", "team.json", ["replay.html", "original/archive.jsonl"]),
        ("theirs.jsonl", None, ["replay.html"]),
        ("theirs.jsonl", "team.json", []),
    ],
)
def test_a_packed_archive_fails_without_its_manifest_signature(jcr, new_jcr, shop, public, source, keyring, removed):
    jcr("export", shop, "-o", "ours.jsonl")
    write("theirs.jsonl", their_archive())
    jcr("keygen", "team.json")
    Path("notes.txt").write_bytes(b"Reviewed")
    jcr("pack", source, "-o", "a.jcrpack", "--evidence", "notes.txt", *(["--keyring", keyring] if keyring else []))
    auditor, trusted = new_jcr(), ["--keyring", keyring or public]
    assert auditor.json("verify", "a.jcrpack", *trusted)["verdict"] == "anchored"
    forged = stripped(members_of("a.jcrpack"), *removed)
    assert auditor.json("verify", forged, *trusted, exits=1)["failure_codes"] == ["missing_signature"]
    auditor("import", forged, exits=1)


def test_a_pack_stripped_of_every_sign_of_ours_is_not_vouched_for(jcr, new_jcr):
    jcr("keygen", "team.json")
    jcr("sign", write("archive.jsonl", their_archive()), "--keyring", "team.json", "-o", "signed.jsonl")
    Path("notes.txt").write_bytes(b"Reviewed")
    jcr("pack", "signed.jsonl", "-o", "a.jcrpack", "--keyring", "team.json", "--evidence", "notes.txt")
    auditor, forged = new_jcr(), stripped(members_of("a.jcrpack"), "replay.html")
    for profile in ([], ["--profile", "all"]):
        report = auditor.json("verify", forged, "--keyring", "team.json", *profile, exits=3)
        assert (report["verdict"], report["valid"]) == ("unanchored", False)
    unpacked = auditor("unpack", forged, "-o", "out", "--keyring", "team.json", exits=3)
    assert "no signature covers evidence/0001-notes.txt" in unpacked.stdout
    assert auditor.json("import", forged, "--keyring", "team.json")["unsigned"] == [str(forged)]


def test_a_signed_manifest_can_be_demanded(jcr, claude_replay, shop):
    jcr("export", shop, "-o", "archive.jsonl")
    claude_replay("pack", "archive.jsonl", "-o", "theirs.jcrpack")
    jcr("verify", "theirs.jcrpack", "--profile", "all")
    report = jcr.json("verify", "theirs.jcrpack", "--profile", "all,manifest", exits=1)
    assert report["failure_codes"] == ["unsigned_manifest"]


def test_want_of_a_key_does_not_hide_a_change_to_their_pack(jcr, claude_replay):
    jcr("keygen", "team.json")
    jcr("sign", write("archive.jsonl", their_archive()), "--keyring", "team.json", "-o", "signed.jsonl")
    claude_replay("pack", "signed.jsonl", "-o", "theirs.jcrpack")
    changed = write_pack("changed.jcrpack", members_of("theirs.jcrpack") | {"signatures.json": b'{"signatures":[]}'})
    assert jcr.json("unpack", changed, "-o", "out", exits=1)["members"] == []
    jcr("import", changed, exits=1)
    assert jcr.json("import", "theirs.jcrpack")["unsigned"] == ["theirs.jcrpack"]


def test_it_verifies_when_zipped_again_in_another_order(jcr):
    jcr("import", Claude().prompt("Go").write())
    jcr("pack", "last", "-o", "a.jcrpack")
    members = members_of("a.jcrpack")
    with zipfile.ZipFile("again.jcrpack", "w") as again:
        again.writestr("replay.html", members.pop("replay.html"))
        for name, content in members.items():
            again.writestr(name, content)
    assert may_be_evidence(Path("again.jcrpack").read_bytes()[:100])
    jcr("verify", "again.jcrpack")


def test_jep_claude_replay_reads_ours(claude_replay, pack, public):
    assert claude_replay("unpack", pack, "-o", "out", "--keyring", public).output["verification_report"]["valid"]


def test_we_read_theirs(jcr, claude_replay, shop, public):
    jcr("export", shop, "-o", "archive.jsonl")
    Path("my notes.txt").write_bytes(b"Reviewed")
    claude_replay("pack", "archive.jsonl", "-o", "theirs.jcrpack", "--evidence", "my notes.txt", "--keyring", public)
    assert "manifest is not signed" in jcr("unpack", "theirs.jcrpack", "-o", "out", "--keyring", public, exits=3).stdout
    assert Path("out/evidence/0001-my notes.txt").read_bytes() == b"Reviewed"
    changed = write_pack("changed.jcrpack", members_of("theirs.jcrpack") | {"evidence/0001-my notes.txt": b"Rejected"})
    assert jcr.json("verify", changed, exits=1)["failure_codes"] == ["manifest_artifact_mismatch"]


def test_their_unsigned_pack_fails_as_it_does_there_and_is_still_unpacked(jcr, claude_replay):
    claude_replay("pack", write("archive.jsonl", their_archive()), "-o", "theirs.jcrpack")
    assert jcr.json("unpack", "theirs.jcrpack", "-o", "out", exits=1)["failure_codes"] == ["missing_signature"]
    assert Path("out/archive.jsonl").exists()


@pytest.mark.parametrize("alg", ["Ed25519", "HS256"])
def test_a_given_keyring_signs_it(jcr, new_jcr, claude_replay, shop, public, alg):
    jcr("keygen", "team.json", "--alg", alg)
    jcr("pack", shop, "-o", "shop.jcrpack", "--keyring", "team.json")
    report = new_jcr().json("verify", "shop.jcrpack", "--keyring", "team.json")
    assert "only the manifest vouches for the checkpoint" in report["warnings"][0]
    assert claude_replay("unpack", "shop.jcrpack", "-o", "out", "--keyring", "team.json").exit_code == 0
    new_jcr()("verify", "shop.jcrpack", "--keyring", public, exits=1)


def test_an_archive_is_packed_with_its_first_signatures_and_its_evidence(jcr, claude_replay, public):
    Path("log.txt").write_bytes(b"log")
    archive = write("a.jsonl", their_archive(evidence_refs=[{"uri": "file://logs/run.txt", "digest": digest(b"log")}]))
    jcr("keygen", "team.json")
    jcr("sign", archive, "--keyring", "team.json", "-o", "signed.jsonl")
    assert "missing_evidence" in jcr("pack", "signed.jsonl", "-o", "a.jcrpack", exits=1).stderr
    jcr("pack", "signed.jsonl", "-o", "a.jcrpack", "--evidence", "log.txt", "a.jsonl")
    members = members_of("a.jcrpack")
    assert {"logs/run.txt", "evidence/0002-a.jsonl", "replay.html"} <= members.keys()
    assert members["original/archive.jsonl"] == Path("signed.jsonl").read_bytes()
    assert jcr.json("verify", "a.jcrpack", "--keyring", public)["verdict"] == "anchored"
    assert claude_replay("unpack", "a.jcrpack", "-o", "out", "--keyring", public).exit_code == 0


def test_a_declared_archive_is_packed_with_who_holds_what(jcr):
    archive = write("events.jsonl", granted().delegate().add("T", "planner", "reader"))
    jcr("pack", archive, "-o", "events.jcrpack")
    members = members_of("events.jcrpack")
    assert members["evidence/0001-events.jsonl"] == archive.read_bytes()
    assert b"planner delegated to reader" in members["replay.html"]
    assert ["reader", "ended"] in [line.split()[:2] for line in jcr("replay", "events.jcrpack").stdout.splitlines()]


def test_a_fork_does_not_carry_a_result_that_only_its_parent_has(jcr):
    parent = Claude("parent").prompt("Go").call("Bash", command="ls")
    fork = Claude("fork")
    fork.records = [{**record, "sessionId": fork.id} for record in parent.records]
    jcr("import", parent.result("unicorn").write(), fork.prompt("Go another way").write())
    jcr("pack", fork.id, "-o", "fork.jcrpack")
    assert [name for name, content in members_of("fork.jcrpack").items() if b"unicorn" in content] == []
    assert b"Go another way" in members_of("fork.jcrpack")["replay.html"]


def test_the_evidence_policy_decides_how_much_text_goes_in(jcr, shop):
    jcr("pack", shop, "-o", "none.jcrpack", "--evidence-policy", "digest-only")
    assert not any(b"prices" in content for content in members_of("none.jcrpack").values())
    assert jcr.json("verify", "none.jcrpack")["not_checked"] == ["texts"]
    assert jcr.json("verify", "none.jcrpack", "--profile", "texts", exits=1)["failure_codes"] == ["missing_evidence"]

    jcr.places.config.write_text('evidence = "digest-preview"', "ascii")
    jcr("pack", shop, "-o", "some.jcrpack")
    jcr("unpack", "some.jcrpack", "-o", "some")
    texts = read("some/texts.jsonl")
    (cut,) = (text for text in texts if text["text"].startswith("1 failed"))
    assert (len(cut["text"]), cut.keys()) == (160, {"event_id", "text"})
    assert "Fix the café prices" in [text["text"] for text in texts if "salt" in text]
    assert not Path("some/replay.html").exists()


def test_a_session_kept_raw_is_redacted_on_the_way_out(jcr):
    transcript = Claude().prompt(f"Use {SECRET}").run("env", output="x" * 390 + f" {SECRET} " + "y" * 500).write()
    jcr("import", transcript, "--no-redact", "--i-understand-sensitive-data")
    jcr("pack", "last", "-o", "raw.jcrpack")
    assert [name for name, content in members_of("raw.jcrpack").items() if SECRET[:9].encode() in content] == []
    jcr("verify", "raw.jcrpack")


def test_an_erased_session_is_packed_without_text(jcr, shop):
    jcr("erase", shop, "--yes")
    jcr("pack", shop, "-o", "shop.jcrpack")
    assert jcr.json("verify", "shop.jcrpack")["not_checked"] == ["texts"]


def test_a_broken_session_is_not_packed(jcr, shop):
    with jcr.tampering() as db:
        db.execute("UPDATE texts SET text = 'Do nothing' WHERE text LIKE 'Fix the%'")
    assert "is broken" in jcr("pack", shop, "-o", "shop.jcrpack", exits=1).stderr
    assert not Path("shop.jcrpack").exists()


def link():
    entry = zipfile.ZipInfo("evidence/link")
    entry.external_attr = (stat.S_IFLNK | 0o777) << 16
    return entry


@pytest.mark.parametrize(
    ("member", "code"),
    [
        ("../escaped.txt", "unsafe_member"),
        ("evidence/../../escaped.txt", "unsafe_member"),
        ("..\\escaped.txt", "unsafe_member"),
        ("C:escaped.txt", "unsafe_member"),
        ("{here}/escaped.txt", "unsafe_member"),
        (link(), "unsafe_member"),
        ("hidden/", "unsafe_member"),
        ("archive.jsonl", "duplicate_member"),
        ("Archive.JSONL", "duplicate_member"),
        ("archive.jsonl/inner", "duplicate_member"),
        ("extra.txt", "unlisted_member"),
    ],
)
def test_unpack_refuses_before_it_writes_anything(jcr, pack, member, code):
    with warnings.catch_warnings(action="ignore"), zipfile.ZipFile(pack, "a") as opened:
        opened.writestr(member.format(here=Path.cwd()) if isinstance(member, str) else member, b"notes.txt")
    before = sorted(Path().iterdir())
    assert jcr.json("unpack", pack, "-o", "out", exits=1)["failure_codes"] == [code]
    assert sorted(Path().iterdir()) == before


@pytest.mark.parametrize(("limit", "value"), [("MAX_BYTES", 10_000), ("MAX_MEMBERS", 5)])
def test_oversized_contents_are_refused(jcr, pack, monkeypatch, limit, value):
    monkeypatch.setattr(zip_limits, limit, value)
    assert jcr.json("unpack", pack, "-o", "out", exits=1)["failure_codes"] == ["pack_too_large"]
    assert not Path("out").exists()


def test_an_archive_that_is_a_bomb_is_refused_unread(jcr, pack):
    write_pack(pack, members_of(pack) | {"archive.jsonl": b"{}\n" * 2_000_000})
    assert jcr.json("verify", pack, exits=1)["failure_codes"] == ["pack_too_large"]


def test_a_cut_download_is_named_as_damaged(jcr, pack):
    pack.write_bytes(pack.read_bytes()[:-200])
    assert jcr.json("verify", pack, exits=1)["failure_codes"] == ["malformed_pack"]


def test_unpack_fills_an_empty_folder_and_overwrites_nothing(jcr, pack):
    Path("out").mkdir()
    jcr("unpack", pack, "-o", "out")
    assert Path("out/archive.jsonl").exists()
    assert "not an empty folder" in jcr("unpack", pack, "-o", "out", exits=2).stderr
