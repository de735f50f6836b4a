"""Gemini CLI's sessions: what is a prompt, what counts once, and what the client takes back."""

import json
import shutil
from datetime import timedelta
from hashlib import sha256

import pytest
from gemini_sessions import Gemini

from jcr_ledger.clients.registry import client_named
from jcr_ledger.replay.spilled import spilled_output
from jcr_ledger.store.database import reading

COUNTS = "SELECT human_prompts, tool_calls, compactions, removed_steps, rewritten FROM sessions"
TAKEN_BACK = "SELECT intent, removed_by FROM timeline WHERE removed ORDER BY seq"


@pytest.fixture
def session():
    session = Gemini()
    session.user("Tidy up.")
    return session


@pytest.mark.parametrize("folder", [".gemini", ".cache/.gemini"])
def test_its_variable_replaces_the_home_folder(jcr, session, home, tmp_path, monkeypatch, folder):
    session.write()
    shutil.copytree(home / ".gemini", tmp_path / "elsewhere" / folder)
    (other := Gemini()).user("Another.")
    other.write()
    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path / "elsewhere"))
    jcr("import")
    assert jcr.rows("SELECT session_id, client, project FROM sessions") == [(session.id, "gemini-cli", "/srv/shop")]


def test_the_log_of_what_was_typed_is_no_session(jcr, session):
    typed = {"sessionId": session.id, "messageId": 0, "type": "user", "message": "Tidy up."}
    (session.write().parents[1] / "logs.json").write_text(json.dumps([typed], indent=2))
    jcr("import")
    assert jcr.column("SELECT DISTINCT format FROM snapshots") == ["gemini-cli"]


def test_a_file_in_which_nothing_was_said_is_no_session_yet(jcr):
    session = Gemini()
    jcr("import", session.write())
    assert jcr.column("SELECT project FROM sessions") == []
    session.user("Tidy up.")
    jcr("import", session.write())
    assert jcr.column("SELECT project FROM sessions") == ["/srv/shop"]


def test_only_a_persons_words_are_prompts(jcr):
    session = Gemini()
    session.message(
        "user", [{"text": "Read @a.py"}, {"text": "\n--- Content from referenced files ---"}, {"text": "x"}]
    )
    session.message("user", [{"text": "Go on."}, {"text": "<hook_context>Be brief.</hook_context>"}])
    session.user("Review the diff closely.", displayContent=[{"text": "/review main"}])
    session.user("I ran the following shell command:\n```sh\nls\n```\n\nThis produced the following result:\n")
    session.user("Please continue.")
    session.user("<hook_context>On main.</hook_context>")
    jcr("import", session.write())
    assert jcr.rows("SELECT intent, text FROM timeline WHERE actor = 'human' ORDER BY seq") == [
        ("prompt", "Read @a.py"), ("prompt", "Go on."), ("command", "/review main"), ("command", "! ls"),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("status", "output", "seconds", "expected"),
    [
        ("success", "Output: x\nProcess Group PGID: 7", 3, ("ok", "unknown", 0)),
        ("success", "Output: x\nProcess Group PGID: 7", 0.2, ("ok", "automatic", 0)),
        ("success", "Output: a\nExit Code: 3\nb\nProcess Group PGID: 7", 3, ("ok", "unknown", 0)),
        ("success", "Error: (none)\nExit Code: 2\nSignal: (none)", 3, ("error", "unknown", 2)),
        ("success", "Output: x\nExit Code: 2\n\n<hook_context>Noted.</hook_context>", 3, ("error", "unknown", 2)),
        ("success", "Output: x\nSignal: 9\nProcess Group PGID: 7", 3, ("error", "unknown", None)),
        ("success", "Output: Tool execution denied by policy.", 3, ("ok", "unknown", None)),
        ("success", "Command was automatically cancelled because it exceeded", 3, ("interrupted", "unknown", None)),
        ("cancelled", "[Operation Cancelled] Reason: User did not allow tool call", 3, ("denied", "human", None)),
        ("cancelled", "[Operation Cancelled] Reason: User cancelled the operation.", 0.2,
            ("interrupted", "unknown", None)),
        ("error", "Tool execution denied by policy.", 0.2, ("denied", "unknown", None)),
        ("error", "Tool execution denied by policy. You are in Plan Mode", 0.2, ("denied", "mode", None)),
        ("error", 'Tool execution for "Shell" requires user confirmation, which is not supported', 0.2,
            ("denied", "cannot_ask", None)),
    ],
)  # fmt: skip
def test_how_a_command_ended(jcr, session, status, output, seconds, expected):
    session.run("make", output, status=status, seconds=seconds)
    jcr("import", session.write())
    assert jcr.rows("SELECT outcome, decided_by, exit_code FROM tool_calls") == [expected]


def test_a_read_needs_no_approval_only_inside_the_project(jcr, session):
    for path in ("a.py", "/etc/hosts"):
        session.call("read_file", {"file_path": path}, "text")
    jcr("import", session.write())
    assert jcr.column("SELECT decided_by FROM tool_calls ORDER BY seq") == ["automatic", "unknown"]


def test_speed_shows_nothing_where_the_start_was_not_saved(jcr, session):
    session.run("make", seconds=0.01)
    jcr("import", session.save())
    assert jcr.column("SELECT decided_by FROM tool_calls") == ["unknown"]


def test_a_servers_name_may_hold_underscores(jcr, session):
    session.call("mcp_run_box_read_file", {"path": "/srv/shop/.env"}, displayName="read_file (run_box MCP Server)")
    jcr("import", session.write())
    assert jcr.rows("SELECT tool, mcp_server FROM tool_calls") == [("mcp__run_box__read_file", "run_box")]


def dropped_by_patch(session, first):
    return {"$patch": {"removeIds": [each["id"] for each in session.messages()[first:]]}}


def dropped_by_list(session, first):
    return {"$set": {"messages": session.messages()[:first]}}


def dropped_by_rewind(session, first):
    return {"$rewindTo": session.messages()[first]["id"]}


@pytest.mark.parametrize("dropped", [dropped_by_rewind, dropped_by_patch, dropped_by_list])
def test_what_a_rewind_drops_stays_and_is_marked(jcr, session, dropped):
    session.run("make")
    session.user("Now delete it.")
    session.run("rm -r build")
    jcr("import", session.write())
    session.add(dropped(session, 3))
    jcr("import", session.write())
    assert jcr.rows(TAKEN_BACK) == [("prompt", "client"), ("tool_call", "client"), ("tool_result", "client")]
    assert jcr.rows(COUNTS) == [(2, 2, 0, 3, 0)]
    assert jcr.json("reread")["changed"] == []


def test_a_rewind_does_not_excuse_a_line_that_someone_removed(jcr, session):
    session.reply("Tidied.")
    session.add({"$rewindTo": session.user("Undo it.")["id"]})
    jcr("import", session.write())
    del session.records[3]
    jcr("import", session.write(), exits=None)
    assert jcr.rows(TAKEN_BACK) == [("message", "unknown"), ("prompt", "client")]
    assert jcr.column("SELECT rewritten FROM sessions") == [1]


@pytest.mark.parametrize("dropped", [dropped_by_patch, dropped_by_list])
def test_the_tail_that_a_compression_keeps_counts_once(jcr, session, dropped):
    call = session.run("make")["toolCalls"][0]
    old = [each["id"] for each in session.messages()[1:]]
    session.user("<state_snapshot>We tidied up.</state_snapshot>")
    session.message("gemini", [{"text": "Got it."}], after=0)
    session.user("Tidy up.", after=0)
    session.message("gemini", [{"functionCall": {"id": call["id"], "name": call["name"]}}], after=0)
    session.message("user", call["result"], after=0)
    kept = [each for each in session.messages() if each["id"] not in old]
    if dropped is dropped_by_list:
        session.records[-5:] = []
    session.add({"$set": {"messages": kept}} if dropped is dropped_by_list else {"$patch": {"removeIds": old}})
    session.user("Tidy up.", after=0.01)
    jcr("import", session.write())
    assert jcr.rows(COUNTS) == [(2, 1, 1, 0, 0)]
    assert jcr.column("SELECT count(*) FROM token_usage") == [1]


def test_repeating_a_long_conversation_adds_no_event(jcr, session):
    for _ in range(230):
        session.run("make")
    steps = "SELECT count(*) FROM events WHERE session_id = ?"
    jcr("import", session.write())
    before = jcr.column(steps, session.id)
    session.add({"$set": {"messages": session.messages()}})
    jcr("import", session.write())
    assert jcr.column(steps, session.id) == before


def test_a_subagent_and_a_large_output_come_with_the_named_file(jcr, session):
    helper = Gemini(parent=session)
    helper.user("Inspect it.")
    helper.run("touch sub.txt")
    helper.write()
    session.call("invoke_agent", {"agent_name": "reviewer", "prompt": "Inspect it."}, agentId=helper.id)
    session.call("invoke_agent", {"agent_name": "tester", "prompt": "Test it."}, agentId="gone")
    output = session.path().parents[1] / "tool-outputs" / f"session-{session.id}" / "run_shell_command_1.txt"
    output.parent.mkdir(parents=True)
    output.write_text("The whole of it.\n")
    session.run("seq 9000", f"Output too large. Showing first 8 characters. For full output see: {output}\n1")
    jcr("import", session.write())
    assert jcr.rows("SELECT label, imported FROM agents ORDER BY 1") == [("reviewer", 1), ("tester", 0)]
    assert jcr.rows("SELECT session_id, path FROM file_changes") == [(session.id, "/srv/shop/sub.txt")]
    (note,) = jcr.column("SELECT output FROM tool_calls WHERE output LIKE 'Output too%'")
    with reading(jcr.ledger) as db:
        assert spilled_output(db, session.id, note) == "The whole of it.\n"


def test_a_document_that_is_saved_each_turn_is_no_rewrite(jcr, session):
    jcr("import", session.save())
    session.run("make")
    session.user("Now delete it.")
    jcr("import", session.save())
    assert jcr.rows(COUNTS) == [(2, 1, 0, 0, 0)]
    session.records.pop()
    jcr("import", session.save())
    assert jcr.rows(TAKEN_BACK) == [("prompt", "client")]


def test_a_document_its_copy_and_the_lines_that_continue_it_count_once(jcr, session):
    session.run("make")
    session.save(project="9f2c"), session.save()
    session.user("Again.")
    session.run("make")
    session.write()
    jcr("import")
    assert jcr.rows(COUNTS) == [(2, 2, 0, 0, 0)]
    assert jcr.column("SELECT sum(output_tokens) FROM token_usage") == [100]


def test_a_subagents_document_is_linked_by_its_task_and_grows_too(jcr, session):
    helper = Gemini(parent=session)
    helper.user("Your task is to investigate:\n<objective>\nFind the bug.\n</objective>")
    helper.save(), jcr("import")
    helper.run("make")
    session.call("codebase_investigator", {"objective": "Find the bug."})
    helper.save(), session.save(), jcr("import")
    assert jcr.rows(COUNTS) == [(1, 2, 0, 0, 0)]
    assert jcr.column("SELECT tool FROM tool_calls WHERE parent_call_id IS NOT NULL") == ["run_shell_command"]


@pytest.mark.parametrize("is_hashed", [False, True])
def test_the_project_is_found_beside_a_transcript_that_does_not_name_it(jcr, home, is_hashed):
    session = Gemini(has_context=False)
    session.user("Tidy up.")
    session.run("touch a.txt")
    path = session.save(sha256(b"/home/ann/shop").hexdigest()) if is_hashed else session.write()
    if is_hashed:
        (home / ".gemini" / "projects.json").write_text('{"projects": {"/home/ann/shop": "shop"}}')
    else:
        (path.parents[1] / ".project_root").write_text("/home/ann/shop")
    jcr("import")
    shutil.rmtree(home / ".gemini")
    assert jcr.json("reread")["changed"] == []
    assert jcr.column("SELECT path FROM file_changes") == ["/home/[user]/shop/a.txt"]


@pytest.mark.parametrize(
    ("chosen", "expected"), [({}, timedelta(30)), ({"maxAge": "2w"}, timedelta(14)), ({"enabled": False}, None)]
)
def test_how_long_the_client_keeps_a_session(session, home, chosen, expected):
    path = session.write()
    (home / ".gemini" / "settings.json").write_text(json.dumps({"general": {"sessionRetention": chosen}}))
    assert client_named("gemini-cli").retention(path) == expected
