"""Ledgers written by the first release, which every later one must open whole. Never write them afresh.

The small one holds the example sessions, a rewrite, a new reading, two erasures, a key handover, an audit and
declared events. `format_1` has the wide one.
"""

import json
import shutil
from collections import Counter

import pytest
from format_1 import (
    ERASED_VALUE,
    SESSIONS,
    VIEWS,
    WIDE,
    assert_views_as_released,
    copy_transcripts,
    install_backup,
    install_pinned,
    released_rows,
)
from histories import stored_bytes
from transcripts import Claude

SMALL = WIDE.parent
# The columns of the small ledger's views.json.
SMALL_COLUMNS = {
    "sessions": "session_id, client, project, title, started_at, ended_at, human_prompts, tool_calls, compactions",
    "timeline": "session_id, agent_id, intent, actor, timestamp, tool, text, outcome, decided_by, copied_from, removed",
    "tool_calls": "session_id, agent_id, call_id, parent_call_id, tool, input, outcome, decided_by, basis, ended_at",
    "file_changes": "session_id, call_id, path, change, outcome",
    "token_usage": "session_id, model, input_tokens, output_tokens, cache_read_tokens",
    "agents": "session_id, agent_id, parent_call_id",
}


@pytest.fixture
def small(jcr):
    jcr.folder.mkdir()
    shutil.copy(SMALL / "ledger.db", jcr.ledger)
    return jcr


def test_the_small_ledger_verifies_against_its_key_and_checkpoints(small):
    checkpoints = ["--checkpoint", SMALL / "earlier.checkpoint", "--checkpoint", SMALL / "ledger.checkpoint"]
    report = small.json("verify", *checkpoints, "--keyring", SMALL / "ledger.vkey")
    assert report["verdict"] == "anchored" and {each["kind"] for each in report["erasures"]} == {"session", "value"}


def test_the_small_ledgers_views_show_what_they_did(small):
    for view, rows in json.loads((SMALL / "views.json").read_bytes()).items():
        shown = small.json("query", f"SELECT {SMALL_COLUMNS[view]} FROM {view}")
        assert len(shown) == len(rows), view
        released = [dict(zip(SMALL_COLUMNS[view].split(", "), row, strict=True)) for row in rows]
        for row in released:
            if row.get("decided_by") == "unknown" or (row.get("basis") or "").startswith("inferred:"):
                # A later release may infer more.
                row.pop("decided_by")
                row.pop("basis", None)
        for row in sorted(released, key=len, reverse=True):
            same = [each for each in shown if row.items() <= each.items()]
            assert same, (view, row)
            shown.remove(same[0])


def test_the_small_ledger_can_be_written_to(small):
    small("trust", "--yes")
    small("import", Claude().prompt("Hello").write())
    small("reread")
    small("verify", "--checkpoint", SMALL / "ledger.checkpoint")


def test_the_wide_ledger_verifies_against_its_pin_and_a_checkpoint_of_its_old_key(jcr):
    report = install_pinned(jcr).json("verify", "--checkpoint", WIDE / "earlier.checkpoint")
    assert report["verdict"] == "anchored"
    erased = {session for name, session in SESSIONS.items() if name.startswith("erased")}
    assert {each["session_id"] for each in report["erasures"]} == erased


def test_the_backup_verifies_only_against_its_own_key_and_checkpoint(jcr):
    install_backup(jcr)("verify", exits=3)
    jcr("verify", "--keyring", jcr.folder / "ledger.vkey", "--checkpoint", jcr.folder / "ledger.checkpoint")


@pytest.mark.parametrize("install", [install_pinned, install_backup])
def test_every_view_shows_what_it_did(jcr, install):
    assert_views_as_released(install(jcr))


@pytest.mark.parametrize(
    ("view", "column"),
    [("tool_calls", "outcome"), ("tool_calls", "decided_by"), ("file_changes", "path"), ("risky_actions", "risk")],
)
def test_the_comparison_notices_a_changed_fact(jcr, monkeypatch, view, column):
    first, *rest = released_rows(view)
    monkeypatch.setitem(VIEWS[view], "rows", [list(row.values()) for row in (first | {column: "other"}, *rest)])
    with pytest.raises(AssertionError, match=f"^{view} lost"):
        assert_views_as_released(install_pinned(jcr))


def test_every_session_replays(jcr):
    install_pinned(jcr)
    for session in SESSIONS.values():
        jcr("replay", session)
    assert "Ship the new menu" in jcr("replay", SESSIONS["main"]).stdout


@pytest.mark.parametrize("name", ["call.tlog-proof", "main.jcrpack", "main.archive.jsonl"])
def test_what_was_handed_out_verifies(jcr, name):
    assert jcr.json("verify", WIDE / name, "--keyring", WIDE / "public.json")["verdict"] == "anchored"


def test_importing_the_same_transcripts_again_adds_no_call_and_brings_nothing_back(jcr):
    install_pinned(jcr)("import", copy_transcripts() / "redacted")
    released = [
        (row["session_id"], row["call_id"], row["input"], row["outcome"]) for row in released_rows("tool_calls")
    ]
    assert Counter(jcr.rows("SELECT session_id, call_id, input, outcome FROM tool_calls")) == Counter(released)
    assert ERASED_VALUE.encode() not in stored_bytes(jcr)
    jcr("verify", "--checkpoint", WIDE / "backup" / "ledger.checkpoint")


@pytest.mark.parametrize("name", ["main", "erased-partly"])
def test_a_session_goes_on_growing(jcr, name):
    more = Claude("more").prompt("One more thing").run("touch more.txt")
    more.records = [{**each, "sessionId": SESSIONS[name]} for each in more.records]
    path = copy_transcripts() / "redacted" / f"{SESSIONS[name]}.jsonl"
    path.write_bytes(path.read_bytes() + b"".join(more.lines()))
    assert install_pinned(jcr).json("import", path)["files"]["grown"] == 1
    assert jcr.column("SELECT session_id FROM file_changes WHERE path = '/srv/shop/more.txt'") == [SESSIONS[name]]
    jcr("verify", "--checkpoint", WIDE / "backup" / "ledger.checkpoint")
