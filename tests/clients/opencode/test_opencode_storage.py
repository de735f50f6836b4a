"""Finding opencode's data, and following it while opencode changes it in place."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from captures import eventually
from opencode_store import Database, exported

from jcr_ledger.capture import watcher
from jcr_ledger.clients.opencode import database
from jcr_ledger.importer import workers

VIEWS = (
    "SELECT * FROM sessions ORDER BY session_id",
    "SELECT call_id, started_at, tool, input, output, outcome, decided_by FROM tool_calls ORDER BY call_id",
    "SELECT intent, text FROM timeline ORDER BY timestamp, intent",
)
GONE = "SELECT text FROM timeline WHERE removed AND intent IN ('prompt', 'tool_call') ORDER BY seq"


def views(jcr):
    return [jcr.rows(view) for view in VIEWS]


def calls(jcr):
    return jcr.column("SELECT count(*) FROM tool_calls")[0]


@pytest.mark.parametrize(
    ("variables", "place"),
    [
        ({}, ".local/share/opencode/opencode-dev.db"),
        ({"XDG_DATA_HOME": "{}/data"}, "data/opencode/opencode.db"),
        ({"OPENCODE_DB": "{}/elsewhere/work.sqlite"}, "elsewhere/work.sqlite"),
        ({"OPENCODE_DB": "work.db"}, ".local/share/opencode/work.db"),
    ],
)
def test_it_is_found_where_opencode_puts_it(jcr, home, store, monkeypatch, variables, place):
    store.session("ses_usual").prompt("Go")
    with closing((other := Database(home / place)).db):
        other.session("ses_other").prompt("Stop")
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(home))
    jcr("import")
    assert sorted(jcr.column("SELECT session_id FROM sessions")) == ["ses_other", *["ses_usual"] * (not variables)]


def test_an_import_after_every_write_gives_what_one_at_the_end_does(jcr, new_jcr, store):
    session = store.session(title="New session - 2026-03-02")
    text, call = {"type": "text"}, {"type": "tool", "tool": "bash", "callID": "a"}
    for write in (
        lambda: session.prompt("Go").begin(),
        lambda: session.save_part({**text, "text": "Let", "time": {"start": store.now}}),
        lambda: session.save_part({**text, "text": "Let me.", "time": {"start": store.now, "end": 1}}, session.part[0]),
        lambda: session.save_part({**call, "state": {"status": "pending", "input": {}}}),
        lambda: session.update(status="running", input={"command": "make"}, time={"start": store.now}),
        lambda: session.update(metadata={"output": "cc"}, time={"start": store.now}),
        lambda: session.finish(output="cc a.c", exit=2),
        lambda: session.end(finish="stop"),
        lambda: store.db.execute("UPDATE session SET title = 'Build it', time_updated = ?", (store.tick(),)),
        lambda: session.update(time={**session.part[1]["state"]["time"], "compacted": store.now}),
    ):  # fmt: skip
        write()
        assert jcr.json("import")["rewritten"] == []
    (once := new_jcr())("import")
    assert views(jcr) == views(once)
    assert jcr.rows("SELECT title, failed_calls, rewritten, removed_steps FROM sessions") == [("Build it", 1, 0, 0)]
    # Only the first title and the running call are kept besides.
    assert jcr.column("SELECT max(lines) - 2 FROM versions") == once.column("SELECT lines FROM versions")
    jcr("verify", "--recompute", "--sources")


@pytest.mark.parametrize("seen", ["before the undo", "only after it", "before, with no event table"])
def test_what_an_undo_deleted_stays_as_the_clients_doing(jcr, store, seen):
    session = store.session().prompt("One").run("ls").prompt("Two").run("rm a")
    if seen != "only after it":
        jcr("import")
    session.undo().prompt("Three").run("pwd")
    if "no event table" in seen:
        store.db.execute("DROP TABLE event")
    for command in ("import", "reread", "import"):
        jcr(command)
        assert jcr.column(GONE) == ["Two", '{"command":"rm a"}']
        assert jcr.rows("SELECT human_prompts, tool_calls, rewritten FROM sessions") == [(3, 3, 0)]
        assert jcr.column("SELECT actor FROM events WHERE intent = 'removal'") == ["client"] * 3
        store.db.execute("UPDATE session SET time_updated = ?", (store.tick(),))
    jcr("verify", "--recompute")


def test_only_the_session_that_changed_is_read(jcr, store, monkeypatch):
    store.session("ses_old").prompt("Go").run("ls")
    session = store.session().prompt("Go")
    jcr("import")
    read, items = [], database._items
    monkeypatch.setattr(
        database, "_items", lambda path, name, identity: read.append(name) or items(path, name, identity)
    )
    session.run("pwd")
    jcr("import")
    assert read == ["ses_main"] and calls(jcr) == 2


def test_a_write_that_is_under_way_is_neither_read_nor_held_up(jcr, store):
    session = store.session().prompt("Go").run("ls")
    store.db.execute("BEGIN IMMEDIATE")
    session.run("pwd")
    jcr("import")
    assert calls(jcr) == 1
    store.db.execute("COMMIT")
    jcr("import")
    assert calls(jcr) == 2


def test_nothing_is_written_beside_it_and_no_credential_is_read(jcr, store):
    store.session().prompt("Go")
    store.db.execute("INSERT INTO credential VALUES (1, 'plain words of a login')")
    store.db.execute("UPDATE session SET share_url = 'plain words of a link'")
    store.db.close()
    before = store.path.read_bytes()
    jcr("import")
    assert list(store.path.parent.iterdir()) == [store.path] and store.path.read_bytes() == before
    assert "plain words" not in exported(jcr, "last")
    with database._reading(store.path) as db, pytest.raises(sqlite3.DatabaseError, match="prohibited"):
        db.execute("SELECT value FROM credential")


@pytest.mark.parametrize(
    ("script", "sessions"),
    [
        ("CREATE TABLE session_v2 AS SELECT 'ses_new' AS id", 1),
        ("CREATE TABLE session_v2 AS SELECT 'ses_new' AS id; DROP TABLE session; DROP TABLE message", 0),
        ("INSERT INTO session_message VALUES ('a', 'ses_main', 'user', 1, 1872442000000, '{}')", 1),
    ],
)
def test_every_import_says_that_opencode_2_is_not_read(jcr, store, script, sessions):
    store.session().prompt("Go")
    store.db.executescript(script)
    for _ in range(2):
        assert "sessions of opencode 2" in jcr("import", exits=2).stderr
    assert len(jcr.rows("SELECT * FROM sessions")) == sessions


def test_a_prompt_that_is_in_both_generations_tables_is_no_loss(jcr, store):
    store.session().prompt("Go")
    store.db.execute("INSERT INTO session_message VALUES ('a', 'ses_main', 'user', 1, ?, '{}')", (store.now,))
    jcr("import")


def test_a_damaged_row_is_kept_and_reported(jcr, store):
    session = store.session().prompt("Go").run("ls")
    store.db.execute("UPDATE part SET data = substr(data, 1, 30) WHERE id = ?", (session.part[0],))
    session.run("pwd").save_part({"type": "hologram"})
    report = jcr.json("import")
    assert (len(report["damaged"]), report["unknown"], calls(jcr)) == (1, {"hologram": 1}, 1)


def test_a_file_that_is_no_database_is_an_error(jcr, tmp_path):
    (tmp_path / "opencode.db").write_text("Not one. " * 200)
    assert "cannot be read as opencode's database" in jcr("import", "opencode.db", exits=2).stderr


@pytest.mark.parametrize("place", ["storage", "project/shop/storage"])
def test_json_files_give_what_the_database_does_and_count_once_beside_it(jcr, new_jcr, store, place):
    main = store.session().prompt("Go").run("ls").call("task", {"prompt": "Look"}, sessionId="ses_child")
    store.session("ses_child", main.id).prompt("Look").run("pwd")
    main.fork("ses_fork").prompt("More").run("id")
    folder = store.write_files(store.path.parent / place, per_project=place != "storage")
    (files := new_jcr())("import", folder)
    (rows := new_jcr())("import", store.path)
    jcr("import")
    assert views(files) == views(rows) == views(jcr) and calls(jcr) == 4
    assert "3 unchanged" in jcr("verify", "--sources").stdout

    # The files that a migration left lack what came later, and that is no deletion.
    main.prompt("Later").run("make")
    jcr("import")
    for file in folder.rglob("ses_*.json"):
        file.write_bytes(file.read_bytes() + b"\n")
    jcr("import")
    assert jcr.rows("SELECT sum(tool_calls), sum(removed_steps) FROM sessions") == [(5, 0)]


def test_an_undo_in_json_files_is_marked_too(jcr, store, tmp_path):
    session = store.session().prompt("One").prompt("Two").run("rm a")
    jcr("import", store.write_files(tmp_path / "storage"))
    session.undo().prompt("Three")
    shutil.rmtree("storage")
    jcr("import", store.write_files(tmp_path / "storage"))
    assert jcr.column(GONE) == ["Two", '{"command":"rm a"}']


@pytest.mark.parametrize("named", ["nothing", "the folder", "the database"])
def test_watch_follows_the_log(jcr, store, monkeypatch, named):
    monkeypatch.setattr(watcher, "TICK_SECONDS", 0.1)
    monkeypatch.setattr(watcher, "MIN_REST_SECONDS", 3600)
    session, reports, errors = store.session().prompt("Go"), [], []
    paths = {"nothing": [], "the folder": [str(store.path.parent)], "the database": [str(store.path)]}[named]
    with watcher.watching(jcr.places, paths, reports.append, errors.append):
        eventually(lambda: reports)
        before = store.path.stat().st_mtime_ns
        session.run("ls")
        eventually(lambda: calls(jcr) == 1)
        assert store.path.stat().st_mtime_ns == before
    assert errors == []


def test_watch_follows_json_files_in_a_folder_that_it_is_given(jcr, store, tmp_path, monkeypatch):
    monkeypatch.setattr(watcher, "TICK_SECONDS", 0.1)
    monkeypatch.setattr(watcher, "MIN_REST_SECONDS", 3600)
    session, reports = store.session().prompt("Go"), []
    folder = store.write_files(tmp_path / "data" / "storage")
    with watcher.watching(jcr.places, [str(folder.parent)], reports.append):
        eventually(lambda: reports)
        session.run("ls")
        store.write_files(folder)
        eventually(lambda: calls(jcr) == 1)


def test_worker_processes_give_the_same(jcr, new_jcr, store, monkeypatch):
    for number in range(3):
        store.session(f"ses_{number}").prompt("Go").run("ls")
    (alone := new_jcr())("import")
    monkeypatch.setattr(workers, "BYTES_PER_WORKER", 1)
    monkeypatch.setattr(workers, "usable_cores", lambda: 2)
    jcr("import")
    assert views(jcr) == views(alone) and calls(jcr) == 3
