"""Things that happen to files and lose nothing. None may mark a step as gone, flag a session or count a call twice."""

import shutil
from datetime import timedelta

import pytest
from histories import views
from transcripts import START, Claude, Codex

from jcr_ledger.sources import inputs

TOKEN = "ghp_" + "a1B2" * 9


def session(kind=Claude):
    return kind().prompt("Tidy up").run("rm a").run("rm b").run("rm c").say("Done.")


def marked(jcr):
    return jcr.column("SELECT text FROM timeline WHERE removed ORDER BY seq")


def flags(jcr):
    return jcr.rows("SELECT rewritten, removed_steps, tool_calls FROM sessions")


def import_as(jcr, path, lines, *options):
    path.write_bytes(b"".join(lines))
    return jcr.json("import", path, *options)


def assert_sound(jcr):
    jcr("verify", "--sources", "--recompute")
    assert not jcr.json("reread")["changed"]


@pytest.fixture
def undisturbed(new_jcr):
    def views_of(transcript, *options):
        (jcr := new_jcr())("import", transcript.write("elsewhere"), *options)
        return views(jcr)

    return views_of


@pytest.mark.parametrize("kind", [Claude, Codex])
@pytest.mark.parametrize("policy", ["redacted", "digest-only"])
@pytest.mark.parametrize("kept", [slice(0), slice(3), slice(0, None, 2)], ids=["emptied", "cut", "thinned"])
def test_cut_imported_and_put_back(jcr, undisturbed, kind, policy, kept):
    path, lines, option = session(kind).write(), session(kind).lines(), f"--evidence-policy={policy}"
    for _ in range(2):
        import_as(jcr, path, lines, option)
        assert import_as(jcr, path, lines[kept], option)["rewritten"]
        assert flags(jcr)[0][0] == 1 and marked(jcr)
        assert not import_as(jcr, path, lines, option)["rewritten"]
        assert flags(jcr) == [(0, 0, 3)]
        assert views(jcr) == undisturbed(session(kind), option)
    assert "nothing is missing now" in jcr("versions", "last").stdout
    assert_sound(jcr)


def test_a_file_that_is_only_partly_put_back_stays_flagged(jcr):
    path, lines = session().write(), session().lines()
    for content in (lines, lines[:1], lines[:-1]):
        import_as(jcr, path, content)
    assert flags(jcr) == [(1, 1, 3)] and marked(jcr) == ["Done."]
    assert_sound(jcr)


def test_putting_back_does_not_clear_a_forged_line(jcr):
    path, lines = session().write(), session().lines()
    for content in (lines, [line.replace(b"rm b", b"ls b") for line in lines], lines):
        import_as(jcr, path, content)
    assert flags(jcr)[0][0] == 1 and marked(jcr) == ['{"command":"ls b"}']


@pytest.mark.parametrize(
    "stages",
    [[(0, 0), (2, 0), (5, 0)], [(0, 40), (1, 40), (7, 40)], [(1, -1), (4, -1), (8, -1)], [(3, -1), (3, 0), (3, 9)]],
    ids=["whole lines", "half lines", "no LF yet", "within one line"],
)
def test_slowly_copied_over_itself(jcr, undisturbed, stages):
    path, lines = session().write(), session().lines()
    jcr("import", path)
    for whole_lines, more_bytes in stages:
        import_as(jcr, path, [b"".join(lines)[: len(b"".join(lines[:whole_lines])) + more_bytes]])
    import_as(jcr, path, lines)
    assert flags(jcr) == [(0, 0, 3)] and views(jcr) == undisturbed(session())
    assert_sound(jcr)


def two_copies():
    first, second = session(), Claude("other", start=START + timedelta(hours=1))
    second.id, second.records = first.id, list(first.records)
    return first, second


@pytest.mark.parametrize("imported_before_growing", ["", "a", "ab"])
def test_two_copies_that_both_grow(jcr, imported_before_growing):
    first, second = two_copies()
    for folder in imported_before_growing:
        jcr("import", first.write(folder))
    for turn in range(3):
        first.run(f"ls a{turn}").write("a")
        second.run(f"ls b{turn}").write("b")
        jcr("verify", "--sources", exits=0 if turn or imported_before_growing else None)
        assert not jcr.json("import", "a", "b")["rewritten"]
    assert flags(jcr) == [(0, 0, 9)]
    assert jcr.column("SELECT max(version) FROM versions") == [2]
    jcr("diff", "last")
    assert_sound(jcr)


def test_a_cut_of_one_copy_marks_only_what_that_copy_held(jcr):
    first, second = two_copies()
    jcr("import", first.write("a"), second.write("b"))
    jcr("import", first.say("Only here.").write("a"), second.say("Only there.").write("b"))
    import_as(jcr, second.write("b"), second.lines()[:-2])
    assert marked(jcr) == ["Done.", "Only there."]
    jcr("import", first.say("More.").write("a"))
    assert marked(jcr) == ["Done.", "Only there."] and flags(jcr)[0][0] == 1
    assert_sound(jcr)


def test_lines_that_reach_both_copies_count_once(jcr):
    first, second = two_copies()
    jcr("import", first.say("Here.").write("a"), second.say("There.").write("b"))
    jcr("import", first.run("rm d").write("a"))
    second.records += first.records[-2:]
    jcr("import", second.write("b"))
    assert jcr.column("SELECT count(*) FROM timeline WHERE text LIKE '%rm d%'") == [1]
    assert_sound(jcr)


def test_an_edited_copy_is_still_a_rewrite(jcr):
    lines = session().lines()
    jcr("import", session().write("a"))
    assert import_as(jcr, session().write("b"), lines[:3] + lines[5:])["rewritten"]
    assert flags(jcr) == [(1, 2, 3)]


def with_secrets():
    return Claude().prompt(f"Use {TOKEN} for plum-1234").run(f"deploy {TOKEN} plum-1234").say("Dropped.").say("Done.")


def add_pattern(jcr):
    jcr.places.config.write_text("[redaction.patterns]\nticket = 'plum-\\d+'\n", "utf-8")


def replace_privacy_key(jcr):
    (jcr.places.trust / "privacy.key").unlink()
    jcr("trust", "--yes")


@pytest.mark.parametrize("change", [add_pattern, replace_privacy_key])
@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_other_redaction_and_then_one_line_is_dropped(jcr, change, ending):
    path = with_secrets().write()
    jcr("import", path)
    change(jcr)
    lines = [line.replace(b"\n", ending) for line in with_secrets().lines()]
    import_as(jcr, path, lines)
    import_as(jcr, path, lines[:-2] + lines[-1:])
    assert marked(jcr) == ["Dropped."] and flags(jcr) == [(1, 1, 1)]
    assert jcr.column("SELECT count(*) FROM timeline") == [5]
    assert_sound(jcr)


def test_a_rewrite_with_an_overlong_line_in_the_middle(jcr, monkeypatch):
    monkeypatch.setattr(inputs, "MAX_LINE", 2000)
    path, lines = session().write(), session().lines()
    jcr("import", path)
    path.write_bytes(b"".join([*lines[:3], b"x" * 3000 + b"\n", *lines[3:]]))
    for _ in range(2):
        assert "line 4 is longer" in jcr("import", path, exits=2).stderr
    assert not jcr.json("reread")["changed"] and not marked(jcr)
    assert jcr.column("SELECT max(version) FROM versions") == [2]

    import_as(jcr, path, [*lines[:3], *lines[3:-1]])
    assert marked(jcr) == ["Done."] and flags(jcr) == [(1, 1, 3)]
    assert_sound(jcr)


@pytest.mark.parametrize("policy", ["redacted", "digest-only"])
@pytest.mark.parametrize(
    "convert",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.rstrip(),
        lambda data: data.decode().replace("\n", "\r\n").encode("utf-16"),
    ],
    ids=["crlf", "bom", "no last LF", "powershell"],
)
def test_saved_again_with_other_line_endings(jcr, undisturbed, convert, policy):
    path, option, longer = session().write(), f"--evidence-policy={policy}", session().run("ls")
    jcr("import", path, option)
    path.write_bytes(convert(path.read_bytes()))
    jcr("verify", "--sources")
    assert not jcr.json("import", path, option)["rewritten"]
    import_as(jcr, path, [convert(b"".join(longer.lines()))], option)
    import_as(jcr, path, longer.lines(), option)
    assert flags(jcr) == [(0, 0, 4)] and views(jcr) == undisturbed(longer, option)
    assert_sound(jcr)


def test_converting_hides_no_edit(jcr):
    path, lines = session().write(), [line.replace(b"\n", b"\r\n") for line in session().lines()]
    jcr("import", path)
    assert import_as(jcr, path, lines[:-1])["rewritten"] and marked(jcr) == ["Done."]


def test_an_older_copy_with_other_line_endings(jcr):
    jcr("import", session().write("a"))
    older = [line.replace(b"\n", b"\r\n") for line in session().lines()[:3]]
    assert import_as(jcr, session().write("b"), older)["events"] == 0


def test_an_older_copy_after_the_original_was_moved(jcr):
    jcr("import", session().write("a"))
    shutil.move("a", "moved")
    jcr("import", "moved")
    assert import_as(jcr, session().write("backup"), session().lines()[:3])["events"] == 0
    assert_sound(jcr)
