"""Editing tools, patches, scripts and MCP tools, and the views that their effects feed."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from transcripts import Claude, Codex

from jcr_ledger.clients.call_effects import call_effects, effects_of, risks_in
from jcr_ledger.clients.codex.javascript import inner_calls
from jcr_ledger.clients.registry import client_named
from jcr_ledger.effects.found import is_known, shown

PATCH = "*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@\n-old\n+new\n same\n*** Delete File: c\n*** End Patch"


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("Write", {"file_path": "a", "content": "x"}, [("write", "/w/a", "x")]),
        ("Edit", {"file_path": "a", "old_string": "1\n2", "new_string": "1\n3\n1"}, [("modify", "/w/a", "3\n1")]),
        ("MultiEdit", {"file_path": "a", "edits": [{"old_string": "1", "new_string": "2"}]}, [("modify", "/w/a", "2")]),
        ("NotebookEdit", {"notebook_path": "a", "new_source": "x"}, [("modify", "/w/a", "x")]),
        (
            "apply_patch",
            {"input": PATCH},
            [("move_from", "/w/a", ""), ("move_to", "/w/b", "new"), ("delete", "/w/c", "")],
        ),
        ("apply_patch", {"changes": {"a": {"type": "add", "content": "x"}}}, [("create", "/w/a", "x")]),
        ("shell", {"command": ["rm", "a b"], "workdir": "sub"}, [("delete", "/w/sub/a b", "")]),
        ("write_stdin", {"chars": "rm a\n"}, [("delete", "/w/a", "")]),
        ("Monitor", {"command": "rm a"}, [("delete", "/w/a", "")]),
        ("mcp__fs__write_file", {"path": "a", "content": "x"}, [("write", "/w/a", "x")]),
        ("mcp__box__run_command", {"command": "rm a"}, [("delete", "/w/a", "")]),
        ("mcp__github__create_or_update_file", {"repo": "r", "path": "a"}, []),
        ("mcp__fs__read_text_file", {"path": "a"}, []),
    ],
)
def test_changes_and_added_text(tool, arguments, expected):
    assert [
        (use.action, use.path, use.added)
        for use in effects_of(client_named(None).classify(tool, None, arguments), "/w").changes
    ] == expected


@pytest.mark.parametrize(
    ("script", "commands"),
    [
        ('await tools.exec_command({"cmd": "rm \\"a\\""});', ['rm "a"']),
        ("tools.exec_command({rule: ['x'], /* why */ cmd: 'rm ' + `a`,\n})", ["rm a"]),
        ('const cmd = "rm a"; tools["exec_command"]({cmd})', ["rm a"]),
        ('const d = "a"; tools.exec_command({cmd: `rm ${d} ${f()}`})', ["rm a ${computed}"]),
        ('let cmd = "ls"; cmd = f(); tools.exec_command({cmd})', ["${computed}"]),
        ('tools.exec_command({cmd: "ls".replace("ls", "rm")})', ["${computed}"]),
        ('const all = [tools.exec_command({cmd: "a"}), tools.exec_command({cmd: "b"})]', ["a", "b"]),
        ('// tools.exec_command({cmd: "a"})\ntext("tools.exec_command({cmd: 1})")', []),
    ],
)
def test_calls_in_a_script(script, commands):
    assert [shown(call.arguments["cmd"]) for call in inner_calls(script)] == commands


def test_a_tool_that_a_script_picks_as_it_runs_is_unknown():
    assert [is_known(call.tool) for call in inner_calls("const t = tools; t[name]({})")] == [False]


JS = ["tools.exec_command(", "tools", "const a =", "cmd", "a", "\\ud800", "String.raw", *"{}[](),:+\"'`\\$/*\n "]
VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=5) | st.just(PATCH),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["path", "type", "new_string"]), inner),
    max_leaves=4,
)
FIELDS = ["command", "input", "changes", "edits", "file_path", "url", "method", "workdir", "query", "source", "to"]


@given(st.lists(st.sampled_from(JS), max_size=25))
def test_any_script_can_be_read(pieces):
    assert all(detail.value.encode() for detail in call_effects(None, "exec", None, {"input": "".join(pieces)}, "/w"))


@given(
    st.sampled_from(["Bash", "Edit", "apply_patch", "exec", "move_file", "fetch", "WebSearch", "Read"]),
    st.dictionaries(st.sampled_from(FIELDS), VALUES, max_size=4),
)
def test_input_of_any_shape_can_be_read(tool, arguments):
    assert all(isinstance(detail.value, str) for detail in call_effects(None, tool, None, arguments, None))


def test_skipping_the_parser_loses_nothing_in_the_corpus(corpus):
    for tool, text, cwd in corpus.rows("SELECT tool, input, cwd FROM tool_calls"):
        arguments = json.loads(text)
        calls = inner_calls(arguments["input"]) if tool == "exec" else [(tool, None, arguments)]
        found = [effects_of(client_named(None).classify(*call), cwd) for call in calls]
        expected = {use.path for each in found for use in each.changes if is_known(use.path)}
        expected |= {risk.evidence for each in found for risk in risks_in(each)}
        expected |= {shown(r.target) for each in found for r in each.requests if is_known(r.origin or "")}
        assert {detail.value for detail in call_effects(None, tool, None, arguments, cwd)} == expected


def test_a_scripts_call_counts_once_whether_or_not_it_has_a_record(jcr):
    script = 'await tools.exec_command({cmd: "rm a"}); try { await tools.exec_command({cmd: "rm b"}) } catch {}'
    item = {"type": "CommandExecution", "id": "exec-1", "command": ["rm", "a"], "status": "completed", "exit_code": 0}
    rollout = Codex().prompt("Tidy").call("exec", input=script).add("event_msg", type="item_completed", item=item)
    jcr("import", rollout.result("Script completed").write())
    assert jcr.rows("SELECT path, tool, outcome FROM file_changes ORDER BY 1") == [
        ("/srv/shop/a", "exec_command", "ok"),
        ("/srv/shop/b", "exec", "no_result"),
    ]


def test_provenance(jcr):
    links = 'Links: [{"url":"https://a.test/1"},{"url":"https://a.test/2"},{"url":"https://b.test/"}]'
    session = Claude().prompt("Look it up").call("WebSearch", query="tax rates").result(links)
    session.call("WebFetch", url="https://a.test/1").result("A page", toolUseResult={"code": 200, "url": ""})
    session.run("curl -i -X PUT https://a.test:8443/items/1", "HTTP/2 403\n")
    session.call("mcp__web__api_call", url="https://c.test/x", method="post").result('{"status": 201}')
    jcr("import", session.write())
    columns = "kind, method, origin, status, result_count, result_origins, mcp_server"
    assert jcr.rows(f"SELECT {columns} FROM web_requests ORDER BY seq") == [
        ("search", None, None, None, 3, "https://a.test https://b.test", None),
        ("fetch", "GET", "https://a.test", 200, None, None, None),
        ("api", "PUT", "https://a.test:8443", 403, None, None, None),
        ("api", "POST", "https://c.test", 201, None, None, "web"),
    ]
    digests = {digest for row in jcr.rows("SELECT request_digest, response_digest FROM web_requests") for digest in row}
    assert len(digests) == 8
