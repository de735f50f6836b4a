"""A session as it may be shown to others: redacted, even if the ledger keeps it raw."""

from jcr_ledger.audit.flags import marks
from jcr_ledger.places import Places
from jcr_ledger.privacy.policy import Privacy
from jcr_ledger.privacy.redactor import Redactor
from jcr_ledger.replay.session import Replay
from jcr_ledger.sources.settings import load_privacy
from jcr_ledger.verify.session import OpenSession


def shareable(session: OpenSession, places: Places) -> Replay:
    sql = "SELECT 1 FROM snapshots WHERE session_id = ? AND policy = 'allow-raw'"
    redact = None
    if session.db.execute(sql, (session.id,)).fetchone():
        redact = Redactor(None, Privacy(patterns=load_privacy(places.config).patterns)).redact_text
    return Replay(session.db, session.id, marks(session.db, session.id, None), redact)
