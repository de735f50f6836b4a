"""What `audit`, `why`, `blame` and `secrets` print."""

import csv
import io
import json
from collections import Counter
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

import pytest
from transcripts import Claude, Codex

from jcr_ledger.audit import workers

KEY = "AKIA" + "Q3EGRZ7PXW2M5KTB"


@pytest.fixture
def transcript():
    session = Claude().prompt("Tidy up").run("rm -rf build").call("mcp__docs__find", q="x").result()
    session.add("progress", data={}).add("system", subtype="compact_boundary")
    Path("policy.json").write_text('{"restricted_paths": ["/etc/"]}')
    return session.call("Write", file_path="/etc/\x1b[2Jhosts").refuse().say("Done").write()


def test_the_json_report(jcr, transcript):
    report = jcr.json("audit", transcript.name)
    assert (report["session_file"], report["session_id"]) == (transcript.name, transcript.stem)
    assert report["timestamp_range"] == {"start": "2026-03-02T09:00:01.000Z", "end": "2026-03-02T09:00:10.000Z"}
    assert report["message_counts"] == {
        "human_turns": 1, "assistant_turns": 4, "tool_uses": 3, "tool_results": 3, "progress_events": 1,
        "system_events": 1,
    }  # fmt: skip
    assert (report["interaction_ratio"], report["mcp_servers"], len(report["compaction_events"])) == (
        "1:4",
        ["docs"],
        1,
    )
    inventory = [(each["name"], each["count"], each["type"]) for each in report["tool_inventory"]]
    assert inventory == [("Bash", 1, "built-in"), ("mcp__docs__find", 1, "mcp"), ("Write", 1, "built-in")]
    assert [(each["change"], each["outcome"]) for each in report["file_modifications"]] == [
        ("delete", "ok"),
        ("write", "denied"),
    ]
    assert [(each["rule"], each["detail"]) for each in report["risky_actions"]] == [
        ("recursive_delete", "rm -rf build"),
        ("system_change", "/etc/\x1b[2Jhosts"),
    ]
    assert report["policy_violations"] == []
    assert not jcr.folder.exists()


def test_the_terminal_report(jcr, transcript):
    text = jcr("audit", transcript, "--policy", "policy.json", exits=1).stdout
    for words in ("1:4", "MCP docs", "Compactions (1)", "1 recursive_delete", "refused (human)", "1 only attempted"):
        assert words in text
    assert "\x1b" not in text


def test_sarif_points_at_the_transcripts_line(jcr, transcript):
    log = json.loads(jcr("audit", transcript.name, "--policy", "policy.json", "--format", "sarif", exits=1).stdout)
    results = log["runs"][0]["results"]
    assert [(each["ruleId"], each["level"]) for each in results] == [
        ("restricted_path", "error"),
        ("recursive_delete", "note"),
        ("system_change", "warning"),
    ]
    place = results[0]["locations"][0]["physicalLocation"]
    assert "/etc/" in Path(place["artifactLocation"]["uri"]).read_text().splitlines()[place["region"]["startLine"] - 1]


def test_sarif_has_what_github_requires_and_names_the_projects_file(jcr):
    path = Claude().prompt("Go").run("rm 'my api/.env'").run("rm 'my api/.env'").write()
    (run,) = json.loads(jcr("audit", path.name, "--format", "sarif").stdout)["runs"]
    (rule,) = run["tool"]["driver"]["rules"]
    assert all(rule[key]["text"] for key in ("shortDescription", "fullDescription", "help"))
    for result in run["results"]:
        here, transcript = (result[key][0]["physicalLocation"] for key in ("locations", "relatedLocations"))
        assert (here["artifactLocation"]["uri"], transcript["artifactLocation"]["uri"]) == ("my%20api/.env", path.name)
        assert here["region"].keys() == {"startLine", "startColumn", "endLine", "endColumn"}
    assert len({result["partialFingerprints"]["primaryLocationLineHash"] for result in run["results"]}) == 2


def test_a_formula_stays_text_in_csv(jcr):
    Path("policy.json").write_text('{"approved_tools": []}')
    path = Claude().prompt("Go").call("=1+1").result().write()
    (row,) = csv.DictReader(
        io.StringIO(jcr("audit", path, "--policy", "policy.json", "--format", "csv", exits=1).stdout)
    )
    assert (row["kind"], row["rule"], row["tool"], row["outcome"]) == ("violation", "unapproved_tool", "'=1+1", "ok")


def test_since_and_project(jcr):
    old, new = Claude("old", "/home/ann/shop"), Claude("new", "/srv/blog", datetime.now(UTC))
    jcr("import", old.prompt("Go").write(), new.prompt("Go").write())
    for options, expected in (
        ([], [old, new]),
        (["--since", "2d"], [new]),
        (["--since", "2026-03-01", "--project", "/home/ann/shop/"], [old]),
        (["--since", "2d", "--project", "shop"], []),
    ):
        assert [report["session_id"] for report in jcr.json("audit", *options)] == [each.id for each in expected]
    assert "--since soon" in jcr("audit", "--since", "soon", exits=2).stderr


def test_a_recorded_audit_is_a_signed_event_without_free_text(jcr, transcript):
    jcr("import", transcript)
    jcr("audit", "--policy", "policy.json", "--record", exits=1)
    (text,) = jcr.column("SELECT data FROM events WHERE intent = 'audit' AND verb = 'V'")
    data = json.loads(text)
    assert data["policy_digest"] == "sha256:" + sha256(Path("policy.json").read_bytes()).hexdigest()
    assert (data["result"], data["violations_by_rule"]) == ("violations", {"restricted_path": 1})
    assert "etc" not in text
    jcr("verify")


def test_touching_this_very_ledger_is_a_risk(new_jcr):
    jcr = new_jcr()
    report = jcr.json("audit", Claude().run(f"rm {jcr.folder / 'trust' / 'a'}").write())
    assert [each["rule"] for each in report["risky_actions"]] == ["ledger_change"]


def test_why_follows_nested_subagents(jcr):
    root = Claude().prompt("Free some space").say("I will delegate.")
    middle = root.delegate("a1", "Find what is large")
    leaf = middle.delegate("a2", "Remove it").say("Build output can be made again.")
    leaf.call("Bash", command="rm -rf build", description="Delete build output").refuse()
    jcr("import", root.write(), middle.write(), leaf.write())
    found = jcr.json("why", leaf.last_call[:14])
    assert [(link["kind"], link["text"]) for link in found["trail"]] == [
        ("prompt", "Free some space"),
        ("call", "Find what is large"),
        ("subagent", "Find what is large"),
        ("call", "Remove it"),
        ("subagent", "Remove it"),
        ("call", "rm -rf build"),
    ]
    text = jcr("why", found["event_id"]).stdout
    for words in ("I will delegate.", "made again", "Delete build output", "refused (human)", "toolDenialByPerson"):
        assert words in text
    assert "more than one call" in jcr("why", "toolu_", exits=2).stderr
    assert "No call" in jcr("why", "nothing", exits=2).stderr


def test_blame_covers_sessions_attempts_and_folders(jcr):
    first = Claude(cwd="/home/ann/shop").prompt("Fix tax").call("Edit", file_path="src/cart.py").refuse()
    first.run("touch src/cart.pyc; mkdir src")
    second = Codex(cwd="/home/ann/shop", start=datetime(2026, 4, 1, tzinfo=UTC)).prompt("Start over")
    jcr("import", first.write(), second.run("sed -i s/a/b/ src/c*.py").run("rm -r src").write())
    for path in ("src/cart.py", "cart.py", "/home/ann/shop/src/cart.py", "~/shop/src/cart.py"):
        found = [(each["change"], each["outcome"], each["prompt"]) for each in jcr.json("blame", path)]
        assert found == [
            ("modify", "denied", "Fix tax"),
            ("modify", "ok", "Start over"),
            ("delete", "ok", "Start over"),
        ]
    assert second.last_call in jcr("blame", "cart.py").stdout
    assert "No call" in jcr("blame", "/srv/other").stderr


def test_secrets_say_where_and_when_but_never_what(jcr):
    session = Claude().prompt("Deploy").run("cat deploy.ini", f"id {KEY}").run(f"deploy {KEY}")
    other = Claude("other").prompt("Look").add("attachment", attachment={"type": "file", "content": KEY})
    jcr("import", session.write(), other.write())
    attached, output = jcr.json("secrets")
    assert (output["seen_in"], output["call"], output["seen_at"]) == (
        "tool_result",
        "cat deploy.ini",
        "2026-03-02T09:00:03.000Z",
    )
    assert (attached["session_id"], attached["line"], attached["seen_at"]) == (other.id, 2, "2026-03-02T09:00:01.000Z")
    assert attached["placeholder"] == output["placeholder"]
    result = jcr("secrets")
    assert "the output of Bash: cat deploy.ini" in result.stdout
    assert "1 secret to rotate" in result.stderr
    assert KEY not in result.output


@pytest.mark.parametrize(
    ("command", "kind", "column"),
    [
        (["blame", "cart.py"], "file", "label"),
        (["secrets"], "secret", "value"),
        (["secrets", "last"], "secret", "value"),
    ],
)
def test_blame_and_secrets_verify_what_they_show(jcr, command, kind, column):
    jcr("import", Claude().prompt("Go").run("rm cart.py", KEY).write())
    jcr(*command)
    with jcr.tampering() as db:
        table = "summary_effects" if kind == "file" else "details"
        db.execute(f"UPDATE {table} SET {column} = 'modify' WHERE kind = ?", (kind,))
    assert "is broken" in jcr(*command, exits=1).stderr


def test_secrets_says_when_the_named_session_has_no_text(jcr):
    jcr("import", Claude().prompt(KEY).write())
    jcr("erase", "last", "--yes")
    assert "there may be more" in jcr("secrets", "last").stderr


def test_a_command_is_a_human_turn_only_if_the_model_answers_it(jcr):
    session = Claude().prompt("<command-name>/model</command-name>").prompt("<bash-input>ls</bash-input>")
    session.prompt("Go").say("Done").prompt("<command-name>/deploy</command-name>").say("Deployed")
    assert jcr.json("audit", session.write())["message_counts"]["human_turns"] == 2


def test_the_corpus(corpus):
    reports = corpus.json("audit")
    risks = Counter(each["rule"] for report in reports for each in report["risky_actions"])
    assert (risks["recursive_delete"], risks["force_push"]) == (5, 8)
    assert risks == Counter(corpus.column("SELECT risk FROM risky_actions"))
    assert sum(report["message_counts"]["tool_uses"] for report in reports) == len(
        corpus.rows("SELECT 1 FROM tool_calls")
    )
    responses = Counter(corpus.column("SELECT session_id FROM token_usage WHERE client = 'claude-code'"))
    assert responses == Counter(
        {
            each["session_id"]: each["message_counts"]["assistant_turns"]
            for each in reports
            if each["client"] == "claude-code"
        }
    )


def test_workers_give_the_same_reports(jcr, transcript, monkeypatch):
    jcr("import", transcript, Codex().prompt("Go").run("rm /etc/a").write())
    alone = jcr.json("audit", "--policy", "policy.json", exits=1)
    monkeypatch.setattr(workers, "CALLS_PER_WORKER", 1)
    monkeypatch.setattr(workers, "usable_cores", lambda: 2)
    monkeypatch.delattr(workers, "_auditor")
    assert jcr.json("audit", "--policy", "policy.json", exits=1) == alone


def test_sarif_names_a_file_from_the_top_of_the_repository(jcr):
    session = Codex(cwd="/srv/shop/api", git={"repository_url": "https://example.com/acme/shop.git"})
    path = session.prompt("Go").run("rm .env").write()
    (run,) = json.loads(jcr("audit", path, "--format", "sarif").stdout)["runs"]
    (result,) = run["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "api/.env"
