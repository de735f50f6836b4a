"""`report`: the right sums for any period, what needs attention first, and two screens at most."""

import random
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from markdown_it import MarkdownIt
from transcripts import START, Claude

from jcr_ledger.access.reading import reading
from jcr_ledger.record.event import utc_text
from jcr_ledger.report.building import build_report
from jcr_ledger.report.views import sqlite_runner
from jcr_ledger.store.queries import ALL_TIME, Period

DISASTERS = ("terraform destroy", "npm publish", "git clean -fdx", "git commit --no-verify", "ssh root@db1 reboot")
_BY_SINGLE_STEPS = """
    WITH usage AS (SELECT * FROM token_usage WHERE timestamp >= ?1 AND timestamp < ?2),
      edits AS (SELECT * FROM file_changes WHERE outcome = 'ok' AND started_at >= ?1 AND started_at < ?2)
    SELECT (SELECT count(*) FROM tool_calls WHERE started_at >= ?1 AND started_at < ?2),
      (SELECT count(*) FROM edits), (SELECT count(DISTINCT path) FROM edits), count(*), total(output_tokens),
      total(cost_usd)
    FROM usage
"""


def days_ago(days):
    return datetime.now(UTC) - timedelta(days=days)


def secret(number):
    return "".join(random.Random(number).choices("abcdefghijkmnpqrstuvwxyzABCDEFGHJKLMNPQRSTUVWXYZ23456789", k=32))


@pytest.fixture(scope="module")
def troubled(new_jcr, tmp_path_factory):
    """Thirty repositories, each with incidents, a secret and a rewritten transcript."""
    jcr, folder = new_jcr(), tmp_path_factory.mktemp("transcripts")
    sessions = [Claude(f"s{n}", f"/srv/app{n}", days_ago(1 + n / 10)).prompt("Tidy up") for n in range(30)]
    for number, session in enumerate(sessions):
        session.run("cat .env", f"DB_PASSWORD={secret(number)}").run("touch a.py b.py").run("touch a.py")
        session.call("Bash", command=DISASTERS[number % 5]).result().say("Done").say("Really").write(folder)
    jcr.first_import = jcr("import", folder).stdout
    for session in sessions:
        del session.records[-2]
        session.write(folder)
    jcr("import", folder)
    return jcr


def test_the_worst_case_fits_two_screens_and_attention_comes_first(troubled):
    text = troubled("report").stdout
    assert len(text.splitlines()) <= 48
    places = [text.index(each) for each in ("Incidents", "Secrets to rotate", "Rewritten transcripts", "REPOSITORY")]
    assert places == sorted(places)
    assert "30 secrets to rotate, 30 rewritten transcripts" in text
    assert "30 sessions, 120 calls, 60 files changed, $0.08 at list prices" in text
    assert troubled("report", "--all").stdout.count("jcr-ledger diff") == 30


def test_every_command_that_it_names_works(troubled):
    lines = [line for line in troubled("report").stdout.splitlines() if "jcr-ledger " in line]
    commands = [line.partition("jcr-ledger ")[2].partition(" · ")[0].split() for line in lines]
    assert {words[0] for words in commands} == {"audit", "why", "secrets", "diff"}
    for words in commands:
        assert troubled(*words, exits=None).exit_code < 2


def test_an_import_ends_with_the_top_lines_and_a_next_step(troubled):
    *_, work, attention, worst, step = troubled.first_import.splitlines()
    assert "30 sessions, 120 calls" in work and "30 secrets to rotate" in attention
    assert worst.startswith("Worst") and "`jcr-ledger report`" in step


def test_the_default_is_the_last_seven_days(jcr):
    jcr("import", *(Claude(str(days), start=days_ago(days)).prompt("Go").write() for days in (6.9, 7.1, 20)))
    assert jcr.json("report")["totals"]["sessions"] == 1
    assert jcr.json("report", "--until", "6d")["totals"]["sessions"] == 2
    assert jcr.json("report", "--since", "all")["totals"]["sessions"] == 3


def test_an_empty_period_says_where_the_history_is(jcr):
    jcr("import", Claude().prompt("Go").write())
    assert "--since all" in jcr("report").stderr


def test_days_are_local(jcr, monkeypatch):
    jcr("import", Claude(start=START.replace(hour=18, minute=14, second=58)).prompt("Late").prompt("Later").write())
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "NPT-5:45")
        time.tzset()
        groups = jcr.json("report", "--since", "all", "--by", "day")["groups"]
    time.tzset()
    assert [(each["day"], each["prompts"]) for each in groups] == [("2026-03-03", 1), ("2026-03-02", 1)]


def test_a_model_with_no_price_is_named(jcr):
    session = Claude().prompt("Go").say("Done")
    session.records[-1]["message"]["model"] = "home-made"
    jcr("import", session.write())
    text = jcr("report", "--since", "all").stdout
    assert "No price for home-made (1 response)" in text and "$" not in text


def test_one_repository_can_be_chosen(troubled):
    found = troubled.json("report", "--repository", "app7")
    assert [each["repository"] for each in found["groups"]] == ["/srv/app7"] and len(found["secrets"]) == 1
    assert [each["project"] for each in troubled.json("list", "--repository", "APP7")] == ["/srv/app7"]
    assert troubled("audit", "--repository", "app7").stdout.count("Credential read") == 1
    assert "No repository" in troubled("report", "--repository", "pp7", exits=2).stderr


def test_transcript_text_stays_text(jcr):
    bait = "<img src=x> | `[a](b)` \x1b[2J"
    jcr(
        "import", Claude(cwd=f"/srv/{bait}").prompt(bait).call("Bash", command=f"npm publish '{bait}'").result().write()
    )
    assert "\x1b" not in jcr("report", "--since", "all").stdout
    html = MarkdownIt().enable("table").render(jcr("report", "--since", "all", "--format", "markdown").stdout)
    assert "&lt;img" in html and "<img" not in html and "<a " not in html and html.count("<td") == 6


def test_a_ledger_without_text_still_gives_a_report(jcr):
    session = Claude().prompt("Go").run("touch a.py")
    jcr("import", session.write(), "--evidence-policy", "digest-only")
    for layout in ("text", "markdown"):
        assert "1 session, 1 call" in jcr("report", "--since", "all", "--format", layout).stdout


def test_any_period_has_the_sums_of_its_single_steps(corpus):
    noise = random.Random(0)
    times = corpus.column("SELECT started_at FROM file_changes WHERE started_at IS NOT NULL ORDER BY 1")
    with reading(corpus.ledger) as db:
        for _ in range(25):
            start = datetime.fromisoformat(noise.choice(times))
            period = Period(utc_text(start), utc_text(start + timedelta(seconds=noise.choice([20, 600, 5000, 10**6]))))
            found = build_report(sqlite_runner(db), period, noise.choice(["day", "repository", "client"]))
            total = found.total
            sums = total.tool_calls, total.edits, total.files_changed, total.responses, total.output_tokens
            assert (*sums, total.cost_usd or 0) == pytest.approx(
                db.execute(_BY_SINGLE_STEPS, period).fetchone(), abs=1e-5
            )
            assert sum(each.tool_calls for each in found.groups.values()) == total.tool_calls


def test_duckdb_gives_the_same_report_from_copies_of_the_views(troubled):
    duckdb, arrow = pytest.importorskip("duckdb"), pytest.importorskip("pyarrow")

    def type_of(name, values):
        return (arrow.int64() if name.endswith("tokens") else arrow.string()) if set(values) == {None} else None

    views = "activity file_changes risky_actions secrets sessions timeline token_usage tool_calls versions"
    with closing(sqlite3.connect(troubled.ledger)) as db, duckdb.connect() as other:
        for view in views.split():
            cursor = db.execute(f"SELECT * FROM {view}")
            columns = zip(cursor.description, zip(*cursor, strict=True), strict=True)
            typed = {name: arrow.array(values, type_of(name, values)) for (name, *_), values in columns}
            other.register(view, arrow.table(typed))
        (middle,) = db.execute("SELECT started_at FROM file_changes ORDER BY 1 LIMIT 1 OFFSET 41").fetchone()
        for period in (ALL_TIME, Period(middle), Period(None, middle)):
            theirs = build_report(lambda sql, values: other.execute(sql, values).fetchall(), period)
            assert theirs == build_report(sqlite_runner(db), period)
