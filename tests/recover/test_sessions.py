"""Sessions go back where their clients look, and the ledger goes on from there."""

import json
import shutil
import time

import pytest
from transcripts import Claude, Codex

SECRET = "AKIAQ3EGRJ7XK2M9PLWD"
COUNTS = "SELECT session_id, human_prompts, tool_calls, removed_steps, rewritten FROM sessions ORDER BY 1"


@pytest.fixture
def expired(jcr, home):
    """A session with a subagent and a side file, imported from the client's folder and then deleted."""
    session = Claude(cwd="/home/ada/shop").prompt(f"Use {SECRET}").run("ls /home/ada/shop")
    child = session.delegate("a1", "Look for the leak").run("pwd", "/home/ada/shop")
    session.project = home / ".claude/projects/-home-ada-shop"
    session.path, _ = session.write(session.project), child.write(session.project)
    (session.project / session.id / "tool-results").mkdir()
    (session.project / session.id / "tool-results/out.txt").write_text("from /home/ada/shop\n")
    jcr("import")
    session.files = {path: path.read_bytes() for path in session.project.rglob("*") if path.is_file()}
    shutil.rmtree(session.project)
    return session


def test_every_file_comes_back_with_the_name_and_without_the_secret(jcr, expired):
    said = jcr("restore", expired.id[:8], "--user", "ada").stdout
    assert f"cd /home/ada/shop && claude --resume {expired.id}" in said and "stay placeholders (1 here)" in said
    (placeholder,) = set(jcr.column("SELECT placeholder FROM secrets"))
    assert len(expired.files) == 3
    for path, content in expired.files.items():
        assert path.read_bytes() == content.replace(SECRET.encode(), placeholder.encode())
        # The client deletes by the time of the last change.
        assert time.time() - path.stat().st_mtime < 60


@pytest.mark.parametrize("imports_between", [True, False])
def test_the_next_import_sees_no_rewrite_even_after_resuming(jcr, expired, imports_between):
    before = jcr.rows(COUNTS)
    jcr("restore", expired.id, "--user", "ada")
    if imports_between:
        assert not jcr.json("import")["rewritten"] and jcr.rows(COUNTS) == before
    with expired.path.open("ab") as file:
        file.write(expired.prompt("Go on").lines()[-1])
    assert not jcr.json("import")["rewritten"]
    assert jcr.rows(COUNTS) == [(expired.id, 2, before[0][2], 0, 0)]
    jcr("verify", "--sources", "--recompute")


def test_a_restored_file_that_is_then_edited_is_a_rewrite(jcr, expired):
    jcr("restore", expired.id, "--user", "ada")
    expired.path.write_bytes(expired.path.read_bytes().replace(b"ls /home", b"wc /home"))
    jcr("import", exits=None)
    assert jcr.column("SELECT rewritten FROM sessions") == [1]


def test_it_can_be_restored_again(jcr, expired):
    before = jcr.rows(COUNTS)
    for _ in range(2):
        jcr("restore", "--missing", "--yes", "--user", "ada")
        jcr("import")
        shutil.rmtree(expired.project)
    assert jcr.rows(COUNTS) == before


def test_an_erased_value_stays_erased_and_a_new_reading_adds_nothing(jcr, expired):
    jcr("erase", "--value", "Look for the leak", "--yes")
    before = jcr.rows(COUNTS)
    jcr("restore", expired.id, "--user", "ada")
    assert b"the leak" not in expired.path.read_bytes()
    jcr("reread", expired.id)
    assert jcr.rows(COUNTS) == before
    jcr("verify")


def test_no_file_is_replaced(jcr, expired):
    expired.project.mkdir()
    expired.path.write_text("mine")
    jcr("restore", expired.id, "--user", "ada")
    assert expired.path.read_text() == "mine"
    assert "Nothing was replaced" in jcr("restore", expired.id, "--user", "ada").stdout


def test_missing_asks_first_and_leaves_out_what_is_there(jcr, home, expired):
    jcr("import", Claude("elsewhere").prompt("Hello").write(home / "copies"))
    jcr("restore", "--missing", input="n\n", exits=None)
    assert not list((home / ".claude").rglob("*.jsonl"))
    assert [each["session_id"] for each in jcr.json("restore", "--missing", "--yes")] == [expired.id]
    assert "No session is missing" in jcr("restore", "--missing").stdout


def test_a_rollout_goes_to_its_day_with_this_users_name(jcr, home):
    session = Codex(cwd="/home/ada/shop").prompt(f"Use {SECRET}").run("ls")
    jcr("import", path := session.write(home / "copies"))
    path.unlink()
    (restored,) = jcr.json("restore", session.id)
    place = home / ".codex/sessions/2026/03/02" / session.file_name
    assert restored["written"] == [str(place)]
    assert json.loads(place.read_text().splitlines()[0])["payload"]["cwd"] == f"/home/{home.name}/shop"
    assert not jcr.json("import")["rewritten"]


@pytest.mark.parametrize("recording", ["codex-07-fork", "codex-07-rewind"])
def test_a_rollout_that_goes_on_from_another_points_to_the_same_line(jcr, home, data, recording):
    shutil.copytree(data / "recordings" / recording / "sessions", home / "copies")
    jcr("import", home / "copies")
    shutil.rmtree(home / "copies")
    before = jcr.rows(COUNTS)
    # A longer name than the recording has moves every offset.
    jcr("restore", "last", "--user", "augusta")
    base, heir = (path.read_bytes() for path in sorted((home / ".codex").rglob("*.jsonl")))
    pointer = json.loads(heir.splitlines()[0])["payload"]["history_base"]
    inherited = base[: pointer["end_byte_offset"]]
    assert b"/home/augusta/" in inherited and inherited.endswith(b"\n")
    assert json.loads(inherited.splitlines()[-1])["ordinal"] == pointer["end_ordinal_exclusive"] - 1
    assert not jcr.json("import")["rewritten"] and jcr.rows(COUNTS) == before


def test_an_archived_rollout_is_not_missing(jcr, home):
    session = Codex().prompt("Hello")
    jcr("import", path := session.write(home / "copies"))
    path.unlink()
    session.write(home / ".codex/archived_sessions")
    assert jcr.json("restore", "--missing", "--yes") == []


def test_an_image_becomes_words(jcr, home):
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "iVBORw0K" + "Zm9v" * 50}}
    session = Claude().prompt([{"type": "text", "text": "See"}, image])
    jcr("import", session.write(home / "copies"))
    jcr("restore", session.id)
    (restored,) = (home / ".claude").rglob("*.jsonl")
    assert [block["type"] for block in json.loads(restored.read_text())["message"]["content"]] == ["text", "text"]
    assert jcr.rows(COUNTS) == [(session.id, 1, 0, 0, 0)]


def test_a_client_that_takes_nothing_back_is_offered_export(jcr, home):
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "ping", "arguments": {}}}
    (home / "mcp.jsonl").write_text(json.dumps(request) + "\n")
    jcr("import", home / "mcp.jsonl")
    assert "jcr-ledger export" in jcr("restore", "last", exits=2).stderr


def test_lines_that_were_not_kept_cannot_be_restored(jcr, home):
    jcr("import", Claude().prompt("Hello").write(home / "copies"), "--evidence-policy", "digest-only")
    assert "keeps no lines" in jcr("restore", "last", exits=2).stderr
    assert not list((home / ".claude").rglob("*.jsonl"))


def test_a_broken_session_is_refused(jcr, expired):
    with jcr.tampering() as db:
        db.execute("UPDATE texts SET text = 'other' WHERE text LIKE 'Use %'")
    jcr("restore", expired.id, exits=1)
    assert not expired.project.exists()
