import sqlite3
from contextlib import closing

import pytest
from format_1 import WIDE, install_pinned
from histories import as_earlier_release, shop, stored_bytes, views, write_shop
from transcripts import Claude

from jcr_ledger.clients.claude_code import reader as claude
from jcr_ledger.clients.reader import Verdict
from jcr_ledger.importer import reread
from jcr_ledger.store.readings import current_event_id


@pytest.fixture
def misread(jcr, monkeypatch):
    """A ledger written by an earlier release, whose reader took every call for a success."""
    with monkeypatch.context() as earlier:
        as_earlier_release(earlier)
        earlier.setattr(claude, "judge", lambda *_: Verdict("ok"))
        jcr("import", write_shop())
    assert jcr.column("SELECT count(*) FROM tool_calls WHERE outcome = 'denied'") == [0]
    return jcr


def test_nothing_is_added_where_the_result_is_the_same(jcr):
    jcr("import", write_shop())
    before = jcr("checkpoint").stdout
    assert len(jcr.json("reread")["unchanged"]) == 3
    assert jcr("checkpoint").stdout == before


@pytest.mark.parametrize("command", ["reread", "import"])
def test_a_fix_reaches_history_after_the_transcripts_are_gone(misread, new_jcr, command):
    fresh = new_jcr()
    fresh("import", "transcripts")
    misread(command)
    assert views(misread) == views(fresh)
    assert misread.rows("SELECT client, max(reading) FROM events WHERE reading GROUP BY client") == [
        ("claude-code", 2),
        ("codex", 1),
    ]
    misread("verify")
    assert misread.json("import")["reread"] == []


def test_an_import_resumes_from_the_new_reading(misread, new_jcr):
    main, _, _, codex = shop()
    main.call("Bash", command="ls").refuse().write("transcripts")
    codex.run("ls").write("transcripts")
    assert misread.json("import", "transcripts")["files"]["grown"] == 2
    fresh = new_jcr()
    fresh("import", "transcripts")
    assert views(misread) == views(fresh)
    assert [row["change"] for row in misread.json("versions", main.id)] == ["first", "first", "appended"]
    misread("verify")


def test_a_new_reading_covers_every_version(jcr, monkeypatch):
    main = shop()[0]
    with monkeypatch.context() as earlier:
        earlier.setattr(claude, "judge", lambda *_: Verdict("ok"))
        jcr("import", main.write())
        del main.records[-3:-1]
        jcr("import", main.write())
        jcr("import", main.say("Appended").write())
    assert jcr.json("reread")["changed"] == [main.id]
    assert jcr.column("SELECT outcome FROM timeline WHERE removed AND intent = 'tool_call'") == ["denied"]


def test_an_id_from_an_earlier_reading_still_names_its_step(misread):
    ids = "SELECT event_id FROM timeline ORDER BY session_id, source_id, seq"
    cited = misread.column(ids)
    (push,) = misread.column("SELECT event_id FROM tool_calls WHERE input LIKE '%--force%'")
    misread("reread")
    assert misread.json("why", push)["outcome"] == "denied"
    misread("prove", push)
    with closing(sqlite3.connect(misread.ledger)) as db:
        assert [current_event_id(db, each) for each in cited] == misread.column(ids) != cited


@pytest.mark.parametrize("is_earlier_version", [True, False])
@pytest.mark.parametrize("lack", ["erased", "never kept"])
def test_a_session_that_cannot_be_read_again_does_not_resume_another_readers_state(
    jcr, monkeypatch, lack, is_earlier_version
):
    old, other = Claude().prompt("Old words").run("ls").call("Bash", command="make"), Claude("other").prompt("Hi")
    with monkeypatch.context() as earlier:
        if is_earlier_version:
            as_earlier_release(earlier)
        earlier.setattr(claude.ClaudeReader, "saved_state", lambda self: '{"calls":3}')
        jcr("import", old.write("in"), *["--evidence-policy", "digest-only"] * (lack == "never kept"))
        if lack == "erased":
            jcr("erase", "--before", "2026-03-02T09:00:02Z", "--yes")
    jcr("import", "in")
    monkeypatch.setattr(reread, "reread_sessions", lambda *_: pytest.fail("it is tried again"))

    old.result().run("pwd").write("in")
    other.write("in")
    assert jcr.json("import", "in")["files"]["read_anew"] == 1
    assert jcr.json("import", old.run("date").write("in"))["files"]["grown"] == 1
    assert jcr.column("SELECT outcome FROM tool_calls") == ["ok"] * 4
    assert jcr.rows("SELECT rewritten, human_prompts FROM sessions") == [(0, 1), (0, 1)]
    assert lack == "never kept" or b"Old words" not in stored_bytes(jcr)
    jcr("verify", "--sources")


def test_the_false_alarms_of_the_first_release_come_right(jcr):
    install_pinned(jcr, WIDE.with_name("false-alarms"))
    flags = "SELECT title, rewritten, removed_steps, tool_calls FROM sessions ORDER BY title"
    assert all(row[1] for row in jcr.rows(flags))
    jcr("reread")
    assert jcr.rows(flags) == [
        ("Converted to CRLF", 0, 0, 2),
        ("Cut and put back", 0, 0, 2),
        ("Really cut", 1, 1, 2),
        ("Redacted otherwise, then cut", 1, 1, 2),
        ("Two copies", 0, 0, 6),
    ]
    assert jcr.rows("SELECT count(*), sum(revises IS NOT NULL) FROM timeline WHERE intent = 'tool_call'") == [(14, 0)]
    assert not jcr.json("reread")["changed"]
    jcr("verify", "--recompute")
