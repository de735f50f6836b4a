"""From format 1, as 0.1.0 wrote it, to format 2."""

import asyncio
import io
import os
import sqlite3
import subprocess
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from format_1 import SESSIONS, WIDE, assert_views_as_released, install_backup, install_pinned
from transcripts import Claude

from datasette_plugins.server import make_datasette
from jcr_ledger.access.writing import writing

RELEASE = "3c7cc28"
RECORD = ("events", "texts", "details", "snapshots", "chunks", "checkpoints")


@pytest.fixture
def jcr(jcr):
    return install_pinned(jcr)


def upgrade(jcr):
    with writing(jcr.places):
        pass


def format_of(jcr):
    return jcr.column("PRAGMA user_version")[0]


def test_it_only_adds_to_the_record_and_every_view_shows_what_it_did(jcr):
    before = {table: set(jcr.rows(f"SELECT * FROM {table}")) for table in RECORD}
    upgrade(jcr)
    assert format_of(jcr) == 2
    assert all(before[table] <= set(jcr.rows(f"SELECT * FROM {table}")) for table in RECORD)
    added = jcr.column("SELECT DISTINCT intent FROM events WHERE seq > ?", len(before["events"]))
    assert added == ["schema", "derivation"]
    assert len(jcr.rows("SELECT * FROM checkpoints")) == len(before["checkpoints"]) + 1
    assert_views_as_released(jcr)


def test_old_checkpoints_keys_erasures_and_the_users_own_objects_hold(jcr):
    before = jcr.json("verify")
    upgrade(jcr)
    kept = ["--checkpoint", WIDE / "earlier.checkpoint", "--checkpoint", WIDE / "backup" / "ledger.checkpoint"]
    after = jcr.json("verify", "--recompute", *kept, "--keyring", WIDE / "public.json")
    assert (after["erasures"], after["warnings"]) == (before["erasures"], before["warnings"])
    assert jcr.rows("SELECT * FROM my_refusals")


@pytest.mark.parametrize("command", [["import"], ["reread"], ["rotate-key"], ["erase", SESSIONS["main"], "--yes"]])
def test_any_writer_does_it_once_and_says_so(jcr, command):
    assert "Upgraded the ledger to format 2" in jcr(*command).stderr
    assert "Upgraded" not in jcr("import", Claude().prompt("Hello").write()).stderr
    jcr("verify")


@pytest.mark.parametrize(
    "script",
    [
        "UPDATE summary_calls SET outcome = 'ok'",
        "UPDATE events SET decided_by = 'human' WHERE intent = 'tool_result'",
        "UPDATE texts SET text = '{}' WHERE seq IN (SELECT seq FROM summary_calls)",
        "DELETE FROM details WHERE kind = 'risk'",
        "DROP VIEW agents; CREATE VIEW agents AS SELECT 1",
    ],
)
def test_a_ledger_that_does_not_verify_is_refused_and_stays_broken(jcr, script):
    with jcr.tampering() as db:
        for statement in script.split(";"):
            db.execute(statement)
    assert "Refusing to write" in jcr("import", exits=2).stderr
    assert format_of(jcr) == 1
    jcr("verify", exits=1)
    assert "BROKEN" in jcr("replay", SESSIONS["main"], exits=1).stdout


@pytest.mark.parametrize("claimed", [0, 1])
def test_the_signed_format_is_the_one_believed(jcr, claimed):
    upgrade(jcr)
    with closing(sqlite3.connect(jcr.ledger)) as db:
        db.execute(f"PRAGMA user_version = {claimed}")
    assert jcr.json("verify", exits=1)["failure_codes"] == ["schema_changed"]
    jcr("import", exits=2)


@pytest.mark.parametrize("is_backup", [False, True])
def test_reading_needs_no_import_and_changes_nothing(jcr, new_jcr, is_backup):
    jcr = install_backup(new_jcr()) if is_backup else jcr
    before, main = jcr.ledger.read_bytes(), SESSIONS["main"]
    for command in (["list"], ["replay", main], ["audit", main], ["search", "menu"], ["secrets"], ["versions", main]):
        assert jcr(*command, exits=None).exit_code in (0, 1, 3), command
    assert jcr.json("query", "SELECT count(*) AS n FROM summary_effects")[0]["n"]
    jcr("verify", exits=None)
    assert jcr.ledger.read_bytes() == before


def test_a_restored_backup_is_upgraded_once_it_is_trusted(new_jcr):
    jcr = install_backup(new_jcr())
    jcr("import", exits=2)
    assert format_of(jcr) == 1
    jcr("trust", "--yes")
    jcr("import")
    assert format_of(jcr) == 2
    jcr("verify", "--checkpoint", jcr.folder / "ledger.checkpoint")


def test_a_server_reads_format_1_and_follows_its_upgrade(jcr):
    datasette = make_datasette({"ledger": jcr.places})

    def calls():
        sql = {"sql": "SELECT count(action) FROM summary_calls", "_shape": "arrayfirst"}
        return asyncio.run(datasette.client.get("/ledger.json", params=sql)).json()[0]

    before = calls()
    assert "Ship the new menu" in asyncio.run(datasette.client.get(f"/-/ledger/session/{SESSIONS['main']}")).text
    jcr("import", Claude().prompt("Hello").run("ls").write())
    assert calls() == before + 1


@pytest.mark.skipif(os.name == "nt", reason="this uses a POSIX limit")
@pytest.mark.parametrize("room", [10, 40_000, 100_000])
def test_a_full_disk_leaves_format_1_whole(jcr, room):
    import resource

    process = jcr.start("import", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    errors = process.communicate(timeout=60)[1]
    assert process.returncode == 2 and "Traceback" not in errors, errors
    assert format_of(jcr) == 1
    jcr("verify")
    upgrade(jcr)
    assert_views_as_released(jcr)


def test_the_first_release_says_to_upgrade(jcr, monkeypatch):
    root = Path(__file__).parents[2]
    archive = subprocess.run(
        ["git", "-C", root, "archive", "--format=zip", RELEASE, "jcr_ledger"], capture_output=True, check=False
    )
    if archive.returncode:
        pytest.skip(f"this checkout does not have commit {RELEASE}")
    with zipfile.ZipFile(io.BytesIO(archive.stdout)) as files:
        files.extractall("released")
    monkeypatch.setenv("PYTHONPATH", str(Path("released").absolute()))
    assert jcr.start("verify").wait() == 0
    upgrade(jcr)
    for command in ("verify", "list", "import"):
        process = jcr.start(command)
        assert "Upgrade jcr-ledger" in process.communicate()[1] and process.returncode == 2
