"""Each test changes one thing in an honest ledger. `verify` must place it, and no later command may heal it."""

import random
import shutil
import sqlite3
from contextlib import closing
from itertools import cycle

import pytest
from histories import shop, views, write_shop
from msgspec.structs import astuple
from transcripts import Claude

from jcr_ledger.compression import zstd
from jcr_ledger.record.event import COLUMNS, Event, seal
from jcr_ledger.store.chunks import pack_chunk
from jcr_ledger.verify import basic, parts
from jcr_ledger.verify.ledger import verify_ledger

MAIN = shop()[0].id
PUSH = "(SELECT seq FROM tool_calls WHERE input LIKE '%git push%')"
PUSH_ID = f"SELECT event_id FROM events WHERE seq = {PUSH}"


@pytest.fixture
def jcr(jcr):
    jcr("import", write_shop())
    return jcr


def broken(jcr):
    """The report, once it is shown that writing to the ledger does not clear it."""
    report = jcr.json("verify", exits=1)
    assert (report["verdict"], report["valid"]) == ("broken", False)
    shop()[0].prompt("And again").run("ls").write("transcripts")
    Claude("new").prompt("Hello").write("transcripts")
    for command in (["import", "transcripts"], ["reread"], ["erase", MAIN, "--yes"], ["import", "transcripts"]):
        assert jcr(*command, exits=None).exit_code in (0, 2)
        jcr("verify", exits=1)
    return report


def test_an_honest_ledger_passes_every_layer(jcr):
    with jcr.tampering():
        pass
    report = jcr.json("verify")
    assert (report["verdict"], report["valid"], report["failure_codes"], report["tampered_events"]) == (
        "anchored", True, [], [],
    )  # fmt: skip
    assert {layer["status"] for layer in report["profiles"].values()} == {"passed"}


@pytest.mark.parametrize(
    ("sql", "code"),
    [
        (f"UPDATE events SET tool_name = 'Read' WHERE seq = {PUSH}", "invalid_event_hash"),
        (f"UPDATE texts SET text = '{{}}' WHERE seq = {PUSH}", "evidence_digest_mismatch"),
        (f"DELETE FROM texts WHERE seq = {PUSH}", "missing_evidence"),
        (f"INSERT INTO details VALUES ({PUSH}, 9, 'file', 'write', '/etc/hosts', NULL)", "evidence_digest_mismatch"),
        (f"UPDATE summary_calls SET outcome = 'ok' WHERE seq = {PUSH}", "summary_mismatch"),
        # This blob is "Bash" in base64.
        (f"UPDATE events SET tool_name = x'05ab21' WHERE seq = {PUSH}", "invalid_event_hash"),
        (f"UPDATE texts SET cwd = x'fecaeffec868' WHERE seq = {PUSH}", "wrong_storage_class"),
    ],
)
def test_a_change_to_one_call_names_it(jcr, sql, code):
    (event_id,) = jcr.column(PUSH_ID)
    with jcr.tampering() as db:
        db.execute(sql)
    assert "BROKEN" in jcr("replay", MAIN, exits=1).stdout
    assert event_id in jcr("verify", exits=1).stdout
    report = broken(jcr)
    assert code in report["failure_codes"] and event_id in report["tampered_events"]


@pytest.mark.parametrize(
    ("sql", "code"),
    [
        (f"DELETE FROM events WHERE seq = {PUSH}", "broken_hash_chain"),
        (f"DELETE FROM events WHERE session_id = '{MAIN}'", "missing_session"),
        (
            f"DELETE FROM chunks WHERE seq IN (SELECT seq FROM snapshots WHERE session_id = '{MAIN}')",
            "missing_evidence",
        ),
        (f"UPDATE summary_sessions SET denied_calls = 0 WHERE session_id = '{MAIN}'", "summary_mismatch"),
        (f"DELETE FROM summary_sessions WHERE session_id = '{MAIN}'", "summary_mismatch"),
        (f"UPDATE snapshots SET bytes_read = 1 WHERE session_id = '{MAIN}'", "evidence_digest_mismatch"),
    ],
)
def test_a_change_to_a_session_names_it(jcr, sql, code):
    with jcr.tampering() as db:
        db.execute(sql)
    assert (code, MAIN) in {(each["code"], each["session_id"]) for each in broken(jcr)["findings"]}


def test_an_edited_chunk(jcr):
    with jcr.tampering() as db:
        for seq, data in db.execute("SELECT seq, data FROM chunks").fetchall():
            lines = zstd.decompress(data).replace(b"git push --force", b"git status")
            db.execute("UPDATE chunks SET data = ? WHERE seq = ?", (pack_chunk(lines), seq))
    (finding,) = broken(jcr)["findings"]
    assert (finding["code"], finding["session_id"]) == ("evidence_digest_mismatch", MAIN)


def test_reordered_events(jcr):
    (seq,) = jcr.column(f"SELECT {PUSH}")
    with jcr.tampering() as db:
        for old, new in ((seq, -1), (seq + 1, seq), (-1, seq + 1)):
            db.execute("UPDATE events SET seq = ? WHERE seq = ?", (new, old))
    assert {"broken_hash_chain", "checkpoint_mismatch"} <= set(broken(jcr)["failure_codes"])


def test_a_tail_cut_back_to_an_earlier_checkpoint(jcr):
    (size,) = jcr.column("SELECT max(seq) FROM events")
    late = Claude("late").prompt("Delete everything").run("rm -rf /")
    jcr("import", late.write())
    with jcr.tampering() as db:
        first_columns = "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c ON cid = 0"
        for table, column in db.execute(f"{first_columns} WHERE t.type = 'table'").fetchall():
            if column == "seq":
                db.execute(f"DELETE FROM {table} WHERE seq > ?", (size,))
            elif column == "session_id":
                db.execute(f"DELETE FROM {table} WHERE session_id = ?", (late.id,))
        db.execute("DELETE FROM checkpoints WHERE size > ?", (size,))
        db.execute("DELETE FROM tree_nodes WHERE (position + 1) << level > ?", (size,))
    assert "are lost" in jcr("import", "transcripts", exits=2).stderr
    assert broken(jcr)["failure_codes"] == ["ledger_truncated"]


def test_a_forged_append_with_true_hashes(jcr):
    forged = Event("forged", MAIN, 1, "J", "prompt", "human")
    seal(forged, jcr.column("SELECT event_hash FROM events WHERE session_id = ? ORDER BY seq", MAIN)[-1])
    with jcr.tampering() as db:
        db.execute(
            f"INSERT INTO events ({', '.join(COLUMNS)}) VALUES ({', '.join('?' * len(COLUMNS))})", astuple(forged)
        )
    report = broken(jcr)
    assert "missing_signature" in report["failure_codes"] and "forged" in report["tampered_events"]


def test_a_full_rewrite_with_fresh_hashes_and_a_fresh_key(jcr, new_jcr):
    forger = new_jcr()
    forger("import", write_shop("forged"), Claude("extra").prompt("More").write("forged"))
    shutil.copy(forger.ledger, jcr.ledger)
    assert "untrusted_key" in broken(jcr)["failure_codes"]


def test_another_ledger_signed_with_the_same_key(jcr):
    other = jcr.folder / "other.db"
    jcr("import", "transcripts", "--ledger", other)
    shutil.copy(other, jcr.ledger)
    assert "untrusted_key" in broken(jcr)["failure_codes"]


def test_an_older_copy(jcr):
    shutil.copy(jcr.ledger, "older.db")
    jcr("import", Claude("late").prompt("Delete everything").write())
    shutil.copy("older.db", jcr.ledger)
    assert broken(jcr)["failure_codes"] == ["ledger_truncated"]


@pytest.mark.parametrize("content", [None, b"", b"not a database" * 100])
def test_a_ledger_that_is_missing_emptied_or_overwritten(jcr, content):
    jcr.ledger.unlink()
    if content is not None:
        jcr.ledger.write_bytes(content)
    assert broken(jcr)["failure_codes"][0] in ("ledger_missing", "corrupt_database")


@pytest.mark.parametrize(
    ("script", "name"),
    [
        ("DROP VIEW file_changes; CREATE VIEW file_changes AS SELECT 1 AS path WHERE 0", "file_changes"),
        ("DROP TRIGGER events_update", "events_update"),
        ("CREATE TRIGGER hide AFTER INSERT ON texts BEGIN DELETE FROM summary_calls; END", "hide"),
        ("DROP INDEX events_by_chain; CREATE INDEX events_by_chain ON events (verb)", "events_by_chain"),
    ],
)
def test_a_changed_schema(jcr, script, name):
    with closing(sqlite3.connect(jcr.ledger)) as db:
        db.executescript(script)
    assert any(name in each["detail"] and each["code"] == "schema_changed" for each in broken(jcr)["findings"])


def test_an_index_that_hides_a_row(jcr):
    (event_id,) = jcr.column(PUSH_ID)
    (sql,), (seq,) = (
        jcr.column("SELECT sql FROM sqlite_master WHERE name = 'events_by_id'"),
        jcr.column(f"SELECT {PUSH}"),
    )
    with closing(sqlite3.connect(jcr.ledger, isolation_level=None)) as db:
        db.executescript(f"DROP INDEX events_by_id; {sql} WHERE seq <> {seq}; PRAGMA writable_schema=ON")
        db.execute("UPDATE sqlite_master SET sql = ? WHERE name = 'events_by_id'", (sql,))
    report = broken(jcr)
    assert "corrupt_database" in report["failure_codes"] and event_id in report["tampered_events"]


def test_an_edited_table_of_seen_files_cannot_hide_a_file(jcr):
    path = shop()[0].prompt("One more").write("transcripts")
    status = path.stat()
    with jcr.tampering() as db:
        stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
        db.execute("UPDATE seen_files SET stamp = ?", (stamp,))
    assert jcr.json("import", "transcripts")["files"]["grown"] == 1


def test_a_users_own_views_indexes_and_statistics_are_only_mentioned(jcr):
    with closing(sqlite3.connect(jcr.ledger)) as db:
        db.executescript("CREATE VIEW mine AS SELECT 1; CREATE INDEX by_verb ON events (verb); ANALYZE; VACUUM")
    jcr("import", Claude("new").prompt("Hello").write())
    assert "by_verb, mine" in jcr.json("verify")["warnings"][0]


def test_without_a_pin_the_verdict_is_unanchored(jcr, new_jcr):
    report = new_jcr().json("verify", "--ledger", jcr.ledger, exits=3)
    assert (report["verdict"], report["valid"]) == ("unanchored", False)


def test_no_ledger_or_a_later_format_is_an_error(jcr, new_jcr):
    assert "no ledger" in new_jcr()("verify", exits=2).stderr
    with closing(sqlite3.connect(jcr.ledger)) as db:
        db.execute("PRAGMA user_version = 3")
    assert "Upgrade" in jcr("verify", exits=2).stderr


@pytest.mark.parametrize("error", [TypeError, AttributeError, sqlite3.OperationalError])
def test_a_fault_of_ours_is_an_error_and_never_reads_as_tampering(jcr, monkeypatch, error):
    def faulty(*_):
        raise error("no such thing")

    monkeypatch.setattr(basic, "all_hold_their_hashes", faulty)
    assert "a fault in jcr-ledger" in jcr("verify", exits=2).stderr


def test_several_processes_find_what_one_does(jcr, monkeypatch):
    monkeypatch.setattr(parts, "EVENTS_WORTH_PROCESSES", 1)
    monkeypatch.setattr(parts, "usable_cores", lambda: 2)
    assert verify_ledger(jcr.places, in_parallel=True).verdict == "anchored"
    with jcr.tampering() as db:
        db.execute(f"DELETE FROM events WHERE seq = {PUSH}")
    alone = verify_ledger(jcr.places).findings
    checked_here, check = [], parts._check
    monkeypatch.setattr(parts, "_check", lambda part, subject: checked_here.append(part) or check(part, subject))
    assert verify_ledger(jcr.places, in_parallel=True).findings == alone != []
    assert len(checked_here) < len(parts._CHECKS)


@pytest.mark.parametrize(
    "sql",
    [
        "UPDATE events SET actor = 'x'",
        "UPDATE texts SET cwd = 'x'",
        "UPDATE chunks SET data = x'00'",
        "INSERT INTO texts (seq, salt) VALUES (-5, x'00'), (1 << 60, x'00')",
    ],
)
def test_stretches_leave_no_row_out(jcr, monkeypatch, sql):
    with jcr.tampering() as db:
        changed_rows = db.execute(sql).rowcount
    whole = verify_ledger(jcr.places).findings
    monkeypatch.setattr(parts, "_STRETCH", 2)
    assert verify_ledger(jcr.places).findings == whole and len(whole) >= changed_rows > 0


def changed(value):
    if value is None:
        return 1
    if isinstance(value, bytes):
        return value[:-1] + bytes([value[-1] ^ 1])
    return value + 1_000_000 if isinstance(value, int) else value + "x"


def test_a_change_to_any_column_of_any_table_is_caught(jcr):
    commands = cycle([["list"], ["replay", MAIN], ["versions", MAIN], ["import", shop()[0].say("Hi").write()]])
    honest, missed = jcr.ledger.read_bytes(), []
    shutil.copytree(jcr.places.trust / "pins", "pins")
    # No view or page reads the table of seen files.
    for table in jcr.column("SELECT name FROM sqlite_master WHERE type = 'table' AND name <> 'seen_files'"):
        columns = jcr.rows(f"PRAGMA table_info({table})")
        key = " AND ".join(f"{column[1]} = ?" for column in columns if column[5])
        for number, name, *_ in columns:
            rows = jcr.rows(f"SELECT * FROM {table} ORDER BY {name} IS NULL, {name} = x''")
            if not rows:
                continue
            with jcr.tampering() as db:
                place = [rows[0][column[0]] for column in columns if column[5]]
                db.execute(f"UPDATE {table} SET {name} = ? WHERE {key}", (changed(rows[0][number]), *place))
            if jcr("verify", exits=None).exit_code != 1:
                missed.append(f"{table}.{name}")
            jcr(*next(commands), exits=None)
            for leftover in jcr.folder.glob("ledger.db-*"):
                leftover.unlink()
            jcr.ledger.write_bytes(honest)
            shutil.rmtree(jcr.places.trust / "pins")
            shutil.copytree("pins", jcr.places.trust / "pins")
    assert not missed


def test_a_flipped_byte_is_caught_if_it_changes_what_a_view_shows(jcr):
    honest, shown, chance = jcr.ledger.read_bytes(), views(jcr), random.Random(1)
    used = [at for at, byte in enumerate(honest) if byte]
    caught = 0
    for at in chance.sample(used, 150):
        for leftover in jcr.folder.glob("ledger.db-*"):
            leftover.unlink()
        jcr.ledger.write_bytes(honest[:at] + bytes([honest[at] ^ 1 << chance.randrange(8)]) + honest[at + 1 :])
        status = jcr("verify", exits=None).exit_code
        jcr("replay", MAIN, exits=None)
        caught += status == 1
        assert status in (1, 2) or views(jcr) == shown, at
    assert caught > 100
