"""A reader's output cannot change unless its format's version does, since only that makes a fix reach history."""

import json

from reader_digests import RECORD, digests, made_up_sources, public_sources, unversioned


def check(part, found):
    recorded = json.loads(RECORD.read_text("utf-8"))[part]
    assert not unversioned(recorded, found), "raise the version of these formats, in their client.py"
    assert found == recorded, "a version or an input is new: run python tests/reader_digests.py"


def test_made_up_sources_read_as_recorded():
    check("made up", digests(made_up_sources()))


def test_public_sources_read_as_recorded(data):
    check("public", digests(public_sources(data)))


def test_a_changed_reader_is_caught(monkeypatch):
    before = digests(made_up_sources())
    monkeypatch.setattr("jcr_ledger.clients.codex.reader.timestamp", lambda value: None)
    assert unversioned(before, digests(made_up_sources())) == ["codex"]
