"""Choosing sessions by time, and how much is printed unasked."""

import os
import pty
from datetime import UTC, datetime, timedelta

import pytest
from transcripts import Claude

NOON = datetime(2026, 3, 1, 12, 0).astimezone(UTC)


@pytest.fixture
def days(jcr):
    """A session at noon on each of March 1 to 25, each with a secret of its own."""
    sessions = [Claude(f"day {n}", start=NOON + timedelta(days=n)) for n in range(25)]
    for n, session in enumerate(sessions):
        session.prompt(f"Deploy build {n}").run("cat .env", f"DB_PASSWORD=q7Lm{n:02}Xz9Rt4Vb8Nc2Kd").write("sessions")
    jcr("import", "sessions")
    return sessions


@pytest.mark.parametrize("command", [["list"], ["audit"], ["secrets"], ["search", "Deploy build"]], ids=" ".join)
def test_a_period_takes_in_the_whole_of_its_last_date(jcr, days, command):
    def chosen(*period):
        return {row["session_id"] for row in jcr.json(*command, *period)}

    assert chosen("--since", "2026-03-02", "--until", "2026-03-03") == {days[1].id, days[2].id}
    assert chosen("--until", "2026-03-02T08:00") == {days[0].id}
    assert chosen("--since", "1h") == set()
    assert chosen("--since", "all", "--until", "2026-03-01") == {days[0].id}
    assert "no time lies between" in jcr(*command, "--since", "2026-03-05", "--until", "2026-03-01", exits=2).stderr
    assert "--until soon: give a date" in jcr(*command, "--until", "soon", exits=2).stderr


def test_a_session_with_no_times_is_audited_in_any_period_but_listed_in_none(jcr):
    session = Claude().prompt("Tidy up").run("ls")
    for record in session.records:
        del record["timestamp"]
    jcr("import", session.write())
    assert len(jcr.json("audit", "--since", "1d")) == len(jcr.json("list")) == 1
    assert jcr.json("list", "--since", "1d") == []
    jcr("import", Claude("timed").prompt("go").write())
    assert "No time is recorded for 1 of the sessions" in jcr("audit").stdout


def test_list_shows_the_newest_twenty_and_json_has_all(jcr, days):
    lines = jcr("list").stdout.splitlines()
    assert (len(lines), lines[-1]) == (22, "and 5 more; --all lists them")
    assert lines[1].endswith("Deploy build 24")
    assert len(jcr("list", "--all").stdout.splitlines()) == 26
    assert (len(jcr.json("list")), len(jcr.json("list", "-n", 22))) == (25, 22)


def test_list_marks_a_deleted_transcript_and_not_a_moved_one(jcr, home):
    kept, moved, deleted = (Claude(name).prompt(name).write(home / ".claude/projects/a") for name in "kmd")
    jcr("import")
    (home / ".claude/projects/b").mkdir()
    moved.rename(home / ".claude/projects/b" / moved.name)
    deleted.unlink()
    gone = {row["session_id"]: row["transcript_gone"] for row in jcr.json("list")}
    assert gone == {kept.stem: False, moved.stem: False, deleted.stem: True}
    assert [line[-19:] for line in jcr("list").stdout.splitlines() if "gone" in line] == ["[transcript gone] d"]


def test_query_stops_early_only_on_a_terminal(jcr, days):
    def on_a_terminal(*options):
        ours, theirs = pty.openpty()
        said = jcr.start("query", sql, *options, stdout=theirs).communicate()[1]
        os.close(theirs)
        with os.fdopen(ours, "rb", buffering=0) as terminal:
            return terminal.read(4000).count(b"\n"), said

    sql = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 150) SELECT n FROM r"
    lines, said = on_a_terminal()
    assert lines == 101 and "first 100 rows" in said
    assert on_a_terminal("--all") == (151, "")
    assert len(jcr("query", sql).stdout.splitlines()) == 151
