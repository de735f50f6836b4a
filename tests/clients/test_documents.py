"""A document that its client was killed while saving."""

import pytest
from gemini_sessions import Gemini

from jcr_ledger.clients.documents import read_document


@pytest.fixture
def session(jcr):
    session = Gemini()
    session.user("Tidy the shop")
    session.run("rm old.txt")
    session.user("And the cellar")
    return session


def tear(path, before):
    path.write_text(path.read_text("utf-8").partition(before)[0], "utf-8")


def test_wherever_it_is_cut_only_whole_messages_are_read(session):
    path, counts = session.save(), set()
    whole = path.read_bytes()
    for length in range(1, len(whole)):
        path.write_bytes(whole[:length])
        content, torn_end = read_document(path)
        messages = content.get("messages", [])
        assert torn_end is not None and messages == session.messages()[: len(messages)]
        counts.add(len(messages))
    assert counts == {0, 1, 2, 3, 4}


def test_its_whole_messages_are_imported_and_the_rest_is_reported_once(jcr, session):
    tear(session.save(), " cellar")
    assert len(jcr.json("import")["damaged"]) == 1
    assert jcr.rows("SELECT human_prompts, tool_calls FROM sessions") == [(1, 1)]
    assert not jcr.json("import")["damaged"]
    session.save()
    jcr("import")
    assert jcr.rows("SELECT human_prompts, tool_calls, removed_steps, rewritten FROM sessions") == [(2, 1, 0, 0)]


def test_what_it_lost_was_not_taken_back(jcr, session):
    jcr("import", path := session.save())
    tear(path, "old.txt")
    jcr("import")
    assert jcr.rows("SELECT human_prompts, tool_calls, removed_steps FROM sessions") == [(2, 1, 0)]


def test_one_that_names_no_session_is_an_error_only_if_it_was_asked_for(jcr, session):
    (path := session.save()).write_bytes(b"\0" * 100)
    assert "names none" in jcr("import").output
    assert "names none" not in jcr("import").output
    assert "names none" in jcr("import", path, exits=2).output
