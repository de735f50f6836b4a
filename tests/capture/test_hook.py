"""The `hook` command and the spool."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from captures import AWS_KEY, configure, eventually, payload, send, spooled
from hypothesis import given, settings
from hypothesis import strategies as st
from transcripts import Claude, Codex

from jcr_ledger.capture import hook
from jcr_ledger.clients.hook_payloads import known_hooks
from jcr_ledger.clients.registry import all_clients
from jcr_ledger.importer import tasks
from jcr_ledger.privacy.redactor import Redactor
from jcr_ledger.sources import spool
from jcr_ledger.sources.settings import load_privacy
from jcr_ledger.trust.keys import Keys


def run_hook(jcr, data, *options):
    with jcr.start("hook", *options, stdin=subprocess.PIPE, text=False) as process:
        printed = process.communicate(data if isinstance(data, bytes) else json.dumps(data).encode(), timeout=60)
    assert (process.returncode, *printed) == (0, b"", b"")


def announce(command="ls", number=0, **fields):
    call = f"toolu_{number:024}"
    return payload(Claude(), "PreToolUse", call=call, tool_input={"command": command}, **fields)


def loaded_by(*arguments):
    command = [sys.executable, "-X", "importtime", *arguments]
    report = subprocess.run(command, input=json.dumps(announce()), capture_output=True, text=True).stderr
    return {line.rpartition("|")[2].strip() for line in report.splitlines()}


def calls(jcr):
    return jcr.column("SELECT count(*) FROM tool_calls")[0]


def test_it_spools_a_payload_and_leaves_the_ledger_alone(jcr):
    run_hook(jcr, b"\xef\xbb\xbf" + json.dumps(announce(), indent=2).replace("\n", "\r\n").encode())
    assert json.loads(spooled(jcr)).items() >= announce().items()
    assert not jcr.ledger.exists()
    if sys.platform != "win32":
        assert {path.stat().st_mode & 0o077 for path in (jcr.places.spool, *jcr.places.spool.iterdir())} == {0}


@pytest.mark.parametrize("data", [b"", b"\xff\xfe{", b"[]", b'{"session_id": 1}', b"[" * 100_000], ids=range(5))
def test_whatever_it_is_given_it_is_silent_and_succeeds(jcr, data):
    run_hook(jcr, data)
    assert spooled(jcr) == b""


def test_it_is_silent_and_succeeds_when_it_cannot_write(jcr):
    jcr.folder.write_text("a file where the folder should be")
    run_hook(jcr, announce())


@pytest.mark.parametrize("config", [None, "[redaction]\npatterns = ['ORDER-\\d+']\n"])
def test_it_loads_nothing_heavy(jcr, config):
    if config:
        configure(jcr, config)
    send(jcr, announce())
    # What is installed beside us may load modules whenever Python starts.
    loaded = loaded_by("-m", "jcr_ledger", "hook") - loaded_by("-c", "pass")
    assert "re2" in loaded and spooled(jcr).count(b"\n") == 2
    assert not loaded & {"click", "sqlite3", "cryptography", "dataclasses", "filelock", "msgspec", "subprocess"}
    assert not loaded & {"pathlib", "typing", "tomllib", "jcr_ledger.privacy.text_scanner", "jcr_ledger.privacy.web"}


def test_it_finds_the_hooks_of_every_client():
    assert list(known_hooks()) == [client.hooks for client in all_clients() if client.hooks]


def test_it_follows_each_change_of_the_config_file(jcr):
    def is_hidden(text):
        send(jcr, announce(text))
        return text.encode() not in spooled(jcr).splitlines()[-1]

    for word, other in (("ACME", "OMNI"), ("OMNI", "ACME")):
        configure(jcr, f"[redaction]\npatterns = ['{word}']\n")
        os.utime(jcr.places.config, (0, 0))
        assert is_hidden(word) and is_hidden(word) and not is_hidden(other)
    (note,) = jcr.places.state.iterdir()
    note.write_text("[")
    assert is_hidden("OMNI")
    jcr.places.config.unlink()
    assert not is_hidden("OMNI") and not note.exists()


def test_a_session_id_cannot_choose_the_file(jcr):
    send(jcr, announce(session_id="../../elsewhere"))
    jcr("import")
    assert calls(jcr) == 1 and not list(jcr.folder.parent.rglob("*elsewhere*"))


def test_secrets_and_own_patterns_never_reach_the_spool(jcr):
    configure(jcr, "[redaction]\npatterns = ['ORDER-\\d+']\n")
    send(jcr, announce(f"refund ORDER-1234 --key {AWS_KEY} > /home/alice/log"))
    assert not any(text in spooled(jcr).decode() for text in (AWS_KEY, "ORDER-1234", "alice"))
    command = json.loads(spooled(jcr))["tool_input"]["command"]
    jcr("import")
    assert json.loads(jcr.column("SELECT input FROM tool_calls")[0]) == {"command": command}
    found = dict(jcr.rows("SELECT kind, placeholder FROM secrets"))
    assert len(found) == 2 and all(placeholder in command for placeholder in found.values())


def test_with_a_faulty_config_file_nothing_is_written(jcr):
    configure(jcr, "[redaction]\npatterns = ['(']\n")
    run_hook(jcr, announce())
    assert spooled(jcr) == b""


@pytest.mark.parametrize(("policy", "keeps_start"), [("digest-only", False), ("digest-preview", True)])
def test_the_evidence_policy_limits_the_spool_yet_facts_survive(jcr, policy, keeps_start):
    configure(jcr, f"evidence = '{policy}'\n")
    text = "opening " + "x" * 200 + " closing"
    live = Claude().prompt("go").call("Bash", command=text).result()
    send(
        jcr,
        payload(live, "UserPromptSubmit", prompt=text),
        payload(live, "PreToolUse", tool_input={"command": text}, permission_mode="plan"),
        payload(live, "PermissionRequest", tool_input={"command": text}),
        payload(live, "PostToolUse", tool_input={"command": text + "!"}, tool_response={"stdout": text}),
    )
    assert (b"opening" in spooled(jcr)) == keeps_start
    assert b"closing" not in spooled(jcr) and b"/srv/shop" not in spooled(jcr)
    jcr("import", live.write())
    assert jcr.rows("SELECT permission_mode, approval_asked, input_seq <> seq FROM tool_calls") == [("plan", 1, 1)]


_PIECES = (
    AWS_KEY, "password=", "hunter2!x9", "Authorization: Bearer ", "abc123def456ghi789", "ann@example.com", "--token ",
    "/home/ann", "C:\\Users\\Ann Lee\\", "https://ann:", "@db.example.com/", "+1 415 555 0134", "ORDER-77", "user",
    '"', "'", " ", "\n", "\\", "\ud83c", "\u2028", "\0", '"api_key": "',
)  # fmt: skip


@settings(max_examples=150)
@given(st.lists(st.sampled_from(_PIECES), max_size=8).map("".join))
def test_spooled_lines_come_through_a_second_redaction_unchanged(new_jcr, text):
    jcr = new_jcr()
    configure(jcr, "[redaction]\npatterns = ['ORDER-\\d+', 'user']\n")
    send(jcr, announce(text))
    again = Redactor(Keys.load(jcr.places.trust).privacy, load_privacy(jcr.places.config))
    assert again.redact(spooled(jcr))[0] == spooled(jcr)
    assert json.loads(spooled(jcr))["tool_name"] == "Bash"


def test_concurrent_hooks_and_imports_lose_and_mix_nothing(jcr):
    with ThreadPoolExecutor(8) as pool:
        hooks = [pool.submit(run_hook, jcr, announce(f"echo {'ab ' * 50_000}", number)) for number in range(24)]
        while not all(each.done() for each in hooks):
            jcr("import")
    assert [each.exception() for each in hooks] == [None] * 24
    jcr("import")
    assert calls(jcr) == 24 and spooled(jcr) == b""
    assert jcr.rows("SELECT count(DISTINCT source_id), max(version), max(lines), max(damaged) FROM versions") == [
        (1, 1, 24, 0)
    ]


def test_a_part_that_outlived_its_import_is_not_counted_again(jcr):
    send(jcr, announce("ls", 1), announce("pwd", 2))
    (part,) = spool.seal(jcr.places.spool)
    content = part.path.read_bytes()
    jcr("import")
    send(jcr, announce("id", 3))
    part.path.write_bytes(content)
    assert jcr.json("import")["rewritten"] == []
    assert jcr.column("SELECT max(lines) FROM versions") == [3] and spooled(jcr) == b""


def test_a_part_that_was_half_imported_is_finished(jcr, monkeypatch):
    monkeypatch.setattr(tasks, "CHUNK_BYTES", 1)
    send(jcr, *(announce("ls", number) for number in range(4)))
    (part,) = spool.seal(jcr.places.spool)
    lines = part.path.read_bytes().splitlines(keepends=True)
    part.path.write_bytes(b"".join(lines[:2]))
    jcr("import")
    part.path.write_bytes(b"".join(lines))
    jcr("import")
    assert jcr.column("SELECT max(lines) FROM versions") == [4] and calls(jcr) == 4
    assert jcr.json("verify")["verdict"] == "anchored"


@pytest.mark.parametrize("imported_between", [False, True])
def test_a_killed_writers_half_line_costs_no_other(jcr, imported_between):
    send(jcr, announce("ls", 1))
    (path,) = jcr.places.spool.glob("*.jsonl")
    path.write_bytes(path.read_bytes()[:50])
    if imported_between:
        jcr("import")
    send(jcr, announce("pwd", 2))
    jcr("import")
    assert jcr.column("SELECT input FROM tool_calls") == ['{"command":"pwd"}']
    assert jcr.column("SELECT line FROM damaged_lines") == [1] and spooled(jcr) == b""


def test_half_lines_that_are_alike_cost_no_other(jcr):
    for number in range(3):
        spool.append(jcr.places.spool, "claude-hooks", Claude().id, b'{"session_id":')
        send(jcr, announce("echo " + "x" * number, number))
        jcr("import")
    assert calls(jcr) == 3


def test_a_refused_import_keeps_the_spool(jcr):
    jcr("import", Claude().prompt("go").write())
    send(jcr, announce())
    jcr.ledger.unlink()
    jcr("import", exits=2)
    assert spooled(jcr).count(b"\n") == 1


def test_compaction_waits_for_an_import(jcr):
    live = Claude().prompt("go").run("ls")
    run_hook(jcr, {"session_id": live.id, "transcript_path": str(live.write()), "hook_event_name": "PreCompact"})
    assert calls(jcr) == 1 and spooled(jcr) == b""


def test_a_sessions_end_starts_an_import_into_the_named_ledger(jcr, tmp_path):
    live, jcr.ledger = Codex().prompt("go").run("ls"), tmp_path / "other.db"
    (tmp_path / "json.py").write_text("raise SystemExit('a file in the project was run')")
    jcr.command = (sys.executable, "-P", "-m", "jcr_ledger")
    ended = {"session_id": live.id, "transcript_path": str(live.write()), "hook_event_name": "SessionEnd"}
    run_hook(jcr, ended, "--ledger", jcr.ledger)
    eventually(lambda: jcr.column("SELECT DISTINCT format FROM versions ORDER BY 1") == ["codex", "codex-hooks"])
    assert calls(jcr) == 1


def test_at_a_sessions_end_a_locked_spool_is_not_waited_for(jcr, monkeypatch):
    send(jcr, announce())
    started, naps = [], []
    monkeypatch.setattr(hook, "_start_import", lambda *arguments: started.append(arguments))
    monkeypatch.setattr(spool, "time", SimpleNamespace(monotonic=lambda: sum(naps), sleep=naps.append))
    with spool._locked(jcr.places.spool), pytest.raises(TimeoutError):
        send(jcr, announce(hook_event_name="SessionEnd"))
    assert started and sum(naps) < 0.5


def test_erasing_a_value_takes_it_out_of_the_spool_too(jcr):
    jcr("import", Claude("other").prompt("go").write())
    send(jcr, announce("echo plum-pudding"))
    jcr("erase", "--value", "-", "--yes", input="plum-pudding\n")
    assert not [path for path in jcr.folder.rglob("*") if path.is_file() and b"plum-pudding" in path.read_bytes()]
    send(jcr, announce("echo plum-pudding again", 1))
    assert jcr.json("import")["rewritten"] == []
    inputs = jcr.column("SELECT input FROM tool_calls")
    assert len(inputs) == 2 and all("echo" in each and "plum" not in each for each in inputs)
    assert jcr.json("verify")["verdict"] == "anchored"


def test_an_erased_session_goes_on_being_recorded(jcr):
    send(jcr, announce("echo plum-pudding"))
    jcr("import")
    send(jcr, announce("echo plum-pudding", 1))
    jcr("erase", Claude().id, "--yes")
    assert spooled(jcr) == b""
    send(jcr, announce("ls", 2))
    jcr("import")
    assert jcr.column("SELECT input FROM tool_calls ORDER BY call_id") == [None, None, '{"command":"ls"}']
    assert jcr.json("verify")["verdict"] == "anchored"
