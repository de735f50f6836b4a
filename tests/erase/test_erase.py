import json
import os
import sqlite3
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from subprocess import PIPE

import pytest
from captures import payload, send
from histories import LEAK, assert_gone, leaky, stored_bytes, views, write_shop
from hypothesis import given
from hypothesis import strategies as st
from transcripts import START, Claude

from jcr_ledger.privacy.erased import ErasedValues, spellings


def test_a_session_goes_and_its_events_and_checkpoints_stay(jcr):
    jcr("import", write_shop(), leaky().write())
    Path("old.checkpoint").write_text(jcr("checkpoint").stdout, "utf-8")
    assert LEAK.encode() in stored_bytes(jcr)

    assert leaky().id in jcr("erase", leaky().id[:8], input="y\n").stderr

    assert_gone(jcr)
    assert leaky().id in jcr("verify", "--checkpoint", "old.checkpoint").stdout
    assert jcr.rows("SELECT erased, tool_calls, title FROM sessions WHERE session_id = ?", leaky().id) == [(1, 2, None)]
    assert "Clean the build folder" in jcr.column("SELECT title FROM sessions WHERE NOT erased")
    jcr("replay", leaky().id)
    assert jcr.json("reread")["not_kept"] == [leaky().id]
    assert "erased" in jcr("export", leaky().id, "--format", "transcript", "-o", "x", exits=2).stderr


@pytest.mark.parametrize("answer", ["n\n", ""])
def test_nothing_goes_without_a_yes(jcr, answer):
    jcr("import", leaky().write())
    before = jcr("checkpoint").stdout
    jcr("erase", "last", input=answer, exits=2)
    assert jcr("checkpoint").stdout == before and LEAK.encode() in stored_bytes(jcr)
    jcr("verify")


@pytest.mark.parametrize("what", [["last"], [f"{leaky().id}.jsonl"], ["--before", "2026-03-03"], ["--value", LEAK]])
def test_no_later_import_brings_it_back(jcr, what):
    session = leaky()
    jcr("import", session.write())
    jcr("erase", *what, "--yes")
    session._now += timedelta(days=5)

    jcr("import", session.write("copy"))
    session.records += session.records[:3]
    jcr("import", session.prompt("A new question").write())
    session.records = [{**record, "version": "2"} for record in session.records[1:]]
    assert jcr.json("import", session.write())["rewritten"]
    jcr("reread")

    assert_gone(jcr)
    assert "A new question" in jcr.column("SELECT text FROM timeline WHERE NOT removed")


def test_before_a_date_takes_old_sessions_and_the_start_of_a_longer_one(jcr):
    long = leaky(name="long")
    long._now += timedelta(days=10)
    long.prompt("Later question").run("later command")
    recent = Claude("recent", start=START + timedelta(days=20)).prompt("Recent question")
    jcr("import", leaky().write(), long.write(), recent.write())

    erased = jcr.json("erase", "--before", "2026-03-05", "--yes")["sessions"]

    assert erased == {leaky().id: "session", long.id: "before"}
    assert_gone(jcr)
    assert set(jcr.column("SELECT text FROM timeline WHERE intent = 'prompt'")) == {
        None,
        "Later question",
        "Recent question",
    }
    jcr("export", long.id, "--format", "transcript", "-o", "rest.jsonl")
    assert Path("rest.jsonl").read_bytes() == b"".join(long.lines()[-3:])
    assert jcr("erase", "--before", "2026-03-05", "--yes").stdout == "Nothing to erase.\n"


@pytest.mark.parametrize(
    "value", [LEAK, 'qu"artz\\her/on pl', "sch\N{LATIN SMALL LETTER U WITH DIAERESIS}ssel-zwei-drei"]
)
def test_one_value_goes_and_everything_else_stays_readable(jcr, new_jcr, value):
    side = Path(leaky().id, "tool-results", "out.txt")
    side.parent.mkdir(parents=True)
    side.write_text(f"first\nthe code: {value}\n", "utf-8")
    jcr("import", write_shop(), leaky(value).write())

    jcr("erase", "--value", "-", "--yes", input=f"{value}\r\n")

    assert_gone(jcr, value)
    never_had_it = new_jcr()
    never_had_it("import", write_shop(), leaky("[erased]").write("other"))
    assert views(jcr) == views(never_had_it)
    assert jcr.column("SELECT DISTINCT erased FROM sessions") == [0]
    assert None not in jcr.column("SELECT path FROM versions")
    assert not jcr.json("reread")["changed"]
    jcr("import", leaky(value, name="another").write())
    assert_gone(jcr, value)


@pytest.mark.parametrize(("kept", "given"), [("\n", "\r\n"), ("\r\n", "\n")])
def test_a_value_of_several_lines_is_found_with_either_line_ending(jcr, kept, given):
    jcr("import", leaky(f"{LEAK}{kept}second").write())
    jcr("erase", "--value", "-", "--yes", input=f"{LEAK}{given}second{given}")
    assert_gone(jcr)


@pytest.mark.parametrize("escaped", [r"\/a&b", r"/a\u0026b"])
def test_a_value_is_found_as_other_json_encoders_write_it(jcr, escaped):
    jcr("import", Claude().prompt("Fetch it").run("curl", f'{{"code":"{LEAK}{escaped}"}}').write())
    jcr("erase", "--value", f"{LEAK}/a&b", "--yes")
    assert_gone(jcr)


def test_a_piped_value_with_no_terminal_needs_yes(jcr):
    jcr("import", leaky().write())
    assert "Add --yes" in jcr("erase", "--value", "-", input=LEAK, exits=2).stderr
    assert "taken as one value" in jcr("erase", "--value", "-", input=f"{LEAK}\ny\n").stderr
    assert LEAK.encode() in stored_bytes(jcr)


@pytest.mark.parametrize(("answer", "status"), [(b"y\n", 0), (b"n\n", 2)])
def test_a_piped_value_is_confirmed_on_the_terminal(jcr, answer, status):
    termios, fcntl = pytest.importorskip("termios"), pytest.importorskip("fcntl")
    jcr("import", leaky().write())
    keyboard, terminal = os.openpty()
    on_terminal = {"start_new_session": True, "preexec_fn": lambda: fcntl.ioctl(2, termios.TIOCSCTTY, 0)}
    with jcr.start("erase", "--value", "-", stdin=PIPE, stderr=terminal, **on_terminal) as process:
        os.write(keyboard, answer)
        process.communicate(LEAK, timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert process.returncode == status
    assert (LEAK.encode() in stored_bytes(jcr)) == bool(status)


def test_lines_after_the_last_step_stay_out_of_a_rewrite(jcr):
    session = leaky()
    session.add("attachment", attachment={"type": "note", "text": LEAK})
    session.add("attachment", attachment={"type": "note", "text": LEAK})
    path = session.write()
    jcr("import", path)
    jcr("erase", "last", "--yes")
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    jcr("import", path)
    assert_gone(jcr)


def test_before_a_date_keeps_the_side_files_of_later_calls(jcr):
    session = Claude().prompt("Go").run("cat a", "Saved to tool-results/first7.txt")
    session._now += timedelta(days=10)
    session.run("cat b", "Saved to tool-results/second7.txt").say("Compare tool-results/first7.txt")
    folder = Path("transcripts", session.id, "tool-results")
    folder.mkdir(parents=True)
    for name, text in {"first7": LEAK, "unnamed7": LEAK, "second7": "a later output"}.items():
        (folder / f"{name}.txt").write_text(text, "utf-8")
    jcr("import", session.write("transcripts").parent)

    jcr("erase", "--before", "2026-03-05", "--yes")

    assert_gone(jcr)
    assert b"a later output" in stored_bytes(jcr)


def test_an_erased_session_has_no_phantom_changes_or_missing_files(jcr):
    jcr("import", leaky().write())
    for number in range(2):
        send(jcr, payload(leaky(), "PreToolUse", call=f"toolu_{number:024}", tool_input={"command": LEAK}))
        jcr("erase", "last", "--yes")
    assert_gone(jcr)
    assert len(jcr.json("versions", "last")) == 3
    assert jcr.json("diff", "last")["verdict"] == "identical"
    assert [each["status"] for each in jcr.json("verify", "--sources")["sources"]["files"]] == ["unlocated"]


def test_two_values_in_turn_and_then_the_session(jcr):
    session = leaky().say("Also amber-tiger-fig")
    jcr("import", session.write())
    for value in (LEAK, "amber-tiger-fig"):
        jcr("erase", "--value", value, "--yes")
        assert_gone(jcr, value)
    jcr("import", session.run("ls").write())
    assert jcr.column("SELECT outcome FROM tool_calls") == ["ok"] * 3
    jcr("erase", "last", "--yes")
    assert_gone(jcr, "It is open.")


def test_a_value_in_previews_takes_only_the_steps_that_hold_it(jcr):
    jcr("import", leaky().say("y" * 150 + LEAK).write(), "--evidence-policy", "digest-preview")
    assert jcr.json("erase", "--value", LEAK, "--yes")["sessions"] == {leaky().id: "steps"}
    assert_gone(jcr)
    assert "It is open." in jcr.column("SELECT text FROM timeline")


def test_a_value_that_the_transcript_is_built_of_is_refused(jcr):
    jcr("import", leaky().write())
    shown = views(jcr)
    assert "structure" in jcr("erase", "--value", "tool_use", "--yes", exits=2).stderr
    assert "at least" in jcr("erase", "--value", "ab", "--yes", exits=2).stderr
    assert "UTF-8" in jcr("erase", "--value", "ab\udcffcd", "--yes", exits=2).stderr
    assert views(jcr) == shown


def test_a_value_in_a_hashed_name_is_a_finding(jcr):
    jcr("import", Claude().prompt("Go").call(f"mcp__{LEAK}__get").result().write())
    assert "stays in the ids or names" in jcr("erase", "--value", LEAK, "--yes", exits=1).stderr


def test_the_bytes_go_even_while_another_program_has_the_ledger_open(jcr):
    jcr("import", write_shop())
    with closing(sqlite3.connect(jcr.ledger)) as other:
        other.execute("SELECT * FROM sessions").fetchall()
        jcr("import", leaky().write())
        jcr("erase", leaky().id, "--yes")
        assert_gone(jcr)


def test_content_that_is_put_back_or_taken_beyond_the_erasure_is_broken(jcr):
    jcr("import", write_shop(), leaky().write())
    rows = jcr.rows("SELECT * FROM texts")
    jcr("erase", leaky().id, "--yes")
    with jcr.tampering() as db:
        db.executemany("REPLACE INTO texts VALUES (?, ?, ?, ?)", rows)
    assert jcr.json("verify", exits=1)["failure_codes"] == ["unexpected_evidence"]


@given(st.text('ab"\\n\n1é', min_size=4, max_size=8), st.text('ab"\\n\n1é ', max_size=6), st.booleans())
def test_hiding_a_value_leaves_json_valid(value, around, is_ascii):
    values = ErasedValues(b"k" * 32)
    values.traces = [values.trace_of(each) for each in spellings(value)]
    text = around + value + around
    line = json.dumps({"text": text, "nested": json.dumps(text), "number": 211112}, ensure_ascii=is_ascii)
    hidden = json.loads(values.hide(line.encode()))
    assert value not in hidden["text"] and "[erased]" in hidden["nested"]
