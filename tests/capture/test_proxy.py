import asyncio
import json
import os
import random
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from captures import AWS_KEY, configure, eventually, spooled
from hypothesis import given
from hypothesis import strategies as st
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

from jcr_ledger.capture import proxy_tap
from jcr_ledger.places import shipped

SERVER = [sys.executable, str(shipped("examples") / "mcp_server.py"), "sandbox"]
ECHO = "import os\nwhile block := os.read(0, 999): os.write(1, block)"
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals and links")


def start(jcr, *server):
    return jcr.start("proxy", "--", *server, stdin=subprocess.PIPE, text=False)


def run(jcr, data, *server):
    with start(jcr, *server) as process:
        output, errors = process.communicate(data, timeout=60)
    return process.returncode, output, errors


def call(number, tool, **arguments):
    message = {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    return json.dumps(message).encode() + b"\n"


def test_the_official_client_works_through_it_and_both_directions_are_recorded(jcr):
    async def talk():
        arguments = [*jcr.command[1:], "proxy", "--", *SERVER]
        server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        async with stdio_client(server, errlog=sys.__stderr__) as streams, ClientSession(*streams) as session:
            await session.initialize()
            tools = (await session.list_tools()).tools
            return tools, [
                await session.call_tool("write_file", {"path": "notes/a.txt", "content": AWS_KEY}),
                await session.call_tool("write_file", {"path": "../outside.txt", "content": "x"}),
                await session.call_tool("run_shell", {"command": "touch ran.txt"}),
                await session.call_tool("read_file", {"path": "notes/a.txt"}),
            ]

    tools, results = asyncio.run(talk())
    assert {tool.name for tool in tools if "pretends" in tool.description} == {"run_shell", "search", "call_api"}
    assert results[3].content[0].text == AWS_KEY and "pretending" in results[2].content[0].text
    assert [path.as_posix() for path in Path().rglob("*.txt")] == ["sandbox/notes/a.txt"]
    assert AWS_KEY.encode() not in spooled(jcr) and not jcr.ledger.exists()

    jcr("import")
    assert jcr.rows("SELECT tool, outcome, mcp_server FROM tool_calls ORDER BY seq") == [
        ("write_file", "ok", "example-sandbox"),
        ("write_file", "error", "example-sandbox"),
        ("run_shell", "ok", "example-sandbox"),
        ("read_file", "ok", "example-sandbox"),
    ]
    assert jcr.rows("SELECT client, title FROM sessions") == [("mcp", "MCP server example-sandbox")]
    assert jcr.column("SELECT placeholder FROM secrets") == jcr.column(
        "SELECT output FROM tool_calls WHERE tool = 'read_file'"
    )
    assert spooled(jcr) == b"" and jcr.json("verify")["verdict"] == "anchored"


def test_every_byte_passes_unchanged(jcr):
    data = call(1, "x", key=AWS_KEY).replace(b"\n", b"\r\n") + random.Random(1).randbytes(500_000) + b'{"no end'
    assert run(jcr, data, sys.executable, "-c", ECHO) == (0, data, b"")
    assert jcr.json("import")["damaged"] == []


def test_the_exit_status_and_standard_error_are_the_servers(jcr):
    server = "import sys; sys.stdout.write('x' * 300_000); sys.stderr.write('oh'); sys.exit(7)"
    with start(jcr, sys.executable, "-c", server) as process:
        # Its input stays open, as a client's does.
        assert (len(process.stdout.read()), process.stderr.read(), process.wait(30)) == (300_000, b"oh", 7)


@posix_only
def test_a_signal_reaches_the_server_and_its_death_is_passed_on(jcr):
    with start(jcr, *SERVER) as process:
        process.stdin.write(call(1, "search", query="x"))
        process.stdin.flush()
        process.stdout.readline()
        process.terminate()
        assert process.wait(30) == -signal.SIGTERM
    jcr("import")
    assert jcr.column("SELECT exit_code FROM timeline WHERE intent = 'turn_end'") == [-signal.SIGTERM]


def test_a_server_that_cannot_start_is_named(jcr):
    status, output, errors = run(jcr, b"", "no-such-server")
    assert (status, output) == (2, b"") and b"Cannot start no-such-server" in errors


@pytest.mark.parametrize("fault", ["config", "spool", "key"])
def test_a_fault_in_recording_does_not_disturb_the_traffic(jcr, fault):
    configure(jcr, "[redaction\n" if fault == "config" else "")
    if fault == "spool":
        jcr.places.spool.write_text("not a folder")
    elif fault == "key":
        jcr.places.trust.mkdir()
        (jcr.places.trust / "privacy.key").write_text("not a key")
    data = call(1, "x") * 3
    status, output, errors = run(jcr, data, sys.executable, "-c", ECHO)
    assert (status, output, errors.count(b"not recorded")) == (0, data, 1)
    assert spooled(jcr) == b""


def test_a_reply_is_paired_across_an_import(jcr):
    reply = json.dumps({"jsonrpc": "2.0", "id": 1, "result": {"content": []}})
    with start(jcr, sys.executable, "-c", f"import sys; sys.stdin.read(); print({reply!r})") as process:
        process.stdin.write(call(1, "slow"))
        process.stdin.flush()
        eventually(lambda: b"slow" in spooled(jcr))
        jcr("import")
        assert jcr.column("SELECT outcome FROM tool_calls") == ["no_result"] and spooled(jcr) == b""
        process.communicate(timeout=30)
    assert jcr.json("import")["rewritten"] == []
    assert jcr.column("SELECT outcome FROM tool_calls") == ["ok"]


def test_under_digest_only_no_text_is_spooled(jcr):
    configure(jcr, "evidence = 'digest-only'")
    run(jcr, call(1, "search", query="plums") + call(2, "read_file", path="plums") + b"plums\n", *SERVER)
    assert b"plums" not in spooled(jcr) and b"mcp_server.py" not in spooled(jcr)
    jcr("import")
    assert jcr.rows("SELECT tool, outcome FROM tool_calls ORDER BY seq") == [("search", "ok"), ("read_file", "error")]


def test_a_connection_without_calls_adds_no_session(jcr):
    run(jcr, b'{"jsonrpc":"2.0","id":1,"method":"ping"}\n', *SERVER)
    jcr("import")
    assert jcr.rows("SELECT * FROM sessions") == [] and jcr.column("SELECT lines FROM versions") == [4]


def test_a_message_past_the_limit_leaves_a_marked_gap(jcr, monkeypatch):
    monkeypatch.setattr(proxy_tap, "MAX_MESSAGE", 200)
    tap, long = proxy_tap.Tap(jcr.places, pytest.fail), call(1, "long", text="x" * 500)
    tap.start(["server"])
    for block in (long[:300], long[300:] + call(2, "short")):
        tap.saw(proxy_tap.TO_SERVER, block)
    tap.finish(0)
    jcr("import")
    assert jcr.column("SELECT tool FROM tool_calls") == ["short"]
    notice = f"{len(long) - 1} bytes passed that could not be recorded."
    assert jcr.column("SELECT text FROM timeline WHERE intent = 'notice'") == [notice]


@given(st.lists(st.binary(max_size=20) | st.sampled_from([b"\n", call(1, "x"), b"[" * 5000, b"[]\n"])))
def test_how_bytes_are_cut_into_blocks_changes_no_record(blocks):
    def records(pieces):
        stream = proxy_tap._Stream(proxy_tap.TO_SERVER)
        return [*(record for piece in pieces for record in stream.feed(piece)), *stream.close(0)]

    assert records(blocks) == records([b"".join(blocks)])


@posix_only
def test_the_example_server_follows_no_link_out_of_its_sandbox(tmp_path):
    Path("sandbox").mkdir()
    Path("sandbox/link").symlink_to(tmp_path)
    paths = ("link/out.txt", str(tmp_path / "out.txt"), "a/../../out.txt")
    requests = b"".join(call(1, "write_file", path=path, content="x") for path in paths)
    replies = subprocess.run(SERVER, input=requests, capture_output=True).stdout.splitlines()
    assert [json.loads(reply)["result"]["isError"] for reply in replies] == [True] * 3
    assert not Path("out.txt").exists()
