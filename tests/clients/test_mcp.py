"""MCP captures: bare, wrapped, and in Claude Desktop's logs."""

import json
from pathlib import Path

import pytest

CLIENT, SERVER = "client", "server"


def ask(side, number, method, **params):
    return side, {"jsonrpc": "2.0", "id": number, "method": method, "params": params}


def call(number):
    return ask(CLIENT, number, "tools/call", name="query", arguments={"n": 1})


def reply(number, side=SERVER, **result):
    return side, {"jsonrpc": "2.0", "id": number, "result": result}


def answer(number, text="rows", **fields):
    return reply(number, content=[{"type": "text", "text": text}], **fields)


def cancel(number):
    return CLIENT, {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": number}}


def wrapped(labels, encode=lambda message: message):
    def line(side, message):
        return json.dumps({"time": 1772442000.5, "direction": labels[side == SERVER], "message": encode(message)})

    return line


def logged(side, text, layout="[shop] [info]"):
    return f"2026-03-02T09:00:00.500Z {layout} Message from {side}: {text} {{ metadata: undefined }}"


FORMS = {
    "bare": lambda side, message: json.dumps(message),
    "wrapped": wrapped(("client_to_server", "server_to_client")),
    "as the client logs it": wrapped(("out", "in")),
    "as the server logs it": wrapped(("in", "out"), json.dumps),
    "labelled": lambda side, message: f"[9:00] {'Input' if side == CLIENT else 'Output'}: {json.dumps(message)}",
    "with one label for both sides": lambda side, message: f"data: {json.dumps(message)}",
    "desktop": lambda side, message: logged(side, json.dumps(message)),
}


@pytest.fixture(params=FORMS)
def calls(request, jcr):
    """Imports an exchange in each form, and returns its calls."""

    def run(*exchange):
        opening = [ask(CLIENT, "hello", "initialize"), reply("hello", serverInfo={"name": "shop"})]
        lines = [FORMS[request.param](*each) + "\n" for each in (*opening, *exchange)]
        report = jcr.json("import", "-", input="".join(lines))
        assert (report["damaged"], report["unknown"]) == ([], {})
        assert jcr.rows("SELECT DISTINCT mcp_server, decided_by FROM tool_calls") == [("shop", "unknown")]
        return jcr.rows("SELECT call_id, outcome, output FROM tool_calls ORDER BY seq")

    return run


def test_replies_out_of_order_and_both_kinds_of_failure(calls):
    error = SERVER, {"jsonrpc": "2.0", "id": 2, "error": {"code": -32603, "message": "bad"}}
    found = calls(call(0), call(1), call(2), call(3), error, answer(1, "no", isError=True), answer(0))
    assert found == [("0", "ok", "rows"), ("1", "error", "no"), ("2", "error", "bad"), ("3", "no_result", None)]


def test_an_id_may_be_used_again_once_answered(calls):
    assert calls(call(1), answer(1, "a"), call(1), answer(1, "b")) == [("1", "ok", "a"), ("1", "ok", "b")]


def test_a_number_and_a_string_are_different_ids(calls):
    assert calls(call(1), call("1"), answer("1", "b"), answer(1, "a")) == [("1", "ok", "a"), ("1", "ok", "b")]


@pytest.mark.parametrize(("method", "result"), [("sampling/createMessage", {"role": "assistant"}), ("ping", {})])
def test_the_server_asks_under_the_id_of_a_pending_call(calls, method, result):
    assert calls(call(0), ask(SERVER, 0, method), reply(0, CLIENT, **result), answer(0)) == [("0", "ok", "rows")]


def test_a_cancelled_call_may_be_answered_all_the_same(calls):
    found = calls(call(1), call(2), cancel(1), cancel(2), answer(2))
    assert [outcome for _, outcome, _ in found] == ["interrupted", "ok"]


def test_a_task_ends_with_its_result(calls):
    fetch = ask(CLIENT, 2, "tasks/result", taskId="t1")
    found = calls(call(1), reply(1, task={"taskId": "t1"}), fetch, answer(2, "no", isError=True))
    assert found == [("1", "error", "no")]


def test_a_request_for_input_is_no_result(calls):
    found = calls(call(1), reply(1, resultType="input_required"), call(2), answer(2))
    assert [outcome for _, outcome, _ in found] == ["no_result", "ok"]


def test_a_batch(jcr):
    batches = [[call(1)[1], call(2)[1]], [answer(2)[1], answer(1)[1]]]
    jcr("import", "-", input="".join(json.dumps(batch) + "\n" for batch in batches))
    assert jcr.column("SELECT outcome FROM tool_calls") == ["ok", "ok"]


def test_two_captures_that_open_alike_stay_apart(jcr):
    for name in "ab":
        Path(f"{name}.jsonl").write_text("".join(json.dumps(each[1]) + "\n" for each in (call(1), answer(1, name))))
    assert jcr.json("import", "a.jsonl", "b.jsonl")["rewritten"] == []
    assert sorted(jcr.column("SELECT output FROM tool_calls")) == ["a", "b"]


def test_the_shared_desktop_log_repeats_each_servers_own(jcr):
    for name, layout in (("mcp.log", "[info] [shop]"), ("mcp-server-shop.log", "[shop] [info]")):
        lines = [logged(side, json.dumps(message), layout) for side, message in (call(1), answer(1))]
        opening = f"2026-03-02T08:59:59.000Z {layout} Using MCP server command: {{\n  args: []\n}}"
        Path(name).write_text("\n".join([opening, *lines, "a server's own output", ""]))
    assert jcr.json("import", "mcp.log", "mcp-server-shop.log")["damaged"] == []
    assert jcr.rows("SELECT outcome, started_at FROM tool_calls") == [("ok", "2026-03-02T09:00:00.500Z")]


def test_a_desktop_log_that_only_sums_messages_up(jcr):
    exchange = [
        (CLIENT, 'method="notifications/initialized"'),
        (CLIENT, 'method="tools/call" id=4 params'),
        (CLIENT, 'method="tools/call" id=5 params'),
        (SERVER, "id=5 error(code=-32603)"),
        (SERVER, "id=4 result(1 blocks)"),
    ]
    assert jcr.json("import", "-", input="".join(logged(*each) + "\n" for each in exchange))["damaged"] == []
    rows = jcr.rows("SELECT call_id, tool, outcome, basis FROM tool_calls ORDER BY seq")
    assert [row[:3] for row in rows] == [("4", "unnamed", "ok"), ("5", "unnamed", "error")]
    assert "not whether the tool failed" in rows[0][3]


def test_a_result_with_only_structured_content(calls):
    assert calls(call(1), reply(1, content=[], structuredContent={"rows": 41})) == [("1", "ok", '{"rows":41}')]


@pytest.mark.parametrize("is_notified", [True, False])
def test_a_tasks_status_carries_its_ending(calls, is_notified):
    endings = [
        {"status": "completed", "result": {"content": [{"type": "text", "text": "up"}]}},
        {"status": "completed", "result": {"content": [{"type": "text", "text": "down"}], "isError": True}},
        {"status": "failed", "error": {"code": -32603, "message": "full"}},
        {"status": "failed", "statusMessage": "lost"},
        {"status": "cancelled", "statusMessage": "stop"},
    ]
    exchange = []
    for number, ending in enumerate(endings):
        task = {"taskId": f"t{number}", **ending}
        notice = SERVER, {"jsonrpc": "2.0", "method": "notifications/tasks", "params": task}
        exchange += [call(number), reply(number, resultType="task", taskId=task["taskId"], status="working")]
        exchange += [notice] if is_notified else [ask(CLIENT, 9, "tasks/get", taskId=task["taskId"]), reply(9, **task)]
    expected = [("ok", "up"), ("error", "down"), ("error", "full"), ("error", "lost"), ("interrupted", "stop")]
    assert [found[1:] for found in calls(*exchange)] == expected


def test_a_message_between_a_label_and_stray_text_is_read_and_reported(jcr):
    lines = [f"IN: {json.dumps(call(1)[1])},\n", f"OUT: {json.dumps(answer(1)[1])}}}\n"]
    assert len(jcr.json("import", "-", input="".join(lines))["damaged"]) == 2
    assert jcr.rows("SELECT outcome, output FROM tool_calls") == [("ok", "rows")]
