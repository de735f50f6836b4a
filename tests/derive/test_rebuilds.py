"""A later release's views, columns and rules reach all history, and change nothing in the record."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from histories import views, write_shop
from transcripts import Claude

from jcr_ledger import derive
from jcr_ledger.clients.actions import Action
from jcr_ledger.derive import inputs, schema

STEPS = "SELECT seq, event_id, event_hash FROM events WHERE reading > 0"


@pytest.fixture
def jcr(jcr):
    jcr("import", write_shop())
    return jcr


@pytest.fixture
def later_release(monkeypatch, tmp_path):
    """Installs one with another view, another column and another risk rule."""

    def install():
        folder = shutil.copytree(schema.FOLDER, tmp_path / "derive", ignore=shutil.ignore_patterns("*.py*"))
        (folder / "views" / "tools.sql").write_text("CREATE VIEW tools AS SELECT DISTINCT tool FROM tool_calls;")
        for file in folder.glob("views/*.sql"):
            text = file.read_text("utf-8")
            file.write_text(text.replace("CREATE VIEW agents AS\nSELECT", "CREATE VIEW agents AS\nSELECT 7 AS depth,"))
        monkeypatch.setattr(schema, "FOLDER", folder)
        monkeypatch.setattr(derive, "NUMBER", derive.NUMBER + 1)
        rules = inputs.followed

        def stricter(client, action, *rest):
            is_make = str(action.command).startswith("make ")
            return rules(client, Action("shell", "sudo make", "posix") if is_make else action, *rest)

        monkeypatch.setattr(inputs, "followed", stricter)

    return install


def assert_shows_all_three(jcr):
    assert {"tool": "Write"} in jcr.json("query", "SELECT tool FROM tools")
    assert jcr.json("query", "SELECT depth FROM agents") == [{"depth": 7}]
    assert jcr.json("query", "SELECT session_id FROM risky_actions WHERE risk = 'sudo'") == [
        {"session_id": Claude("fork").id}
    ]


def test_the_next_writer_brings_them_to_all_history_with_no_new_reading(jcr, later_release):
    steps, shown = jcr.rows(STEPS), views(jcr)
    Path("before.checkpoint").write_text(jcr("checkpoint").stdout, "utf-8")
    shutil.rmtree("transcripts")
    later_release()
    jcr("import")
    assert jcr.column("SELECT count(*) FROM tools") != [0]
    assert_shows_all_three(jcr)
    assert jcr.rows(STEPS) == steps and views(jcr) == shown
    assert not jcr.json("reread")["changed"]
    jcr("verify", "--recompute", "--checkpoint", "before.checkpoint")


def test_until_then_the_ledger_verifies_and_is_read_through_them_unchanged(jcr, later_release):
    before = jcr.ledger.read_bytes()
    later_release()
    assert jcr.json("verify")["verdict"] == "anchored"
    assert "Nothing was recomputed" in jcr("verify", "--recompute").stdout
    assert_shows_all_three(jcr)
    jcr("replay", "last")
    assert jcr.ledger.read_bytes() == before


@pytest.mark.parametrize(
    "script",
    [
        "UPDATE summary_calls SET outcome = 'ok'",
        "DELETE FROM summary_effects",
        "UPDATE summary_effects SET value = 'harmless'",
        "INSERT INTO summary_effects (seq, n, kind, label) VALUES (1, 0, 'risk', 'sudo')",
        "DROP VIEW agents; CREATE VIEW agents AS SELECT 1",
        "DROP INDEX summary_calls_by_parent",
    ],
)
def test_an_edit_is_caught_without_the_old_rules_and_is_not_rebuilt_away(jcr, later_release, script):
    with closing(sqlite3.connect(jcr.ledger)) as db:
        db.executescript(script)
    later_release()
    jcr("verify", exits=1)
    assert "Refusing to write" in jcr("import", exits=2).stderr
    jcr("verify", exits=1)


def test_an_earlier_release_verifies_and_reads_a_later_derivation_but_does_not_undo_it(jcr, later_release, monkeypatch):
    before = schema.FOLDER, derive.NUMBER
    later_release()
    jcr("import")
    monkeypatch.setattr(schema, "FOLDER", before[0])
    monkeypatch.setattr(derive, "NUMBER", before[1])
    jcr("verify")
    jcr("list")
    assert "Upgrade jcr-ledger" in jcr("import", exits=2).stderr


def test_recomputing_finds_signed_rows_that_the_rules_do_not_give(jcr, monkeypatch):
    monkeypatch.setattr(inputs, "listed", lambda *_: [])
    jcr("verify")
    assert jcr.json("verify", "--recompute", exits=1)["failure_codes"] == ["summary_mismatch"]


def test_a_users_own_names_and_indexes_outlast_a_rebuild(jcr, later_release):
    with closing(sqlite3.connect(jcr.ledger)) as db:
        db.executescript("CREATE VIEW tools AS SELECT 5 AS n; CREATE INDEX by_outcome ON summary_calls (outcome)")
    later_release()
    assert "now my_tools" in jcr("import").stderr
    assert jcr.column("SELECT n FROM my_tools") == [5]
    assert "by_outcome, my_tools" in jcr.json("verify")["warnings"][0]
