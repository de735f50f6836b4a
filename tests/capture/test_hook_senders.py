"""Other programs run the hooks in Claude Code's settings, or send payloads of the same shape."""

import json
from pathlib import Path

import pytest
from captures import configure, send, spooled

from jcr_ledger.clients.hook_payloads import sender_of
from jcr_ledger.clients.registry import all_clients, all_formats
from jcr_ledger.sources import spool
from jcr_ledger.sources.spool_lines import encode, stamped

ID, TIME = "0b5e7c1a-3f42-4d69-9a8e-51c2d7f6e403", "2026-03-01T10:00:00.000Z"


def call(transcript, number=0, **fields):
    common = {"session_id": ID, "transcript_path": transcript, "cwd": "/srv/shop", "hook_event_name": "PreToolUse"}
    tool = {"tool_name": "Bash", "tool_input": {"command": f"echo {number}"}, "tool_use_id": f"toolu_{number:024}"}
    return {**common, **tool, **fields}


CLAUDE = call(f"/home/ann/.claude/projects/-srv-shop/{ID}.jsonl", 1, permission_mode="default")
OTHERS = {
    "Cursor": call(None, hook_event_name="preToolUse", cursor_version="2.4.7", conversation_id=ID),
    "Cursor, with a transcript": call(f"/home/ann/.cursor/projects/shop/agent-transcripts/{ID}/{ID}.jsonl"),
    "VS Code": call(f"C:\\Code\\workspaceStorage\\1f\\GitHub.copilot-chat\\transcripts\\{ID}.jsonl", timestamp=TIME),
    "VS Code, with no transcript": call(None, timestamp=TIME),
    "Copilot CLI": call(f"/srv/copilot/session-state/{ID}/events.jsonl", timestamp=TIME),
    "Gemini CLI": call(
        "/home/ann/.gemini/tmp/shop/chats/session-1.jsonl", hook_event_name="BeforeTool", timestamp=TIME
    ),
    "a bare payload": {"session_id": ID, "cwd": "/srv", "hook_event_name": "PreToolUse", "tool_use_id": f"call_{ID}"},
    "no transcript and no turn": call(None, permission_mode="default"),
    "a look-alike": call(f"/home/ann/.other/projects/shop/chats/{ID}.jsonl", permission_mode="default"),
}
each_other = pytest.mark.parametrize("payload", OTHERS.values(), ids=OTHERS)


@pytest.mark.parametrize(
    ("payload", "format_name"),
    [
        (CLAUDE, "claude-hooks"),
        (call(f"D:\\.config\\projects\\C--shop\\{ID}.jsonl", turn_id="t", timestamp=TIME), "claude-hooks"),
        (call("/home/ann/.claude/projects/-srv-shop/earlier.jsonl"), "claude-hooks"),
        (call(f"/home/ann/.codex/sessions/2026/03/01/rollout-2026-03-01T10-00-00-{ID}.jsonl"), "codex-hooks"),
        (call(None, turn_id="t", permission_mode="default"), "codex-hooks"),
    ],
)
def test_a_clients_payload_is_claimed_by_it_alone(payload, format_name):
    assert [each.hooks.format for each in all_clients() if each.hooks and each.hooks.sent(payload)] == [format_name]
    assert format_name in all_formats()


def test_the_real_clients_payloads_are_told_apart(data):
    expected = {"claude": "claude-hooks", "codex": "codex-hooks"}
    logs = [*data.glob("recordings/*/hooks.jsonl"), *data.glob("more-clients/**/hooks.jsonl")]
    assert logs
    for log in logs:
        formats = {(hooks := sender_of(json.loads(line))) and hooks.format for line in log.read_bytes().splitlines()}
        assert formats <= {expected.get(log.parent.name.partition("-")[0])}, log


@each_other
def test_the_hook_passes_over_another_programs_payload(jcr, payload):
    send(jcr, payload)
    assert spooled(jcr) == b""


@each_other
def test_a_log_of_several_programs_gives_only_the_clients_own_calls(jcr, payload):
    Path("hooks.jsonl").write_text("".join(json.dumps(each) + "\n" for each in (CLAUDE, payload)))
    jcr("import", "hooks.jsonl")
    assert jcr.rows("SELECT client, input FROM tool_calls") == [("claude-code", '{"command":"echo 1"}')]


@each_other
def test_what_the_first_release_spooled_as_claude_codes_is_not_read_as_that(jcr, payload):
    spool.append(jcr.places.spool, "claude-hooks", ID, encode(stamped(payload, 0)) + b"\n")
    jcr("import")
    assert jcr.column("SELECT client FROM sessions") in ([], ["unknown"]) and not jcr.rows("SELECT * FROM tool_calls")
    assert jcr.column("SELECT client FROM versions") == ["unknown"]


def test_a_payload_stays_its_clients_when_the_policy_keeps_little_of_it(jcr):
    configure(jcr, "evidence = 'digest-only'\n")
    send(jcr, call(f"/srv/rollout-{ID}.jsonl"))
    jcr("import")
    assert jcr.column("SELECT client FROM tool_calls UNION SELECT client FROM versions") == ["codex"]
