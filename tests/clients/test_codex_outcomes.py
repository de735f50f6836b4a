"""How Codex's calls ended, and who allowed them, where that takes more than an exit code."""

import json

import pytest
from transcripts import Codex


def rows(jcr, rollout, columns="outcome, decided_by"):
    jcr("import", rollout.write())
    return jcr.rows(f"SELECT {columns} FROM tool_calls ORDER BY seq")


def answered(calls, rollout=None):
    rollout = (rollout or Codex()).prompt("go")
    for tool, output, *_ in calls:
        rollout.call(tool, cmd="make").result(output)
    return rollout


def rejected(reason):
    return f'exec_command failed for `make`: CreateProcess {{ message: "Rejected(\\"{reason}\\")" }}'


DENIED = "Denied { output: ExecToolCallOutput { exit_code: 128, timed_out: false } }"
OLD_FAILURE = "failed in sandbox MacosSeatbelt with execution error: sandbox denied exec error, exit code: 1, stderr: "


def test_what_codex_itself_blocked_is_denied(jcr):
    calls = [
        ("exec_command", f'exec_command failed: CreateProcess {{ message: "Codex(Sandbox({DENIED}))" }}', "sandbox"),
        ("exec_command", f"exec_command failed for `a\nb`: Sandbox{DENIED}", "sandbox"),
        ("shell_command", f"execution error: Sandbox({DENIED})", "sandbox"),
        ("shell", f"{OLD_FAILURE}mkdir: Operation not permitted", "sandbox"),
        ("exec_command", rejected("Network access to a.test was blocked by policy."), "sandbox"),
        ("exec_command", rejected("`rm -rf a` rejected: blocked by policy"), "mode"),
        ("exec_command", rejected("approval required by policy, but AskForApproval is set to Never"), "mode"),
        ("request_user_input", "request_user_input is unavailable in Default mode", "mode"),
    ]
    assert rows(jcr, answered(calls)) == [("denied", decider) for *_, decider in calls]


@pytest.mark.parametrize("item_first", [True, False])
def test_a_record_of_the_command_does_not_undo_a_stated_denial(jcr, item_first):
    rollout = answered([("exec_command", f"exec_command failed: Sandbox{DENIED}")])
    rollout.add("event_msg", type="exec_command_end", call_id=rollout.last_call, exit_code=128, status="failed")
    if item_first:
        rollout.records[-2:] = reversed(rollout.records[-2:])
    assert rows(jcr, rollout, "outcome, decided_by, exit_code") == [("denied", "sandbox", 128)]


def test_a_failure_is_told_from_an_answer_that_mentions_one(jcr):
    calls = [
        ("spawn_agent", "collab spawn failed: agent thread limit reached", "error"),
        ("spawn_agent", "agent path `/root/a` already exists", "error"),
        ("send_input", "agent with id 7 not found", "error"),
        ("view_image", "image path `/a` is not a file", "error"),
        ("read_mcp_resource", "resources/read failed: unknown server", "error"),
        ("shell", f"{OLD_FAILURE}sed: bad flag", "error"),
        ("wait_agent", json.dumps({"status": {"a": {"completed": "The build failed"}}}), "ok"),
        ("update_plan", "Plan updated", "ok"),
        ("read_file", "file_path must be an absolute path", "error"),
        ("read_file", "L1: failed to read directory", "ok"),
        ("list_dir", "failed to read directory: No such file or directory", "error"),
        ("grep_files", "No matches found.", "ok"),
        ("spawn_agents_on_csv", "failed to read csv input /a", "error"),
        ("exec_command", f"Process exited with code 0\nOutput:\nSandbox({DENIED})", "ok"),
    ]
    assert rows(jcr, answered(calls), "outcome") == [(outcome,) for *_, outcome in calls]


def test_the_header_goes_on_after_a_command_of_several_lines(jcr):
    head = "Command: sh -c 'cat <<E\n\nProcess exited with code 0\nE'\nChunk ID: a1\nWall time: 0.1 seconds\n"
    ends = ("Process exited with code 4\nOutput:\n", "Process running with session ID 7\nOutput:\n")
    rollout = answered([("exec_command", head + end) for end in ends])
    assert rows(jcr, rollout, "outcome, exit_code, still_running") == [("error", 4, 0), ("ok", None, 1)]


@pytest.mark.parametrize("has_record", [True, False])
def test_a_failure_that_a_poll_collects_counts_once(jcr, has_record):
    rollout = answered([("exec_command", "Process running with session ID 7")])
    if has_record:
        rollout.add("event_msg", type="exec_command_end", call_id=rollout.last_call, exit_code=3)
    rollout.call("write_stdin", session_id=7).result("Process exited with code 3")
    rollout.call("write_stdin", session_id=7).result("write_stdin failed: Unknown process id 7")
    assert rows(jcr, rollout, "outcome, exit_code") == [("error", 3), ("ok", None), ("error", None)]


def test_an_mcp_result_with_only_structured_content(jcr):
    result = {"Ok": {"content": [], "structuredContent": {"rows": 41}}}
    rollout = Codex().add(
        "event_msg", type="mcp_tool_call_end", invocation={"server": "db", "tool": "n"}, result=result
    )
    assert rows(jcr, rollout, "output") == [('{"rows":41}',)]


def test_the_shell_tool_ran_read_only_commands_unasked(jcr):
    commands = {
        "git status && rg -n 'a|b' src | head -5": "automatic",
        "sed -n 1,9p a.py": "automatic",
        "sed -i s/a/b/ a.py": "unknown",
        "cat a > b": "unknown",
        "ls & make": "unknown",
        "find . -delete": "unknown",
        "git push": "unknown",
    }
    rollout = Codex(approval="untrusted").prompt("go")
    for command in commands:
        rollout.call("shell", command=["bash", "-lc", command]).result("Exit code: 0")
    assert rows(jcr, rollout, "decided_by") == [(decider,) for decider in commands.values()]


def test_a_result_too_soon_for_a_person(jcr):
    rollout = Codex().prompt("go")
    for policy, command, is_quick in (
        ("on-failure", "make", True),
        ("on-failure", "make", False),
        ("untrusted", "make", True),
    ):
        rollout.add("turn_context", approval_policy=policy).run(command)
        if is_quick:
            rollout.records[-1]["timestamp"] = rollout.records[-2]["timestamp"]
    assert rows(jcr, rollout, "decided_by") == [("automatic",), ("unknown",), ("unknown",)]


def test_an_mcp_call_is_named_only_where_no_person_is_asked(jcr):
    rollout = Codex().prompt("go")
    for context in ({}, {"approvals_reviewer": "auto_review"}, {"approval_policy": "never"}):
        rollout.add("turn_context", **context).call("mcp__db__query").result("rows")
    assert rows(jcr, rollout, "decided_by") == [("unknown",), ("automatic",), ("mode",)]


def test_a_derived_rule_corrects_what_the_step_infers(jcr):
    rollout = Codex().prompt("go").call("exec_command", sandbox_permissions="require_escalated")
    rollout.result("failed to parse function arguments: missing field `cmd`")
    assert rows(jcr, rollout, "decided_by, basis") == [
        ("automatic", "inferred: the call was invalid, so nobody was asked")
    ]
    assert jcr.column("SELECT decided_by FROM events WHERE intent = 'tool_result'") == ["human_or_hook"]


def test_a_command_runs_in_the_folder_that_it_names(jcr):
    rollout = Codex().prompt("go").call("exec_command", cmd="ls").call("exec_command", cmd="ls", workdir="/srv/plum")
    rollout.call("shell", command=["rm", "a"], workdir="web")
    assert rows(jcr, rollout, "cwd") == [("/srv/shop",), ("/srv/plum",), ("/srv/shop/web",)]
    assert jcr.column("SELECT path FROM file_changes") == ["/srv/shop/web/a"]
    jcr("erase", rollout.id, "--yes")
    assert jcr.column("SELECT DISTINCT cwd FROM tool_calls") == [None]
