"""Claude Code's transcripts: prompts, tokens, subagents, and history that is copied."""

import json
from datetime import timedelta
from pathlib import Path

import pytest
from transcripts import START, Claude, uuid_of

IDE = "<ide_opened_file>The user opened a.py</ide_opened_file>"


def totals(jcr):
    return jcr.rows("SELECT sum(human_prompts), sum(tool_calls), sum(output_tokens) FROM sessions")[0]


def copy_of(session, name, **fields):
    copy = Claude(name, start=START + timedelta(hours=1))
    copy.records = [{**record, "sessionId": copy.id, **fields} for record in session.records]
    return copy


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("Summary of the work so far", {"isCompactSummary": True}),
        ("Expanded skill", {"isMeta": True}),
        ("Hello from another agent", {"origin": {"kind": "peer"}}),
        ("Carry on", {"promptSource": "system"}),
        ("<task-notification><status>completed</status></task-notification>", {}),
        ("<system-reminder>Be brief</system-reminder>", {}),
        ("<local-command-stdout>ok</local-command-stdout>", {}),
        ("<local-command-caveat>Ignore these</local-command-caveat>", {}),
        ("<bash-stdout>a.py</bash-stdout>", {}),
        ('<teammate-message teammate_id="a">done</teammate-message>', {}),
        ("Stop hook feedback:\nrun the tests", {}),
        ("This session is being continued from a previous conversation that ran out of context.", {}),
        (IDE, {}),
        ("Operation stopped by hook: commit first", {}),
        ("Operation stopped by hook", {}),
        ("PostToolUse:Edit hook stopped continuation: lint first", {}),
        ("The coordinator sent a message while you were working:\nstop", {}),
        ("[SYSTEM NOTIFICATION - NOT USER INPUT] A task finished", {}),
        ("Unknown skill: deploy", {}),
        ("TaskCompleted hook feedback:\nthe tests fail", {}),
        ('Another Claude session sent a message:\n<agent-message from="a1">done</agent-message>', {}),
        ("<cross-session-message>done</cross-session-message>", {}),
    ],
)
def test_text_from_the_client_is_no_prompt(jcr, text, fields):
    jcr("import", Claude().prompt(text, **fields).write())
    assert jcr.rows("SELECT intent, actor FROM timeline") == [("notice", "client")]
    assert totals(jcr)[0] == 0


@pytest.mark.parametrize(
    ("content", "intent", "text"),
    [
        ([{"type": "text", "text": IDE}, {"type": "text", "text": "fix it"}], "prompt", "fix it"),
        ([{"type": "image", "source": {}}], "prompt", "[image]"),
        ("Operation stopped by hook, why?", "prompt", "Operation stopped by hook, why?"),
        ("Implement the following plan: paint it", "prompt", "Implement the following plan: paint it"),
        ("Unknown skill: deploy. Why?", "prompt", "Unknown skill: deploy. Why?"),
        ("what is a <system-reminder>?", "prompt", "what is a <system-reminder>?"),
        ("<command-name>/review</command-name><command-args>12</command-args>", "command", "/review 12"),
        ("<bash-input>ls</bash-input>", "command", "! ls"),
        ("[Request interrupted by user]", "interruption", "[Request interrupted by user]"),
    ],
)
def test_what_a_person_did(jcr, content, intent, text):
    jcr("import", Claude().prompt(content).write())
    assert jcr.rows("SELECT intent, actor, text FROM timeline") == [(intent, "human", text)]


def test_input_queued_during_a_turn_counts_once(jcr):
    session = Claude().prompt("go").add("queue-operation", operation="enqueue", content="and this")
    session.add("attachment", attachment={"type": "queued_command", "prompt": "and this", "commandMode": "prompt"})
    notification = {"type": "queued_command", "prompt": "build done", "commandMode": "task-notification"}
    jcr("import", session.add("attachment", attachment=notification).write())
    assert jcr.column("SELECT text FROM timeline WHERE actor = 'human' ORDER BY seq") == ["go", "and this"]


@pytest.mark.parametrize("response", ["msg_01A09q90qw90lq917835lq9", "chatcmpl-7"])
def test_a_response_over_several_lines_has_its_largest_count(jcr, response):
    session = Claude().prompt("go")
    for count in (1, 3, 427):
        jcr("import", session.say(f"part {count}", response=response, output_tokens=count).write())
        assert jcr.rows("SELECT input_tokens, output_tokens FROM token_usage") == [(100, count)]


def test_a_response_with_no_usage_is_still_a_response_and_a_made_up_one_is_not(jcr):
    session = Claude().prompt("go").say("a", response="msg_1").say("b", response="msg_1").say("No response requested.")
    for record in session.records[1:3]:
        del record["message"]["usage"]
    session.records[3]["message"]["model"] = "<synthetic>"
    jcr("import", session.write())
    assert jcr.column("SELECT output_tokens FROM token_usage") == [None]
    assert jcr.column("SELECT actor FROM timeline ORDER BY seq") == ["human", "agent", "agent", "client"]


def test_records_appended_again_by_a_compaction_count_once(jcr):
    session = Claude().prompt("go").run("ls").add("system", subtype="compact_boundary", parentUuid=None)
    session.records += session.records[:]
    jcr("import", session.write())
    assert totals(jcr) == (1, 1, 10)
    assert jcr.column("SELECT compactions FROM sessions") == [1]
    assert jcr.column("SELECT intent FROM timeline ORDER BY seq") == [
        "prompt",
        "tool_call",
        "tool_result",
        "compaction",
    ]


@pytest.mark.parametrize("says_so", [True, False], ids=["fork", "backgrounded"])
def test_copied_history_belongs_to_the_first_session(jcr, says_so):
    first = Claude().prompt("go").run("ls")
    fork = copy_of(first, "fork", **({"requestSessionId": first.id} if says_so else {}))
    jcr("import", fork.prompt("more").run("pwd").write())
    jcr("import", first.write())
    assert totals(jcr) == (2, 2, 20)
    assert dict(jcr.rows("SELECT input ->> 'command', session_id FROM tool_calls")) == {"ls": first.id, "pwd": fork.id}


def test_a_fork_made_by_the_sdk_has_new_uuids(jcr):
    first = Claude().prompt("go").run("ls")
    fork = copy_of(first, "fork")
    for record in fork.records:
        record.update(forkedFrom={"sessionId": first.id, "messageUuid": record["uuid"]}, uuid=uuid_of(record["uuid"]))
    jcr("import", first.write(), fork.write())
    assert totals(jcr) == (1, 1, 10)
    assert jcr.column("SELECT forked_from FROM sessions WHERE session_id = ?", fork.id) == [first.id]


def test_an_old_client_resumes_into_a_file_that_opens_with_the_earlier_id(jcr):
    first, resumed = Claude().prompt("go").run("ls"), Claude("resumed").prompt("more")
    resumed.records[:0] = first.records
    jcr("import", first.write(), resumed.write())
    assert dict(jcr.rows("SELECT session_id, human_prompts FROM sessions")) == {first.id: 1, resumed.id: 1}


def test_a_rewind_is_marked_and_the_abandoned_call_stays(jcr):
    session = Claude().prompt("one").say("done").prompt("two").run("rm a.py")
    jcr("import", session.prompt("three", parentUuid=session.records[1]["uuid"]).write())
    *_, notice, prompt = jcr.column("SELECT text FROM timeline ORDER BY seq")
    assert "went back to an earlier point" in notice
    assert (prompt, totals(jcr)[:2]) == ("three", (3, 1))


def test_two_terminals_keep_their_own_prompts(jcr):
    session = Claude().prompt("left").prompt("right", parentUuid=None).call("Bash", command="for right")
    session.call("Bash", command="for left").records[-1]["parentUuid"] = session.records[0]["uuid"]
    jcr("import", session.write())
    sql = "SELECT input ->> 'command', p.text FROM tool_calls c JOIN timeline p ON p.event_id = c.prompt_event_id"
    assert dict(jcr.rows(sql)) == {"for left": "left", "for right": "right"}


def test_a_title_that_the_person_chose_wins(jcr):
    session = Claude().prompt("go").add("custom-title", customTitle="Mine").add("ai-title", aiTitle="Made up")
    jcr("import", session.write())
    assert jcr.column("SELECT title FROM sessions") == ["Mine"]


def test_the_project_comes_from_the_records_and_not_the_folder(jcr):
    jcr("import", Claude(cwd="D:\\work\\domain-manage").prompt("go").write("D--work-domain-manage"))
    assert jcr.column("SELECT project FROM sessions") == ["D:\\work\\domain-manage"]


def test_an_unknown_record_is_kept_and_counted(jcr):
    report = jcr.json("import", Claude().prompt("go").add("of-tomorrow").add("atis-latch").write())
    assert (report["unknown"], report["damaged"]) == ({"of-tomorrow": 1}, [])


def subagent_calls(jcr):
    return jcr.rows("SELECT session_id, agent_id, parent_call_id, outcome FROM tool_calls WHERE tool = 'Bash'")


@pytest.mark.parametrize("folder", ["{id}/subagents", "{id}/subagents/workflows/w", "."])
def test_a_subagent_comes_with_its_named_parent(jcr, folder):
    session = Claude().prompt("go")
    child = session.delegate("a1", "look").run("ls")
    path = Path(folder.format(id=session.id), "agent-a1.jsonl")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(child.lines()))
    jcr("import", session.write())
    assert subagent_calls(jcr) == [(session.id, "a1", session.last_call, "ok")]
    assert totals(jcr) == (1, 2, 20)


@pytest.mark.parametrize("is_linked", [True, False])
def test_a_subagent_is_linked_by_its_meta_file_or_else_stands_alone(jcr, is_linked):
    session = Claude().prompt("go").call("Agent", prompt="something else")
    child = Claude("child")
    child.id, child.agent = session.id, "a1"
    meta = {"agentType": "Explore", **({"toolUseId": session.last_call} if is_linked else {})}
    path = child.prompt("look").run("ls").write()
    path.with_suffix(".meta.json").write_text(json.dumps(meta))
    path.with_name("journal.jsonl").write_text('{"type":"started","agentId":"a1"}\n')
    assert jcr.json("import", session.write())["unknown"] == {}
    assert subagent_calls(jcr) == [(session.id, "a1", session.last_call if is_linked else None, "ok")]
    assert jcr.column("SELECT label FROM agents") == ["Explore"]


def test_an_inline_subagent_of_the_first_clients(jcr):
    session = Claude().prompt("go").call("Task", prompt="look")
    task = session.last_call
    for record in session.prompt("look", parentUuid=None).run("ls").records[2:]:
        record["isSidechain"] = True
    jcr("import", session.result(call=task, parentUuid=session.records[1]["uuid"]).write())
    ((_, agent, parent, _),) = subagent_calls(jcr)
    assert agent.startswith("inline-")
    assert (parent, totals(jcr)) == (task, (1, 2, 20))


@pytest.mark.parametrize("has_own_file", [True, False])
def test_a_subagent_seen_in_progress_records_counts_once(jcr, has_own_file):
    session = Claude().prompt("go")
    child = session.delegate("a1", "look").run("ls")
    for record in child.records:
        relayed = {field: record[field] for field in ("type", "uuid", "timestamp", "message")}
        data = {"type": "agent_progress", "agentId": "a1", "message": relayed}
        session.add("progress", data=data, parentToolUseID=session.last_call)
    if has_own_file:
        child.write()
    jcr("import", session.write())
    assert subagent_calls(jcr) == [(session.id, "a1", session.last_call, "ok")]
    assert totals(jcr) == (1, 2, 20)


def test_a_subagent_linked_into_a_fork_is_read_once(jcr):
    first = Claude().prompt("go")
    real = first.delegate("a1", "look").run("ls").write()
    fork = copy_of(first, "fork", requestSessionId=first.id)
    link = Path(fork.id, "subagents", real.name)
    link.parent.mkdir(parents=True)
    link.symlink_to(real)
    assert jcr.json("import", fork.write(), first.write())["files"]["new"] == 3
    assert subagent_calls(jcr) == [(first.id, "a1", first.last_call, "ok")]


@pytest.mark.parametrize(
    ("tool", "server"),
    [("mcp__shop-db__query", "shop-db"), ("mcp__my__docs_v2__find", "my__docs_v2"), ("Read\n<|channel|>", None)],
)
def test_a_tool_keeps_its_name_and_gives_its_server(jcr, tool, server):
    jcr("import", Claude().call(tool).write())
    assert jcr.rows("SELECT tool, mcp_server, outcome FROM tool_calls") == [(tool, server, "no_result")]


def test_a_result_may_come_before_its_call_or_have_none(jcr):
    session = Claude().prompt("go").run("ls").result(call="toolu_01A09q90qw90lq917835lq9")
    session.records[1:3] = reversed(session.records[1:3])
    jcr("import", session.write())
    assert jcr.rows("SELECT call_id, outcome FROM tool_calls") == [(session.last_call, "ok")]


def test_short_call_ids_that_recur_are_different_calls(jcr):
    sessions = [Claude(name) for name in "ab"]
    for session in sessions:
        for number, fails in enumerate((False, True)):
            block = {"type": "tool_use", "id": "call_0", "name": "Bash", "input": {"command": f"{session.id} {number}"}}
            session.respond(block).result(is_error=fails, call="call_0")
    jcr("import", *(session.write() for session in sessions))
    assert jcr.column("SELECT outcome FROM tool_calls ORDER BY seq") == ["ok", "error"] * 2


def test_a_count_written_as_text_is_a_count(jcr):
    jcr("import", Claude().prompt("go").say("done", output_tokens="427").write())
    assert totals(jcr) == (1, 0, 427)


def test_a_scheduled_task_is_no_persons_prompt(jcr):
    jcr("import", Claude().prompt('<scheduled-task name="tidy">\nTidy up\n</scheduled-task>').write())
    assert jcr.rows("SELECT intent, actor FROM timeline") == [("agent_task", "client")]
