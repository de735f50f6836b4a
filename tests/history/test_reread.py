import pytest
from histories import as_earlier_release, shop, views, write_shop

from jcr_ledger.clients.claude_code import reader as claude
from jcr_ledger.clients.reader import Verdict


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
