import shutil
from datetime import timedelta
from pathlib import Path

import pytest
from format_1 import install_pinned
from histories import LEAK, fork_of, leaky
from remotes import every_view, objects_in, remote_bytes
from transcripts import START, Claude

from jcr_ledger.derive.schema import todays_schema
from jcr_ledger.remote import outgoing_record, outgoing_text, settings
from jcr_ledger.remote.push import push_remembered

SECRET = "AKIA" + "Q3X7M2LPV9RT4WZN"


def pushed(jcr, *arguments):
    (result,) = jcr.json("push", *arguments)["pushes"]
    return result


def test_the_first_push_must_say_what_happens_to_text(shop):
    said = shop("push", "remote", exits=2).stderr
    assert all(option in said for option in ("--recipient", "--plain", "--no-text"))
    assert "Name a remote" in shop("push", exits=2).stderr
    assert not Path("remote").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["remote", "--plain", "--no-text"], "Give one of"),
        (["remote", "--recipient", "age1nonsense"], "expected an age public key"),
        (["remote", "--plain", "--name", "../up"], "letters, digits"),
        (["remote", "--plain", "--name", ""], "letters, digits"),
        (["remote", "--plain", "--since", "2026-05-01", "--until", "2026-04-01"], "is not before"),
        (["https://example.com/x", "--plain"], "is not a remote"),
        (["s3://", "--plain"], "is not a remote"),
        (["remote", "--forget"], "is not a remote of this ledger"),
    ],
)
def test_a_bad_choice_is_named_and_sends_nothing(shop, arguments, cause):
    assert cause in shop("push", *arguments, exits=2).stderr
    assert not Path("remote").exists()


def test_a_secret_key_given_as_the_recipient_is_not_echoed(shop, recipient):
    secret = Path("key.txt").read_text().split()[-1]
    said = shop("push", "remote", "--recipient", secret, exits=2).output
    assert "that is the secret key" in said and secret not in said
    assert "never overwritten" in shop("keygen", "--age", "key.txt", exits=2).stderr


def test_a_dry_run_counts_what_a_push_sends_and_changes_nothing(shop):
    planned = pushed(shop, "remote", "--plain", "--dry-run")
    assert not Path("remote").exists() and not settings.remembered(shop.places)
    assert pushed(shop, "remote", "--plain") == planned
    assert planned["objects"] == len(objects_in("remote"))
    assert planned["bytes"] == sum(path.stat().st_size for path in objects_in("remote"))


def test_a_later_push_remembers_and_sends_only_what_is_new(jcr, cloned, monkeypatch, tmp_path):
    session = Claude("long").prompt("Go")
    for number in range(400):
        session.run(f"touch file-{number}")
    jcr("import", session.write())
    first = pushed(jcr, "remote", "--plain")
    assert pushed(jcr)["objects"] == 0
    jcr("import", session.run("touch more").write())
    monkeypatch.chdir("remote")
    second = pushed(jcr)
    assert second["objects"] == 3 and second["new_events"] < 10 and second["bytes"] < first["bytes"] / 10
    assert every_view(cloned(remote=tmp_path / "remote")) == every_view(jcr)


def test_without_text_no_word_of_a_session_leaves(jcr, cloned):
    session = Claude("private", cwd="/srv/zebra-project").prompt("Rename the walrus")
    session.add("ai-title", aiTitle="Otter title").run("terraform destroy -target=heron", f"KEY={SECRET}")
    session.call("Write", file_path="/srv/zebra-project/lemur.txt", content="gecko").result()
    session.call("WebFetch", url="https://ibex.example.net/x", prompt="stoat").result().say("marmot")
    jcr("import", session.write("badger"))
    jcr("push", "remote", "--no-text")
    sent = remote_bytes("remote")
    placeholder = jcr.column("SELECT placeholder FROM secrets")[0]
    words = f"zebra walrus Otter terraform heron lemur gecko ibex stoat marmot badger {SECRET} {placeholder}".split()
    assert not [word for word in words if word.encode() in sent]
    assert b"aws-key" in sent
    clone = cloned()
    for facts in (
        "tool, outcome, decided_by FROM tool_calls",
        "risk, severity FROM risky_actions",
        "model, output_tokens, cost_usd FROM token_usage",
    ):
        assert clone.rows(f"SELECT {facts}") == jcr.rows(f"SELECT {facts}") != []


def test_no_prompt_path_or_command_of_the_corpus_leaves_without_text(corpus, new_jcr):
    jcr = new_jcr()
    shutil.copytree(corpus.folder, jcr.folder, dirs_exist_ok=True)
    jcr("push", "remote", "--no-text")
    sent = remote_bytes("remote")
    texts = jcr.column(
        "SELECT project FROM sessions UNION SELECT title FROM sessions UNION SELECT repository FROM sessions"
        " UNION SELECT * FROM (SELECT DISTINCT path FROM file_changes LIMIT 150)"
        " UNION SELECT evidence FROM risky_actions"
    )
    texts = [text for text in texts if text and len(text) > 12]
    assert len(texts) > 200 and not [text for text in texts if text.encode() in sent]


def test_encrypted_text_is_for_each_recipient_and_keys_never_leave(shop, recipient, cloned):
    other = shop("keygen", "--age", "other.txt").stdout.strip()
    shop("push", "remote", "--recipient", recipient, "--recipient", other)
    sent = remote_bytes("remote")
    assert b"Clean the build" not in sent and b"/srv/shop" not in sent
    for name in ("signing.key", "privacy.key"):
        key = (shop.places.trust / name).read_text().strip()
        assert key.encode() not in sent and bytes.fromhex(key) not in sent
    for identity in ("key.txt", "other.txt"):
        assert every_view(cloned("--identity", identity)) == every_view(shop)


def test_other_choices_replace_the_text(shop, recipient, cloned):
    shop("push", "remote", "--plain")
    assert b"Clean the build" in remote_bytes("remote")
    assert pushed(shop, "--recipient", recipient)["deleted"] == 3
    assert b"Clean the build" not in remote_bytes("remote")
    assert every_view(cloned("--identity", "key.txt")) == every_view(shop)
    shop("push", "--no-text")
    assert not objects_in("remote", "*.age")
    cloned()("verify")


def test_a_period_limits_the_text_and_not_the_events(jcr, cloned):
    day = timedelta(days=1)
    Claude("before", start=START - 5 * day).prompt("early words").run("rm early.txt").write("t")
    Claude("inside", start=START).prompt("wanted words").run("rm wanted.txt").write("t")
    across = Claude("across", start=START).prompt("first half").run("rm first.txt")
    across._now += 5 * day
    across.prompt("late words").run("rm late.txt").write("t")
    jcr("import", "t")
    jcr("push", "remote", "--plain", "--since", START - day, "--until", START + day)
    sent = remote_bytes("remote")
    assert not [word for word in (b"early words", b"early.txt", b"late words", b"late.txt") if word in sent]
    clone = cloned()
    prompts = clone.column("SELECT text FROM timeline WHERE intent = 'prompt'")
    assert sorted(prompts, key=str) == [None, None, "first half", "wanted words"]
    assert clone.column("SELECT path FROM file_changes WHERE path NOTNULL") == ["/srv/shop/wanted.txt"]
    report = clone.json("verify")
    assert report["events"] == jcr.json("verify")["events"] and report["profiles"]["chain"]["status"] == "passed"
    # Giving the mode again does not widen it.
    assert pushed(jcr, "--plain")["objects"] == 0
    jcr("push", "--all-time")
    assert every_view(cloned()) == every_view(jcr)


@pytest.mark.parametrize("how", [["--value", LEAK], [leaky().id], ["--before", "2026-03-02T09:30Z"]], ids=str)
def test_an_erasure_reaches_the_remote(jcr, cloned, how):
    session = leaky()
    session.write("t")
    fork_of(session, START + timedelta(hours=1)).prompt("Go on").write("t")
    Claude("other", start=START + timedelta(days=2)).prompt("This stays").write("t")
    jcr("import", "t")
    jcr("push", "remote", "--plain")
    jcr("import", session.run(f"echo {LEAK} > again.txt").write("t"))
    jcr("push")
    assert LEAK.encode() in remote_bytes("remote")
    jcr("erase", *how, "--yes")
    assert pushed(jcr)["deleted"]
    assert LEAK[:10].encode() not in remote_bytes("remote") and b"This stays" in remote_bytes("remote")
    assert every_view(cloned()) == every_view(jcr)


def test_an_erasure_takes_what_a_stopped_push_left(jcr):
    jcr("import", leaky().write())
    jcr("push", "remote", "--plain")
    (segment,) = objects_in("remote", "text/*/*")
    shutil.copy(segment, segment.with_name("0" * 32 + ".zst"))
    segment.with_name(segment.name + "#1").write_text(LEAK)
    jcr("erase", leaky().id, "--yes")
    jcr("push")
    assert LEAK.encode() not in remote_bytes("remote")


def test_a_rebuild_and_a_new_key_between_pushes(shop, cloned):
    shop("push", "remote", "--plain")
    shop.places.config.write_text('[prices."claude-sonnet-4-5"]\ninput = 7\noutput = 9\n')
    shop("rotate-key")
    shop("push")
    assert len(shop.rows("SELECT 1 FROM events WHERE intent = 'schema'")) == 2
    clone = cloned()
    assert every_view(clone) == every_view(shop) and "trust` on" not in clone.said


def test_a_ledger_of_the_first_release_is_upgraded_and_pushed(jcr, cloned):
    install_pinned(jcr)
    assert pushed(jcr, "remote", "--plain", "--dry-run")["new_events"]
    jcr("push", "remote", "--plain")
    assert every_view(cloned()) == {name: rows for name, rows in every_view(jcr).items() if name != "my_refusals"}


def test_small_segments_make_the_same_ledger(shop, cloned, monkeypatch):
    for module in (outgoing_record, outgoing_text):
        monkeypatch.setattr(module, "SEGMENT_BYTES", 1)
    monkeypatch.setattr(outgoing_record, "_EVENTS_AT_ONCE", 7)
    assert pushed(shop, "remote", "--plain")["objects"] > 40
    assert every_view(cloned()) == every_view(shop)


def test_derived_rows_can_travel_without_their_text(shop):
    for table, text in todays_schema().tables.items():
        columns = shop.rows(f"PRAGMA table_info({table})")
        assert not [name for _, name, _, not_null, _, in_key in columns if name in text and (not_null or in_key)]


@pytest.mark.parametrize(
    "edit",
    [
        "UPDATE events SET outcome = 'ok' WHERE outcome = 'denied'",
        "UPDATE texts SET text = 'other' WHERE text = 'Run the tests'",
        "UPDATE chunks SET data = x'00' WHERE seq = (SELECT max(seq) FROM chunks)",
        "UPDATE summary_calls SET outcome = 'ok'",
        "UPDATE snapshots SET lines = 99",
    ],
)
def test_a_doctored_ledger_is_not_pushed(shop, edit):
    with shop.tampering() as db:
        db.execute(edit)
    assert "Refusing" in shop("push", "remote", "--plain", exits=1).stderr
    assert not objects_in("remote", "checkpoints/*")


def test_each_remote_has_its_own_choices_and_one_that_fails_holds_up_no_other(shop, cloned):
    shop("push", "disk", "--plain")
    shop("push", "remote", "--no-text")
    shop("import", leaky().write())
    Path("disk").rename("unplugged")
    failed, fine = push_remembered(shop.places)
    assert "no such folder" in failed.remote.error and not Path("disk").exists() and fine.new_events
    assert [bool(each.error) for each in settings.remembered(shop.places)] == [True, False]
    assert "Name the remote" in shop("push", "--plain", exits=2).stderr
    Path("unplugged").rename("disk")
    shop("push")
    assert not any(each.error for each in settings.remembered(shop.places))
    assert LEAK.encode() in remote_bytes("disk") and LEAK.encode() not in remote_bytes("remote")
    shop("push", "disk", "--forget")
    assert pushed(shop)["remote"].endswith("remote")


def test_pushes_at_once_make_one(shop, new_jcr, cloned):
    twin = new_jcr()
    shutil.copytree(shop.folder, twin.folder, dirs_exist_ok=True)
    processes = [each.start("push", "remote", "--plain") for each in (shop, shop, twin)]
    assert [(each.communicate()[1], each.returncode) for each in processes] == [("", 0)] * 3
    assert len(objects_in("remote", "checkpoints/*")) == 1
    assert every_view(cloned()) == every_view(shop)


def test_erase_names_each_remote_that_holds_text(shop):
    shop("push", "backup", "--plain")
    shop("push", "team", "--no-text")
    said = shop("erase", "last", "--yes").stdout
    assert "backup, until the next push" in said and "team" not in said


def test_what_a_change_leaves_behind_is_said(shop):
    shop("push", "remote", "--plain", "--name", "old")
    assert "old/text" in shop("push", "--name", "new").stderr
    Path("remote/new/checkpoints/0000000002").write_text("not a checkpoint")
    assert "go on as before. Text: not encrypted" in shop("push", "--no-text", exits=1).stderr


def test_a_session_that_grows_out_of_the_period_sends_nothing_later(jcr, cloned):
    day, session = timedelta(days=1), Claude("grows", start=START).prompt("first half").run("rm first.txt")
    jcr("import", session.call("Bash", command="make first").write())
    jcr("push", "remote", "--plain", "--until", START + day)
    session._now += 5 * day
    jcr("import", session.result("late output").prompt("late words").run("rm late.txt").write())
    jcr("push")
    assert not [word for word in (b"late output", b"late words", b"late.txt") if word in remote_bytes("remote")]
    assert cloned().column("SELECT text FROM timeline WHERE intent = 'prompt'") == ["first half", None]
    jcr("erase", "--value", "first half", "--yes")
    jcr("push")
    assert not [word for word in (b"first half", b"late words") if word in remote_bytes("remote")]
    assert b"make first" in remote_bytes("remote")
    cloned()("verify")


def test_a_push_deletes_no_file_that_it_did_not_make(shop):
    own = [Path("remote/work/text/thesis.txt"), Path("remote/work/text/#draft#"), Path("documents/letter.txt")]
    for path in own:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    Path("remote/work/text/0123456789abcdef").symlink_to(Path("documents").absolute())
    shop("push", "remote", "--plain", "--name", "work")
    assert pushed(shop, "--no-text")["deleted"] == 3
    assert all(path.exists() for path in own)
