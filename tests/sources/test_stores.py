"""A client that keeps many sessions in one database, and one that cuts its own file."""

import json
import shutil
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest
from captures import eventually
from transcripts import Claude

from jcr_ledger.capture import watcher
from jcr_ledger.clients.claude_code.client import CLIENT
from jcr_ledger.clients.claude_code.reader import ClaudeReader
from jcr_ledger.clients.contract import ItemSource
from jcr_ledger.clients.reader import Identity
from jcr_ledger.errors import InputError
from jcr_ledger.importer import tasks


class Store:
    def __init__(self, db):
        self.db, self.read = db, []

    def save(self, transcript):
        self.db.execute("DELETE FROM items WHERE session = ?", (transcript.id,))
        rows = [(transcript.id, json.loads(line)["uuid"], line) for line in transcript.lines()]
        self.db.executemany("INSERT INTO items VALUES (?, ?, ?)", rows)
        self.db.commit()

    def sources(self, path):
        with closing(sqlite3.connect(path)) as db:
            try:
                rows = db.execute("SELECT * FROM items").fetchall()
            except sqlite3.DatabaseError as error:
                raise InputError(f"{path}: {error}") from None
        for session in {row[0] for row in rows}:
            items = tuple(row[1:] for row in rows if row[0] == session)
            yield ItemSource("claude-code", Identity(session), str(hash(items)), partial(self._items, session, items))

    def _items(self, session, items):
        self.read.append(session)
        return items


@pytest.fixture
def store(monkeypatch):
    Path("data").mkdir()
    with closing(sqlite3.connect("data/sessions.db")) as db:
        db.executescript("PRAGMA journal_mode = wal; CREATE TABLE items (session, id, line)")
        monkeypatch.setattr(CLIENT, "holds_sources", lambda path: path.name == "sessions.db")
        monkeypatch.setattr(CLIENT, "sources", (store := Store(db)).sources)
        yield store


def session(name="session"):
    return Claude(name).prompt("Tidy up").run("rm a")


def gone(jcr):
    return jcr.rows("SELECT intent, removed_by FROM timeline WHERE removed ORDER BY seq")


def test_only_what_changed_is_read_and_kept(jcr, store, monkeypatch):
    monkeypatch.setattr(tasks, "CHUNK_BYTES", 500)
    live = session("live")
    store.save(live)
    store.save(session("idle"))
    assert jcr.json("import", "data")["files"]["new"] == 2
    assert jcr.json("import", "data")["events"] == 0
    store.read.clear()

    store.save(live.run("ls"))
    sources = jcr.json("verify", "--sources")["sources"]
    assert (sources["grown"], sources["unchanged"]) == (1, 1)
    assert jcr.json("import", "data")["bytes_read"] == sum(map(len, live.lines()[-2:]))
    assert store.read == [live.id]
    assert jcr.rows("SELECT rewritten, tool_calls FROM sessions ORDER BY 2") == [(0, 1), (0, 2)]


def test_an_item_that_changes_in_place_is_no_rewrite(jcr, store):
    live = session()
    store.save(live)
    jcr("import", "data")
    live.records[0]["note"] = "edited"
    store.save(live)
    assert not jcr.json("import", "data")["rewritten"]
    assert jcr.rows("SELECT rewritten, removed_steps, human_prompts FROM sessions") == [(0, 0, 1)]


def test_deleted_items_stay_as_the_clients_own_doing(jcr, store):
    undone = session()
    del undone.records[1:]
    for state, expected in ((session(), []), (undone, [("tool_call", "client"), ("tool_result", "client")])) * 2:
        store.save(state)
        jcr("import", "data")
        assert gone(jcr) == expected
        assert not jcr.json("reread")["changed"]
    assert jcr.rows("SELECT rewritten, tool_calls FROM sessions") == [(0, 1)]
    jcr("verify", "--sources", "--recompute")


def test_an_older_copy_of_the_database_deletes_nothing(jcr, store):
    store.save(session())
    shutil.copytree("data", "backup")
    store.save(session().run("ls"))
    jcr("import", "data")
    assert jcr.json("import", "backup")["events"] == 0


def test_a_database_that_cannot_be_read_stops_nothing_else(jcr, store):
    Path("sessions.db").write_text("This is no database.", "utf-8")
    assert "not a database" in jcr("import", "sessions.db", session().write(), exits=2).stderr
    assert jcr.column("SELECT tool_calls FROM sessions") == [1]


def test_watch_follows_a_database_through_its_log(jcr, store, monkeypatch):
    monkeypatch.setattr(watcher, "TICK_SECONDS", 0.1)
    monkeypatch.setattr(watcher, "MIN_REST_SECONDS", 3600)
    store.save(session())
    reports = []
    with watcher.watching(jcr.places, ["data"], reports.append):
        eventually(lambda: reports)
        store.save(session().run("ls"))
        eventually(lambda: jcr.column("SELECT tool_calls FROM sessions") == [2])


def test_a_rewind_is_the_clients_own_doing_but_excuses_no_later_cut(jcr, monkeypatch):
    monkeypatch.setattr(ClaudeReader, "is_rewind", lambda record: record.get("subtype") == "rewind")
    live = session().say("Done.")
    jcr("import", live.write())
    del live.records[-1]
    path = live.add("system", subtype="rewind").write()
    assert jcr.json("verify", "--sources")["sources"]["rewound"] == 1
    assert not jcr.json("import", path)["rewritten"]
    assert gone(jcr) == [("message", "client")] and jcr.column("SELECT rewritten FROM sessions") == [0]
    assert "rewound" in jcr("versions", "last").stdout

    del live.records[2]
    assert jcr.json("import", live.write())["rewritten"]
    assert gone(jcr) == [("tool_result", "unknown"), ("message", "client")]
    assert not jcr.json("reread")["changed"]
