import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
from transcripts import START, Claude

from jcr_ledger.replay.search import Hit, Search


def test_hits_come_newest_first_with_their_prompts_and_subagents_are_included(jcr):
    newer = Claude("newer", start=START + timedelta(days=1)).prompt("Free some space")
    child = newer.delegate("a1", "Sweep").run("rm -rf cache")
    older = Claude("older").prompt("Tidy").run("RM -RF build")
    jcr("import", newer.write(), child.write())
    jcr("import", older.write())
    hits = [(hit["session_id"], hit["prompt"], hit["snippet"]) for hit in jcr.json("search", "rm -rf")]
    assert hits == [(newer.id, "Free some space", "rm -rf cache"), (older.id, "Tidy", "RM -RF build")]
    assert "Prompt: “Free some space”" in jcr("search", "rm -rf", "-n", 1).stdout


@pytest.mark.parametrize(
    ("written", "sought", "is_found"),
    [
        ('echo "a\\b"', '"a\\b"', True),
        ("touch ÉTÉ.txt", "été", True),
        ("echo 日本語", "本語", True),
        ("cat /home/alice/notes", "/home/alice/notes", True),
        ("echo 100 percent", "100%", False),
        ("echo a-b", "a_b", False),
        ("echo a-b", "a.b", False),
        ("echo hello", "' OR 1 --", False),
    ],
)
def test_text_is_found_as_it_was_typed(jcr, written, sought, is_found):
    jcr("import", Claude().prompt("Go").run(written).run("true", "x" * 1000 + written).write())
    assert len(jcr.json("search", sought)) == is_found
    assert len(jcr.json("search", sought, "--outputs")) == 2 * is_found


def test_an_output_hit_names_its_call_once(jcr):
    session = Claude().prompt("Go").run("grep needle", "needle " * 500)
    jcr("import", session.write())
    ((call_id, in_output),) = [(hit["call_id"], hit["in_output"]) for hit in jcr.json("search", "needle", "--outputs")]
    assert (call_id, in_output) == (session.last_call, True)


def test_an_output_that_the_client_moved_to_a_side_file(jcr, tmp_path):
    session = Claude().prompt("Go")
    side_file = tmp_path / session.id / "tool-results" / "b1.txt"
    session.run(
        "make", f"<persisted-output>\nOutput too large. Full output saved to: {side_file}\n\n" + "start\n" * 300
    )
    side_file.parent.mkdir(parents=True)
    side_file.write_text("start\n" * 9000 + "the very end\n")
    jcr("import", session.write())
    assert jcr.json("search", "the very end") == []
    assert [hit["call_id"] for hit in jcr.json("search", "the very end", "--outputs")] == [session.last_call]


def test_a_search_that_stops_anywhere_goes_on_without_loss(crowded):
    with closing(sqlite3.connect(crowded.ledger)) as db:
        found = list(Search(db, "step-199").scan())
        assert sum(isinstance(each, Hit) for each in found) == 8
        for at, each in enumerate(found):
            rest = Search(db, "step-199").scan(each.place if isinstance(each, Hit) else each)
            assert [hit.place for hit in rest if isinstance(hit, Hit)] == [
                hit.place for hit in found[at + 1 :] if isinstance(hit, Hit)
            ]


def test_control_characters_never_reach_the_terminal(examples):
    printed = examples("search", "gnp.exe").stdout
    assert "\\x1b]0;title" in printed and not {"\x1b", "\x07", "\u202e"} & set(printed)


def test_nothing_to_find(examples):
    examples("search", " ", exits=2)
    assert "Nothing found. Add --outputs" in examples("search", "no such words").stderr
