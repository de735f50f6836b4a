"""The quick check of one session reads its texts all at once, and still places each edit."""

import pytest
from transcripts import Claude

from jcr_ledger.access.reading import reading
from jcr_ledger.trust.pins import read_pin
from jcr_ledger.verify.session import verify_session

CALL = "(SELECT max(seq) FROM events WHERE intent = 'tool_call')"


@pytest.mark.parametrize(
    "sql",
    [
        f"UPDATE texts SET text = 'x' WHERE seq = {CALL}",
        f"UPDATE texts SET text = CAST(text AS BLOB) WHERE seq = {CALL}",
        f"DELETE FROM texts WHERE seq = {CALL}",
        f"DELETE FROM details WHERE seq = {CALL}",
        f"INSERT INTO details VALUES ({CALL}, 99, 'risk', 'x', 'y', NULL)",
    ],
)
def test_an_edit_to_a_text_or_its_details_is_placed(jcr, sql):
    session = Claude().prompt("Go").run("ls").run("echo API_KEY=Xk29fjs8aQ7Lm4 > a.env").prompt("Thanks")
    jcr("import", session.write())
    with jcr.tampering() as db:
        assert db.execute(sql).rowcount
    pin = read_pin(jcr.places)
    with reading(jcr.ledger) as db:
        found = verify_session(db, pin, session.id).finding
        (event_id,) = db.execute(f"SELECT event_id FROM events WHERE seq = {CALL}").fetchone()
    assert (found.code, found.event_id) == ("evidence_digest_mismatch", event_id)
