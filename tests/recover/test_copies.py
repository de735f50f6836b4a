"""A call that two sessions hold was made once."""

import pytest
from transcripts import Claude

PATH = "/work/shop/list.txt"


def appending(name, line="b", cwd="/work/shop"):
    """Each session's calls have the same times."""
    session = Claude(name, cwd).prompt("Make the list")
    session.call("Write", file_path=PATH, content="a\n").result()
    return session.call("Bash", command=f"echo {line} >> {PATH}").result("")


def test_a_copied_edit_is_applied_once(recover):
    found = recover(appending("one"), appending("two"), appending("three"), path=PATH)
    assert (found["content"], found["exact"]) == ("a\nb\n", True)


def test_different_calls_at_the_same_time_both_count(recover):
    found = recover(appending("one", "b"), appending("two", "c"), path=PATH)
    assert sorted(found["content"].split()) == ["a", "b", "c"]


def test_the_same_call_in_another_folder_is_no_copy(recover):
    assert recover(appending("one"), appending("two", cwd="/work"), path=PATH)["content"] == "a\nb\nb\n"


def test_either_copy_names_the_same_moment(recover, jcr):
    recover(appending("one"), appending("two"), path=PATH)
    appends = [each["event_id"] for each in jcr.json("blame", PATH) if each["tool"] == "Bash"]
    assert len(appends) == 2
    for call in appends:
        assert jcr.json("recover", PATH, "--before", call)["content"] == "a\n"
        assert jcr.json("recover", PATH, "--after", call)["content"] == "a\nb\n"


@pytest.mark.parametrize("name", ["one", "two"])
def test_what_either_session_did_afterwards_is_seen(recover, name):
    sessions = {each: appending(each) for each in ("one", "two")}
    sessions[name].call("Bash", command="pre-commit run --all-files").result("")
    found = recover(*sessions.values(), path=PATH)
    assert (found["content"], found["exact"]) == ("a\nb\n", False)
