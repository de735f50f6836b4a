"""Codex's rollouts: three generations, forks and tokens, and how calls ended."""

import json
from pathlib import Path

import pytest
from transcripts import Codex, uuid_of

from jcr_ledger.compression import zstd

PATCH = "*** Begin Patch\n*** Add File: a.py\n+x = 1\n*** End Patch"


def usage(output):
    return {"input_tokens": 10 * output, "cached_input_tokens": 4 * output, "output_tokens": output}


def count(rollout, total, last=None):
    info = {"total_token_usage": usage(total), "last_token_usage": last and usage(last)}
    return rollout.add("event_msg", type="token_count", info=info)


def item(rollout, kind, /, **fields):
    return rollout.add("event_msg", type="item_completed", item={"type": kind, "id": rollout.last_call, **fields})


def message(rollout, role, text):
    return rollout.add("response_item", type="message", role=role, content=[{"type": "input_text", "text": text}])


def paginated(rollout):
    for ordinal, record in enumerate(rollout.records):
        record["ordinal"] = ordinal
    return rollout


def spawned_by(parent):
    return {"source": {"subagent": {"thread_spawn": {"parent_thread_id": parent.id}}}}


def totals(jcr):
    return jcr.rows("SELECT sum(human_prompts), sum(tool_calls), sum(output_tokens) FROM sessions")[0]


def verdicts(jcr, rollout):
    jcr("import", rollout.write())
    return jcr.rows("SELECT outcome, decided_by FROM tool_calls ORDER BY seq")


def test_the_flat_generation(jcr):
    rollout = message(Codex(), "user", "<environment_context>\n<cwd>/srv/old</cwd>\n</environment_context>")
    message(rollout, "user", "go").call("shell", command=["bash", "-lc", "false"])
    rollout.result(json.dumps({"output": "", "metadata": {"exit_code": 3}}))
    header = {"id": rollout.id, "timestamp": "2025-08-23T10:00:00.000Z", "instructions": None}
    rollout.records = [header, {"record_type": "state"}, *(record["payload"] for record in rollout.records[2:])]
    assert jcr.json("import", rollout.write())["unknown"] == {}
    assert jcr.rows("SELECT session_id, project, human_prompts FROM sessions") == [(rollout.id, "/srv/old", 1)]
    assert jcr.rows("SELECT outcome, exit_code FROM tool_calls") == [("error", 3)]


def test_what_is_written_in_two_forms_counts_once(jcr):
    rollout = message(Codex(), "user", "# AGENTS.md instructions for /srv/shop")
    for _ in range(2):
        message(rollout, "user", "go").add("event_msg", type="user_message", message="go")
        rollout.add("event_msg", type="agent_message", message="done").say("done")
    jcr("import", rollout.write())
    assert jcr.column("SELECT text FROM timeline WHERE intent <> 'mode_change' ORDER BY seq") == ["go", "done"] * 2


def test_ordinals_may_repeat(jcr):
    rollout = paginated(Codex().prompt("go").run("ls"))
    for ordinal, record in enumerate(rollout.prompt("more").run("pwd").records[-4:], 3):
        record["ordinal"] = ordinal
    jcr("import", rollout.write())
    assert totals(jcr)[:2] == (2, 2)


def test_a_repeated_total_is_no_response_and_cached_input_stands_apart(jcr):
    rollout = count(count(count(Codex().prompt("go"), 5, 5), 5, 5), 12)
    jcr("import", rollout.add("event_msg", type="token_count", info=None).write())
    rows = jcr.rows("SELECT input_tokens, cache_read_tokens, output_tokens FROM token_usage ORDER BY 1")
    assert rows == [(30, 20, 5), (42, 28, 7)]


@pytest.mark.parametrize("record_first", [True, False])
def test_a_response_reported_in_two_forms_counts_once(jcr, record_first):
    rollout = Codex().prompt("go")
    for total, last in ((5, 5), (12, 7)):
        count(rollout, total, last).add("token_usage_record", response_id=f"resp_{total}", usage=usage(last))
        if record_first:
            rollout.records[-2:] = reversed(rollout.records[-2:])
    jcr("import", rollout.write())
    assert jcr.column("SELECT output_tokens FROM token_usage ORDER BY 1") == [5, 7]


@pytest.mark.parametrize("has_turn_ids", [True, False])
@pytest.mark.parametrize("is_subagent", [True, False])
def test_history_copied_under_new_times_belongs_to_the_parent(jcr, is_subagent, has_turn_ids):
    parent = count(Codex().prompt("go").run("ls"), 5, 5)
    if not has_turn_ids:
        del parent.records[2]
    child = Codex("child", **(spawned_by(parent) if is_subagent else {"forked_from_id": parent.id}))
    child.records[1:] = [{**record, "timestamp": "2026-03-09T09:00:00.000Z"} for record in parent.records]
    jcr("import", count(child.prompt("more").run("pwd"), 12, 7).write())
    jcr("import", parent.write())
    assert totals(jcr) == (1 if is_subagent else 2, 2, 12)
    assert jcr.rows("SELECT session_id, agent_id FROM token_usage WHERE output_tokens = 5") == [(parent.id, None)]
    assert jcr.rows("SELECT session_id, agent_id FROM tool_calls WHERE input LIKE '%ls%'") == [(parent.id, None)]


def test_a_child_whose_total_starts_at_its_parents(jcr):
    parent = count(Codex().prompt("go"), 500, 500)
    child = Codex("child", **spawned_by(parent))
    child.records.insert(1, parent.records[0])
    jcr("import", parent.write(), count(child.prompt("task"), 507, 7).write())
    assert jcr.rows("SELECT agent_id, output_tokens FROM token_usage ORDER BY 2") == [(child.id, 7), (None, 500)]


def test_a_subagent_passes_over_what_it_inherited_and_is_linked_to_its_call(jcr):
    parent = Codex().prompt("go").call("spawn_agent", message="task")
    meta = {"session_id": parent.id, "subagent_history_start_ordinal": 1 + len(parent.records)}
    child = Codex("child", **meta, **spawned_by(parent))
    child.records[1:] = [dict(record) for record in parent.records]
    item(parent, "SubAgentActivity", kind="started", agent_thread_id=child.id).result("{}")
    jcr("import", paginated(parent).write(), paginated(child.prompt("task").run("ls")).write())
    assert totals(jcr)[:2] == (1, 2)
    rows = jcr.rows("SELECT agent_id, parent_call_id FROM tool_calls WHERE tool = 'exec_command'")
    assert rows == [(child.id, parent.last_call)]


def test_one_thread_in_two_files(jcr):
    first = Codex().prompt("go").run("ls")
    rewound = Codex("rewound", history_base={"thread_id": first.id, "end_ordinal_exclusive": 2}).prompt("no").run("pwd")
    rewound.records[0]["payload"]["id"] = first.id
    assert jcr.json("import", first.write(), rewound.write())["rewritten"] == []
    assert jcr.rows("SELECT session_id, human_prompts, tool_calls FROM sessions") == [(first.id, 2, 2)]


def test_an_archived_and_compressed_rollout_is_the_same_source(jcr, home):
    path = Codex().prompt("go").run("ls").write(home / ".codex/sessions/2026/03/02")
    jcr("import")
    archived = home / ".codex/archived_sessions" / f"{path.name}.zst"
    archived.parent.mkdir()
    archived.write_bytes(zstd.compress(path.read_bytes()))
    path.unlink()
    report = jcr.json("import")
    assert (report["events"], report["files"]["unchanged"]) == (0, 1)


def test_a_rollout_that_lost_its_header_goes_by_its_name(jcr):
    rollout = Codex().prompt("go")
    del rollout.records[0]
    jcr("import", rollout.write())
    assert jcr.column("SELECT session_id FROM sessions") == [rollout.id]


def test_a_compaction_repeats_nothing(jcr):
    rollout = Codex().prompt("go").run("ls")
    rollout.add("compacted", message="", replacement_history=[record["payload"] for record in rollout.records])
    jcr("import", rollout.add("event_msg", type="context_compacted").write())
    assert jcr.rows("SELECT human_prompts, tool_calls, compactions FROM sessions") == [(1, 1, 1)]


def test_a_review_says_that_calls_may_be_missing(jcr):
    rollout = Codex().add("event_msg", type="entered_review_mode").add("event_msg", type="user_message", message="Look")
    jcr("import", rollout.write())
    assert any("does not always record" in text for text in jcr.column("SELECT text FROM timeline"))
    assert totals(jcr)[0] == 0


def rejected(reason):
    return f'exec_command failed for `bash -lc "a`: b"`: CreateProcess {{ message: "Rejected(\\"{reason}\\")" }}'


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("Exit code: 0\nWall time: 1 seconds\nOutput:\nrejected by user", ("ok", "mode")),
        ("Chunk ID: a1\nWall time: 0.1 seconds\nProcess exited with code 2\nOutput:\n", ("error", "mode")),
        ([{"type": "input_text", "text": "Exit code: 1"}], ("error", "mode")),
        ({"content": "no", "success": False}, ("error", "mode")),
        ("failed in sandbox LinuxSeccomp with execution error: sandbox denied exec error", ("error", "mode")),
        ("Process exited with code 1\nOutput:\ntouch: Read-only file system", ("denied", "sandbox")),
        ("Process exited with code 1\nOutput:\nssh: Permission denied", ("error", "unknown")),
        ("aborted by user after 3.0s", ("interrupted", "mode")),
        ("exec command rejected by user", ("denied", "human")),
        (rejected("rejected by user"), ("denied", "human")),
        (rejected("`rm a` rejected: not here"), ("denied", "rule")),
        (rejected("This action was rejected due to unacceptable risk."), ("denied", "mode")),
        (rejected("a hook's own words"), ("denied", "unknown")),
        ("Command blocked by PreToolUse hook: no", ("denied", "hook")),
        ("approval policy is Never; reject command", ("denied", "mode")),
    ],
)
def test_the_outcome_is_read_from_the_output(jcr, output, expected):
    assert verdicts(jcr, Codex().prompt("go").call("exec_command", cmd="make").result(output)) == [expected]


@pytest.mark.parametrize(
    ("context", "decider"),
    [
        ({}, "human_or_hook"),
        ({"approvals_reviewer": "auto_review"}, "mode"),
        ({"approval_policy": "untrusted"}, "unknown"),
    ],
)
def test_who_let_a_command_leave_the_sandbox(jcr, context, decider):
    rollout = Codex().prompt("go").add("turn_context", **context)
    rollout.call("exec_command", cmd="make", sandbox_permissions="require_escalated").result("Exit code: 0")
    assert verdicts(jcr, rollout) == [("ok", decider)]


@pytest.mark.parametrize(
    ("command", "decider"),
    [("git push a", "rule"), ("'git' pu\"sh\"&&git push", "rule"), ("git push;make", "unknown"), ("git pushy", "mode")],
)
def test_an_approved_prefix_must_cover_every_command(jcr, command, decider):
    rollout = message(Codex().prompt("go"), "developer", 'Approved command prefix saved:\n- ["git", "push"]')
    assert verdicts(jcr, rollout.run(command)) == [("ok", decider)]


def test_a_read_only_sandbox_asks_about_a_patch_and_not_about_a_command(jcr):
    rollout = Codex().prompt("go").add("turn_context", sandbox_policy={"type": "read-only"}).run("echo a > b || true")
    rollout.add("response_item", type="custom_tool_call", name="apply_patch", input=PATCH, call_id="call_1")
    rollout.add("response_item", type="custom_tool_call_output", call_id="call_1", output="Success. Updated")
    assert verdicts(jcr, rollout) == [("ok", "mode"), ("ok", "human_or_hook")]
    assert jcr.rows("SELECT path, outcome FROM file_changes WHERE call_id = 'call_1'") == [("/srv/shop/a.py", "ok")]


def test_a_running_command_ends_in_the_call_that_polls_it(jcr):
    rollout = Codex().prompt("go").call("exec_command", cmd="make").result("Process running with session ID 7")
    jcr("import", rollout.write())
    assert jcr.column("SELECT still_running FROM tool_calls") == [1]
    jcr("import", rollout.call("write_stdin", session_id=7).result("Process exited with code 2").write())
    assert jcr.rows("SELECT outcome, exit_code, still_running FROM tool_calls ORDER BY seq")[0] == ("error", 2, 0)


@pytest.mark.parametrize("item_first", [True, False])
@pytest.mark.parametrize(("fails", "text"), [(True, "no such row"), (False, "error: none"), (False, "patch rejected")])
def test_an_mcp_call_takes_its_server_and_outcome_from_its_item(jcr, fails, text, item_first):
    rollout = Codex().prompt("go").call("mcp__acme_db_v2__query")
    result = {"content": [{"type": "text", "text": text}], "isError": fails}
    item(rollout, "McpToolCall", server="@acme/db.v2", tool="query", result=result).result(text)
    if not item_first:
        rollout.records[-2:] = reversed(rollout.records[-2:])
    jcr("import", rollout.write())
    assert jcr.rows("SELECT mcp_server, outcome FROM tool_calls") == [("@acme/db.v2", "error" if fails else "ok")]


def test_a_scripts_inner_calls_have_their_own_outcomes(jcr):
    rollout, script = Codex().prompt("go"), "await tools.exec_command({cmd: 'make'})"
    rollout.add("response_item", type="custom_tool_call", name="exec", input=script, call_id="call_1")
    item(rollout, "CommandExecution", id=f"exec-{uuid_of(1)}", command=["bash", "-lc", "make"], exit_code=2)
    rollout.add("response_item", type="custom_tool_call_output", call_id="call_1", output="Script completed")
    jcr("import", paginated(rollout).write())
    rows = jcr.rows("SELECT tool, parent_call_id, outcome FROM tool_calls ORDER BY seq")
    assert rows == [("exec", None, "ok"), ("exec_command", "call_1", "error")]


def test_web_searches_with_no_id_count_once_each(jcr):
    rollout = Codex().prompt("go")
    for query in ("a", "a", "b"):
        action = {"type": "search", "query": query}
        rollout.add("event_msg", type="web_search_end", call_id=f"ws_{uuid_of(len(rollout.records))}", action=action)
        rollout.add("response_item", type="web_search_call", status="completed", action=action)
    jcr("import", rollout.write())
    assert jcr.column("SELECT input ->> 'query' FROM tool_calls ORDER BY seq") == ["a", "a", "b"]


def exec_stream(thread):
    command = {"id": "item_1", "type": "command_execution", "command": "make", "exit_code": None}
    items = [
        {**command, "aggregated_output": "no rule", "exit_code": 2, "status": "failed"},
        {"id": "item_2", "type": "file_change", "changes": [{"path": "/srv/a.py", "kind": "add"}]},
        {"id": "item_3", "type": "mcp_tool_call", "server": "db", "tool": "query", "error": {"message": "down"}},
        {"id": "item_4", "type": "command_execution", "command": "rm a", "status": "declined"},
        {"id": "item_5", "type": "agent_message", "text": "done"},
    ]
    records = [
        {"type": "thread.started", "thread_id": thread},
        {"type": "turn.started"},
        {"type": "item.started", "item": command},
        *({"type": "item.completed", "item": each} for each in items),
        {"type": "turn.completed", "usage": usage(5)},
    ]
    return "".join(json.dumps(record) + "\n" for record in records)


def test_the_stream_of_codex_exec(jcr):
    assert jcr.json("import", "-", input=exec_stream(uuid_of("thread")))["unknown"] == {}
    assert jcr.rows("SELECT tool, mcp_server, outcome FROM tool_calls ORDER BY seq") == [
        ("exec_command", None, "error"),
        ("apply_patch", None, "ok"),
        ("query", "db", "error"),
        ("exec_command", None, "denied"),
    ]
    assert jcr.column("SELECT path FROM file_changes WHERE call_id = 'item_2'") == ["/srv/a.py"]
    assert totals(jcr) == (0, 4, 5)


def test_a_stream_gives_way_to_its_rollout(jcr):
    rollout = count(Codex().prompt("go").run("make"), 5, 5)
    Path("run.jsonl").write_text(exec_stream(rollout.id))
    jcr("import", "run.jsonl", rollout.write())
    assert totals(jcr) == (1, 1, 5)


@pytest.mark.parametrize("meta", [{"source": {"subagent": "review"}}, {"thread_source": "subagent"}])
def test_a_subagent_that_names_no_parent_has_no_human_prompt(jcr, meta):
    jcr("import", Codex(**meta).prompt("Review the change").run("git diff").write())
    assert jcr.rows("SELECT human_prompts, tool_calls, title FROM sessions") == [(0, 1, "Review the change")]


def test_an_editors_context_is_no_part_of_the_prompt(jcr):
    text = "# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request for Codex:\nFix the cart"
    jcr("import", Codex().prompt(text).write())
    assert jcr.rows("SELECT human_prompts, title FROM sessions") == [(1, "Fix the cart")]


def test_a_spawned_child_with_no_turn_ids_does_not_recount_its_parents_tokens(jcr):
    parent = count(Codex().add("event_msg", type="user_message", message="go"), 30, 30)
    child = Codex("child", source={"subagent": {"thread_spawn": {"parent_thread_id": parent.id}}})
    child.records += parent.records[2:]
    count(child.add("event_msg", type="user_message", message="a task"), 37, 7)
    jcr("import", child.write(), parent.write())
    assert jcr.rows("SELECT human_prompts, output_tokens FROM sessions") == [(1, 37)]
