"""A session's audit."""

from datasette.utils.asgi import Response

from datasette_plugins.concerns import WORDS
from datasette_plugins.visit import Visit
from jcr_ledger.audit.report import files_changed, is_complete, session_report
from jcr_ledger.audit.secrets import is_to_rotate
from jcr_ledger.audit.session import load_session
from jcr_ledger.trust.pins import read_pin
from jcr_ledger.verify.session import verify_session


def session_audit(visit: Visit) -> Response:
    places, policy = visit.ledger.places, visit.ledger.policy
    # Before the first query, because a pin must never be newer than the snapshot that it is held against.
    pin = read_pin(places)
    facts = visit.session()
    session_id = facts["session_id"]
    checked = verify_session(visit.db, pin, session_id)
    visit.has_fault = checked.finding is not None
    report = session_report(visit.db, load_session(visit.db, session_id), checked, policy, places)
    for label, view in (("File changes", "file_changes"), ("Risky actions", "risky_actions"), ("Calls", "tool_calls")):
        visit.cite(label, f"SELECT * FROM {view} WHERE session_id = :session", session=session_id)
    requests = "SELECT * FROM web_requests WHERE session_id = :session ORDER BY seq"
    secrets = visit.query("Secrets", "SELECT * FROM secrets WHERE session_id = :session", session=session_id)
    return visit.render_tab(
        "audit",
        facts,
        report=report,
        policy=policy,
        is_complete=is_complete([report]),
        files=files_changed([report]),
        requests=visit.query("Requests", requests, session=session_id),
        secrets=[each for each in secrets if is_to_rotate(each)],
        doubtful=[each for each in secrets if not is_to_rotate(each)],
        **WORDS,
    )
