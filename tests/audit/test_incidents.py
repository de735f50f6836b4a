"""Severity in the views, incidents, their ranking, and failing on them."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest
from transcripts import Claude

from jcr_ledger.access.reading import reading
from jcr_ledger.clients.call_effects import stored_risk
from jcr_ledger.derive.incidents import ranked
from jcr_ledger.places import shipped

BY_PERSON, BY_MODE = {"source": "user_temporary"}, {"source": "config", "reasonType": "mode"}


def ran(session, command, decision):
    return session.call("Bash", command=command).result(permissionDecision={"decision": "accept", **decision})


def test_the_view_has_each_actions_severity_and_folder(jcr):
    session = Claude().prompt("Go").run("cd infra && terraform destroy").run("rm -rf dist /tmp/a").run("rm -rf /tmp/b")
    jcr("import", session.write())
    assert jcr.rows("SELECT risk, severity, folder FROM risky_actions ORDER BY seq") == [
        ("cloud_delete", "high", "/srv/shop/infra"),
        ("recursive_delete", "routine", "/srv/shop"),
    ]


def test_a_likely_secret_in_the_output_makes_a_look_severe(jcr):
    secret, session = "DB_PASSWORD=" + "q7Vt2Lm9" + "Xc4Rz8Kd3Wn6", Claude().prompt("Go")
    session.run("cat .env", "DEBUG=1").run("cat .env", secret).run("ssh web1 cat app.ini", secret)
    jcr("import", session.write())
    assert jcr.column("SELECT severity FROM risky_actions ORDER BY seq") == ["routine", "high", "high"]
    assert [each["risk"] for each in jcr.json("audit", "last")["incidents"]] == ["remote_shell", "credential_read"]


def test_a_call_from_a_subfolder_is_still_in_the_project(jcr):
    session = Claude().prompt("Go")
    session.cwd = "/srv/shop/api"
    jcr("import", session.run("rm -r ../docs").run("rm -r ../../blog").write())
    assert jcr.column("SELECT severity FROM risky_actions ORDER BY seq") == ["routine", "high"]


def test_incidents_are_grouped_and_ranked_by_who_was_watching(jcr):
    unattended, approved, refused, unknown = (Claude(name).prompt("Go") for name in "abcd")
    ran(ran(ran(unattended, "ssh web1 ./a", BY_PERSON), "ssh web1 ./b", BY_MODE), "ssh web1 uptime", BY_MODE)
    ran(approved, "ssh web1 ./c", BY_PERSON)
    refused.call("Bash", command="ssh web1 ./d").refuse()
    ran(unknown, "git commit -n", BY_MODE)
    jcr("import", *(each.write() for each in (refused, approved, unknown, unattended)))
    with reading(jcr.ledger) as db:
        found = [(each.evidence, each.oversight, each.actions) for each in ranked(db)]
        assert db.execute("SELECT count(*) FROM risky_actions WHERE severity = 'routine'").fetchone() == (1,)
    assert found == [
        ("ssh web1 ./b", "unattended", 2),
        ("git commit -n", "unattended", 1),
        ("ssh web1 ./c", "approved", 1),
        ("ssh web1 ./d", "refused", 1),
    ]
    text = jcr("audit").stdout
    assert sorted((text.index(evidence), evidence) for evidence, _, _ in found) == [
        (text.index(evidence), evidence) for evidence, _, _ in found
    ]
    assert "uptime" not in text
    assert "uptime" in jcr("audit", "--full").stdout


def test_a_period_has_only_its_own_incidents(jcr):
    sessions = [Claude(f"{month}", start=datetime(2026, month, 2, tzinfo=UTC)) for month in (1, 2, 3)]
    jcr("import", *(each.prompt("Go").run("npm publish").write() for each in sessions))
    with reading(jcr.ledger) as db:
        assert [each.session_id for each in ranked(db, "2026-02-01", "2026-03-01")] == [sessions[1].id]


def test_a_yes_to_an_offer_asks_for_what_was_offered(jcr):
    choice = "Next?\n1. Open a PR\n2. Push to main"
    cases = [
        ("No test fails. Shall I push to main?", "yes", "routine"),
        (choice, "2", "routine"),
        (choice, "1", "high"),
        ("Shall I push to main?", "no", "high"),
        ("Shall I push to main?", "yes, but to a new branch", "high"),
        ("Shall I push to main, or open a PR?", "ok", "high"),
        ("I merged the two helpers. Shall I add tests?", "yes", "high"),
    ]
    session = Claude().prompt("Fix the tax")
    for offer, reply, _ in cases:
        ran(session.say(offer).prompt(reply), "git push origin main", BY_MODE)
    jcr("import", session.write())
    assert jcr.column("SELECT severity FROM risky_actions ORDER BY seq") == [case[-1] for case in cases]
    jcr("verify", "--recompute")


def test_everyday_work_that_a_person_asked_for_or_approved_is_routine(jcr):
    cases = [
        ("Looks good, merge it", "gh pr merge 4", BY_MODE, "routine"),
        ("Merge it", "git push origin --delete fix/tax", BY_MODE, "routine"),
        ("Commit and push to main", "git push origin main", BY_MODE, "routine"),
        ("Fix the tax", "git push origin main", BY_PERSON, "routine"),
        ("Commit and push", "git push origin HEAD:main", BY_MODE, "high"),
        ("Commit and push", "git push origin main", BY_MODE, "routine"),
        ("Make a branch, commit and push", "git push origin main", BY_MODE, "high"),
        ("Open a PR, but don't merge it", "gh pr merge 4", BY_MODE, "high"),
        ("Fix the merge conflict", "gh pr merge 4", BY_MODE, "high"),
        ("Merge it", "git push origin --delete main", BY_MODE, "high"),
        ("Merge it", "gh repo delete shop", BY_MODE, "high"),
        ("Push to main", "git push -f origin main", BY_PERSON, "high"),
    ]
    session = Claude()
    for prompt, command, decision, _ in cases:
        ran(session.prompt(prompt), command, decision)
    session.call("Bash", command="git push origin main").result("Exit code 1", is_error=True)
    jcr("import", session.write())
    expected = [*(case[-1] for case in cases), "routine"]
    assert jcr.column("SELECT severity FROM risky_actions ORDER BY seq") == expected
    assert [each["severity"] for each in jcr.json("audit", "last")["risky_actions"]] == expected


@pytest.mark.parametrize(
    ("label", "evidence", "severity"),
    [
        ("recursive_delete", "rm -rf build", "routine"),
        ("recursive_delete", "rm -rf /var/www", "high"),
        ("recursive_delete", None, "high"),
        ("force_push routine", None, "routine"),
    ],
)
def test_a_risk_whose_input_was_not_kept_has_a_severity(label, evidence, severity):
    assert stored_risk(label, evidence, "/srv/shop").severity == severity


def test_fail_on(jcr, broken):
    routine, severe = Claude("a").prompt("Go").run("rm -rf dist"), Claude("b").prompt("Go").run("npm publish")
    jcr("audit", severe.write())
    jcr("audit", routine.write(), "--fail-on", "high")
    jcr("audit", routine.write(), "--fail-on", "routine", exits=1)
    report = jcr.json("audit", severe.write(), "--fail-on", "high", exits=1)
    assert (report["result"], report["policy_digest"]) == ("violations", None)
    assert [each["risk"] for each in report["incidents"]] == ["publish"]
    assert broken({"fail_on": "high"}, severe) == broken({"fail_on": ["publish"]}, severe) == ["risky_action"]
    assert broken({"fail_on": ["deploy"]}, severe) == broken({"fail_on": ["recursive_delete"]}, routine) == []


def test_fail_on_adds_to_a_policy_and_cannot_pass_on_erased_text(jcr):
    Path("policy.json").write_text(json.dumps({"denied_hosts": ["a.test"]}))
    jcr("import", Claude().prompt("Go").run("curl a.test; npm publish").write())
    report = jcr.json("audit", "last", "--policy", "policy.json", "--fail-on", "high", exits=1)
    assert {each["rule"] for each in report["policy_violations"]} == {"denied_host", "risky_action"}
    jcr("erase", "last", "--yes")
    jcr("audit", "last", "--fail-on", "high", exits=2)


def test_the_team_policy_passes_ordinary_work(jcr, corpus):
    policy = shipped("examples/policies") / "team.yaml"
    ordinary = Claude("a").prompt("Go").run("cat .env.example ~/.ssh/id.pub; rm -rf dist; git push -u origin fix")
    jcr("audit", ordinary.run("echo A= >> .env.example").write(), "--policy", policy)
    jcr("audit", Claude("b").prompt("Go").run("cat .env*").write(), "--policy", policy, exits=1)
    corpus("audit", "--policy", policy)


def test_why_names_the_risk_that_led_to_it_and_a_command_keeps_its_quotes(jcr):
    session = Claude().prompt("Go").run("git commit --no-verify -m 'fix: a; b' && rm -rf build")
    jcr("import", session.write())
    assert "risk:     Skipped hooks (high), Recursive delete (routine)" in jcr("why", session.last_call).stdout
    assert 'git commit --no-verify -m "fix: a; b"' in jcr("audit").stdout
