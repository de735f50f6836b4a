"""An audit's findings as flags on the steps of a timeline."""

import sqlite3
from collections import defaultdict

from jcr_ledger.audit.policy import Policy
from jcr_ledger.audit.review import review
from jcr_ledger.audit.session import load_session
from jcr_ledger.effects.found import shown
from jcr_ledger.effects.risks.kinds import RISKS
from jcr_ledger.replay.badges import Mark

_STORED_RISKS = "SELECT event_id, risk, evidence, severity FROM risky_actions WHERE session_id = ? ORDER BY severity"


def marks(db: sqlite3.Connection, session_id: str, policy: Policy | None) -> dict[str, list[Mark]]:
    """Risks are stored with their calls, so only a policy makes it necessary to read the session."""
    found = defaultdict(list)
    for each in review(db, load_session(db, session_id), policy, None) if policy else ():
        if each.at and each.kind == "violation":
            found[each.at.event_id].append(Mark("violation", each.rule, shown(each.detail)))
    for event_id, risk, evidence, severity in db.execute(_STORED_RISKS, (session_id,)):
        found[event_id].append(Mark("routine" if severity == "routine" else "risk", RISKS.get(risk, risk), evidence))
    return dict(found)
