"""`recover`, from what the tools of Gemini CLI and Copilot CLI show. The results are as the real clients give them."""

import pytest
from copilot_sessions import Copilot
from gemini_sessions import Gemini

PATH = "/srv/shop/a.txt"


def recovered(jcr, session):
    jcr("import", session.write())
    found = jcr.json("recover", PATH, exits=None)
    return found["content"], found["exact"]


def diff(hunk, old=PATH):
    return f"\ndiff --git a{PATH} b{PATH}\nindex 0000000..0000000 100644\n--- a{old}\n+++ b{PATH}\n{hunk}"


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("a\n\tb", ("a\n\tb", True)),
        ("a\n\n\n--- Newly Discovered Project Context ---\nBe brief.\n--- End Project Context ---", ("a\n", True)),
        (
            "\nIMPORTANT: The file content has been truncated.\nStatus: Showing lines 1-2 of 9 total lines.\n\n"
            "--- FILE CONTENT (truncated) ---\na\nb",
            ("a\nb", False),
        ),
        ("Cannot display content of binary file: a.txt", (None, False)),
    ],
)
def test_a_read_by_gemini(jcr, output, expected):
    session = Gemini()
    session.call("read_file", {"file_path": "a.txt"}, output)
    assert recovered(jcr, session) == expected


def test_geminis_result_stands_where_it_corrected_the_edit(jcr):
    session, shown = Gemini(), {"originalContent": "one\n  two\nthree\n", "newContent": "1\n2\nthree\n"}
    session.call("replace", {"file_path": PATH, "old_string": "one\ntwo", "new_string": "1\n2"}, resultDisplay=shown)
    assert recovered(jcr, session) == ("1\n2\nthree\n", True)
    (call,) = jcr.column("SELECT call_id FROM tool_calls")
    assert jcr.json("recover", PATH, "--before", call)["content"] == shown["originalContent"]


def test_gemini_keeps_the_line_endings_of_a_file_that_it_overwrites(jcr):
    session, shown = Gemini(), {"originalContent": "x\r\n", "newContent": "y\nz\n"}
    session.call("write_file", {"file_path": PATH, "content": "y\nz\n"}, resultDisplay=shown)
    assert recovered(jcr, session) == ("y\r\nz\r\n", True)


@pytest.mark.parametrize(
    ("content", "detailed", "expected"),
    [
        ("a\r\n\tb\r\n", diff("@@ -1,3 +1,3 @@\n a\n \tb\n \n"), ("a\r\n\tb\r\n", True)),
        ("1. x\n2. y", diff("@@ -1,2 +1,2 @@\n 1. x\n 2. y\n"), ("1. x\n2. y", True)),
        ("1. x\n2. y\n3.", diff("@@ -1,3 +1,3 @@\n x\n y\n \n"), ("x\ny\n", True)),
        ("b.txt", diff("@@ -1,1 +1,1 @@\n b.txt\n", old="/dev/null"), (None, False)),
        ("File too large to read at once (42.9 KB).", "", (None, False)),
    ],
    ids=["bytes", "a numbered list", "numbered by an older release", "a folder", "too large"],
)
def test_a_read_by_copilot(jcr, content, detailed, expected):
    session = Copilot().start("view", {"path": PATH}).end(content, detailedContent=detailed)
    assert recovered(jcr, session) == expected


def test_copilots_diff_stands_where_it_indented_the_edit(jcr):
    session = Copilot().start("create", {"path": PATH, "file_text": "one\n  two\nthree\n"}).end("Created file")
    session.start("edit", {"path": PATH, "old_str": "one\ntwo", "new_str": "1\n2"})
    session.end(detailedContent=diff("@@ -1,4 +1,4 @@\n-one\n-  two\n+  1\n+  2\n three\n \n"))
    assert recovered(jcr, session.run("rm a.txt")) == ("  1\n  2\nthree\n", True)
