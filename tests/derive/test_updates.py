"""Deriving only what new steps bear on gives the rows of deriving everything, and builds on nothing unproved."""

import random
from contextlib import contextmanager

import pytest
from histories import shop
from transcripts import Claude

from jcr_ledger.derive import session
from jcr_ledger.derive.record import Record
from jcr_ledger.importer import intake, tasks
from jcr_ledger.store import recent
from jcr_ledger.store.database import reading
from jcr_ledger.verify.derived import recompute


@pytest.fixture(autouse=True)
def _small_blocks(monkeypatch):
    monkeypatch.setattr(session, "BLOCK_STEPS", 3)


def import_in_parts(jcr, files, folder, chance, parts):
    """The files take turns at random to grow by whole lines. The rules must agree with the rows each time."""
    ends = {name: sorted([*chance.choices(range(len(lines)), k=parts), len(lines)]) for name, lines in files.items()}
    turns = [name for name, each in ends.items() for _ in each]
    chance.shuffle(turns)
    for name in turns:
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"".join(files[name][: ends[name].pop(0)]))
        jcr("import", path, exits=None)
        with reading(jcr.ledger) as db:
            assert not list(recompute(db))
    jcr("verify")


def entangled():
    """Forks, a subagent of a subagent, a late result, and history that is written again."""
    main, child, fork, codex = shop()
    grandchild = child.delegate("a0", "Look deeper").run("ls deep")
    slow = main.call("Bash", command="make all").last_call
    main.prompt("Meanwhile").run("ls").run("pwd").result("built", call=slow)
    main.records += main.records[:3]
    second = Claude("second fork")
    second.records = [{**record, "sessionId": second.id} for record in main.records[:9]]
    return main, child, grandchild, fork, second, codex


@pytest.mark.parametrize("seed", range(2))
def test_made_up_sessions_in_any_parts_and_order(jcr, tmp_path, seed):
    import_in_parts(jcr, {each.file_name: each.lines() for each in entangled()}, tmp_path, random.Random(seed), 3)


def test_the_recordings_with_their_hooks_and_streams_in_parts(data, new_jcr, tmp_path):
    chance = random.Random(3)
    with_hooks = [folder for folder in sorted((data / "recordings").glob("c*")) if any(folder.glob("hook*.jsonl"))]
    assert with_hooks
    for recording in with_hooks[::3]:
        paths = [path for path in recording.rglob("*.jsonl") if path.stat().st_size]
        files = {path.relative_to(recording): path.read_bytes().splitlines(keepends=True) for path in paths}
        import_in_parts(new_jcr(), files, tmp_path / recording.name, chance, 1)


def test_a_removal_far_back_reaches_its_step(jcr):
    live = Claude().prompt("go").run("rm -rf data").run("ls").run("pwd").run("date")
    jcr("import", live.write())
    del live.records[1:3]
    jcr("import", live.write())
    assert jcr.column("SELECT removed_steps FROM sessions") == [2]
    jcr("verify", "--recompute")


def test_one_more_call_reads_as_many_events_in_a_long_session_as_in_a_short_one(new_jcr, monkeypatch):
    def events_read(calls):
        jcr, live, read = new_jcr(), Claude(f"{calls} calls").prompt("go"), []
        for number in range(calls):
            live.run(f"touch {number}")
        jcr("import", live.write())
        select = Record.select
        with monkeypatch.context() as patch:
            patch.setattr(Record, "select", lambda *given: (found := select(*given), read.extend(found))[0])
            jcr("import", live.run("ls").write())
        return len(read)

    assert 0 < events_read(200) == events_read(20)


@contextmanager
def edited_for_a_while(jcr, table, column, value, where):
    ((seq, honest),) = jcr.rows(f"SELECT seq, {column} FROM {table} WHERE {where}")
    with jcr.tampering() as db:
        db.execute(f"UPDATE {table} SET {column} = ? WHERE seq = ?", (value, seq))
    yield
    with jcr.tampering() as db:
        db.execute(f"UPDATE {table} SET {column} = ? WHERE seq = ?", (honest, seq))


@pytest.mark.parametrize(
    "edit",
    [
        ("events", "outcome", "ok", "outcome = 'denied'"),
        ("events", "step_key", "hidden", "outcome = 'denied'"),
        ("events", "session_id", "elsewhere", "intent = 'prompt'"),
        ("texts", "text", '{"command":"ls"}', "text LIKE '%git push%'"),
    ],
)
def test_an_edit_that_is_put_back_leaves_no_signed_trace(jcr, monkeypatch, edit):
    monkeypatch.setattr(session, "BLOCK_STEPS", 100)
    live = Claude().prompt("go").call("Bash", command="git push --force").refuse().say("I did not push.")
    jcr("import", live.write())
    with edited_for_a_while(jcr, *edit):
        jcr("import", live.prompt("And now?").write(), exits=2)
    jcr("import", live.write())
    jcr("verify", "--recompute")


def test_long_sessions_are_derived_in_parts(jcr, monkeypatch):
    monkeypatch.setattr(intake, "STEPS_PER_PART", 4)
    monkeypatch.setattr(intake, "SMALL_BATCH", 1)
    monkeypatch.setattr(tasks, "CHUNK_BYTES", 500)
    jcr("import", *(each.write() for each in entangled()))
    jcr("verify", "--recompute")


@pytest.mark.parametrize("limit", [0, 5000])
def test_steps_that_the_writer_no_longer_holds_are_read_back(jcr, tmp_path, monkeypatch, limit):
    monkeypatch.setattr(recent, "MAX_BYTES", limit)
    monkeypatch.setattr(intake, "SMALL_BATCH", 1)
    monkeypatch.setattr(tasks, "CHUNK_BYTES", 500)
    jcr("import", *(each.write() for each in entangled()))
    jcr("verify", "--recompute")


def test_a_derived_row_that_was_put_there_in_advance_is_not_signed(jcr):
    jcr("import", Claude("first").prompt("Hi").write())
    (last,) = jcr.column("SELECT max(seq) FROM events")
    with jcr.tampering() as db:
        db.execute(
            "INSERT INTO summary_effects (seq, n, kind, label, value) VALUES (?, 9, 'file', 'write', '/x')", (last + 3,)
        )
    jcr("import", Claude().prompt("go").run("touch made").write())
    assert "/x" in jcr.column("SELECT path FROM file_changes")
    assert "summary_mismatch" in jcr("verify", exits=1).stdout


def test_a_detail_that_was_put_there_in_advance_stops_the_writer(jcr):
    jcr("import", Claude("first").prompt("Hi").write())
    with jcr.tampering() as db:
        db.execute("INSERT INTO details SELECT max(seq) + 2, 0, 'secret_seen', 'jwt', '[jwt:0a1b2c]', 1 FROM events")
    assert "details of events after its last" in jcr("import", Claude().prompt("go").write(), exits=2).stderr


def test_a_row_that_sqlite_would_change_is_never_signed(jcr, monkeypatch):
    jcr("import", Claude("first").prompt("Hi").write())
    monkeypatch.setattr(session, "cost_of", lambda step, long, prices: True)
    with pytest.raises(TypeError, match="summary_costs"):
        jcr("import", Claude().prompt("go").say("Done").write())
    jcr("verify")
