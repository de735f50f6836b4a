"""Rows that are changed for as long as a writer runs, and then put back, must leave nothing false under a signature."""

import sqlite3
from contextlib import closing, contextmanager
from datetime import timedelta
from hashlib import sha256

import pytest
from histories import fork_of, leaky
from transcripts import START, Claude

from jcr_ledger.access.trust import trust
from jcr_ledger.derive import session
from jcr_ledger.errors import LedgerError
from jcr_ledger.importer import intake, tasks
from jcr_ledger.remote import push
from jcr_ledger.store import absent
from jcr_ledger.store.database import create_record, open_for_writing
from jcr_ledger.store.writer import Writer
from jcr_ledger.verify import ledger


@contextmanager
def for_a_while(jcr, table, edit):
    honest = set(jcr.rows(f"SELECT * FROM {table}"))
    with jcr.tampering(is_noticeable=True) as db:
        db.execute(edit)
    (row, *_) = taken = list(honest.difference(jcr.rows(f"SELECT * FROM {table}")))
    yield
    with jcr.tampering(is_noticeable=True) as db:
        db.executemany(f"REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", taken)


def with_a_secret(name="session"):
    return Claude(name).prompt(f"Use the token ghp_{sha256(name.encode()).hexdigest()[:36]}").run("ls")


def refused_then_right(jcr, table, edit, *command):
    with for_a_while(jcr, table, edit):
        exit_code = jcr(*command, exits=None).exit_code
    jcr("verify", "--recompute")
    assert exit_code in (1, 2)
    jcr(*command)
    jcr("verify", "--recompute")


def test_a_call_that_is_hidden_from_its_result(jcr, monkeypatch):
    monkeypatch.setattr(session, "BLOCK_STEPS", 1)
    live = Claude().prompt("go").call("Bash", command="git push --force")
    jcr("import", live.write())
    edit = "UPDATE events SET step_key = 'hidden' WHERE intent = 'tool_call'"
    refused_then_right(jcr, "events", edit, "import", live.refuse().write())
    assert jcr.column("SELECT outcome FROM tool_calls") == ["denied"]


def test_a_secret_that_is_hidden_while_its_block_is_made_again(jcr):
    live = with_a_secret()
    jcr("import", live.write())
    edit = "DELETE FROM details WHERE kind = 'secret_seen'"
    refused_then_right(jcr, "details", edit, "import", live.prompt("And now?").write())


def test_a_transcript_that_is_passed_off_as_an_archive(jcr):
    live = Claude().prompt("go").run("ls")
    jcr("import", live.write())
    jcr("import", live.say("Done.").write())
    edit = "UPDATE snapshots SET client = 'jep' WHERE seq = (SELECT min(seq) FROM snapshots)"
    refused_then_right(jcr, "snapshots", edit, "import", live.run("rm -rf /srv").write())
    assert len(jcr.rows("SELECT * FROM tool_calls")) == 2


def test_a_copy_that_is_hidden_from_an_erasure(jcr):
    first = Claude("first").prompt("My words").run("ls")
    jcr("import", first.write())
    jcr("import", (fork := fork_of(first, START + timedelta(days=1))).prompt("More").write())
    edit = f"UPDATE events SET step_key = NULL WHERE session_id = '{fork.id}'"
    refused_then_right(jcr, "events", edit, "erase", first.id, "--yes")
    assert not jcr.rows("SELECT 1 FROM texts WHERE text = 'My words'")


def test_secrets_that_are_hidden_from_a_push(jcr):
    jcr("import", with_a_secret().write())
    jcr("push", "remote", "--no-text")
    jcr("import", with_a_secret("later").write())
    edit = "UPDATE summary_secrets SET place = 'example' WHERE seq = (SELECT min(seq) FROM summary_secrets)"
    refused_then_right(jcr, "summary_secrets", edit, "push")


def test_a_write_just_before_a_push_takes_its_view(jcr, monkeypatch):
    jcr("import", leaky().write())
    reading = push.reading

    def after_an_edit(path):
        with jcr.tampering(is_noticeable=True) as db:
            db.execute("CREATE VIEW mine AS SELECT 1")
        return reading(path)

    monkeypatch.setattr(push, "reading", after_an_edit)
    assert "Another program" in jcr("push", "remote", "--no-text", exits=2).stderr


def test_a_detail_that_is_put_there_between_two_commits(jcr, monkeypatch):
    jcr("import", Claude("first").prompt("Hi").write())
    monkeypatch.setattr(intake, "COMMIT_SECONDS", -1)
    monkeypatch.setattr(intake, "_WORK_PER_COMMIT", 0)
    monkeypatch.setattr(tasks, "CHUNK_BYTES", 500)
    commit, live = Writer.commit, Claude().prompt("go").run("ls").run("pwd").prompt("on").prompt("and on")

    def commit_and_plant(writer):
        commit(writer)
        monkeypatch.setattr(Writer, "commit", commit)
        with jcr.tampering(is_noticeable=True) as db:
            planted = [(seq,) for seq in range(writer.size + 1, writer.size + 30)]
            db.executemany("INSERT INTO details VALUES (?, 9, 'secret_seen', 'jwt', '[jwt:0a1b2c]', 1)", planted)

    monkeypatch.setattr(Writer, "commit", commit_and_plant)
    said = jcr("import", live.write(), exits=None).stderr
    with jcr.tampering(is_noticeable=True) as db:
        db.execute("DELETE FROM details WHERE n = 9")
    assert not jcr.rows("SELECT * FROM summary_secrets")
    assert "Another program" in said
    jcr("import", live.write())
    jcr("verify", "--recompute")


def test_text_that_is_listed_as_never_cloned_while_trust_asks(jcr):
    jcr("import", Claude().prompt("go").run("rm -rf /srv").write())
    for pin in (jcr.places.trust / "pins").iterdir():
        pin.unlink()

    def confirm(question):
        with jcr.tampering(is_noticeable=True) as db:
            for table, columns in absent.TABLES.items():
                db.execute(f"CREATE TABLE {table} {columns}")
            db.execute("INSERT INTO absent_texts SELECT seq, seq FROM events WHERE intent = 'prompt'")
            db.execute("DELETE FROM texts WHERE seq IN (SELECT first_seq FROM absent_texts)")

    with pytest.raises(LedgerError, match="changed"):
        trust(jcr.places, False, confirm)
    jcr("verify", exits=1)


def test_a_detail_in_a_ledger_that_has_no_events_yet(jcr):
    with closing(open_for_writing(jcr.ledger)) as db:
        create_record(db)
        db.execute("INSERT INTO details VALUES (4, 9, 'secret_seen', 'jwt', '[jwt:0a1b2c]', 1)")
    jcr("import", Claude().prompt("go").write(), exits=2)


@pytest.fixture
def checks(monkeypatch):
    """Each check of the whole ledger."""
    made, check_all = [], ledger.check_all
    monkeypatch.setattr(ledger, "check_all", lambda *arguments: made.append(1) or check_all(*arguments))
    return made


def test_our_own_commands_and_any_reader_cost_no_check(jcr, checks):
    live = Claude().prompt("go").run("ls")
    commands = [
        ("list",),
        ("import", leaky().write()),
        ("push", "remote", "--plain"),
        ("reread",),
        ("erase", "--before", "2001-01-01", "--yes"),
        ("erase", "last", "--yes"),
        ("rotate-key",),
        ("backup", "copy.db"),
    ]
    for command in commands:
        jcr("import", live.say("More.").write())
        with closing(sqlite3.connect(jcr.ledger)) as db:
            db.execute("SELECT * FROM sessions").fetchall()
        assert not checks, command
        jcr(*command)
        # A backup is verified for its own sake.
        assert not checks or command[0] == "backup", command
        checks.clear()
    jcr("import", live.say("The end.").write())
    assert not checks


def test_a_view_of_ones_own_costs_one_check(jcr, checks):
    live = Claude().prompt("go")
    jcr("import", live.write())
    with closing(sqlite3.connect(jcr.ledger)) as db:
        db.execute("CREATE VIEW mine AS SELECT 1")
    jcr("import", live.run("ls").write())
    jcr("import", live.run("pwd").write())
    assert len(checks) == 1
