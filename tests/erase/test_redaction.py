"""A better redactor, or a new pattern, reaches the text that is already stored."""

import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
from captures import AWS_KEY
from histories import LEAK, assert_gone, leaky, stored_bytes, views, write_shop
from transcripts import Claude

from jcr_ledger import privacy
from jcr_ledger.erase import catching_up, scrubbing
from jcr_ledger.erase.redaction import Redaction
from jcr_ledger.privacy.redactor import Redactor

PATTERN = "[redaction.patterns]\ndoor = 'quartz-\\w+-plum'\n"
RAW = ("--no-redact", "--i-understand-sensitive-data")


@pytest.fixture
def import_blindly(jcr, monkeypatch):
    """An import by an earlier release, whose redactor knew no AWS keys."""

    def run(*arguments):
        redact = Redactor.redact
        with monkeypatch.context() as earlier:
            earlier.setattr(
                Redactor, "redact", lambda self, data: (data, []) if b"AKIA" in data else redact(self, data)
            )
            jcr("import", *arguments)

    return run


@pytest.fixture
def upgrade(monkeypatch):
    return lambda: monkeypatch.setattr(privacy, "VERSION", privacy.VERSION + 1)


def with_key(name="leaky"):
    return leaky(f" {AWS_KEY} ", name)


def events_of(jcr, *sessions):
    sql = "SELECT count(*) FROM events WHERE instr(session_id, ?) AND intent <> 'derivation'"
    return [jcr.column(sql, each.id) for each in sessions]


def test_the_next_import_takes_out_what_is_newly_found_and_says_so_once(jcr, new_jcr, import_blindly, upgrade):
    clean, path = (
        Claude("clean").prompt("Mail me at kim@shop.dev").run("export DB_PASSWORD=Xk29fjs8a"),
        with_key().write(),
    )
    import_blindly(write_shop(), path, clean.write())
    assert AWS_KEY.encode() in stored_bytes(jcr)
    untouched = events_of(jcr, clean)
    upgrade()

    assert "1 secret" in jcr("import", path).stdout

    assert_gone(jcr, AWS_KEY)
    assert events_of(jcr, clean) == untouched
    assert jcr.rows("SELECT kind, seen_in FROM secrets WHERE session_id = ?", leaky().id) == [("aws-key", "prompt")]
    assert [each["cause"] for each in jcr.json("verify")["erasures"]] == ["redactor"]
    assert jcr.column("SELECT DISTINCT erased FROM sessions") == [0]
    fresh = new_jcr()
    fresh.places.trust.mkdir()
    (fresh.places.trust / "privacy.key").write_bytes((jcr.places.trust / "privacy.key").read_bytes())
    fresh("import", write_shop(), path, clean.write())
    assert views(jcr) == views(fresh)
    checkpoint = jcr("checkpoint").stdout
    assert jcr.json("import", path)["redacted_again"] == []
    assert jcr("checkpoint").stdout == checkpoint


def test_the_session_goes_on_growing_afterwards(jcr, import_blindly, upgrade):
    session = with_key()
    import_blindly(session.write())
    upgrade()
    report = jcr.json("import", session.run("ls").write())
    assert (report["redacted_again"], report["files"]["grown"]) == ([session.id], 1)
    assert jcr.column("SELECT outcome FROM tool_calls") == ["ok"] * 3


def test_text_that_was_kept_raw_stays_raw(jcr, upgrade):
    jcr("import", with_key().write(), *RAW)
    upgrade()
    assert jcr.json("import", write_shop())["redacted_again"] == []
    assert f"The door code is  {AWS_KEY} " in jcr.column("SELECT text FROM timeline")


def test_previews_lose_only_the_steps_that_hold_a_new_secret(jcr, import_blindly, upgrade):
    session = Claude().prompt(f"The key is {AWS_KEY}").say("Noted.")
    # Wherever a preview cuts a placeholder in two, the half is no new secret.
    cut = Claude("cut").run("curl", r'{"page":"\u003cp\u003e"}')
    for length in range(130, 150):
        cut.say("x" * length + " DB_PASSWORD=Xk29fjs8a and more").run("x" * (length - 12) + " DB_PASSWORD=Xk29fjs8a")
    import_blindly(session.write(), cut.write(), "--evidence-policy", "digest-preview")
    upgrade()

    assert jcr.json("import", session.write())["redacted_again"] == [session.id]

    assert_gone(jcr, AWS_KEY)
    assert "Noted." in jcr.column("SELECT text FROM timeline")
    assert jcr.column("SELECT kind FROM secrets WHERE session_id = ?", session.id) == ["aws-key"]


def test_a_partly_erased_session_stays_erased_and_loses_the_secret_too(jcr, import_blindly, upgrade):
    session = leaky()
    session._now += timedelta(days=10)
    import_blindly(session.prompt(f"The key is {AWS_KEY}").say("Noted.").write())
    jcr("erase", "--before", "2026-03-05", "--yes")
    upgrade()
    jcr("import", session.write())
    assert_gone(jcr, AWS_KEY)
    assert_gone(jcr, LEAK)
    assert "Noted." in jcr.column("SELECT text FROM timeline")
    assert jcr.column("SELECT kind FROM secrets") == ["aws-key"]


def test_an_interrupted_run_goes_on_where_it_stopped(jcr, import_blindly, upgrade, monkeypatch):
    sessions = sorted((with_key(name) for name in "abc"), key=lambda each: each.id)
    import_blindly(*(each.write() for each in sessions))
    upgrade()
    apply, seen = Redaction.apply, []

    def fail_once(self, eraser, session_id):
        seen.append(session_id)
        if len(seen) == 2:
            raise KeyboardInterrupt
        return apply(self, eraser, session_id)

    monkeypatch.setattr(catching_up, "COMMIT_SECONDS", -1)
    monkeypatch.setattr(Redaction, "apply", fail_once)
    jcr("import", sessions[0].write(), exits=None)
    jcr("import", sessions[0].write())
    assert seen == [sessions[at].id for at in (0, 1, 1, 2)]
    assert_gone(jcr, AWS_KEY)


@pytest.mark.parametrize("command", ["import", "erase"])
def test_bytes_that_could_not_be_scrubbed_go_with_the_next_import(jcr, import_blindly, upgrade, monkeypatch, command):
    path = with_key().write()
    import_blindly(path)
    arguments = ["last", "--yes"] if command == "erase" else [path]
    if command == "import":
        upgrade()
    with closing(sqlite3.connect(jcr.ledger)) as other:
        other.execute("SELECT * FROM sessions").fetchall()
        with monkeypatch.context() as blocked:
            blocked.setattr(scrubbing, "scrub", lambda db: False)
            assert "still on disk" in jcr(command, *arguments, exits=None).output
        jcr("import", path)
        assert_gone(jcr, AWS_KEY)


def test_a_new_pattern_is_offered_once_and_applied_on_request(jcr):
    path = leaky().write()
    jcr("import", path, write_shop())
    assert "no patterns" in jcr("erase", "--patterns", exits=2).stderr
    jcr.places.config.write_text(PATTERN)

    assert "erase --patterns" in jcr("import", path).output
    assert "erase --patterns" not in jcr("import", path).output
    assert LEAK.encode() in stored_bytes(jcr)

    assert jcr.json("erase", "--patterns", "--yes")["sessions"] == {leaky().id: "value"}
    assert_gone(jcr)
    assert jcr.column("SELECT kind FROM secrets") == ["door"]
    assert jcr("erase", "--patterns", "--yes").stdout == "Nothing to erase.\n"


def test_a_pattern_that_was_there_from_the_start_is_not_offered(jcr):
    jcr.folder.mkdir()
    jcr.places.config.write_text(PATTERN)
    for _ in range(2):
        assert "erase --patterns" not in jcr("import", leaky().write()).output
