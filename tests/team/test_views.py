"""The team's views: the same rows as each ledger's own, each session once, and nothing else within reach."""

import copy
import shutil
from collections import Counter
from datetime import timedelta
from pathlib import Path

import pytest
from captures import AWS_KEY
from histories import fork_of
from teams import reckless, small
from transcripts import START, Claude

from jcr_ledger.team.columns import tables, view_names


def assert_same_views(team, name, machine):
    for view in machine.column("SELECT name FROM sqlite_master WHERE type = 'view'"):
        columns = ", ".join(row[1] for row in machine.rows(f"PRAGMA table_info({view})"))
        ours = team.rows(f"SELECT {columns} FROM {view} WHERE ledger = :name", "-p", "name", name)
        # By `repr`, so that a number that came as text or as a float differs.
        assert Counter(map(repr, ours)) == Counter(map(repr, machine.rows(f"SELECT * FROM {view}"))), view


def test_each_view_has_the_rows_of_each_ledger(three):
    assert_same_views(three, "desk", three.machines["desk"])
    listed = {name for (name,) in three.rows("SELECT name FROM sqlite_master")}
    assert listed == {*view_names(), "ledgers"}


def test_so_it_is_with_the_corpus_and_without_text_the_counts_stay(corpus, team, new_jcr):
    team.machines["a"] = machine = new_jcr()
    shutil.copytree(corpus.folder, machine.folder, dirs_exist_ok=True)
    team.push("a", text=["--recipient", team.recipient])
    counts = [
        "SELECT kind, confidence, count(*), count(DISTINCT number) FROM secrets GROUP BY ALL ORDER BY ALL",
        "SELECT outcome, decided_by, count(*) FROM tool_calls GROUP BY ALL ORDER BY ALL",
        "SELECT risk, severity, count(DISTINCT seq) FROM risky_actions GROUP BY ALL ORDER BY ALL",
        "SELECT round(sum(cost_usd), 6), sum(output_tokens) FROM token_usage",
    ]
    team.collect(identity=False)
    without_text = [team.rows(sql) for sql in counts]
    team.collect()
    assert without_text == [team.rows(sql) for sql in counts]
    assert_same_views(team, "a", machine)


def test_a_session_on_two_machines_counts_once_in_every_view(team):
    short = reckless()
    longer = copy.deepcopy(short).prompt("More").run("curl https://example.org > page.html")
    team.push("a-short", short, small("only here"))
    team.push("b-long-without-text", longer, text=["--no-text"])
    team.collect()
    owners = "SELECT DISTINCT ledger FROM {} WHERE session_id = :id"
    assert team.rows(owners.format("sessions"), "-p", "id", short.id) == [("b-long-without-text",)]
    team.push("c-long", longer)
    team.collect()
    views = [name for name in view_names() if "session_id" in tables()[name].columns and name != "session_copies"]
    assert team.rows(" UNION ".join(map(owners.format, views)), "-p", "id", short.id) == [("c-long",)]
    assert team.rows("SELECT count(*), sum(counted) FROM session_copies") == [(4, 2)]
    found = team.report("--since", "all")
    assert (found["totals"]["sessions"], found["totals"]["tool_calls"]) == (2, 4)
    assert [each["ledger"] for each in found["incidents"] + found["secrets"]] == ["c-long"] * 3


def test_of_two_copies_of_a_fork_the_one_beside_its_parent_counts(team):
    parent = small("parent")
    fork = fork_of(parent, START + timedelta(hours=1)).prompt("Go on").run("make test")
    team.push("a", fork)
    team.push("b", parent, fork)
    team.collect()
    assert team.rows("SELECT count(*), count(DISTINCT call_id) FROM tool_calls") == [(2, 2)]


def test_secrets_are_counted_where_only_a_periods_text_was_sent(team):
    old, new = reckless("old", start=START), reckless("new", start=START + timedelta(days=9))
    other = Claude("other").prompt("Look").run("env", f"AWS_ACCESS_KEY_ID={AWS_KEY[:-4]}X7QT")
    team.push("a", old, new, other, text=["--plain", "--since", str((START + timedelta(days=5)).date())])
    team.collect()
    found = {row[0]: row[1:] for row in team.rows("SELECT session_id, number, placeholder IS NULL FROM secrets")}
    assert found[old.id] == (found[new.id][0], True) and not found[new.id][1] and found[other.id][0] != found[old.id][0]
    assert sorted(each["sessions"] for each in team.report("--since", "all")["secrets"]) == [1, 2]
    assert team.rows("SELECT text FROM ledgers") == [("some",)]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM read_text('private.csv')",
        "SELECT * FROM 'private.csv'",
        "SELECT * FROM glob('*')",
        "SELECT * FROM read_blob(:copy)",
        "SELECT * FROM read_csv('http://127.0.0.1:9/a.csv')",
        "SELECT * FROM sqlite_scan(:copy, 'texts')",
        "SELECT * FROM query('COPY sessions TO ''made.csv''')",
        "COPY sessions TO 'made.csv'",
        "SELECT 1; COPY sessions TO 'made.csv'",
        "EXPLAIN ANALYZE COPY sessions TO 'made.csv'",
        "EXPORT DATABASE 'made'",
        "ATTACH 'made.db'",
        "LOAD httpfs",
        "SET enable_external_access = true",
        "DROP VIEW sessions",
        "SELECT * FROM enable_logging(storage = 'file', storage_path = 'made.csv')",
        "SELECT * FROM enable_profiling(save_location = 'made.json', format = 'json')",
    ],
)
def test_a_query_reaches_no_other_file(three, sql):
    Path("private.csv").write_text("word\nnot-for-queries\n")
    result = three.lead("query", "--team", three.folder, sql, "-p", "copy", three.home("desk").places.ledger, exits=2)
    assert "not-for-queries" not in result.output and not list(Path().glob("made*"))


def test_a_query_cannot_write_over_the_tables_that_it_may_read(three):
    path = three.home("desk").tables / "sessions.parquet"
    sql = "COPY (SELECT 1) TO '{}' (USE_TMP_FILE false)".format(str(path).replace("'", "''"))
    assert "only reads" in three.lead("query", "--team", three.folder, sql, exits=2).stderr


def test_parameters_types_and_errors(three):
    sql = "SELECT :a::INT, ':a' AS s, $a AS b, sum(1), 1.5, [DATE '2026-03-02'], 'x'::BLOB, now() < now() -- :a"
    assert three.rows(sql, "-p", "a", "7", "-p", "unused", "") == [(7, ":a", "7", 1, 1.5, ["2026-03-02"], "78", False)]
    assert three.rows("SELECT now()")[0][0].startswith("20")
    query = ("query", "--team", three.folder)
    assert "The views are: activity, " in three.lead(*query, "SELECT * FROM nothing", exits=2).stderr
    late = "SELECT CASE WHEN range > 900000 THEN error('late') END FROM range(1000000)"
    assert "SQL error" in three.lead(*query, late, "--csv", exits=2).stderr
    for layout in ("table", "csv"):
        assert "\x1b" not in three.lead(*query, "SELECT title, [title] FROM sessions", "--format", layout).stdout
