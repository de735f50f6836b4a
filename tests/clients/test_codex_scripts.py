"""The commands of scripts in rollouts that have no record of them."""

import json
from pathlib import Path

import pytest
from transcripts import Codex, uuid_of

COMPLETED = "Script completed\nWall time 0.1 seconds\nOutput:\n"
COMMANDS = "SELECT input ->> 'cmd', outcome, exit_code FROM tool_calls WHERE tool = 'exec_command' ORDER BY seq"


def script(source):
    rollout = Codex().prompt("go")
    rollout.last_call = "call_0123456789abcdefgh"
    return rollout.add("response_item", type="custom_tool_call", name="exec", input=source, call_id=rollout.last_call)


def printed(**fields):
    return json.dumps({"wall_time_seconds": 0.1, **fields, "output": '{"exit_code": 9}'})


def record(rollout, command):
    fields = {"call_id": f"exec-{uuid_of(command)}", "command": ["bash", "-lc", command], "exit_code": 2}
    return rollout.add("event_msg", type="exec_command_end", **fields)


@pytest.mark.parametrize("in_parts", [True, False])
def test_each_command_gets_a_row_and_its_effects_count_once(jcr, in_parts):
    rollout = script("await tools.exec_command({cmd: 'rm a'}); await tools.exec_command({cmd: pick()})")
    if in_parts:
        jcr("import", rollout.write())
    jcr("import", rollout.result(COMPLETED).write())
    assert jcr.rows(COMMANDS) == [("rm a", "no_result", None)]
    assert jcr.column("SELECT parent_call_id FROM tool_calls ORDER BY seq") == [None, rollout.last_call]
    assert jcr.rows("SELECT path, tool FROM file_changes") == [("/srv/shop/a", "exec_command")]


def test_results_that_the_script_prints_whole_give_the_outcomes(jcr):
    rollout = script("".join(f"text(await tools.exec_command({{cmd: '{each}'}}));" for each in "abc"))
    output = "\n".join([printed(exit_code=0), printed(session_id=7), printed(exit_code=3)])
    jcr("import", rollout.result(COMPLETED + output).write())
    assert jcr.rows(COMMANDS) == [("a", "ok", 0), ("b", "no_result", None), ("c", "error", 3)]


def test_a_commands_own_output_is_no_result(jcr):
    rollout = script("text((await tools.exec_command({cmd: 'cat log'})).output)")
    jcr("import", rollout.result(COMPLETED + printed(exit_code=3)).write())
    assert jcr.rows(COMMANDS) == [("cat log", "no_result", None)]


def test_a_script_that_is_waited_for_and_ends_in_a_refusal(jcr):
    rollout = script("await tools.exec_command({cmd: 'make'})").result("Script running with cell ID 4")
    rollout.call("wait", cell_id="4").result("Script failed\nScript error:\nexec command rejected by user")
    jcr("import", rollout.write())
    assert jcr.rows("SELECT tool, outcome, decided_by FROM tool_calls ORDER BY seq") == [
        ("exec", "error", "automatic"),
        ("wait", "ok", "automatic"),
        ("exec_command", "denied", "human"),
    ]


@pytest.mark.parametrize("outlives_script", [True, False])
def test_a_recorded_command_counts_once(jcr, outlives_script):
    rollout = record(script("await tools.exec_command({cmd: 'make'})"), "make").result(COMPLETED)
    if outlives_script:
        rollout.records[-2:] = reversed(rollout.records[-2:])
    jcr("import", rollout.write())
    assert jcr.rows(COMMANDS) == [("make", "error", 2)]


def test_a_command_that_a_hook_saw_counts_once(jcr):
    rollout = script("await tools.exec_command({cmd: 'make'})").result(COMPLETED)
    jcr("import", rollout.write())
    payload = {"session_id": rollout.id, "hook_event_name": "PreToolUse", "turn_id": "1", "model": "gpt-5"}
    payload |= {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": f"exec-{uuid_of(1)}"}
    Path("hooks.jsonl").write_text(json.dumps(payload) + "\n")
    jcr("import", "hooks.jsonl")
    assert jcr.column("SELECT call_id FROM tool_calls WHERE tool = 'exec_command'") == [payload["tool_use_id"]]
    jcr("verify", "--recompute")
