import csv
import io
from pathlib import Path

import pytest
from histories import shop, write_shop
from transcripts import Claude

MAIN, _, FORK, CODEX = shop()


@pytest.fixture
def jcr(jcr):
    jcr("import", write_shop())
    return jcr


def test_list_is_newest_first_and_filters(jcr):
    assert [each["session_id"] for each in jcr.json("list")] == [CODEX.id, FORK.id, MAIN.id]
    assert [each["session_id"] for each in jcr.json("list", "--client", "claude-code", "-n", 1)] == [FORK.id]
    assert "No session matches" in jcr("list", "--project", "elsewhere").stderr
    assert MAIN.id[:8] in jcr("list").stdout


def test_replay_nests_subagents_and_shows_outcome_and_decider(jcr):
    lines = jcr("replay", MAIN.id[:8]).stdout.splitlines()
    (push,), (inner,) = ([line for line in lines if words in line] for words in ("git push", "grep -r"))
    assert "denied" in push and "human" in push
    assert "│" in inner and "│" not in push


def test_replay_as_json_has_the_jep_keys(jcr):
    replay = jcr.json("replay", "last")
    assert replay.keys() >= {
        "session_id",
        "timeline",
        "lineage_graph",
        "delegation_chains",
        "tool_flow",
        "verification",
    }
    assert replay["session_id"] == CODEX.id and replay["verification"]["valid"]


def test_a_file_is_replayed_without_being_stored(new_jcr):
    jcr = new_jcr()
    assert "git push" in jcr("replay", MAIN.write()).stdout
    assert not list(jcr.folder.iterdir())


def test_an_unknown_session_says_what_to_do(jcr):
    assert "jcr-ledger list" in jcr("replay", "nothing", exits=2).stderr
    assert "no such file" in jcr("replay", "gone.jsonl", exits=2).stderr


@pytest.mark.parametrize(
    "sql",
    ["DELETE FROM summary_calls", "ATTACH 'other.db' AS other", "VACUUM INTO 'other.db'", "PRAGMA user_version=9"],
)
def test_query_only_reads(jcr, sql):
    assert "only reads" in jcr("query", sql, exits=2).stderr
    assert not Path("other.db").exists()


def test_query_prints_a_table_csv_or_json(jcr):
    sql = ("query", "SELECT tool, exit_code FROM tool_calls WHERE client = :client", "-p", "client", "codex")
    assert jcr(*sql).stdout.split() == ["tool", "exit_code", "exec_command", "1"]
    assert jcr(*sql, "--csv").stdout == "tool,exit_code\nexec_command,1\n"
    assert jcr.json(*sql) == [{"tool": "exec_command", "exit_code": 1}]
    assert "no such column" in jcr("query", "SELECT nothing_here FROM sessions", exits=2).stderr


def test_formulas_stay_text_in_csv(jcr):
    jcr("import", Claude("formula").prompt("=HYPERLINK(1)").write())
    rows = list(csv.reader(io.StringIO(jcr("query", "SELECT title FROM sessions", "--csv").stdout)))
    assert ["'=HYPERLINK(1)"] in rows


def test_escape_sequences_never_reach_the_terminal(new_jcr):
    hostile = "a\x1b]0;title\x07\x1b[2J\x9b31m\u202e"
    session = Claude(cwd=hostile).prompt(hostile).call(hostile, file_path=hostile).result(hostile, is_error=True)
    session.call("Write", file_path=hostile).result().run(f"rm -rf '{hostile}'").say(hostile)
    jcr, path = new_jcr(), session.write()
    jcr("import", path)
    del session.records[:3]
    session.write()
    for command in (
        ["import", path], ["list"], ["replay", "last", "--full"], ["diff", "last"], ["versions", "last"],
        ["query", "SELECT * FROM timeline"], ["query", "SELECT * FROM timeline", "--csv"], ["search", "title"],
        ["audit", "last"], ["why", session.last_call], ["erase", "last", "--yes"],
    ):  # fmt: skip
        # A real process, because click's test runner strips escape sequences itself.
        printed = "".join(jcr.start(*command, encoding="utf-8").communicate())
        assert "Traceback" not in printed and "No such command" not in printed
        assert not set(printed) & set("\x1b\x07\x9b\u202e"), command
