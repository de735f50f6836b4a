"""Claude Code's transcripts that bear on each other: plans, forks, workflows, and files in other places."""

from datetime import timedelta
from itertools import permutations
from pathlib import Path

import pytest
from transcripts import START, Claude

PLAN = "# Tax\n\nRaise it."
REFUSED = "The user doesn't want to proceed with this tool use."


def planned(refusal=REFUSED):
    return Claude("planning").prompt("Plan.").call("ExitPlanMode", plan=PLAN).result(refusal, is_error=True)


def carried_on(earlier, plan=PLAN):
    source = f"If you need details from before exiting plan mode, read the full transcript at: /p/{earlier.id}.jsonl"
    text = f"Implement the following plan:\n\n{plan}\n\n{source}"
    return Claude("building", start=START + timedelta(minutes=1)).prompt(text, planContent=plan).run("make")


def plans(jcr):
    return jcr.rows("SELECT outcome, decided_by FROM tool_calls WHERE tool = 'ExitPlanMode' ORDER BY seq")


@pytest.mark.parametrize("order", [1, -1])
def test_a_plan_that_the_next_session_carries_was_approved(jcr, order):
    earlier = planned().call("ExitPlanMode", plan=PLAN).result(REFUSED, is_error=True)
    for session in [earlier, carried_on(earlier)][::order]:
        jcr("import", session.write())
    assert plans(jcr) == [("denied", "human"), ("ok", "human")]
    assert jcr.rows("SELECT sum(human_prompts), sum(denied_calls) FROM sessions") == [(1, 1)]
    jcr("verify", "--recompute")


@pytest.mark.parametrize(("refusal", "plan"), [(REFUSED, "Another plan."), (f"{REFUSED} the user said:\nNo.", PLAN)])
def test_any_other_plan_was_refused(jcr, refusal, plan):
    earlier = planned(refusal)
    jcr("import", earlier.write(), carried_on(earlier, plan).write())
    assert plans(jcr) == [("denied", "human")]


def test_a_fork_starts_with_its_first_own_step(jcr):
    parent = Claude("parent").prompt("Look.", permissionMode="plan")
    parent.delegate("a1", "Look closer.")
    fork = Claude("fork", start=START + timedelta(days=7))
    fork.records = [{**record, "sessionId": fork.id} for record in parent.records]
    jcr("import", parent.write(), fork.prompt("Try again.").write())
    (started,) = jcr.column("SELECT started_at FROM sessions WHERE session_id = ?", fork.id)
    assert started[:19] == fork.records[-1]["timestamp"][:19]


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 0, 2)])
def test_a_subagent_that_replays_its_parent_takes_none_of_its_calls(jcr, order):
    main = Claude().prompt("Audit.")
    parent = main.delegate("z", "Audit it.").run("rm lock")
    child = parent.delegate("a", "Do half.").run("ls")
    child.records[:0] = [{**record, "agentId": "a"} for record in parent.records[:-1]]
    for number in order:
        jcr("import", [main, parent, child][number].write(f"copy-{number}"))
    sql = "SELECT input ->> 'command', agent_id FROM tool_calls WHERE tool = 'Bash' ORDER BY 1"
    assert jcr.rows(sql) == [("ls", "a"), ("rm lock", "z")]
    assert jcr.rows("SELECT agent_id, parent_agent_id FROM agents ORDER BY 1") == [("a", "z"), ("z", None)]
    jcr("verify", "--recompute")


def test_a_workflows_agents_hang_from_the_call_that_ran_it(new_jcr, tmp_path):
    main, files, calls = Claude().prompt("Tidy."), [], []
    for run in ("wf_1", "wf_2"):
        main.call("Workflow", script="").result(toolUseResult={"status": "async_launched", "runId": run})
        agent = Claude(run).prompt("Tidy one.").run("ls")
        agent.records = [{**each, "sessionId": main.id, "isSidechain": True, "agentId": run} for each in agent.records]
        path = tmp_path / main.id / "subagents" / "workflows" / run / f"agent-{run}.jsonl"
        path.parent.mkdir(parents=True)
        files.append(agent.write(tmp_path / "made").rename(path))
        calls.append((run, main.last_call))
    for paths in permutations([[main.write(tmp_path / "alone")], files]):
        jcr = new_jcr()
        for each in paths:
            jcr("import", *each)
        assert jcr.rows("SELECT agent_id, parent_call_id FROM agents ORDER BY 1") == calls
        jcr("verify", "--recompute")


def test_a_subagent_without_a_transcript_is_said_not_to_be_imported(jcr):
    main = Claude().prompt("Look.")
    child = main.delegate("a1", "Look closer.")
    jcr("import", main.write())
    assert jcr.column("SELECT imported FROM agents") == [0]
    assert "not imported" in jcr("replay", "last").output
    jcr("import", child.write())
    assert jcr.column("SELECT imported FROM agents") == [1]
    assert "not imported" not in jcr("replay", "last").output


@pytest.mark.parametrize("ending", [".jsonl.superseded-1790000000000", ".orphaned-1790000000000-ab12.jsonl"])
@pytest.mark.parametrize("is_named", [False, True])
def test_a_transcript_that_was_set_aside_belongs_to_its_session(jcr, ending, is_named):
    old, new = Claude("old").run("rm -r data"), Claude("new").run("ls")
    old.records = [{**record, "sessionId": new.id} for record in old.records]
    old.write("project").rename(f"project/{new.id}{ending}")
    path = new.write("project")
    jcr("import", path if is_named else "project")
    assert jcr.rows("SELECT session_id, tool_calls, rewritten FROM sessions") == [(new.id, 2, 0)]


@pytest.mark.parametrize("app_data", ["Library/Application Support", ".config"])
def test_coworks_sessions_are_found_but_not_the_files_beside_them(jcr, app_data):
    folder = Path.home() / app_data / "Claude/local-agent-mode-sessions/org/account/local_1"
    session = Claude("cowork").prompt("Sort my files.")
    session.write(folder / ".claude/projects/outputs")
    Claude("upload").prompt("Someone else's.").write(folder / "uploads")
    jcr("import")
    assert jcr.column("SELECT session_id FROM sessions") == [session.id]


def test_an_advisors_tokens_count_once_under_its_own_model(jcr):
    session = Claude().say("One.", response="msg_0123456789abcdef").say("Two.", response="msg_0123456789abcdef")
    advice = {"type": "advisor_message", "model": "claude-opus-4-7", "input_tokens": 900, "output_tokens": 70}
    for record in session.records:
        record["message"]["usage"]["iterations"] = [{"type": "message", "output_tokens": 10}, advice]
    jcr("import", session.write())
    rows = jcr.rows("SELECT model, output_tokens FROM token_usage ORDER BY 1")
    assert rows == [("claude-opus-4-7", 70), ("claude-sonnet-4-5", 10)]


def test_under_wsl_import_points_to_the_windows_home(jcr, monkeypatch):
    monkeypatch.setenv("WSL_DISTRO_NAME", "Ubuntu")
    assert "/mnt/c/Users/NAME/.claude/projects" in jcr("import").stderr.replace("\\", "/")
    assert "WSL" not in jcr("import", Claude().prompt("Hi.").write()).stderr


def test_what_a_fork_subagent_is_told_at_its_start_is_no_result_and_no_note(jcr):
    main = Claude().prompt("Audit.").call("Agent", prompt="Do half.")
    fork = Claude("fork").result("Fork started — processing in background", call=main.last_call)
    fork.records[0]["message"]["content"].append({"type": "text", "text": "<fork-boilerplate>Rules</fork-boilerplate>"})
    fork.id, fork.agent = main.id, "a1"
    fork.records[0].update(sessionId=main.id, isSidechain=True, agentId="a1")
    jcr("import", main.write(), fork.write())
    assert jcr.column("SELECT outcome FROM tool_calls") == ["no_result"]
    assert jcr.rows("SELECT intent, actor FROM timeline WHERE agent_id = 'a1'") == [("agent_task", "agent")]
