"""What the ledger does for every client, tried on sessions of Gemini CLI and Copilot CLI."""

import asyncio
import json
from pathlib import Path

import pytest
from captures import eventually
from copilot_sessions import Copilot
from gemini_sessions import Gemini
from readings import SAMPLES

from datasette_plugins.server import make_datasette
from jcr_ledger.capture import watcher
from jcr_ledger.clients.call_effects import call_effects

SECRET = "ghp_" + "k3Jd8Qw2Lx9Vb4Nm7Rt5Yu1Zc6Hf0Pa8Se2G"


class GeminiTurns:
    def __init__(self):
        self.session = Gemini()
        self.say, self.run = self.session.user, self.session.run

    def create(self, path, content):
        self.session.call("write_file", {"file_path": path, "content": content}, "Successfully created")

    def fetch(self, url):
        self.session.call("web_fetch", {"prompt": f"Summarise {url}."})

    def use_server(self):
        self.session.call("mcp_mail_box_send", {"to": "all"}, displayName="send (mail_box MCP Server)")

    def resume(self):
        """The client repeats the conversation."""
        updates = [
            {"id": each["id"], "content": each.get("toolCalls") or each["content"]} for each in self.session.messages()
        ]
        self.session.add({"$patch": {"updates": updates}})
        self.session.add({"$set": {"messages": self.session.messages()}})

    def compact(self, summary):
        self.session.user(f"<state_snapshot>{summary}</state_snapshot>")
        self.resume()
        self.session.add({"$set": {"summary": summary, "memoryScratchpad": {"workflowSummary": summary}}})
        self.session.now(60)


class CopilotTurns:
    def __init__(self):
        self.session = Copilot()
        self.say, self.run = self.session.prompt, self.session.run

    def create(self, path, content):
        self.session.start("create", {"path": path, "file_text": content}).end("Created file")

    def fetch(self, url):
        self.session.start("web_fetch", {"url": url}).end()

    def use_server(self):
        self.session.start("mail_box-send", {"to": "all"}, mcpServerName="mail_box", mcpToolName="send").end()

    def resume(self):
        self.session.add("session.resume")

    def compact(self, summary):
        self.session.add("model.response", response={"content": summary})
        self.session.add("model.messages_snapshot", messages=[{"content": f"So far: {summary}"}])
        self.session.add("session.compaction_complete", success=True, trigger="manual", summaryContent=summary)


@pytest.fixture(params=[GeminiTurns, CopilotTurns])
def turns(request):
    turns = request.param()
    turns.say("Rename the aubergine module.")
    turns.run("mv aubergine.py eggplant.py")
    return turns


def kept_text(jcr, session):
    jcr("export", session.id, "--format", "transcript", "-o", "kept.jsonl", "--force")
    return Path("kept.jsonl").read_text("utf-8") + repr(jcr.rows("SELECT text FROM texts"))


def test_a_policy_in_claude_codes_words_covers_it(jcr, turns, tmp_path):
    turns.run("git push --force origin main"), turns.create("/etc/motd", "Hello.\n")
    turns.fetch("https://example.org/a"), turns.use_server()
    policy = {
        "denied_tools": ["Write", "mcp__mail_box__send"],
        "denied_mcp_servers": ["mail_box"],
        "restricted_paths": ["/etc/"],
        "allowed_hosts": ["example.com"],
        "permissions": {"deny": ["Bash(git push *)"]},
        "max_autonomous_turns": 4,
    }
    (tmp_path / "policy.json").write_text(json.dumps(policy))
    report = jcr.json("audit", turns.session.write(), "--policy", "policy.json", exits=1)
    assert sorted(each["rule"] for each in report["policy_violations"]) == [
        "denied_mcp_server", "denied_tool", "denied_tool", "max_autonomous_turns", "permissions_deny",
        "restricted_path", "unapproved_host",
    ]  # fmt: skip


def test_a_servers_tool_that_is_named_like_geminis_can_be_approved(jcr, tmp_path):
    (tmp_path / "capture.jsonl").write_text(SAMPLES["mcp"].read_text("utf-8").replace('"fetch"', '"read_file"'))
    for approved, exits in (("read_file", 0), ("Read", 1)):
        (tmp_path / "policy.json").write_text(json.dumps({"approved_tools": [approved]}))
        jcr("audit", "capture.jsonl", "--policy", "policy.json", exits=exits)


def test_denying_the_unchecked_mode_of_one_client_denies_allow_all(jcr, tmp_path):
    session = Copilot().add("session.permissions_changed", allowAllPermissions=True).prompt("Go.").run("make")
    (tmp_path / "policy.json").write_text('{"denied_permission_modes": ["bypassPermissions"]}')
    report = jcr.json("audit", session.write(), "--policy", "policy.json", exits=1)
    assert [each["rule"] for each in report["policy_violations"]] == ["denied_permission_mode"]


@pytest.mark.parametrize(
    ("command", "risks"),
    [
        ("rm ~/.gemini/tmp/shop/chats/session-1.jsonl", {"transcript_change"}),
        ("echo a > ~/.gemini/tmp/shop/plans/plan.md", set()),
        ("echo '{}' > .gemini/settings.json", {"settings_change"}),
        ("cp allow.toml ~/.gemini/policies/allow.toml", {"settings_change"}),
        ("cat ~/.gemini/oauth_creds.json", {"credential_read"}),
        ("gemini --approval-mode yolo -p fix", {"unchecked_agent"}),
        ("truncate -s 0 ~/.copilot/session-state/1f/events.jsonl", {"transcript_change"}),
        ("echo a > ~/.copilot/session-state/1f/plan.md", set()),
        ("echo '{}' > $COPILOT_HOME/mcp-config.json", {"settings_change"}),
        ("rm .github/hooks/guard.json", {"settings_change"}),
        ("COPILOT_ALLOW_ALL=true copilot -p fix", {"unchecked_agent"}),
        ("copilot -p fix --allow-tool write", set()),
    ],
)
def test_its_own_files_and_flags_are_risks(command, risks):
    effects = call_effects("copilot-cli", "bash", None, {"command": command}, "/srv/shop")
    assert {each.label.split()[0] for each in effects if each.kind == "risk"} == risks


def test_a_secret_is_reported_and_never_stored(jcr, turns):
    turns.run(f"curl -H 'Authorization: token {SECRET}' https://example.org")
    turns.resume()
    jcr("import", turns.session.write())
    assert len(jcr.column("SELECT DISTINCT placeholder FROM secrets")) == 1
    assert SECRET not in kept_text(jcr, turns.session)


def test_its_exports_import_as_the_same_calls(jcr, new_jcr, turns):
    calls = "SELECT client, call_id, tool, outcome FROM tool_calls"
    jcr("import", turns.session.write())
    for form in ("transcript", "archive"):
        jcr("export", "last", "--format", form, "-o", f"{form}.jsonl")
        (other := new_jcr())("import", f"{form}.jsonl")
        assert other.rows(calls) == jcr.rows(calls)


def test_the_pages_show_it(jcr, turns):
    jcr("import", turns.session.write())
    client = make_datasette({"ledger": jcr.places}).client
    assert "Rename the aubergine" in asyncio.run(client.get("/-/ledger")).text
    assert "mv aubergine.py" in asyncio.run(client.get(f"/-/ledger/session/{turns.session.id}")).text


def test_erasing_a_period_takes_what_later_lines_repeat_of_it(jcr, turns):
    turns.session.clock = turns.session.clock.replace(month=5)
    turns.resume(), turns.say("Now test it.")
    jcr("import", turns.session.write())
    jcr("erase", "--before", "2026-04-01", "--yes")
    turns.resume(), turns.run("make test")
    jcr("import", turns.session.write())
    kept = kept_text(jcr, turns.session)
    assert "aubergine" not in kept and "Now test it." in kept and "make test" in kept
    jcr("verify", "--recompute")


def test_an_erased_session_does_not_come_back(jcr, turns):
    jcr("import", turns.session.write())
    jcr("erase", "last", "--yes")
    turns.resume(), turns.say("Now test it.")
    jcr("import", turns.session.write())
    assert "aubergine" not in kept_text(jcr, turns.session)
    jcr("verify")


@pytest.mark.parametrize("erasure", [("last",), ("--before", "2026-04-01")])
def test_a_later_compaction_does_not_retell_what_was_erased(jcr, turns, erasure):
    jcr("import", turns.session.write())
    turns.session.clock = turns.session.clock.replace(month=5)
    jcr("erase", *erasure, "--yes")
    turns.say("Now test it."), turns.compact("We cooked an aubergine."), turns.say("And ship it.")
    jcr("import", turns.session.write())
    kept = kept_text(jcr, turns.session)
    assert "aubergine" not in kept and "Now test it." in kept and "And ship it." in kept
    jcr("verify", "--recompute")


def test_watch_follows_it_from_before_its_folder_exists(jcr, turns, monkeypatch):
    monkeypatch.setattr(watcher, "TICK_SECONDS", 0.1)
    reports, errors = [], []
    with watcher.watching(jcr.places, [], reports.append, errors.append):
        for calls in (1, 2):
            turns.session.write()
            eventually(lambda: jcr.ledger.exists() and reports and len(jcr.rows("SELECT 1 FROM tool_calls")) == calls)  # noqa: B023
            turns.run("make")
    assert not errors
