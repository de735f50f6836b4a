"""Hook payloads joined to transcripts."""

import json
from datetime import timedelta
from pathlib import Path

import pytest
from captures import payload, send, views
from hypothesis import given, settings
from hypothesis import strategies as st
from transcripts import START, Claude, Codex

INNER = "exec-0b1637fd-b1e1-453a-9522-71311ca6e8e8"


def log(*payloads):
    """As a hook of the user's own would write them."""
    Path("hooks.jsonl").write_text("".join(json.dumps(each) + "\n" for each in payloads))
    return "hooks.jsonl"


def rewritten():
    live = Claude().prompt("go").call("Write", file_path="/srv/shop/asked.txt", content="x").result()
    asked, ran = ({"file_path": f"/srv/shop/{name}.txt", "content": "x"} for name in ("asked", "ran"))
    return live, [
        payload(live, "PreToolUse", "Write", tool_input=asked, permission_mode="acceptEdits"),
        payload(live, "PermissionRequest", "Write", tool_input=ran),
        payload(live, "PostToolUse", "Write", tool_input=ran, tool_response={}),
    ]


def test_the_input_that_really_ran_is_shown_everywhere(jcr):
    live, payloads = rewritten()
    send(jcr, *payloads)
    jcr("import", live.write())
    for sql in (
        "SELECT input ->> 'file_path', requested_input ->> 'file_path' FROM tool_calls",
        "SELECT text ->> 'file_path', requested_input ->> 'file_path' FROM timeline WHERE intent = 'tool_call'",
    ):
        assert jcr.rows(sql) == [("/srv/shop/ran.txt", "/srv/shop/asked.txt")]
    assert jcr.column("SELECT path FROM file_changes") == ["/srv/shop/ran.txt"]
    facts = jcr.rows("SELECT permission_mode, approval_asked, decided_by, hook_only FROM tool_calls")
    assert facts == [("acceptEdits", 1, "human_or_hook", 0)]


def test_the_order_of_imports_does_not_matter(jcr, new_jcr):
    (live, payloads), other = rewritten(), new_jcr()
    jcr("import", live.write())
    for count in (1, 2, 3):
        jcr("import", log(*payloads[:count]))
    other("import", log(*payloads))
    assert other.rows("SELECT outcome, hook_only FROM tool_calls") == [("ok", 1)]
    other("import", live.write())
    assert views(jcr) == views(other)
    assert jcr.json("verify")["verdict"] == other.json("verify")["verdict"] == "anchored"


def test_a_call_seen_by_two_hooks_and_copied_by_a_fork_counts_once(jcr):
    (live, payloads), fork = rewritten(), Claude("fork")
    fork.records = [{**each, "sessionId": fork.id, "requestSessionId": live.id} for each in live.records]
    send(jcr, *(each for each in payloads for _ in range(2)))
    jcr("import", log(*payloads), live.write(), fork.write())
    assert jcr.column("SELECT session_id FROM tool_calls") == [live.id]
    shown = jcr.column("SELECT text ->> 'file_path' FROM timeline WHERE intent = 'tool_call'")
    assert shown == ["/srv/shop/ran.txt"] * 2


def test_a_request_belongs_to_the_call_with_its_input(jcr):
    live = Claude().prompt("go")
    announced = [
        payload(live.call("Bash", command=command), "PreToolUse", tool_input={"command": command})
        for command in ("rm x", "ls")
    ]
    send(jcr, *announced, payload(live, "PermissionRequest", tool_input={"command": "rm x", "description": "why"}))
    jcr("import", live.write())
    rows = jcr.rows("SELECT input ->> 'command', approval_asked, decided_by FROM tool_calls ORDER BY 1")
    assert rows == [("ls", 0, "unknown"), ("rm x", 1, "unknown")]


def test_the_transcripts_outcome_stands(jcr):
    live = Claude().prompt("go").call("Bash", command="serve").result(toolUseResult={"backgroundTaskId": "b1"})
    send(jcr, payload(live, "PostToolUse", tool_input={"command": "serve"}, tool_response={"stdout": "other"}))
    jcr("import", live.write())
    assert jcr.rows("SELECT still_running, output, requested_input FROM tool_calls") == [(1, "done", None)]


def test_an_id_that_is_not_unique_adds_no_second_call(jcr):
    live = Claude().prompt("go").respond({"type": "tool_use", "id": "call_0", "name": "Bash", "input": {}})
    send(jcr, payload(live, "PreToolUse", call="call_0", tool_input={}))
    jcr("import", live.write())
    assert jcr.column("SELECT count(*) FROM tool_calls") == [1]


@pytest.mark.parametrize(("reviewer", "decider"), [("user", "human_or_hook"), ("auto_review", "unknown")])
def test_a_codex_request_overrules_an_inference_and_never_credits_a_reviewer_to_a_person(jcr, reviewer, decider):
    live = Codex().add("turn_context", approvals_reviewer=reviewer).prompt("go").run("make")
    send(jcr, *(payload(live, event, tool_input={"command": "make"}) for event in ("PreToolUse", "PermissionRequest")))
    jcr("import", live.write())
    assert jcr.column("SELECT decided_by FROM tool_calls") == [decider]


@pytest.mark.parametrize(
    ("seconds_before_end", "output", "ending"),
    [
        (0.1, None, ("denied", "unknown")),
        (8, None, ("no_result", "unknown")),
        (0.1, "touch: Read-only file system", ("denied", "sandbox")),
        (0.1, "fine", ("no_result", "unknown")),
    ],
    ids=["refused at once", "may still be running", "stopped by the sandbox", "ran, with no exit code"],
)
def test_an_inner_call_that_codex_did_not_record(jcr, seconds_before_end, output, ending):
    live = Codex().prompt("go")
    live.call("exec", input="await tools.exec_command({cmd: first})").result("Script completed")
    live.call("exec", input="await tools.exec_command({cmd: second})").result("Script completed")
    end = START + timedelta(seconds=30)
    live.records[-1]["timestamp"] = end.isoformat()
    fields = {"call": INNER, "tool_input": {"command": "touch a"}}
    fields["timestamp"] = (end - timedelta(seconds=seconds_before_end)).isoformat()
    results = [payload(live, "PostToolUse", tool_response=output, **fields)] if output else []
    jcr("import", live.write(), log(payload(live, "PreToolUse", **fields), *results))
    rows = jcr.rows("SELECT tool, input, parent_call_id, outcome, decided_by FROM tool_calls WHERE hook_only")
    assert rows == [("exec_command", '{"cmd":"touch a"}', live.last_call, *ending)]


_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=6),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["command", "name", "stdout"]), inner),
    max_leaves=4,
)
_FIELDS = ("tool_name", "tool_input", "tool_response", "mcp_server", "agent_id", "cwd", "error", "turn_id", "timestamp")
_EVENTS = ("PreToolUse", "PermissionRequest", "PostToolUse", "PostToolUseFailure", "Unheard of")


@settings(max_examples=12)
@given(st.lists(st.tuples(st.sampled_from(_EVENTS), st.dictionaries(st.sampled_from(_FIELDS), _JSON)), min_size=1))
def test_payloads_of_any_shape_are_kept_and_count_once(new_jcr, shapes):
    jcr = new_jcr()
    send(jcr, *({**payload(Codex(), event, call=INNER), **fields} for event, fields in shapes))
    jcr("import")
    assert jcr.column("SELECT max(lines) FROM versions") == [len(shapes)]
    assert jcr.column("SELECT count(*) FROM tool_calls")[0] <= 1


# The deciders that are true of each real authority, though some say less.
_TRUE_OF = {
    "human": {"human", "human_or_hook"},
    "hook": {"hook", "human_or_hook"},
    "rule": {"rule", "automatic"},
    "mode": {"mode", "automatic"},
    "not_needed": {"mode", "automatic"},
}


@pytest.fixture(scope="module", params=["spooled", "logged"])
def recorded(request, data, new_jcr):
    """Every recording, with its payloads sent through `hook` or read from its log."""
    jcr, folders = new_jcr(), sorted(path.parent for path in (data / "recordings").glob("*/hooks.jsonl"))
    payloads = [json.loads(line) for each in folders for line in (each / "hooks.jsonl").read_bytes().splitlines()]
    names = ["projects", "sessions", "archived_sessions"]
    if request.param == "spooled":
        send(jcr, *(each for each in payloads if each["hook_event_name"] not in ("PreCompact", "SessionEnd")))
    else:
        names.append("hooks.jsonl")
    jcr("import", *(each / name for each in folders for name in names if (each / name).exists()))
    truths = [call for each in folders for call in json.loads((each / "truth.json").read_bytes())["calls"]]
    return jcr, payloads, truths


def test_recorded_calls_appear_once_with_no_wrong_outcome_or_decider(recorded):
    jcr, _, truths = recorded
    rows = jcr.rows("SELECT call_id, outcome, decided_by, parent_call_id FROM tool_calls")
    assert sorted(row[0] for row in rows) == sorted({truth["id"] for truth in truths})
    found = {row[0]: row[1:] for row in rows}
    for truth in truths:
        (outcome, decider, parent), authority = found[truth["id"]], truth["really_authorized_or_denied_by"]
        assert decider in {*_TRUE_OF.get(authority, {authority}), "unknown"}, truth
        if truth["outcome"] != "denied" or truth["visible_in_transcript"] or not truth["call_in_transcript"]:
            assert outcome == truth["outcome"], truth
        if truth["id"].startswith("exec-"):
            assert parent == truth["parent_id"], truth
    assert jcr.json("verify")["verdict"] == "anchored"


def test_recorded_hooks_supply_what_the_transcripts_lack(recorded):
    jcr, payloads, _ = recorded
    changed = "SELECT input ->> 'command' FROM tool_calls WHERE requested_input IS NOT NULL ORDER BY 1"
    assert jcr.column(changed) == ["touch changed.txt", "touch rewritten.txt"]
    requests = [each for each in payloads if each["hook_event_name"] == "PermissionRequest"]
    assert jcr.column("SELECT sum(approval_asked) FROM tool_calls") == [len(requests)]
    assert "my__docs.v2" in jcr.column("SELECT mcp_server FROM tool_calls WHERE client = 'claude-code'")
    modes = dict(jcr.rows("SELECT call_id, permission_mode FROM tool_calls WHERE client = 'claude-code'"))
    before = [each for each in payloads if each["hook_event_name"] == "PreToolUse" and each["tool_use_id"] in modes]
    assert [modes[each["tool_use_id"]] for each in before] == [each["permission_mode"] for each in before]
