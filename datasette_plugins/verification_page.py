"""The verification page, and the news that keeps every open page's badge true."""

from contextlib import suppress
from sqlite3 import Error

from datasette.utils.asgi import Response

from datasette_plugins.progress import progress
from datasette_plugins.visit import TEMPLATES, Visit
from jcr_ledger.errors import LedgerError
from jcr_ledger.verify.report import LAYERS, TRUST_REASONS

# A small ledger is verified in a moment, and its page waits for the verdict. Any other fills in when it is done.
_SMALL_BYTES, _PATIENCE = 100_000_000, 15
_CHECKPOINTS = "SELECT size, note FROM checkpoints ORDER BY size DESC"


def verification(visit: Visit) -> Response:
    integrity, path = visit.ledger.integrity, visit.ledger.places.ledger
    patience = _PATIENCE if not path.exists() or path.stat().st_size < _SMALL_BYTES else 0
    if "again" in visit.args:
        integrity.start().join(patience)
        return Response.redirect(visit.url("verify"))
    # Twice, because a verification that was already running may have begun before the last change.
    for _ in range(2):
        if patience and not integrity.is_current():
            integrity.start().join(patience)
    visit.cite("Checkpoints", _CHECKPOINTS)
    return visit.render("verification.html", title="Verification", layers=LAYERS, trust_reasons=TRUST_REASONS)


def news(visit: Visit) -> Response:
    told = {}
    if session_id := visit.args.get("session"):
        with suppress(LedgerError, Error):
            told = progress(visit.db, session_id)
    standing = visit.standing()
    html = TEMPLATES.get_template("news.html").render(visit=visit, standing=standing, session_id=session_id)
    return Response.json({**told, "state": standing.key, "html": html})
