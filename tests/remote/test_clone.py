import shutil
from datetime import timedelta
from pathlib import Path

import pytest
from histories import LEAK, fork_of, leaky, stored_bytes, views
from histories import shop as shop_sessions
from remotes import every_view, flip_a_byte, objects_in, remote_bytes
from transcripts import START, Claude

from jcr_ledger.access.last_verify import last_verify
from jcr_ledger.remote.manifest import text_folder


def test_the_corpus_comes_back_whole(corpus, new_jcr, recipient, cloned):
    jcr = new_jcr()
    shutil.copytree(corpus.folder, jcr.folder, dirs_exist_ok=True)
    jcr("push", "remote", "--recipient", recipient)
    clone = cloned("--identity", "key.txt")
    report = clone.json("verify")
    assert report["verdict"] == "anchored" and not report["warnings"]
    assert every_view(clone) == every_view(jcr)


def test_after_trust_recording_and_pushing_go_on(shop, recipient, cloned):
    shop("push", "remote", "--recipient", recipient)
    clone = cloned("--identity", "key.txt")
    assert "trust" in clone("import", "transcripts", exits=2).stderr
    clone("trust", "--yes")
    clone("import", "transcripts")
    assert views(clone) == views(shop)
    clone("import", leaky().write())
    clone("push")
    clone("verify", "--remote", "remote")
    again = cloned("--identity", "key.txt")
    assert every_view(again) == every_view(clone) and "key was changed" in again.said
    # The old machine cannot go on as well.
    shop("import", Claude("late").prompt("Still here").write())
    shop("push", exits=1)


def test_several_ledgers_need_a_name(shop, new_jcr, cloned):
    other = new_jcr()
    other("import", leaky().write())
    names = [each.json("push", "remote", "--plain")["pushes"][0]["name"] for each in (shop, other)]
    Path("remote/notes").mkdir()
    said = cloned(exits=2).said
    assert "--name" in said and all(name in said for name in names) and "notes" not in said
    assert "no ledger named absent" in cloned("--name", "absent", exits=2).said
    assert every_view(cloned("--name", names[1])) == every_view(other)


def test_a_ledger_is_never_replaced(shop):
    shop("push", "remote", "--plain")
    before = shop.ledger.read_bytes()
    assert "already" in shop("clone", "remote", exits=2).stderr
    assert shop.ledger.read_bytes() == before
    shop("clone", "remote", "--ledger", "beside.db")
    shop("verify", "--ledger", "beside.db")


def test_with_the_keys_still_there_no_trust_is_needed(shop):
    shop("push", "remote", "--plain")
    shop.ledger.unlink()
    assert "jcr-ledger trust" not in shop("clone", "remote").output
    shop("import", leaky().write())
    shop("push")


def test_events_that_were_pinned_and_never_pushed_are_not_given_up_silently(shop):
    shop("push", "remote", "--no-text")
    shop("import", leaky().write())
    shop.ledger.unlink()
    assert "does not extend" in shop("clone", "remote", exits=1).stderr
    shop("verify", exits=1)
    shop("trust", "--yes")
    assert shop.json("verify")["trust_events"][0]["reason"] == "replaced"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"# nothing\n", "no age secret key"),
        (b"age1abc\n", "wrong.txt:1"),
        (b"\xff\xfeA\0", "not UTF-8"),
        (None, "not that of a recipient"),
    ],
)
def test_a_wrong_identity_is_named(shop, recipient, cloned, content, cause):
    shop("push", "remote", "--recipient", recipient)
    shop("keygen", "--age", "wrong.txt")
    if content:
        Path("wrong.txt").write_bytes(content)
    clone = cloned("--identity", "wrong.txt", exits=2)
    assert cause in clone.said and not clone.ledger.exists()


def test_an_identity_as_notepad_saves_it(shop, recipient, cloned):
    shop("push", "remote", "--recipient", recipient)
    Path("key.txt").write_bytes(b"\xef\xbb\xbf" + Path("key.txt").read_bytes().replace(b"\n", b"\r\n"))
    assert every_view(cloned("--identity", "key.txt")) == every_view(shop)


@pytest.mark.parametrize("is_encrypted", [False, True])
def test_any_changed_or_missing_object_is_named_and_nothing_is_cloned(shop, recipient, cloned, is_encrypted):
    shop("push", "remote", *(["--recipient", recipient] if is_encrypted else ["--plain"]))
    shop("import", leaky().write())
    shop("push")
    newest = objects_in("remote", "checkpoints/*")[-1]
    for path in objects_in("remote"):
        whole = path.read_bytes()
        for harm in [flip_a_byte, lambda each: flip_a_byte(each, -2), *([] if path == newest else [Path.unlink])]:
            harm(path)
            clone = cloned("--identity", "key.txt", exits=1)
            assert not clone.ledger.exists()
            assert path.name in clone.said or (path.parent == newest.parent and "push 2" in clone.said)
            path.write_bytes(whole)


@pytest.fixture
def textless(shop, recipient, cloned):
    risky = Claude("risky").prompt("Tidy up").call("Bash", command="terraform destroy -auto-approve").result()
    shop("import", risky.write("transcripts"), leaky().write("transcripts"))
    shop("push", "remote", "--recipient", recipient)
    return cloned()


def test_without_the_identity_text_is_not_checked_and_not_erased(textless, shop):
    report = textless.json("verify")
    assert report["verdict"] == "anchored" and report["profiles"]["evidence"]["status"] == "not_checked"
    assert report["erasures"] == [] and textless.rows("SELECT 1 FROM texts") == []
    calls = "SELECT call_id, outcome, decided_by FROM tool_calls"
    assert textless.rows(calls) == shop.rows(calls)
    assert "without all of its text" in textless("secrets").stderr
    for command in (["list"], ["replay", "last"], ["audit"], ["backup", "copy"], ["verify", "--recompute"]):
        textless(*command)


@pytest.mark.parametrize("is_trusted", [False, True])
def test_a_list_of_absent_text_excuses_no_deletion(shop, cloned, is_trusted):
    shop("push", "remote", "--plain", "--since", "2026-03-03")
    clone = cloned()
    if is_trusted:
        clone("trust", "--yes")
    with clone.tampering() as db:
        (seq,) = db.execute("DELETE FROM texts WHERE text = 'Run the tests' RETURNING seq").fetchone()
    assert clone.json("verify", exits=1)["failure_codes"] == ["missing_evidence"]
    with clone.tampering() as db:
        db.execute("INSERT INTO absent_texts VALUES (?1, ?1)", (seq,))
    assert clone.json("verify", exits=1)["failure_codes"] == ["missing_evidence"]
    clone("trust", "--yes", exits=2)
    clone("import", leaky().write(), exits=2)


def test_a_whole_ledger_cannot_pose_as_a_clone_without_text(textless, shop):
    with shop.tampering() as db:
        db.executescript(f"DELETE FROM texts; DELETE FROM details; DELETE FROM chunks; ATTACH '{textless.ledger}' AS c")
        for table in ("absent_texts", "absent_blocks", "absent_effects"):
            db.execute(f"CREATE TABLE {table} AS SELECT * FROM c.{table}")
    assert shop.json("verify", exits=1)["failure_codes"] == ["missing_evidence"]
    shop("replay", "last", exits=1)


def test_a_clone_without_text_goes_on_and_harms_no_text_on_the_remote(textless, shop, cloned):
    risks = "SELECT call_id, risk, severity FROM risky_actions ORDER BY 1"
    textless("trust", "--yes")
    # This rebuilds every derived row.
    textless.places.config.write_text('[prices."claude-sonnet-4-5"]\ninput = 7\noutput = 9\n')
    textless("import", "transcripts", shop_sessions()[0].prompt("One more").write("transcripts"))
    assert textless.rows(risks) == shop.rows(risks) != []
    assert textless.rows("SELECT count(*) FROM tool_calls") == shop.rows("SELECT count(*) FROM tool_calls")
    assert textless.column("SELECT sum(rewritten + removed_steps) FROM sessions") == [0]
    textless("push")
    assert "cloned without all of its text" in textless("push", "--plain", exits=2).stderr
    textless("push")
    whole = cloned("--identity", "key.txt")
    whole("trust", "--yes")
    whole("verify", "--recompute")
    assert {"One more", "Run the tests"} < set(whole.column("SELECT text FROM timeline WHERE intent = 'prompt'"))
    assert whole.rows("SELECT path FROM file_changes ORDER BY 1") == shop.rows(
        "SELECT path FROM file_changes ORDER BY 1"
    )


def test_a_clone_without_text_can_erase_a_session_on_the_remote(textless, cloned):
    textless("trust", "--yes")
    textless("erase", leaky().id, "--yes")
    textless("push")
    whole = cloned("--identity", "key.txt")
    whole("push", "again", "--plain", "--dry-run")
    whole("trust", "--yes")
    whole("push", "again", "--plain")
    assert LEAK.encode() not in remote_bytes("again") and b"Run the tests" in remote_bytes("again")


PROMPTS = "SELECT text FROM timeline WHERE intent = 'prompt' AND text NOTNULL ORDER BY 1"


@pytest.mark.parametrize("is_rebuilt", [False, True])
def test_an_erasure_in_a_clone_without_text_costs_the_remote_only_what_it_names(jcr, recipient, cloned, is_rebuilt):
    session, fork = leaky(), fork_of(leaky(), START + timedelta(hours=1)).prompt("Go on")
    other = Claude("other", start=START + timedelta(days=2)).prompt("This stays").run("rm a.txt")
    jcr("import", session.write(), fork.write(), other.write())
    jcr("push", "remote", "--recipient", recipient)
    textless = cloned()
    textless("trust", "--yes")
    if is_rebuilt:
        textless.places.config.write_text('[prices."claude-sonnet-4-5"]\ninput = 7\noutput = 9\n')
    assert f"all text of 1 session, such as {fork.id}" in textless("erase", session.id, "--yes").stderr
    textless("push")
    whole = cloned("--identity", "key.txt")
    assert whole.column(PROMPTS) == ["This stays"] and LEAK.encode() not in stored_bytes(whole)


@pytest.mark.parametrize("option", ["--no-text", "--resend"])
def test_a_clone_without_text_does_not_delete_the_only_copy(textless, shop, cloned, option):
    textless("trust", "--yes")
    assert "the only copy" in textless("push", option, exits=2).stderr
    textless("push")
    assert cloned("--identity", "key.txt").column(PROMPTS) == shop.column(PROMPTS)


def test_a_clone_of_a_remote_without_text_can_begin_to_send_it(shop, cloned):
    shop("push", "remote", "--no-text")
    clone = cloned()
    clone("trust", "--yes")
    clone("import", Claude("later").prompt("New words").write())
    clone("push", "--plain")
    assert cloned().column(PROMPTS) == ["New words"]


@pytest.mark.parametrize("harm", [Path.unlink, flip_a_byte])
def test_lost_text_does_not_cost_the_rest(shop, recipient, cloned, harm):
    shop("import", leaky().write())
    shop("push", "remote", "--recipient", recipient, "--name", "laptop")
    harm(*objects_in(f"remote/laptop/{text_folder(leaky().id)}"))
    assert "--salvage" in cloned("--identity", "key.txt", exits=1).said
    clone = cloned("--identity", "key.txt", "--salvage")
    assert "1 missing or changed segment" in clone.said
    assert clone.column(PROMPTS) == [each for each in shop.column(PROMPTS) if LEAK not in each]
    report = clone.json("verify")
    assert report["events"] == shop.json("verify")["events"]
    assert report["profiles"]["evidence"]["status"] == "not_checked"
    harm(*objects_in("remote", "record/*"))
    assert "--salvage" not in cloned("--identity", "key.txt", "--salvage", exits=1).said


def test_a_clone_counts_as_verified(shop, cloned):
    shop("push", "remote", "--plain")
    assert last_verify(cloned().places).verdict == "anchored"
