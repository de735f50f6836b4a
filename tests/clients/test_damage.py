"""Files as they are found: saved in other ways, damaged, or past a limit."""

import gzip
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from transcripts import Claude, Codex

from jcr_ledger.clients.records import MAX_DEPTH
from jcr_ledger.compression import zstd
from jcr_ledger.sources.inputs import MAX_LINE

STEPS = "SELECT session_id, intent, timestamp, text, outcome FROM timeline ORDER BY seq"
each_client = pytest.mark.parametrize("client", [Claude, Codex])


def lines_of(client):
    return client().prompt("go").run("ls").prompt("more").lines()


def imported(jcr, data):
    Path("saved.jsonl").write_bytes(data)
    return jcr.json("import", "saved.jsonl")


def respaced(lines, **options):
    return b"".join(json.dumps(json.loads(line), **options).encode() + b"\n" for line in lines)


SAVED = {
    "bom": lambda lines: b"\xef\xbb\xbf" + b"".join(lines),
    "crlf": lambda lines: b"".join(lines).replace(b"\n", b"\r\n"),
    "blank lines": lambda lines: b"\n \r\n" + b"\n\t\n".join(lines) + b"\n",
    "spaces": lambda lines: respaced(lines, separators=(" , ", " : ")),
    "sorted keys": lambda lines: respaced(lines, sort_keys=True),
    "whole numbers with a point": lambda lines: re.sub(rb'(_tokens":\d+)', rb"\1.0", b"".join(lines)),
    "indented": lambda lines: respaced(lines, indent=2),
    "no last newline": lambda lines: b"".join(lines).rstrip(),
    "two records on a line": lambda lines: b"".join([lines[0].rstrip(), *lines[1:]]),
    "gzip members": lambda lines: b"".join(map(gzip.compress, lines)),
    "PowerShell": lambda lines: b"".join(lines).decode().replace("\n", "\r\n").encode("utf-16"),
    "UTF-16, big-endian": lambda lines: ("\ufeff" + b"".join(lines).decode()).encode("utf-16-be"),
    "zstd frames": lambda lines: b"".join(map(zstd.compress, lines)),
}


@each_client
@pytest.mark.parametrize("way", SAVED)
def test_the_way_a_file_is_saved_changes_nothing(jcr, new_jcr, client, way):
    clean = new_jcr()
    imported(clean, b"".join(lines_of(client)))
    report = imported(jcr, SAVED[way](lines_of(client)))
    assert (report["damaged"], report["unfinished"], report["unknown"]) == ([], [], {})
    assert jcr.rows(STEPS) == clean.rows(STEPS)
    assert jcr.rows("SELECT * FROM sessions") == clean.rows("SELECT * FROM sessions")


@each_client
@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda line: b"\0" * 500 + line, "NUL bytes"),
        (lambda line: line[:-30] + line, "cut-off"),
        (lambda line: line[:-30] + b"\n" + line, "cut-off"),
        (lambda line: b"Killed\n" + line, "not JSON"),
        (lambda line: b"42\n" + line, "not a JSON object"),
        (lambda line: b'{"type":"user","payload":7,"message":7}\n' + line, None),
    ],
)
def test_damage_is_reported_and_costs_no_whole_record(jcr, client, damage, cause):
    *lines, last = lines_of(client)
    report = imported(jcr, b"".join([*lines, damage(last)]))
    if cause:
        (found,) = report["damaged"]
        assert (found["path"], found["line"]) == ("saved.jsonl", len(lines) + 1)
        assert cause in found["cause"]
    else:
        assert len(report["damaged"]) + len(report["unknown"]) == 1
    assert jcr.rows("SELECT human_prompts, tool_calls FROM sessions") == [(2, 1)]
    jcr("verify")


@each_client
def test_a_half_written_line_waits_for_its_rest(jcr, client):
    whole = b"".join(lines_of(client))
    report = imported(jcr, whole[:-20])
    assert (report["damaged"], len(report["unfinished"])) == ([], 1)
    assert imported(jcr, whole)["damaged"] == []
    assert jcr.column("SELECT human_prompts FROM sessions") == [2]


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (rb"a\udcb2b", "a\ufffdb"),
        (rb"cut \ud83c", "cut \ufffd"),
        (rb"\ud83c\udf89 \\ud83c \ud83c", "🎉 \\ud83c \ufffd"),
        ("a\u2028b\x85c".encode(), "a\u2028b\x85c"),
        (rb"a\u0000b", "a␀b"),
        (b"caf\xe9", "caf\ufffd"),
    ],
)
def test_awkward_characters_are_no_damage(jcr, written, read):
    assert imported(jcr, Claude().prompt("TEXT").lines()[0].replace(b"TEXT", written))["damaged"] == []
    assert jcr.column("SELECT text FROM timeline") == [read]
    jcr("verify")


UNREADABLE = {
    "empty": b"",
    "not JSON": b"name,price\n",
    "not a transcript": b'{"name": "shop"}\n',
    "UTF-16 with no byte order mark": b"".join(lines_of(Claude)).decode().encode("utf-16-le"),
    "damaged or cut short": zstd.compress(b"".join(lines_of(Claude)))[:40],
    "compressed data is damaged": gzip.compress(b"".join(lines_of(Claude)))[:10] + b"\xff" * 40,
}


@pytest.mark.parametrize("cause", UNREADABLE)
def test_a_file_that_cannot_be_read_is_named_after_the_others_are_imported(jcr, cause):
    Path("bad.jsonl").write_bytes(UNREADABLE[cause])
    (error,) = jcr.json("import", "bad.jsonl", Claude().prompt("go").write(), exits=2)["errors"]
    assert error.startswith("bad.jsonl: ")
    assert cause in error
    assert jcr.column("SELECT human_prompts FROM sessions") == [1]


@pytest.mark.parametrize(("depth", "calls"), [(MAX_DEPTH - 10, 1), (MAX_DEPTH + 10, 0), (1_000_000, 0)])
def test_the_limit_on_nesting(jcr, depth, calls):
    data = b"".join(Claude().prompt("go").call("Deep", value="DEEP").prompt("more").lines())
    damaged = imported(jcr, data.replace(b'"DEEP"', b"[" * depth + b"]" * depth))["damaged"]
    assert [each["cause"] for each in damaged] == ["nested more than the limit of 256 levels"] * (1 - calls)
    assert jcr.rows("SELECT human_prompts, tool_calls FROM sessions") == [(2, calls)]
    jcr("verify")


def import_in_a_gigabyte(jcr, path):
    if sys.platform != "linux":
        pytest.skip("only Linux enforces a cap on memory")
    capped = ["sh", "-c", 'ulimit -d 1000000 && exec "$@"', "sh", *jcr.command]
    return subprocess.run([*capped, "import", path], capture_output=True, text=True)


def test_a_line_of_50_megabytes_is_read(jcr):
    path = Claude().prompt("go").run("cat big.log", "a line of output\n" * 3_000_000).write()
    done = import_in_a_gigabyte(jcr, path)
    assert done.returncode == 0, done.stderr
    assert jcr.column("SELECT size FROM timeline WHERE intent = 'tool_result'") == [51_000_000]


def test_a_line_past_the_limit_is_refused_and_those_before_it_are_kept(jcr):
    path = Codex().prompt("go").write()
    with path.open("ab") as file:
        file.truncate(32 * MAX_LINE)
    done = import_in_a_gigabyte(jcr, path)
    path.unlink()
    assert done.returncode == 2
    assert "line 5 is longer than the limit of 128 MiB" in done.stderr
    assert jcr.column("SELECT human_prompts FROM sessions") == [1]


def test_a_zstd_bomb_is_refused_before_anything_is_imported(jcr):
    bomb = zstd.compress(b"".join(lines_of(Codex))) + zstd.compress(b"\n" * (1 << 24)) * 256
    Path("bomb.jsonl.zst").write_bytes(bomb)
    done = import_in_a_gigabyte(jcr, "bomb.jsonl.zst")
    assert done.returncode == 2
    assert "more than the limit of 1,000 times its size" in done.stderr
    assert jcr.column("SELECT count(*) FROM sessions") == [0]
