"""What `collect` finds on a remote, and what it keeps."""

import shutil
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import duckdb
import pytest
from histories import LEAK, fork_of, leaky
from remotes import flip_a_byte
from teams import small
from transcripts import START

from jcr_ledger.team import collecting, extras, fetching, parquet

SESSIONS = "SELECT ledger, count(*) FROM sessions GROUP BY 1 ORDER BY 1"


@pytest.fixture
def two(team):
    """`a` has pushed twice, and `b` once. `team.earlier` is the remote before a's second push."""
    team.push("a", small("a1"))
    team.push("b", small("b1"))
    team.earlier = shutil.copytree(team.remote, team.scratch / "earlier")
    team.backup = shutil.copytree(team.machines["a"].folder, team.scratch / "backup")
    team.push("a", small("a2"))
    team.collect()
    return team


def test_only_what_is_new_is_fetched_and_written(two):
    written = {name: (two.home(name).tables / "sessions.parquet").stat().st_ino for name in "ab"}
    assert "2 ledgers: 2 verified. No new event." in two.collect()
    two.push("b", small("b2"))
    found = {each["ledger"]: each for each in two.lead.json(*two.collecting())["ledgers"]}
    assert found["a"]["new_events"] == 0 < found["b"]["new_events"] < found["b"]["events"]
    assert (two.home("a").tables / "sessions.parquet").stat().st_ino == written["a"]
    assert two.rows(SESSIONS) == [("a", 2), ("b", 2)]
    assert two.copy("b").json("verify")["events"] == found["b"]["events"]


def _change_a_byte(team):
    flip_a_byte(min(team.remote.glob("a/record/*")))


def _roll_back(team):
    shutil.rmtree(team.remote / "a")
    shutil.copytree(team.earlier / "a", team.remote / "a")


def _fork(team):
    _roll_back(team)
    shutil.rmtree(team.machines["a"].folder)
    shutil.copytree(team.backup, team.machines["a"].folder)
    team.push("a", small("another"), small("and another"))


def _replace(team):
    shutil.rmtree(team.remote / "a")
    del team.machines["a"]
    for number in range(3):
        team.push("a", small(f"impostor {number}"))


DAMAGE = [
    ("changed", _change_a_byte),
    ("gap", lambda team: min(team.remote.glob("a/record/*")).unlink()),
    ("gap", lambda team: (team.remote / "a/checkpoints/0000000001").unlink()),
    ("rollback", _roll_back),
    ("fork", _fork),
    ("fork", _replace),
    ("vanished", lambda team: shutil.rmtree(team.remote / "a")),
]


@pytest.mark.parametrize(("verdict", "damage"), DAMAGE)
def test_damage_is_named_each_time_and_the_others_still_load(two, verdict, damage):
    whole = shutil.copytree(two.remote / "a", two.scratch / "whole")
    damage(two)
    two.push("b", small("b2"))
    assert f"Damaged    a: {verdict}: " in two.collect(exits=1)
    assert two.verdicts(exits=1) == {"a": verdict, "b": "verified"}
    assert two.rows(SESSIONS) == [("a", 2), ("b", 2)]
    assert "Not verified at the last `collect`: a." in two.lead("query", "--team", two.folder, "SELECT 1").stderr
    assert f"a: {verdict}: " in two.lead("report", "--team", two.folder).stdout
    shutil.rmtree(two.remote / "a", ignore_errors=True)
    whole.rename(two.remote / "a")
    assert two.verdicts(exits=0) == {"a": "verified", "b": "verified"}


@pytest.mark.parametrize(("verdict", "damage"), [("rollback", _roll_back), ("fork", _fork), ("fork", _replace)])
def test_the_pin_holds_though_the_copy_was_deleted(two, verdict, damage):
    damage(two)
    for each in two.home("a").path.glob("ledger.db*"):
        each.unlink()
    assert two.verdicts(exits=1) == two.verdicts(exits=1) == {"a": verdict, "b": "verified"}
    assert two.rows(SESSIONS) == [("a", 2), ("b", 1)]


def test_a_ledger_that_is_damaged_from_the_first_is_in_no_view(team):
    team.push("a", small("a"))
    team.push("b", small("b"))
    _change_a_byte(team)
    assert "None of it is in the views" in team.collect(exits=1)
    assert team.rows(SESSIONS) == [("b", 1)]
    assert team.rows("SELECT ledger, verdict FROM ledgers ORDER BY 1") == [("a", "changed"), ("b", "verified")]


def test_forgetting_accepts_a_ledger_anew_or_drops_it(two):
    _roll_back(two)
    shutil.rmtree(two.remote / "b")
    assert "has no ledger of that name" in two.collect("--forget", "../..", exits=2)
    assert two.verdicts("--forget", "a", "--forget", "b", exits=0) == {"a": "verified"}
    assert two.rows(SESSIONS) == [("a", 1)] and not two.home("b").path.exists()


def test_other_folders_on_the_remote_are_no_ledgers(team):
    for name in ("photos/cat.jpg", "half/record/1-1-0000000000000000.zst", "..a b/checkpoints/0000000001"):
        (team.remote / name).parent.mkdir(parents=True)
        (team.remote / name).write_text("x")
    assert "holds no ledger" in team.collect(exits=2)
    team.push("a", small("a"))
    assert team.verdicts(exits=0) == {"a": "verified"}
    assert list((team.folder / "ledgers").iterdir()) == [team.home("a").path]


def _days_later(monkeypatch, module, days):
    class Later(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(UTC) + timedelta(days=days)

    monkeypatch.setattr(module, "datetime", Later)


def test_a_silent_machine_is_named_and_is_no_finding(two, monkeypatch):
    assert "Silent" not in two.collect()
    _days_later(monkeypatch, collecting, 8)
    assert "Silent     a: no push for over 7 days" in two.collect()
    assert two.rows("SELECT sum(silent) FROM ledgers") == [(2,)]
    assert "Silent" not in two.collect("--silent-after", 9) + two.collect()


def test_a_clock_that_runs_ahead_hides_no_silence(team, monkeypatch):
    team.push("a", small("a"))
    with monkeypatch.context() as patch:
        _days_later(patch, fetching, -30)
        team.collect()
    assert "Silent     a" in team.collect()


def test_a_key_that_was_changed_with_trust_is_named_once(two, new_jcr):
    two.machines["a"] = machine = new_jcr()
    machine("clone", two.remote, "--name", "a", "--identity", two.identity)
    machine("trust", "--yes")
    two.push("a", small("a3"))
    assert "New key    a: " in two.collect() and "New key" not in two.collect()
    assert two.rows("SELECT ledger FROM ledgers WHERE new_key_at IS NOT NULL") == [("a",)]


def test_the_text_comes_once_the_identity_is_given(team):
    team.push("a", small("a"))
    assert "Encrypted  a: " in team.collect(identity=False)
    assert team.rows("SELECT title, tool_calls FROM sessions") == [(None, 1)]
    team.collect()
    assert "Encrypted" not in team.collect(identity=False)
    assert team.rows("SELECT title, tool_calls FROM sessions") == [("Task of a", 1)]


def _holds(team, value):
    """In any file of the team's folder, Parquet being unpacked."""
    files = [path for path in team.folder.rglob("*") if path.is_file()]
    scratch = team.scratch / "unpacked.parquet"
    for path in files:
        if path.suffix == ".parquet":
            shutil.copyfile(path, scratch)
            with duckdb.connect() as db:
                if value in repr(db.execute("FROM read_parquet(?)", [str(scratch)]).fetchall()):
                    return True
    return any(value.encode() in path.read_bytes() for path in files)


def test_an_erasure_leaves_nothing_in_the_folder(team):
    machine = team.push("a", session := leaky(), small("other"))
    team.collect()
    shutil.copytree(team.home("a").tables, team.home("a").path / "tables-of-an-earlier-release")
    assert _holds(team, LEAK)
    machine("erase", session.id, "--yes")
    team.push("a")
    team.collect()
    assert not _holds(team, LEAK) and _holds(team, "Task of other")
    assert team.rows("SELECT sum(erased) FROM sessions") == [(1,)]


def test_an_erasure_reaches_what_was_worked_out_from_two_ledgers(team):
    team.push("a", parent := small("parent"))
    machine = team.push("b", fork := fork_of(parent, START + timedelta(days=1)).prompt("On").run("touch /tmp/zebra"))
    team.collect()
    assert team.rows("SELECT paths FROM activity WHERE edits") == [("/tmp/zebra",)]
    machine("erase", fork.id, "--yes")
    team.push("b")
    team.collect()
    assert not _holds(team, "zebra")


def test_old_tables_go_even_if_the_disk_is_too_full_for_new_ones(team, monkeypatch):
    machine = team.push("a", session := leaky())
    team.push("b", small("b"))
    team.collect()
    machine("erase", session.id, "--yes")
    team.push("a")

    def full(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(parquet, "_write", full)
        assert "Unchecked  a: [Errno 28] No space left on device." in team.collect(exits=2)
    assert not _holds(team, LEAK)
    assert "until the next `collect`: a." in team.lead("query", "--team", team.folder, "SELECT 1").stderr
    team.collect()
    assert team.rows(SESSIONS) == [("a", 1), ("b", 1)]


def test_tables_that_are_lost_or_behind_are_made_again(two):
    behind = shutil.copytree(two.home("b").tables, two.scratch / "behind")
    two.push("b", small("b2"))
    two.collect()
    shutil.rmtree(two.home("b").tables)
    behind.rename(two.home("b").tables)
    (two.home("a").tables / "sessions.parquet").unlink()
    assert "run `collect`" in two.lead("query", "--team", two.folder, SESSIONS, exits=2).stderr
    two.collect()
    assert two.rows(SESSIONS) == [("a", 2), ("b", 2)]


def test_tables_are_not_made_again_from_a_copy_that_was_edited(two):
    with two.copy("a").tampering() as db:
        db.execute("UPDATE summary_sessions SET human_prompts = 99")
    shutil.rmtree(two.home("a").tables)
    for _ in range(2):
        assert "--forget a" in two.lead(*two.collecting(), exits=1).output
    assert not two.home("a").tables.exists()
    two.lead(*two.collecting(), "--forget", "a")
    assert two.rows("SELECT max(human_prompts) FROM sessions") == [(1,)]


@pytest.mark.parametrize("sign", ["state.json", "trust/pins", "tables-draft/sessions.parquet"])
def test_a_killed_collect_goes_on(three, team, sign):
    team.remote, team.identity = three.remote, three.identity
    with team.lead.start(*team.collecting()) as process:
        while process.poll() is None and not (team.home("desk").path / sign).exists():
            time.sleep(0.001)
        process.kill()
    team.collect()
    sql = "SELECT * FROM timeline ORDER BY ledger, seq"
    assert team.rows(sql) == three.rows(sql)
    assert not list(team.folder.glob("ledgers/*/tables-draft"))


def test_two_collects_at_once_with_workers_agree(team):
    for name in "abcd":
        team.push(name, small(name))
    processes = [team.lead.start(*team.collecting()) for _ in range(2)]
    said = sorted(each.communicate()[0] for each in processes)
    assert [each.returncode for each in processes] == [0, 0] and "in 4 ledgers" in said[0] and "No new" in said[1]
    assert team.rows(SESSIONS) == [(name, 1) for name in "abcd"]


def test_a_copy_that_cannot_be_read_is_an_error_and_clears_no_damage(two):
    shutil.rmtree(two.remote / "a")
    two.collect(exits=1)
    for name in "ab":
        with closing(sqlite3.connect(two.home(name).places.ledger)) as db, db:
            db.execute("UPDATE fetched SET state = x'c1'")
    assert two.verdicts(exits=1) == {"a": "vanished", "b": "unchecked"}
    assert two.verdicts("--forget", "a", exits=2) == {"b": "unchecked"}


def test_mistakes_are_explained(two, monkeypatch):
    assert "no such folder" in two.lead("collect", "nowhere", "-o", two.folder, exits=2).stderr
    assert two.rows("SELECT DISTINCT verdict FROM ledgers") == [("verified",)]
    assert "inside the remote" in two.lead("collect", two.remote, "-o", two.remote / "team", exits=2).stderr
    assert "is not a team's folder" in two.lead("report", "--team", two.remote, exits=2).stderr
    assert "either --ledger or --team" in two.lead("report", "--team", two.folder, "--ledger", "x", exits=2).stderr
    assert "needs --team" in two.lead("query", "SELECT 1", "--spark", "local", exits=2).stderr
    assert "needs --team" in two.lead("report", "--by", "ledger", exits=2).stderr
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    for command in (
        two.collecting(),
        *((*each, "--team", two.folder) for each in (["query", "1"], ["report"], ["serve"])),
    ):
        assert "pip install '.[team]'" in two.lead(*command, exits=2).stderr
    assert "pip install '.[spark]'" in two.collect("--spark", "local", exits=2)


def test_on_a_bucket(s3, team, monkeypatch):
    team.remote = s3.new_remote()
    team.push("a", small("a"))
    team.push("b", small("b"), text=["--no-text"])
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "reader")
    assert team.verdicts(exits=0) == {"a": "verified", "b": "verified"}
    s3.request("DELETE", f"/{team.remote.removeprefix('s3://')}/a/checkpoints/0000000001")
    assert team.verdicts(exits=1) == {"a": "vanished", "b": "verified"}
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    assert "the store answered" in team.collect(exits=2)
    assert team.rows(SESSIONS) == [("a", 1), ("b", 1)]
