"""Valid transcripts with random changes. Whatever they become, the import ends cleanly and the ledger verifies."""

import copy
import json
import random
from pathlib import Path

import pytest
from transcripts import Claude, Codex

ODD_VALUES = [
    *(None, True, 0, -1, 2**63, 10**400, 1.5, float("inf"), float("nan"), [], {}, [[]], [None], [{}], {"type": []}),
    *("", " ", "\0", "\ud83c", "é" * 300, "ledger:keys", "../..", '{"a":', "9999-99-99", "exec-1", "<bash-input>"),
]


def made_up_samples():
    claude = Claude().prompt("go").run("ls").call("Edit", file_path="a.py").refuse()
    child = claude.delegate("a1", "look").run("make")
    codex = Codex().prompt("go").run("ls").call("mcp__db__query").result("Process running with session ID 1")
    usage = {"input_tokens": 9, "output_tokens": 2}
    codex.add("event_msg", type="token_count", info={"total_token_usage": usage}).add("token_usage_record", usage=usage)
    messages = [record["message"] for record in claude.records]
    stream = [{"type": message["role"], "session_id": "s", "message": message} for message in messages]
    stream.append({"type": "result", "session_id": "s", "permission_denials": [{"tool_use_id": claude.last_call}]})
    items = [{"id": "i", "type": kind, "command": "ls", "changes": []} for kind in ("command_execution", "file_change")]
    run = [{"type": "thread.started", "thread_id": "t"}, *({"type": "item.completed", "item": item} for item in items)]
    mcp = [
        {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "query", "arguments": {"a": 1}}},
        {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}},
        {"jsonrpc": "2.0", "id": 1, "result": {"content": [{"type": "text", "text": "rows"}]}},
    ]
    wrapped = [{"time": 1772442000, "direction": "out", "message": message} for message in mcp]
    return [claude.records, child.records, codex.records, messages, stream, run, mcp, wrapped]


def places_in(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places_in(value[key])


def mutated(records, chance):
    records = copy.deepcopy(records)
    for _ in range(chance.randint(1, 1 + len(records))):
        places = list(places_in(chance.choice(records))) or [(records, 0)]
        (holder, key), (other, other_key) = chance.choice(places), chance.choice(places)
        if isinstance(holder, dict) and chance.random() < 0.2:
            del holder[key]
        else:
            holder[key] = copy.deepcopy(other[other_key] if chance.random() < 0.2 else chance.choice(ODD_VALUES))
    lines = [json.dumps(record).encode() + b"\n" for record in records]
    at, cut = chance.randrange(len(lines)), chance.randrange(80)
    lines.insert(chance.randrange(len(lines)), lines[at])
    lines[at] = lines[at][:cut] + chance.randbytes(chance.randrange(3)) + lines[at][cut + chance.randrange(3) :]
    is_desktop_log = b"jsonrpc" in lines[0] and chance.random() < 0.3
    prefix = b"2026-03-02T09:00:00.000Z [db] [info] Message from client: " if is_desktop_log else b""
    return b"".join(prefix + line for line in lines)


def survives(jcr, samples, seed, count):
    chance = random.Random(seed)
    files = {Path(f"in/{number}.jsonl"): mutated(chance.choice(samples), chance) for number in range(count)}
    Path("in").mkdir()
    # In two parts, so that readers also resume from the state that odd records left.
    for share in (2, 1):
        for path, data in files.items():
            path.write_bytes(data[: len(data) // share])
        report = jcr.json("import", "in")
    assert report["damaged"]
    assert jcr.column("SELECT count(*) FROM tool_calls")[0] > 0
    assert jcr.json("verify")["verdict"] == "anchored"


@pytest.mark.parametrize("seed", range(2))
def test_changed_records_of_every_format(jcr, seed):
    survives(jcr, made_up_samples(), seed, 100)


def recorded_samples(data):
    paths = [*data.glob("recordings/*/projects/**/*.jsonl"), *data.glob("recordings/*/sessions/**/*.jsonl")]
    files = [path.read_bytes().splitlines() for path in sorted(paths)]
    return [[json.loads(line) for line in lines if len(line) < 3000 or line is lines[0]] for lines in files]


def test_changed_records_of_the_real_clients(jcr, data):
    survives(jcr, recorded_samples(data), 0, 60)
