"""Prompts, calls, deciders, subagents, forks and tokens."""

import json

import pytest
from opencode_store import TOKENS

from jcr_ledger.clients.opencode.tools import likely_server

REJECTED = "The user rejected permission to use this specific tool call."
ABORTED = "<bash_metadata>\nUser aborted the command\n</bash_metadata>"
ENDING = "SELECT outcome, decided_by FROM tool_calls"
STEPS = "SELECT intent, actor, text FROM timeline WHERE intent NOT IN ('turn_end', 'usage') ORDER BY seq"


def test_the_recordings_give_what_truly_happened(data, new_jcr):
    truths = sorted(data.glob("more-clients/opencode-*/truth.json"))
    assert truths
    for file in truths:
        truth, jcr = json.loads(file.read_bytes()), new_jcr()
        jcr("import", file.parent)
        found = {row[0]: row[1:] for row in jcr.rows("SELECT call_id, tool, outcome, decided_by FROM tool_calls")}
        assert {name: row[:2] for name, row in found.items()} == {
            call["id"]: (call["tool"], call["outcome"]) for call in truth["calls"]
        }
        for call in truth["calls"]:
            really = call["really_authorized_or_denied_by"]
            vaguer = ["unknown", *["automatic"] * (really != "human")] * (call["outcome"] != "denied")
            assert found[call["id"]][2] in (really, *vaguer), call
        assert jcr.rows("SELECT sum(human_prompts), sum(compactions), sum(rewritten) FROM sessions") == [
            (truth.get("prompts_typed") or truth["human_prompts"], truth["compactions"], 0)
        ]
        # An interrupted reply shows no tokens, and a compaction's request is one more.
        replies = truth["model_replies"]["agent"] - ("approval" in file.parent.name) + truth["compactions"]
        tokens = "SELECT sum(input_tokens), sum(output_tokens), sum(cache_read_tokens) FROM token_usage"
        assert jcr.rows(tokens) == [(1000 * replies, 50 * replies, 200 * replies)]


def unavailable(tool, *offered):
    return {
        "tool": tool,
        "error": f"Model tried to call unavailable tool '{tool}'. Available tools: {', '.join(offered)}.",
    }


@pytest.mark.parametrize(
    ("tool", "given", "ending", "expected"),
    [
        ("bash", {}, {"exit": 0, "output": REJECTED}, ("ok", "automatic")),
        ("bash", {}, {"exit": 0, "ms": 900}, ("ok", "unknown")),
        ("bash", {}, {"exit": 3}, ("error", "automatic")),
        ("bash", {}, {"exit": None, "ms": 900}, ("error", "unknown")),
        ("bash", {}, {"exit": None, "output": ABORTED}, ("interrupted", "unknown")),
        ("bash", {}, {"error": "Tool execution aborted"}, ("interrupted", "unknown")),
        ("a_b", {}, {"error": "MCP error -32001: AbortError: The operation was aborted."}, ("interrupted", "unknown")),
        ("read", {}, {"error": f"File not found: {REJECTED}"}, ("error", "automatic")),
        ("bash", {}, {"error": f"Error: {REJECTED}", "ms": 900}, ("denied", "human")),
        ("bash", {}, {"error": REJECTED}, ("denied", "cannot_ask")),
        ("bash", {}, {"error": f"{REJECTED[:-1]} with the following feedback: No"}, ("denied", "human")),
        ("question", {}, {"ms": 4000}, ("ok", "human_or_hook")),
        ("invalid", unavailable("write", "bash", "read"), {}, ("denied", "rule")),
        ("invalid", unavailable("write", "bash", "apply_patch"), {}, ("error", "automatic")),
        ("invalid", unavailable("teleport", "bash"), {}, ("error", "automatic")),
        ("invalid", {"tool": "bash", "error": "Invalid input for tool bash"}, {}, ("error", "automatic")),
    ],
)  # fmt: skip
def test_how_a_call_ended_and_who_decided(jcr, store, tool, given, ending, expected):
    store.session().prompt("Go").call(tool, given, **ending)
    jcr("import")
    assert jcr.rows(ENDING) == [expected]


@pytest.mark.parametrize(
    ("run", "prompt", "ms", "error", "decider"),
    [
        (True, '"Go on"', 5000, None, "automatic"),
        (True, "Resumed by a person", 5000, None, "unknown"),
        (True, '"Go on"', 5000, REJECTED, "cannot_ask"),
        (True, "Go", 700, REJECTED, "cannot_ask"),
        (True, "Go", 2000, REJECTED, "unknown"),
        (True, "Resumed by a person", 5000, REJECTED, "human"),
        (False, '"Go on"', 700, REJECTED, "cannot_ask"),
    ],
)
def test_a_run_asks_nobody_but_a_person_can_resume_it(jcr, store, run, prompt, ms, error, decider):
    store.session(run=run).prompt(prompt).run("make", ms=ms, error=error)
    jcr("import")
    assert jcr.column("SELECT decided_by FROM tool_calls") == [decider]


def test_a_call_that_fell_with_a_persons_rejection_is_not_put_down_to_a_run(jcr, store):
    session = store.session().prompt("Go").begin().start("bash", {"command": "rm a"}).finish(3000, error=REJECTED)
    session.start("bash", {"command": "rm b"}).finish(100, error=REJECTED)
    jcr("import")
    assert jcr.rows(f"{ENDING} ORDER BY seq") == [("denied", "human"), ("denied", "unknown")]


@pytest.mark.parametrize(("waited", "decider"), [(8000, "unknown"), (0, "automatic")])
def test_a_start_time_that_an_older_release_moved_is_not_believed(jcr, store, waited, decider):
    session = store.session(version="1.18.10").prompt("Go").begin().start("bash", {"command": "make"})
    session.update(time={"start": store.tick(waited)}).finish(exit=0)
    jcr("import")
    assert jcr.rows(ENDING) == [("ok", decider)]


def test_only_a_persons_words_are_a_prompt(jcr, store):
    session = store.session().prompt('"Say \\"hi\\" now"\npiped').say("Hi")
    texts = [{"text": "One"}, {"text": "Called the Read tool", "synthetic": True}, {"text": "Two"}]
    session.user(*({"type": "text", **each} for each in texts))
    session.user({"type": "text", "text": "The following tool was executed by the user", "synthetic": True})
    session.begin().start("bash", {"command": "ls"}).finish(output="a.txt").end(tokens={"input": 0, "output": 0})
    session.user({"type": "subtask", "command": "review", "agent": "build", "prompt": "All of it"})
    session.user({"type": "compaction", "auto": True}).begin().end(error={"name": "MessageAbortedError"})
    jcr("import")
    assert jcr.rows(STEPS) == [
        ("prompt", "human", 'Say "hi" now\npiped'),
        ("message", "agent", "Hi"),
        ("prompt", "human", "One"),
        ("notice", "client", "Called the Read tool"),
        ("notice", "human", "Two"),
        ("command", "human", "! ls"),
        ("notice", "client", "a.txt"),
        ("command", "human", "/review All of it"),
        ("compaction", "client", "auto"),
        ("interruption", "human", "The reply was interrupted."),
    ]


def delegate(store, parent, name):
    parent.begin().start("task", {"description": "Look", "prompt": "Look around", "subagent_type": "explore"})
    parent.update(metadata={"sessionId": name})
    return store.session(name, parent.id).prompt("Look around")


def test_subagents_of_any_depth_belong_to_the_session_at_the_top(jcr, store):
    main = store.session().prompt("Go")
    delegate(store, delegate(store, main, "ses_child"), "ses_grandchild").run("rm -rf /srv/data")
    jcr("import")
    assert jcr.rows("SELECT session_id, human_prompts, tool_calls, subagents FROM sessions") == [("ses_main", 1, 3, 2)]
    assert jcr.rows("SELECT agent_id, parent_agent_id, label, imported FROM agents ORDER BY 1") == [
        ("ses_child", None, "explore: Look", 1),
        ("ses_grandchild", "ses_child", "explore: Look", 1),
    ]


def test_a_fork_counts_only_what_is_its_own_even_with_ids_that_recur(jcr, store):
    main = store.session().prompt("Go")
    for command in ("ls", "ls"):
        main.begin().start("bash", {"command": command}, "call_0").finish(exit=0).end()
    delegate(store, main, "ses_child").say("Nothing")
    main.finish(sessionId="ses_child").end().fork("ses_fork").prompt("Go").run("pwd")
    main.prompt("And later").say("Done")
    jcr("import")
    columns = "session_id, forked_from, human_prompts, tool_calls, subagents, output_tokens"
    assert jcr.rows(f"SELECT {columns} FROM sessions ORDER BY 1") == [
        ("ses_fork", "ses_main", 1, 1, 0, 50),
        ("ses_main", None, 2, 3, 1, 250),
    ]


def test_a_fork_whose_origin_was_deleted_keeps_all_its_steps(jcr, store):
    store.session().prompt("Go").run("ls").fork("ses_fork")
    store.db.execute("DELETE FROM session WHERE id = 'ses_main'")
    jcr("import")
    assert jcr.rows("SELECT forked_from, tool_calls FROM sessions") == [(None, 1)]
    assert "None" not in jcr("replay", "ses_fork").stdout


@pytest.mark.parametrize("given", [{}, {"output": 50}, {"output": 50, "total": None}])
def test_reasoning_counts_once_in_the_output(jcr, store, given):
    store.session().prompt("Go").begin().end(tokens=TOKENS | given)
    jcr("import")
    assert jcr.rows("SELECT input_tokens, output_tokens, cache_read_tokens FROM token_usage") == [(1000, 50, 200)]


@pytest.mark.parametrize(
    ("tool", "server"),
    [
        ("github_create_issue", "github"),
        ("shop_fs-1_read_text_file", "shop_fs-1"),
        ("context7_resolve-library-id", "context7"),
        ("aws_mcp_server_call_aws", "aws_mcp_server"),
        ("apply_patch", None),
        ("deploy", None),
    ],
)
def test_a_tools_name_shows_its_server(tool, server):
    assert likely_server(tool) == server
