import os
import sqlite3
from contextlib import closing

from transcripts import Claude

from jcr_ledger.access.reading import reading
from jcr_ledger.store import database


def remove_side_files(jcr):
    """A reader leaves SQLite's two files beside the ledger, and the last connection that can write takes them away."""
    with closing(sqlite3.connect(jcr.ledger)) as db:
        db.execute("SELECT 1 FROM events")
    assert not list(jcr.folder.glob("ledger.db-*"))


def test_a_reader_that_cannot_write_to_the_folder_sees_one_state_while_another_writes(jcr, monkeypatch):
    live = Claude().prompt("go")
    jcr("import", live.write())
    remove_side_files(jcr)
    with monkeypatch.context() as patch:
        patch.setattr(os, "access", lambda *_: False)
        with reading(jcr.ledger) as db:
            patch.undo()
            before = db.execute("SELECT count(*) FROM events").fetchone()
            for number in range(100):
                live.run(f"touch {number}")
            jcr("import", live.write())
            db.execute("PRAGMA shrink_memory")
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert db.execute("SELECT count(*) FROM events").fetchone() == before


def test_its_copy_is_made_again_if_a_writer_comes_meanwhile(jcr, monkeypatch):
    jcr("import", Claude().prompt("go").write())
    remove_side_files(jcr)
    waiting = [Claude("late").prompt("Hello").write()]

    class Disturbed(sqlite3.Connection):
        def backup(self, target):
            super().backup(target)
            if waiting:
                assert jcr.start("import", waiting.pop()).wait() == 0

    connect = sqlite3.connect
    monkeypatch.setattr(os, "access", lambda *_: False)
    monkeypatch.setattr(
        database.sqlite3, "connect", lambda *given, **named: connect(*given, **named, factory=Disturbed)
    )
    with reading(jcr.ledger) as db:
        assert db.execute("SELECT count(*) FROM sessions").fetchone() == (2,)
