import json
import os
import random
import shutil
from pathlib import Path

import pytest
from histories import views
from hypothesis import given
from hypothesis import strategies as st
from transcripts import Claude, Codex

from jcr_ledger.compression import zstd
from jcr_ledger.versions.align import align


def session():
    return Claude().prompt("Tidy up").run("ls").run("rm -r old").say("Done.").prompt("Thanks").say("Welcome.")


def counts(report):
    return report["verdict"], *(report[kind] for kind in ("removed", "added", "changed", "moved"))


def rewrite(jcr, path, lines):
    """Import the file, then its new content, and return the difference."""
    jcr("import", path)
    path.write_bytes(b"".join(lines))
    jcr("import", path)
    return jcr.json("diff", "last", exits=None)


def test_an_append_is_a_version_and_no_alarm(jcr):
    path = session().write()
    assert counts(rewrite(jcr, path, session().prompt("More").lines())) == ("append-only", 0, 1, 0, 0)
    first, second = jcr.json("versions", "last")
    assert (first["lines"], second["lines"], second["what_happened"]) == (8, 9, "1 line appended")
    assert counts(jcr.json("diff", first["fingerprint"][:12], "last@2")) == ("append-only", 0, 1, 0, 0)
    assert counts(jcr.json("diff", "last", path)) == ("identical", 0, 0, 0, 0)


def test_a_file_alone_is_compared_with_its_last_different_version(jcr):
    path = session().write()
    jcr("import", path)
    path.write_bytes(b"".join(session().lines()[:-2]))
    assert counts(jcr.json("diff", path, exits=1)) == ("history-rewritten", 2, 0, 0, 0)
    jcr("import", path)
    assert counts(jcr.json("diff", path, exits=1)) == ("history-rewritten", 2, 0, 0, 0)
    assert "never imported" in jcr("diff", Claude("other").prompt("Hi").write(), exits=2).stderr


def test_json_lines_of_no_known_client_are_compared_by_uuid(jcr):
    Path("a").write_text('{"uuid":"1","x":1}\n{"uuid":"2"}\n', "utf-8")
    Path("b").write_text('{"uuid":"1","x":2}\n', "utf-8")
    Path("c").write_text("plain text\n", "utf-8")
    assert counts(jcr.json("diff", "a", "b", exits=1)) == ("history-rewritten", 1, 0, 1, 0)
    assert "not a transcript" in jcr("diff", "a", "c", exits=2).stderr


def test_removed_steps_stay_in_the_timeline_and_are_called_out(jcr):
    path, lines = session().write(), session().lines()
    jcr("import", path)
    path.write_bytes(b"".join(lines[:3] + lines[5:]))

    assert "2 steps gone" in jcr("import", path).stdout
    assert "[rewritten]" in jcr("list").stdout
    assert "rm -r old" in jcr("diff", "last", exits=1).stdout
    assert "rewritten: 2 removed" in jcr("versions", "last").stdout
    assert jcr.rows("SELECT text FROM timeline WHERE removed AND intent = 'tool_call'") == [
        ('{"command":"rm -r old"}',)
    ]
    assert jcr.column("SELECT tool_calls FROM sessions") == [2]
    jcr("verify")
    assert not jcr.json("reread")["changed"]


def test_a_rewrite_that_keeps_size_and_time_names_the_field(jcr):
    path = session().write()
    jcr("import", path)
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b"rm -r old", b"ls -l old"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    jcr("import", path)

    (line,) = jcr.json("diff", "last", exits=1)["files"][0]["lines"]
    assert (line["change"], line["old_line"], line["fields"]) == ("changed", 4, ["message.content[0].input.command"])
    assert sorted(jcr.column("SELECT removed FROM timeline WHERE text LIKE '% old\"}'")) == [0, 1]


def test_a_change_that_redaction_hides_is_still_seen(jcr):
    def by(user):
        return Claude().prompt(f"Read /home/{user}/notes").say("Done.")

    assert counts(rewrite(jcr, by("aaa").write(), by("bbb").lines())) == ("history-rewritten", 0, 0, 1, 0)


def test_an_emptied_file_loses_nothing(jcr):
    assert counts(rewrite(jcr, session().write(), [])) == ("history-rewritten", 8, 0, 0, 0)
    jcr("export", "last@1", "--format", "transcript", "-o", "old.jsonl")
    assert Path("old.jsonl").read_bytes() == b"".join(session().lines())
    assert not jcr.json("reread")["changed"]


def test_without_kept_lines_the_marks_still_tell(jcr):
    path, lines = session().write(), session().lines()
    for content in (lines, lines[:2] + lines[3:]):
        path.write_bytes(b"".join(content))
        jcr("import", path, "--evidence-policy", "digest-only")
    assert counts(jcr.json("diff", "last", exits=1)) == ("history-rewritten", 1, 0, 0, 0)
    assert "keeps no lines" in jcr("export", "last", "--format", "transcript", "-o", "x", exits=2).stderr


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda lines: lines, ("identical", 0, 0, 0, 0)),
        (lambda lines: [line.replace(b"\n", b"\r\n") for line in lines], ("identical", 0, 0, 0, 0)),
        (lambda lines: [b"\xef\xbb\xbf" + lines[0], *lines[1:-1], lines[-1].rstrip()], ("identical", 0, 0, 0, 0)),
        (lambda lines: [*lines, lines[0][:30]], ("identical", 0, 0, 0, 0)),
        (lambda lines: [*lines, lines[2]], ("append-only", 0, 1, 0, 0)),
        (lambda lines: [*lines, b"\n"], ("append-only", 0, 1, 0, 0)),
        (lambda lines: [*lines[:3], lines[2], *lines[3:]], ("history-rewritten", 0, 1, 0, 0)),
        (lambda lines: [lines[0], b"\n", *lines[1:]], ("history-rewritten", 0, 1, 0, 0)),
        (lambda lines: [lines[-1], *lines[:-1]], ("history-rewritten", 0, 0, 0, 1)),
        (lambda lines: [], ("history-rewritten", 8, 0, 0, 0)),
    ],
)
def test_two_files(jcr, change, expected):
    Path("b.jsonl").write_bytes(b"".join(change(session().lines())))
    report = jcr.json("diff", session().write(), "b.jsonl", exits=int(expected[0] == "history-rewritten"))
    assert counts(report) == expected
    assert not jcr.folder.exists()


def test_a_file_is_shown_redacted(jcr):
    token = "ghp_" + "a1B2" * 9
    Path("a.jsonl").write_bytes(b"".join(session().say(f"Use {token}").lines()))
    said = jcr("diff", "a.jsonl", session().write(), exits=1).stdout
    assert "[github-token:" in said and token not in said


@pytest.mark.parametrize("client", ["claude/projects", "codex/sessions"])
def test_changes_to_a_real_transcript_are_reported_exactly(data, new_jcr, client):
    files = sorted((data / "corpus" / client).rglob("*.jsonl"), key=lambda path: abs(path.stat().st_size - 300_000))
    lines = next(each for each in files if "agent" not in each.name).read_bytes().splitlines(keepends=True)
    timed = [at for at, line in enumerate(lines) if lines.count(line) == 1 and "timestamp" in json.loads(line)]
    chosen = sorted(random.Random(3).sample(timed[3:-3], 3))
    first, *_, last = chosen
    edited = [line.replace(b"{", b'{"note":1,', 1) if at in chosen else line for at, line in enumerate(lines)]
    for changed, expected, numbers in (
        ([line for at, line in enumerate(lines) if at not in chosen], (3, 0, 0, 0), chosen),
        (edited, (0, 0, 3, 0), chosen),
        (lines[:first] + lines[first + 1 : last + 2] + [lines[first]] + lines[last + 2 :], (0, 0, 0, 1), [first]),
        (lines[:-3], (3, 0, 0, 0), range(len(lines) - 3, len(lines))),
    ):
        Path("real.jsonl").write_bytes(b"".join(lines))
        jcr = new_jcr()
        report = rewrite(jcr, Path("real.jsonl"), changed)
        assert counts(report) == ("history-rewritten", *expected)
        assert [line["old_line"] - 1 for line in report["files"][0]["lines"]] == list(numbers)
        assert not jcr.json("reread")["changed"]


def test_the_snapshots_of_each_recording_give_no_false_rewrite(data, new_jcr):
    recordings = sorted(path.parent for path in (data / "recordings").glob("*/snapshots"))
    assert recordings
    for recording in recordings:
        in_place, at_once = new_jcr(), new_jcr()
        final = [path for name in ("projects", "sessions", "archived_sessions") if (path := recording / name).exists()]
        for stage in [*sorted((recording / "snapshots").iterdir())]:
            shutil.rmtree("live", ignore_errors=True)
            shutil.copytree(stage, "live")
            assert not in_place.json("import", "live")["rewritten"], stage
        assert not in_place.json("import", *final)["rewritten"]
        at_once("import", *final)
        assert views(in_place) == views(at_once), recording.name


def test_moving_compressing_and_expiry_raise_no_alarm(jcr, home):
    rollout = Codex().prompt("Test").run("pytest").write(home / ".codex/sessions")
    expiring = session().write(home / ".claude/projects/shop")
    jcr("import")
    archived = home / ".codex/archived_sessions" / f"{rollout.name}.zst"
    archived.parent.mkdir()
    archived.write_bytes(zstd.compress(rollout.read_bytes()))
    rollout.unlink()
    expiring.unlink()

    sources = jcr.json("verify", "--sources")["sources"]
    assert (sources["moved"], sources["expired"], sources["rewritten"]) == (1, 1, 0)
    assert jcr.json("import")["events"] == 0


def test_verify_sources_sees_a_rewrite_before_it_is_imported(jcr):
    path, growing = session().write("-home-dev-shop"), Claude("growing").prompt("Hi")
    jcr("import", path, growing.write())
    growing.say("Hello").write()
    assert jcr.json("verify", "--sources")["sources"]["grown"] == 1
    path.write_bytes(b"".join(session().lines()[:-2]))
    assert str(path) in jcr("verify", "--sources", exits=1).stdout
    assert len(jcr.rows("SELECT * FROM versions")) == 2


def test_a_dropped_last_reply_is_named_as_housekeeping(jcr):
    assert "streaming error" in rewrite(jcr, session().write(), session().lines()[:-1])["housekeeping"]
    assert "streaming error" in jcr("versions", "last").stdout


def test_a_trim_up_to_a_compaction_is_named_and_another_cut_is_not(new_jcr):
    compacted = session().add("system", subtype="compact_boundary").prompt("Go on").say("Going.")
    assert "compaction" in rewrite(new_jcr(), compacted.write(), compacted.lines()[8:])["housekeeping"]
    assert rewrite(new_jcr(), compacted.write(), compacted.lines()[3:])["housekeeping"] is None


def test_a_codex_migration_is_named(jcr):
    rollout = Codex().prompt("Test").run("pytest")
    path = rollout.write()
    rollout.records = [{**record, "ordinal": number} for number, record in enumerate(rollout.records)]
    assert "migrating" in rewrite(jcr, path, rollout.lines())["housekeeping"]
    assert jcr.column("SELECT tool_calls FROM sessions") == [1]


@given(st.lists(st.integers(0, 6), max_size=30), st.lists(st.integers(0, 6), max_size=30))
def test_an_alignment_pairs_equal_items_in_order(a, b):
    pairs = align(a, b)
    assert all(a[i] == b[j] for i, j in pairs)
    assert all(sorted(set(side)) == list(side) for side in zip(*pairs, strict=True))
    assert bool(pairs) == bool(set(a) & set(b))
