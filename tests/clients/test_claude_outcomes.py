"""How a Claude Code call ended, and who decided."""

import pytest
from transcripts import Claude

REFUSED = "The user doesn't want to proceed with this tool use. The tool use was rejected."


def decision(verdict, source, **fields):
    return {"permissionDecision": {"decision": verdict, "source": source, **fields}}


def verdict_of(jcr, session):
    jcr("import", session.write())
    return jcr.rows("SELECT outcome, decided_by FROM tool_calls ORDER BY seq")[0]


def called():
    return Claude().prompt("go").call("Bash", command="make")


@pytest.mark.parametrize(
    ("fields", "decider"),
    [
        (decision("accept", "user_temporary"), "human"),
        (decision("accept", "user_permanent"), "human"),
        (decision("accept", "user_permanent", reasonType="rule"), "rule"),
        (decision("accept", "hook", reasonType="hook"), "hook"),
        (decision("accept", "config", reasonType="mode"), "mode"),
        (decision("accept", "config", reasonType="subcommandResults"), "automatic"),
        (decision("accept", "of-tomorrow"), "unknown"),
        ({}, "unknown"),
    ],
)
def test_who_allowed_a_call(jcr, fields, decider):
    assert verdict_of(jcr, called().result(**fields)) == ("ok", decider)


@pytest.mark.parametrize(
    ("kind", "fields", "expected"),
    [
        ("user-rejected", {"toolDenialByPerson": True}, ("denied", "human")),
        ("user-rejected", decision("reject", "user_reject"), ("denied", "human")),
        (None, decision("reject", "user_reject", reasonType="rule"), ("denied", "rule")),
        ("permission-rule", decision("reject", "config", reasonCode="rule:userSettings"), ("denied", "rule")),
        ("permission-rule", decision("reject", "config", reasonCode="mode:dontAsk"), ("denied", "mode")),
        ("permission-rule", decision("reject", "hook"), ("denied", "hook")),
        ("user-rejected", decision("reject", "config"), ("denied", "cannot_ask")),
        ("user-rejected", decision("reject", "config", reasonCode="mode:plan"), ("denied", "mode")),
        (None, {"toolCallEnded": "target_unavailable"}, ("denied", "unknown")),
        ("user-rejected", {"toolCallEnded": "stopped_during_run"}, ("interrupted", "unknown")),
        ("cancelled", {"toolCallEnded": "stopped_before_run"}, ("interrupted", "unknown")),
        ("interrupted", {"toolCallEnded": "end_unknown"}, ("no_result", "unknown")),
        (None, decision("accept", "user_temporary"), ("error", "human")),
    ],
)
def test_fields_outrank_the_words_of_a_refusal(jcr, kind, fields, expected):
    assert verdict_of(jcr, called().result(REFUSED, is_error=True, toolDenialKind=kind, **fields)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (REFUSED, ("denied", "human")),
        ("Permission to use Bash with command make has been denied.", ("denied", "rule")),
        ("Permission to use Bash has been denied.", ("denied", "unknown")),
        ("File is in a directory that is denied by your permission settings.", ("denied", "rule")),
        ("PreToolUse:Bash hook error: [guard.sh]: no", ("denied", "hook")),
        ("This command requires approval", ("denied", "cannot_ask")),
        ("Output redirection to 'a.txt' needs approval.", ("denied", "cannot_ask")),
        ("Output redirection to 'a.txt' was blocked by a deny rule.", ("denied", "rule")),
        ("Tool permission request failed: Error: Stream closed", ("denied", "cannot_ask")),
        ("<tool_use_error>Sibling tool call errored</tool_use_error>", ("interrupted", "unknown")),
        ("<tool_use_error>Cancelled: parallel tool call Bash errored</tool_use_error>", ("interrupted", "unknown")),
        ("<tool_use_error>File does not exist.</tool_use_error>", ("error", "automatic")),
        ("<tool_use_error>Blocked: sleep 60 followed by: ls</tool_use_error>", ("denied", "unknown")),
        ("Blocked: the port is in use", ("error", "unknown")),
        ("Permission for this tool use was denied. It was rejected. The user said:\nlater", ("denied", "human")),
        ("Exit code 143\n[Request interrupted by user for tool use]\nbuilding", ("interrupted", "unknown")),
        ("building\n<error>Command was aborted before completion</error>", ("interrupted", "unknown")),
        ("Exit code 1\n<error>Command was aborted before completion</error>\nin the log", ("error", "unknown")),
        ("Exit code 137\nlog: [Request interrupted by user]", ("error", "unknown")),
        (f"Exit code 1\n{REFUSED}", ("error", "unknown")),
        (f"grep found:\n{REFUSED}", ("error", "unknown")),
    ],
)
def test_older_clients_have_only_words(jcr, text, expected):
    assert verdict_of(jcr, called().result(text, is_error=True)) == expected


def test_output_that_quotes_a_refusal_is_none(jcr):
    assert verdict_of(jcr, called().result(REFUSED)) == ("ok", "unknown")


@pytest.mark.parametrize(("answer", "outcome"), [("allow", "ok"), ("allow", "error"), ("deny", "denied")])
def test_a_hook_that_answered_is_named_without_a_decision_field(jcr, answer, outcome):
    session = called()
    note = {"type": "hook_permission_decision", "decision": answer, "toolUseID": session.last_call}
    session.add("attachment", attachment=note).result("its own words", is_error=outcome != "ok")
    assert verdict_of(jcr, session) == (outcome, "hook")


@pytest.mark.parametrize(
    ("status", "summary", "outcome"),
    [("completed", "(exit code 0)", "ok"), ("completed", "(exit code 2)", "error"), ("killed", "", "interrupted")],
)
def test_a_background_command_ends_with_its_notification(jcr, status, summary, outcome):
    session = called().result(toolUseResult={"backgroundTaskId": "b1"}, **decision("accept", "user_temporary"))
    jcr("import", session.write())
    assert jcr.rows("SELECT outcome, still_running, ended_at FROM tool_calls") == [("ok", 1, None)]
    fields = f"<task-id>b1</task-id><status>{status}</status><summary>make {summary}</summary>"
    assert verdict_of(jcr, session.prompt(f"<task-notification>{fields}</task-notification>")) == (outcome, "human")
    assert jcr.column("SELECT still_running FROM tool_calls") == [0]


@pytest.mark.parametrize("is_delivered", [True, False])
def test_a_background_command_ends_when_its_notification_is_queued(jcr, is_delivered):
    session = called().result(toolUseResult={"backgroundTaskId": "b1"})
    fields = f"<task-id>b1</task-id><tool-use-id>{session.last_call}</tool-use-id><status>failed</status>"
    text = f"<task-notification>{fields}</task-notification>"
    session.records.append({"type": "queue-operation", "operation": "enqueue", "content": text})
    jcr("import", (session.prompt(text) if is_delivered else session).write())
    assert jcr.rows("SELECT outcome, still_running FROM tool_calls") == [("error", 0)]
    assert jcr.column("SELECT count(*) FROM timeline WHERE outcome = 'error' AND intent = 'tool_result'") == [1]


def test_an_old_background_command_ends_when_the_agent_asks_after_it(jcr):
    session = called().result(toolUseResult={"backgroundTaskId": "b1"}).call("BashOutput", bash_id="b1")
    session.result(toolUseResult={"shellId": "b1", "status": "failed", "exitCode": 2})
    jcr("import", session.write())
    assert jcr.rows("SELECT outcome, exit_code FROM tool_calls ORDER BY seq") == [("error", 2), ("ok", None)]
