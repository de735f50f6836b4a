"""`log`, `why COMMIT` and `audit --commits` as a user meets them, and what they say when something is missing."""

import json
import shlex
import sys

import pytest
from manual import ROOT, blocks
from repositories import TAX

EVERY_COMMAND = [("log",), ("why", "HEAD"), ("blame", "tax.py:2"), ("audit", "--commits", "HEAD")]
RISKY = "psql -h db.shop.internal -c 'DROP TABLE orders'"


@pytest.fixture
def agent(shop):
    shop.sh("git checkout -qb work")
    agent = shop.session("Why are totals too low?").say("Shall I add the tax?").prompt("yes")
    agent.create("tax.py", TAX).run(RISKY).commit()
    agent.prompt("Now the readme").edit("README.md", "# Shop", "# The shop").commit("Name the shop")
    shop.record()
    return agent


def test_log_takes_gits_arguments(shop, agent, jcr):
    def subjects(*arguments):
        return [row["subject"][:4] for row in jcr.json("log", *arguments)]

    assert subjects("main..HEAD", "--reverse") == ["Add ", "Name"]
    assert subjects("-n", "1") == subjects("-1", "--oneline", "--graph", "-p") == subjects("--grep=^Name") == ["Name"]
    assert subjects("--", "tax.py") == subjects("--format=%s", "--name-only", "tax.py") == ["Add "]
    assert subjects("--", "work") == []
    assert "unknown revision" in jcr("log", "nonsense", exits=2).stderr
    assert f"{agent.id[:8]}  hash   Name the shop" in jcr("log").stdout


def test_why_shows_the_prompts_calls_deciders_incidents_and_cost_of_that_commit_alone(agent, jcr):
    story = jcr.json("why", "HEAD~")
    assert [(call["tool"], call["files"], call["made_commit"]) for call in story["calls"]] == [
        ("Write", ["tax.py"], False),
        ("Bash", [], True),
    ]
    assert story["calls"][1]["decided_by"] == "human" and [each["text"] for each in story["prompts"]] == ["yes"]
    assert len(story["incidents"]) == 1 and not story["other_incidents"]
    later = jcr.json("why", "HEAD")
    assert not later["incidents"] and len(later["other_incidents"]) == 1
    (one,) = set(jcr.column("SELECT cost_usd FROM token_usage"))
    assert [story["cost_usd"], later["cost_usd"], later["sessions_cost_usd"]] == pytest.approx(
        [3 * one, 2 * one, 6 * one]
    )
    printed = jcr("why", "HEAD~").stdout
    assert all(words in printed for words in ("Why are totals too low?", "Shall I add the tax?", "DROP TABLE", "$0."))


def test_why_says_so_for_a_commit_without_a_session_and_still_takes_a_call(agent, jcr):
    assert "No session" in jcr("why", "main").stdout
    assert jcr.json("why", agent.last_call)["call_id"] == agent.last_call
    assert "Nor is it a commit" in jcr("why", "abcdef12", exits=2).stderr


@pytest.mark.parametrize("command", EVERY_COMMAND[1:3])
def test_a_doctored_session_is_not_believed(agent, jcr, command):
    with jcr.tampering() as db:
        db.execute("UPDATE texts SET text = 'no' WHERE text = 'yes'")
    assert "broken" in jcr(*command, exits=1).stderr


def test_audit_covers_the_sessions_behind_the_commits_and_no_others(shop, agent, jcr):
    shop.session("Something else").run(RISKY)
    shop.record()
    (report,) = jcr.json("audit", "--commits", "main..HEAD", "--fail-on", "high", exits=1)
    assert report["session_id"] == agent.id and report["commits"] == shop.sh("git rev-list main..HEAD").split()
    assert "nothing was audited" in jcr("audit", "--commits", "main", "--fail-on", "high").stderr
    assert jcr.json("audit", "--commits", "main") == []
    jcr("audit", "--commits", "no..such", exits=2)
    jcr("audit", "--commits", "HEAD", "last", exits=2)


def test_the_markdown_keeps_text_as_code_and_quotes_no_prompt(shop, agent, jcr):
    shop.by_hand("Tell @everyone `x` <img src=x>", {"a.txt": "a"})
    text = jcr("audit", "--commits", "main..HEAD", "--format", "markdown").stdout
    assert "A session is known for 2 of 3 commits. 1 incident in 1 session" in text and "DROP TABLE" in text
    assert "`` Tell @everyone `x` <img src=x> ``: no session known" in text
    assert "totals too low" not in text


def test_the_documented_hook_stops_a_push_with_an_incident(shop, agent, tmp_path, monkeypatch):
    (script,) = [each for each in blocks(ROOT / "docs/git.md", "bash") if "--commits" in each]
    programs = {tmp_path / "jcr-ledger": f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m jcr_ledger "$@"\n'}
    for path, text in (programs | {shop.folder / ".git/hooks/pre-push": script}).items():
        path.write_text(text)
        path.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    agent.write(tmp_path / "home/.claude/projects/shop")
    shop.sh("git init -q --bare ../remote.git && git remote add origin ../remote.git && git push -q origin main")
    assert "DROP TABLE" in shop.sh("! git push origin work")


@pytest.mark.parametrize("command", EVERY_COMMAND, ids=lambda command: command[0])
def test_what_is_missing_is_named(shop, agent, jcr, command, monkeypatch):
    shop.sh(f"git clone -q --depth 1 {shop.folder.as_uri()} ../shallow")
    monkeypatch.chdir("../shallow")
    assert "shallow clone" in jcr(*command).stderr
    monkeypatch.chdir("..")
    assert "not in a git repository" in jcr(*command, exits=2).stderr
    monkeypatch.setenv("PATH", "")
    assert "`git` program" in jcr(*command, exits=2).stderr


def test_the_edge_of_a_shallow_clone_is_not_taken_to_add_every_file(shop, agent, jcr, monkeypatch):
    shop.by_hand("Note", {"notes.txt": "By hand\n"})
    shop.sh(f"git clone -q --depth 1 {shop.folder.as_uri()} ../shallow")
    monkeypatch.chdir("../shallow")
    assert [row["sessions"] for row in jcr.json("log")] == [[]]


def test_a_line_is_found_without_git(agent, jcr, monkeypatch):
    monkeypatch.setenv("PATH", "")
    done = jcr("blame", "tax.py:2", "--json")
    assert json.loads(done.stdout)[0]["session_id"] == agent.id and "`git` program" in done.stderr


def test_a_repository_without_commits_has_an_empty_log(shop, agent, jcr, monkeypatch):
    shop.sh("git init -q ../new")
    monkeypatch.chdir("../new")
    assert "does not have any commits" in jcr("log", exits=2).stderr


def contents(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}


def test_a_partial_clone_fetches_nothing(shop, agent, jcr, monkeypatch):
    shop.sh("git config uploadpack.allowFilter true")
    shop.sh(f"git clone -q --filter=blob:none {shop.folder.as_uri()} ../partial")
    monkeypatch.chdir("../partial")
    before = contents(shop.folder.parent / "partial")
    assert [row["basis"] for row in jcr.json("log")] == ["hash", "hash", None]
    assert jcr.json("why", "HEAD")["sessions"] == [agent.id]
    assert "partial clone" in jcr("blame", "README.md:1", exits=2).stderr
    assert contents(shop.folder.parent / "partial") == before


def test_nothing_in_the_repository_changes_and_none_of_its_programs_runs(shop, agent, jcr):
    shop.session().create("--output=x", TAX).commit("--output=y")
    shop.session().create("tax.py", TAX + "EXEMPT_REGIONS = []\n")
    shop.record()
    (shop.folder / ".gitattributes").write_text("* diff=own filter=own\n")
    for setting in ("diff.external", "diff.own.textconv", "filter.own.clean", "core.fsmonitor", "core.pager"):
        shop.sh(f"git config {setting} 'touch {shop.folder}/ran; cat'")
    before = contents(shop.folder)
    for command in (*EVERY_COMMAND, ("log", "-p", "--ext-diff", "--textconv"), ("blame", "./--output=x:1")):
        jcr(*command)
    assert "write a file" in jcr("log", "--output=z", exits=2).stderr
    assert contents(shop.folder) == before
