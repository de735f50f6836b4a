"""Better rules must not make a new source of one that was named by its redacted opening."""

import json
import shutil
from pathlib import Path

import pytest

from jcr_ledger import privacy
from jcr_ledger.privacy import redactor
from jcr_ledger.privacy.policy import Privacy
from jcr_ledger.sources import identity


def call(number, text):
    params = {"name": "note", "arguments": {"text": text}}
    return json.dumps({"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params}) + "\n"


@pytest.fixture
def capture(jcr, monkeypatch):
    """Imported under rules that redacted its first line differently."""
    path = Path("capture.jsonl")
    path.write_text(call(1, "kestrel") + call(2, "b"))
    with monkeypatch.context() as older:
        older.setattr(identity, "_ANONYMISER", redactor.Redactor(None, Privacy(patterns=(("bird", "kestrel"),))))
        older.setattr(privacy, "VERSION", 1)
        jcr("import", path)
    return path


def calls_by_session(jcr):
    return sorted(jcr.column("SELECT count(*) FROM tool_calls GROUP BY session_id"))


@pytest.mark.parametrize("place", ["capture.jsonl", "moved.jsonl"])
def test_it_grows_under_its_first_name(jcr, capture, place):
    with Path(shutil.move(capture, place)).open("a") as file:
        file.write(call(3, "c"))
    jcr("import", place)
    assert calls_by_session(jcr) == [3]
    jcr("verify")


def test_a_rewrite_in_its_place_is_still_seen(jcr, capture):
    capture.write_text(call(1, "kestrel"))
    jcr("import", capture)
    assert jcr.column("SELECT count(*) FROM snapshots WHERE change = 'rewritten'") == [1]
    assert calls_by_session(jcr) == [2]


def test_another_capture_that_opens_alike_is_its_own_session(jcr, capture):
    Path("other.jsonl").write_text(call(1, "kestrel") + call(2, "other") + call(3, "c"))
    jcr("import", "other.jsonl")
    assert calls_by_session(jcr) == [2, 3]
