import os
import shutil
import sqlite3
import stat
import subprocess
from contextlib import closing

import pytest
from histories import write_shop
from msgspec.structs import astuple
from transcripts import Claude

from jcr_ledger.record.event import Event, seal
from jcr_ledger.store.database import open_for_writing

GUARDED = ["events", "texts", "details", "snapshots", "chunks", "tree_nodes", "checkpoints"]


@pytest.fixture
def db(jcr):
    with (shop := write_shop()).joinpath(f"{Claude('shop').id}.jsonl").open("a") as transcript:
        transcript.write("A damaged line, which gives a detail.\n")
    jcr("import", shop)
    with closing(open_for_writing(jcr.ledger)) as db:
        yield db


@pytest.mark.parametrize("table", GUARDED)
def test_rows_cannot_be_updated_deleted_or_replaced(db, table):
    last = db.execute(f"PRAGMA table_info({table})").fetchall()[-1][1]
    for sql in (
        f"UPDATE {table} SET {last} = 1",
        f"DELETE FROM {table}",
        f"REPLACE INTO {table} SELECT * FROM {table}",
    ):
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            db.execute(sql)


def insert(db, event, skip=0):
    (seq,) = db.execute("SELECT max(seq) + 1 FROM events").fetchone()
    values = (seq + skip, *astuple(event))
    db.execute(f"INSERT INTO events VALUES ({', '.join('?' * len(values))})", values)


def new_event(event_id="new", previous=None):
    event = Event(event_id, "another", 1, "J", "prompt", "human")
    seal(event, previous)
    return event


def test_an_insert_needs_the_next_number_a_new_id_the_chain_head_and_its_hash(db):
    wrong_hash = new_event()
    wrong_hash.actor = "agent"
    (taken,) = db.execute("SELECT event_id FROM events").fetchone()
    for event, skip, message in (
        (new_event(), 1, "next number"),
        (new_event(taken), 0, "taken"),
        (new_event(previous="sha256:" + "0" * 64), 0, "head of the chain"),
        (wrong_hash, 0, "not the hash"),
    ):
        with pytest.raises(sqlite3.IntegrityError, match=message):
            insert(db, event, skip)
    insert(db, new_event())


def test_content_cannot_be_deleted_after_an_erasure_has_been_committed(jcr, db):
    jcr("erase", "last", "--yes")
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        db.execute("DELETE FROM texts")


@pytest.mark.skipif(os.name == "nt", reason="Windows has no file modes")
def test_only_the_owner_can_read_the_ledger_and_keys(jcr, db):
    db.execute("SELECT 1 FROM events").fetchone()
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in [jcr.folder, *jcr.folder.rglob("*")]}
    assert {"ledger.db", "ledger.db-wal", "signing.key", "privacy.key"} <= modes.keys()
    assert not {name for name, mode in modes.items() if mode & 0o077}


@pytest.mark.skipif(not shutil.which("sqlite3"), reason="the sqlite3 shell is not installed")
def test_every_view_works_in_the_plain_shell(jcr, db, monkeypatch):
    # The shell refuses any library but its own.
    monkeypatch.delenv("LD_PRELOAD", raising=False)
    names = jcr.column("SELECT name FROM sqlite_master WHERE type = 'view'")
    assert {"sessions", "timeline", "tool_calls", "file_changes", "lineage_edges", "token_usage"} <= set(names)
    for name in names:
        command = ["sqlite3", "-readonly", "-cmd", "PRAGMA trusted_schema=OFF", jcr.ledger, f"SELECT * FROM {name}"]
        assert subprocess.run(command, capture_output=True, check=True).stderr == b""
