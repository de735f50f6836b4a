"""Recordings of the real Gemini CLI and Copilot CLI, against what truly happened in them."""

import json
import shutil

import pytest

RECORDINGS = [
    "gemini-01-basics", "gemini-02-approval", "gemini-03-rules", "gemini-04-subagent-mcp",
    "gemini-05-resume-rewind-compress", "copilot-01-basics", "copilot-02-approval", "copilot-03-rules",
    "copilot-04-subagent-mcp", "copilot-05-resume-rewind-compact", "copilot-06-fork",
]  # fmt: skip
# For each true decider, the answers that are not false.
FAIR = {"not_needed": {"automatic", "mode"}, "rule": {"rule", "automatic"}, "mode": {"mode", "automatic"}}
VIEWS = (
    "SELECT session_id, project, title, human_prompts, compactions, removed_steps, forked_from FROM sessions",
    "SELECT session_id, agent_id, call_id, parent_call_id, input, output, outcome, decided_by, cwd FROM tool_calls",
    "SELECT session_id, model, input_tokens, output_tokens, timestamp FROM token_usage",
    "SELECT session_id, intent, text, timestamp, removed_by FROM timeline",
)


def folder_of(data, name):
    return data / "more-clients" / name / ("tmp" if name.startswith("gemini") else "session-state")


@pytest.mark.parametrize("name", RECORDINGS)
def test_calls_prompts_and_tokens_are_as_they_happened(jcr, data, name):
    truth = json.loads((folder_of(data, name).parent / "truth.json").read_bytes())
    report = jcr.json("import", folder_of(data, name))
    assert not report["unknown"] and not report["damaged"]
    calls = {each["id"]: each for each in truth["calls"] if each["call_in_transcript"]}
    found = jcr.rows("SELECT call_id, outcome, decided_by, parent_call_id IS NOT NULL, prompt_event_id FROM tool_calls")
    assert sorted(row[0] for row in found) == sorted(calls)
    for call_id, outcome, decided_by, is_subagents, prompt in found:
        call, true = calls[call_id], calls[call_id]["really_authorized_or_denied_by"]
        assert (outcome, is_subagents) == (call["outcome"], call["agent"] == "subagent") and prompt
        assert decided_by in FAIR.get(true, {true}) or (decided_by == "unknown" and not call["visible_in_transcript"])
    assert jcr.rows("SELECT sum(human_prompts), sum(compactions) FROM sessions") == [
        (truth["human_prompts"], truth["compactions"])
    ]
    # The rewind cut two replies from the file.
    replies = truth["model_replies"]["agent"] - 2 * ("note" in truth)
    tokens = jcr.rows("SELECT sum(input_tokens), sum(cache_read_tokens), sum(output_tokens) FROM token_usage")
    assert tokens == [(1000 * replies, 200 * replies, 50 * replies)]
    changed = jcr.column("SELECT DISTINCT path FROM file_changes WHERE outcome = 'ok'")
    # A script and a person's own command made these two.
    unseen = ("started.txt", "typed.txt", *(["c.txt"] if "note" in truth else []))
    assert sorted(changed) == [
        p.replace("/dev/", "/[user]/") for p in truth["files_modified"] if not p.endswith(unseen)
    ]


@pytest.mark.parametrize("name", RECORDINGS)
def test_an_import_after_every_few_lines_gives_the_same(jcr, data, tmp_path, name):
    source, live = folder_of(data, name), tmp_path / "live"
    jcr("import", source)
    whole = [sorted(jcr.rows(sql), key=repr) for sql in VIEWS]
    shutil.rmtree(jcr.folder)
    for path in sorted(source.rglob("*.jsonl")):
        (copy := live / path.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        lines = path.read_bytes().splitlines(keepends=True)
        for at in range(0, len(lines), 7):
            with copy.open("ab") as file:
                file.writelines(lines[at : at + 7])
            assert jcr.json("import", live)["rewritten"] == []
    assert [sorted(jcr.rows(sql), key=repr) for sql in VIEWS] == whole
    jcr("verify", "--recompute")


def test_what_copilot_cut_in_a_rewind_stays(jcr, data, tmp_path):
    last = folder_of(data, "copilot-05-resume-rewind-compact")
    for state in (last.parent / "snapshots" / "3-before-rewind" / last.name, last):
        (transcript,) = state.rglob("events.jsonl")
        (tmp_path / "events.jsonl").write_bytes(transcript.read_bytes())
        assert jcr.json("import", "events.jsonl")["rewritten"] == []
    assert jcr.rows("SELECT human_prompts, tool_calls, rewritten FROM sessions") == [(5, 5, 0)]
    gone = jcr.rows("SELECT intent, removed_by FROM timeline WHERE removed ORDER BY seq")
    assert gone == [(intent, "client") for intent in ("prompt", "tool_call", "tool_result", "message")]


def test_a_fork_names_its_origin_and_owns_only_its_own_turn(jcr, data):
    jcr("import", folder_of(data, "copilot-06-fork"))
    origin, fork = jcr.rows("SELECT session_id, forked_from, tool_calls FROM sessions ORDER BY started_at")
    assert (origin[1:], fork[1:]) == ((None, 2), (origin[0], 1))
