"""Claude's messages as `-p` streams them, and bare."""

import json
from pathlib import Path

import pytest
from transcripts import Claude


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def streamed(session, parent_call=None):
    common = {"session_id": session.id, "parent_tool_use_id": parent_call}
    return [{field: each[field] for field in ("type", "uuid", "message")} | common for each in session.records[1:]]


def stream(session, records, **result):
    opening = {"type": "system", "subtype": "init", "cwd": "/srv/shop", "permissionMode": "plan"}
    partial = {"type": "stream_event", "event": {"type": "message_stop"}}
    closing = {"type": "result", "subtype": "success", **result}
    return [record | {"session_id": session.id} for record in (opening, partial, *records, closing)]


@pytest.mark.parametrize("encode", [as_lines, json.dumps], ids=["stream-json", "json"])
def test_a_stream(jcr, encode):
    session = Claude().prompt("go").run("ls").call("Bash", command="rm a").result("Not today", is_error=True)
    records = stream(session, streamed(session), permission_denials=[{"tool_use_id": session.last_call}])
    report = jcr.json("import", "-", input=encode(records))
    assert (report["sessions"], report["unknown"], report["damaged"]) == ([session.id], {}, [])
    rows = jcr.rows("SELECT outcome, permission_mode FROM tool_calls ORDER BY seq")
    assert rows == [("ok", "plan"), ("denied", "plan")]
    assert jcr.rows("SELECT project, human_prompts, output_tokens FROM sessions") == [("/srv/shop", 0, 20)]


@pytest.mark.parametrize(
    ("kind", "decision", "expected"),
    [
        (None, {"decision": "accept", "source": "user_permanent", "reason_type": "rule"}, ("ok", "rule")),
        (None, {"decision": "accept", "source": "config", "reason_type": "mode"}, ("ok", "mode")),
        ("user-rejected", {"decision": "reject", "source": "config"}, ("denied", "cannot_ask")),
        ("permission-rule", {"decision": "reject", "source": "hook"}, ("denied", "hook")),
        ("permission-rule", None, ("denied", "unknown")),
        ("cancelled", None, ("interrupted", "unknown")),
    ],
)
def test_a_recent_stream_says_who_decided(jcr, kind, decision, expected):
    session = Claude().prompt("go").call("Bash", command="make").result("its own words", is_error=kind is not None)
    records = streamed(session)
    note = {"id": session.last_call, "non_execution_kind": kind, "permission_decision": decision}
    records[-1]["tool_result_meta"] = [note]
    jcr("import", "-", input=as_lines(stream(session, records)))
    assert jcr.rows("SELECT outcome, decided_by FROM tool_calls") == [expected]


def test_a_denial_that_the_closing_record_leaves_out(jcr):
    session = Claude().prompt("go").call("Read", file_path=".env")
    session.result("File is in a directory that is denied by your permission settings.", is_error=True)
    jcr("import", "-", input=as_lines(stream(session, streamed(session), permission_denials=[])))
    assert jcr.rows("SELECT outcome, decided_by FROM tool_calls") == [("denied", "rule")]


@pytest.mark.parametrize("has_transcript", [True, False])
def test_a_stream_with_a_subagent_counts_once(jcr, has_transcript):
    session = Claude().prompt("go")
    child = session.delegate("a1", "look").run("ls")
    call, result = streamed(session)
    jcr("import", "-", input=as_lines(stream(session, [call, *streamed(child, session.last_call), result])))
    if has_transcript:
        child.write()
        jcr("import", session.write())
    assert jcr.rows("SELECT tool_calls, subagents, output_tokens FROM sessions") == [(2, 1, 20)]
    rows = jcr.rows("SELECT parent_call_id, decided_by FROM tool_calls WHERE tool = 'Bash'")
    assert rows == [(session.last_call, "human" if has_transcript else "unknown")]


def test_each_run_of_a_session_prints_its_own_stream(jcr):
    session = Claude().prompt("go").run("ls").run("pwd")
    for records in (streamed(session)[:2], streamed(session)[2:]):
        assert jcr.json("import", "-", input=as_lines(stream(session, records)))["rewritten"] == []
    assert jcr.rows("SELECT session_id, tool_calls FROM sessions") == [(session.id, 2)]


MESSAGES = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "go"},
    {"role": "assistant", "content": [{"type": "tool_use", "id": "t1", "name": "Bash", "input": {"command": "ls"}}]},
    {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t1", "content": "a.py"}]},
    {"role": "assistant", "content": "done"},
]


@pytest.mark.parametrize(
    "text",
    [
        as_lines(MESSAGES),
        json.dumps(MESSAGES),
        json.dumps(MESSAGES, indent=2),
        json.dumps({"model": "m", "messages": MESSAGES}),
        json.dumps({"model": "m", "messages": MESSAGES}, indent=2),
    ],
    ids=["lines", "array", "indented array", "request", "indented request"],
)
def test_bare_messages(jcr, text):
    report = jcr.json("import", "-", input=text)
    assert (report["unknown"], report["damaged"]) == ({}, [])
    assert jcr.column("SELECT intent FROM timeline ORDER BY seq") == ["prompt", "tool_call", "tool_result", "message"]
    assert jcr.rows("SELECT call_id, outcome, started_at FROM tool_calls") == [("t1", "ok", None)]
    assert jcr.json("import", "-", input=text)["events"] == 0


def test_two_conversations_that_open_alike_stay_apart(jcr):
    for name in "ab":
        Path(f"{name}.jsonl").write_text(as_lines([*MESSAGES[:4], {"role": "assistant", "content": name}]))
    jcr("import", "a.jsonl", "b.jsonl")
    assert jcr.rows("SELECT human_prompts, tool_calls FROM sessions") == [(1, 1), (1, 1)]


def test_format_overrides_detection(jcr):
    path = Claude().prompt("go").write()
    assert "no codex record" in jcr("import", path, "--format", "codex", exits=2).output
    path.write_bytes(b'{"note": 1}\n' * 300 + path.read_bytes())
    jcr("import", path, exits=2)
    assert jcr.json("import", path, "--format", "claude-code")["unknown"] == {"untyped": 300}
