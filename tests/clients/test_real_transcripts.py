"""The public corpus, and recordings of the real clients beside what truly happened in them."""

import json

# A vaguer name than the truth is no fault. A wrong one is.
ALSO_FAIR = {
    "human": {"human_or_hook"},
    "hook": {"human_or_hook"},
    "rule": {"automatic"},
    "mode": {"automatic"},
    "not_needed": {"automatic", "mode"},
}


def test_every_recorded_call_has_its_true_outcome_and_no_wrong_decider(data, new_jcr):
    named = []
    for path in sorted((data / "recordings").glob("*/truth.json")):
        truth, jcr = json.loads(path.read_bytes()), new_jcr()
        sources = [path.with_name(name) for name in ("projects", "sessions", "archived_sessions", "exchange.jsonl")]
        report = jcr.json("import", *(source for source in sources if source.exists()))
        assert (report["damaged"], report["unknown"]) == ([], {}), path
        (prompts,) = jcr.column("SELECT total(human_prompts) FROM sessions")
        assert prompts == truth.get("human_prompts", prompts), path
        for call in truth["calls"]:
            if call.get("call_in_transcript", True) and call["visible_in_transcript"]:
                rows = jcr.rows("SELECT outcome, decided_by FROM tool_calls WHERE call_id = ?", str(call["id"]))
                decider = call["really_authorized_or_denied_by"]
                assert [outcome for outcome, _ in rows] == [call["outcome"]], (path, call)
                assert rows[0][1] in {decider, "unknown", *ALSO_FAIR.get(decider, ())}, (path, call)
                if truth["client"] != "mcp":
                    named.append(rows[0][1])
    assert len(named) > 100
    assert named.count("unknown") < len(named) / 10


def test_a_capture_reads_the_same_without_its_directions(data, new_jcr):
    for name in ("mcp-everything", "mcp-filesystem"):
        found = []
        for file in ("exchange.jsonl", "raw.jsonl"):
            jcr = new_jcr()
            jcr("import", data / "recordings" / name / file)
            found.append(jcr.rows("SELECT call_id, tool, outcome, output FROM tool_calls ORDER BY seq"))
        assert found[0] == found[1] != []


def test_the_corpus_holds_each_call_and_each_token_once(corpus):
    assert corpus.column("SELECT call_id FROM tool_calls GROUP BY 1 HAVING count(call_id) > 1") == []
    assert corpus.column("SELECT count(*) FROM tool_calls WHERE client = 'claude-code'") == [3158]
    assert corpus.column("SELECT sum(output_tokens) FROM token_usage WHERE client = 'claude-code'") == [1_436_994]
    assert corpus.column("SELECT sum(unknown + damaged) FROM snapshots") == [0]


def test_no_envelope_in_the_corpus_passes_for_a_prompt(corpus):
    assert corpus.column("SELECT text FROM timeline WHERE intent = 'prompt' AND text GLOB '<[a-z]*'") == []
