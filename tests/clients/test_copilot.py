"""Copilot CLI's sessions: who decided, commands that outlive their call, tokens, and older files."""

import json
import shutil

import pytest
from copilot_sessions import Copilot

ENDINGS = "SELECT outcome, decided_by FROM tool_calls ORDER BY seq"
TOKENS = "SELECT sum(input_tokens), sum(output_tokens), sum(cache_read_tokens) FROM token_usage"


@pytest.fixture
def session():
    return Copilot().prompt("Tidy up.")


@pytest.mark.parametrize(
    ("variable", "folder", "sessions"), [("COPILOT_HOME", "", 1), ("XDG_STATE_HOME", ".copilot", 2)]
)
def test_where_it_looks(jcr, session, home, tmp_path, monkeypatch, variable, folder, sessions):
    session.write(f"{session.id}.jsonl")
    shutil.move(home / ".copilot", tmp_path / "elsewhere" / folder)
    Copilot().prompt("Another.").write()
    monkeypatch.setenv(variable, str(tmp_path / "elsewhere"))
    jcr("import")
    found = jcr.column("SELECT session_id FROM sessions WHERE client = 'copilot-cli'")
    assert session.id in found and len(found) == sessions


def test_a_file_that_lost_its_first_line_is_known_by_its_folder(jcr, session):
    del session.records[0]
    jcr("import", session.write())
    assert jcr.column("SELECT session_id FROM sessions") == [session.id]


def test_the_repository_is_the_one_that_the_client_noted(jcr, session):
    session.records[0]["data"]["context"] |= {"gitRoot": "/srv/shop", "repository": "acme/store"}
    jcr("import", session.write())
    assert jcr.column("SELECT repository FROM sessions") == ["acme/store"]


def test_only_a_persons_words_are_prompts(jcr, session):
    session.prompt("Use this skill.", source="skill-pdf").prompt("Go on.", isAutopilotContinuation=True)
    session.prompt("Test it.\n\n<reminder>Make a list.</reminder>")
    session.add("tool.user_requested", toolCallId="1", toolName="local_shell", arguments={"command": "ls"})
    session.add("tool.execution_complete", toolCallId="1", isUserRequested=True, success=True)
    jcr("import", session.write())
    assert jcr.column("SELECT text FROM timeline WHERE actor = 'human' ORDER BY seq") == [
        "Tidy up.",
        "Test it.",
        "! ls",
    ]
    assert jcr.rows(ENDINGS) == []


@pytest.mark.parametrize(
    ("kind", "source", "request_fields", "expected"),
    [
        ("approved", "human_response", {}, ("ok", "human")),
        ("approved", "assisted_approval", {}, ("ok", "mode")),
        ("approved", "host_policy", {}, ("ok", "automatic")),
        ("approved", None, {"resolvedByHook": True}, ("ok", "hook")),
        ("approved", None, {}, ("ok", "unknown")),
        ("approved-for-session", None, {}, ("ok", "human_or_hook")),
        ("denied-by-rules", None, {}, ("denied", "rule")),
        ("denied-by-permission-request-hook", None, {}, ("denied", "hook")),
        ("denied-interactively-by-user", "host_policy", {}, ("denied", "rule")),
    ],
)
def test_who_answered_a_request(jcr, session, kind, source, request_fields, expected):
    session.start("bash", {"command": "make"}).ask(kind, source, **request_fields)
    jcr("import", session.end(error=None if kind.startswith("approved") else "denied").write())
    assert jcr.rows(ENDINGS) == [expected]


def test_what_the_lack_of_a_request_shows(jcr, session):
    session.run("make").add("session.permissions_changed", mode="allow-all").run("make")
    session.add("session.resume").run("make").add("hook.start", hookType="preToolUse").run("make")
    jcr("import", session.write())
    assert [who for _, who in jcr.rows(ENDINGS)] == ["automatic", "mode", "automatic", "unknown"]


def test_it_shows_nothing_in_a_release_that_saved_no_requests(jcr):
    session = Copilot(version="0.0.400").prompt("Tidy up.").run("make", "\n<exited with exit code 2>")
    jcr("import", session.start("view", {"path": "/srv/shop/a.py"}).end().write())
    assert jcr.rows(ENDINGS) == [("error", "unknown"), ("ok", "automatic")]


def test_output_that_quotes_a_refusal_or_an_exit_code_is_neither(jcr, session):
    session.run("cat log", "Denied by preToolUse hook: no\n<shellId: 0 completed with exit code 0>")
    jcr("import", session.start("view", {"path": "log"}).end("<shellId: 0 completed with exit code 3>").write())
    assert [outcome for outcome, _ in jcr.rows(ENDINGS)] == ["ok", "ok"]


@pytest.mark.parametrize(
    ("tool", "output", "expected"),
    [
        ("read_bash", "\n<shellId: 7 completed with exit code 3>", ("error", 3, 0)),
        ("read_bash", "<command with shellId: 7 is still running after 5 seconds.>", ("ok", None, 1)),
        ("stop_bash", "<command with id: 7 stopped>", ("interrupted", None, 0)),
    ],
)
def test_a_command_that_outlives_its_call_gets_the_outcome_and_the_poll_does_not(jcr, session, tool, output, expected):
    session.start("bash", {"command": "make"}).ask("approved", "human_response")
    jcr("import", session.end("<command with shellId: 7 is still running after 30 seconds.>").write())
    jcr("import", session.start(tool, {"shellId": "7"}).end(output).write())
    assert jcr.rows("SELECT outcome, exit_code, still_running FROM tool_calls ORDER BY seq") == [
        expected,
        ("ok", None, 0),
    ]
    assert jcr.rows(ENDINGS)[0][1] == "human"


def test_a_call_that_never_started_is_there_even_across_imports(jcr, session):
    request = {"toolCallId": "call_0", "name": "bash", "arguments": {"command": "rm -r build"}}
    jcr("import", session.add("assistant.message", content="Deleting.", toolRequests=[request]).write())
    jcr("import", session.add("abort", reason="user_initiated").write())
    assert jcr.rows("SELECT input, outcome FROM tool_calls") == [('{"command":"rm -r build"}', "interrupted")]


@pytest.mark.parametrize("second_total", [2, 1], ids=["totals run on", "totals start over"])
def test_older_files_give_their_tokens_by_the_totals_at_each_exit(jcr, session, second_total):
    for requests, scale in ((1, 2), (second_total, 1 + (second_total == 2))):
        usage = {"inputTokens": 500 * requests * scale, "outputTokens": 20 * requests * scale, "cacheReadTokens": 0}
        session.add("assistant.message", content="Done.", outputTokens=20 * scale)
        session.add("session.shutdown", modelMetrics={"gpt-5.4": {"usage": usage}}).add("session.resume")
    jcr("import", session.write())
    assert jcr.rows(TOKENS) == [(2000, 80, 0) if second_total == 2 else (1500, 60, 0)]


def test_a_cut_that_the_client_does_not_own_up_to_is_a_rewrite(jcr, session):
    jcr("import", session.run("rm -r build").write())
    del session.records[2:]
    jcr("import", session.write(), exits=None)
    assert jcr.rows("SELECT rewritten, removed_steps FROM sessions") == [(1, 2)]


def test_a_saved_document_and_the_session_that_resumes_it_count_once(jcr, home):
    session = Copilot(version="0.0.343")
    call = {"callId": "toolu_01AbCdEfGhIjKlMnOpQrSt", "name": "str_replace_editor"}
    call["arguments"] = {"command": "create", "path": "/srv/shop/a.py", "file_text": "a = 1\n"}
    entries = [{"type": "user", "text": "Write it."}, {"type": "tool_call_requested", **call}]
    document = {"sessionId": session.id, "timeline": entries, "chatMessages": []}
    path = home / ".copilot" / "history-session-state" / f"session_{session.id}_1759395600000.json"
    path.parent.mkdir(parents=True)
    for last in (entries[1], {"type": "tool_call_completed", **call, "result": {"type": "success", "log": "Created"}}):
        entries[1] = last
        for number, entry in enumerate(entries):
            entry |= {"id": f"t{number}", "timestamp": f"2025-10-02T09:00:0{number}.000Z"}
        path.write_text(json.dumps(document, indent=2))
        jcr("import")
    session.add("session.import_legacy", legacySession=document).prompt("Thanks.").write(f"{session.id}.jsonl")
    jcr("import")
    assert jcr.rows("SELECT human_prompts, tool_calls, rewritten, removed_steps FROM sessions") == [(2, 1, 0, 0)]
    assert jcr.rows("SELECT path, outcome FROM file_changes") == [("/srv/shop/a.py", "ok")]
