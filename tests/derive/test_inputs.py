"""What a worker makes of a call's input ahead of the writer gives the rows that the writer alone would."""

import pytest
from transcripts import Claude

from jcr_ledger.derive import inputs
from jcr_ledger.importer import workers
from jcr_ledger.pools import Pool
from jcr_ledger.store.database import reading

RISKS = "SELECT evidence, severity FROM risky_actions ORDER BY seq"


@pytest.fixture(autouse=True)
def _all_in_a_worker(monkeypatch):
    monkeypatch.setattr(workers, "BYTES_PER_WORKER", 1)
    monkeypatch.setattr(workers, "usable_cores", lambda: 2)
    run = Pool.run
    monkeypatch.setattr(Pool, "run", lambda pool, jobs, work_here=None: run(pool, jobs))


def rows(jcr, sql):
    with reading(jcr.ledger) as db:
        return db.execute(sql).fetchall()


def test_the_writer_follows_no_command_again(jcr, monkeypatch):
    live = Claude().prompt("go").run("cat notes.md").run("echo hi > out.txt").run("rm -rf ~/Documents")
    with monkeypatch.context() as patch:
        patch.setattr(inputs, "followed", None)
        jcr("import", live.write())
    assert rows(jcr, RISKS) == [("rm -rf ~/Documents", "high")]
    assert [path.rpartition("/")[2] for (path,) in rows(jcr, "SELECT path FROM summary_reads")] == ["notes.md"]
    jcr("verify", "--recompute")


def test_what_a_worker_cannot_know_is_worked_out_again(jcr):
    """It reads on from the middle of the file, past the project's folder, and only a result names the branch."""
    live = Claude().prompt("go").run("ls")
    jcr("import", live.write())
    (project,) = rows(jcr, "SELECT project FROM sessions")[0]
    start = len(live.records)
    live.run(f"rm -rf {project}/src/old").call("Bash", command="git push")
    live.result("To example.com:acme/shop.git\n   1a2b3c4..5d6e7f8  main -> main")
    for record in live.records[start:]:
        record["cwd"] = f"{project}/docs"
    jcr("import", live.write())
    assert rows(jcr, RISKS)[0] == (f"rm -rf {project}/src/old", "routine")
    assert rows(jcr, "SELECT risk FROM risky_actions WHERE evidence = 'git push'") == [("default_branch",)]
    jcr("verify", "--recompute")


@pytest.mark.parametrize("view", ["file_changes", "risky_actions", "web_requests"])
def test_one_sessions_effects_are_found_without_reading_all(jcr, view):
    jcr("import", Claude().prompt("go").run("ls").write())
    plan = rows(jcr, f"EXPLAIN QUERY PLAN SELECT * FROM {view} WHERE session_id IN ('a', 'b')")
    assert "events_by_chain" in plan[0][3]
