"""Erasures that release 0.1.0 made hold as firmly as today's."""

import json

import pytest
from captures import payload, send, spooled
from format_1 import ERASED_VALUE, SESSIONS, copy_transcripts, install_pinned
from histories import stored_bytes
from transcripts import Claude


@pytest.fixture
def jcr(jcr):
    install_pinned(jcr)("import")
    return jcr


def test_the_hook_hides_its_erased_value(jcr):
    send(jcr, payload(Claude(), "PreToolUse", call=f"toolu_{1:024}", tool_input={"command": f"echo {ERASED_VALUE}"}))
    assert b"echo [erased]" in spooled(jcr)


def test_neither_a_fork_nor_bookkeeping_brings_its_erased_session_back(jcr):
    (path,) = copy_transcripts().rglob(f"{SESSIONS['erased-old']}.jsonl")
    fork = Claude("fork")
    fork.records = [{**json.loads(line), "sessionId": fork.id} for line in path.read_bytes().splitlines()]
    repeat = {"type": "last-prompt", "lastPrompt": "Start the shop"}
    fork.prompt("Another way").records.append({**repeat, "sessionId": fork.id})
    with path.open("a") as file:
        print(json.dumps({**repeat, "sessionId": path.stem}), file=file)

    jcr("import", path, fork.write())

    assert b"Start the shop" not in stored_bytes(jcr) and b"Another way" in stored_bytes(jcr)
