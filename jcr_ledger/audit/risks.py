"""A session's risky actions, and the check that makes them violations."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from jcr_ledger.audit.findings import Finding
from jcr_ledger.audit.patterns import PathPattern, Spelling
from jcr_ledger.audit.session import Session
from jcr_ledger.clients.call_effects import risks_in
from jcr_ledger.effects.found import Risk, shown
from jcr_ledger.effects.risks.kinds import KINDS
from jcr_ledger.places import Places
from jcr_ledger.privacy.people import as_stored

if TYPE_CHECKING:
    KindName = str
else:
    KindName = Literal[*KINDS]

_STORED = "SELECT event_id, risk, evidence, severity, folder FROM risky_actions WHERE session_id = ?"


def find_risks(db: sqlite3.Connection, session: Session, places: Places | None) -> None:
    """Give each call its `risks`. The view has the last word, since it also knows the prompt, branch and output."""
    severities, pushes = {}, defaultdict(list)
    for event_id, kind, evidence, severity, folder in db.execute(_STORED, (session.id,)):
        severities[event_id, kind, evidence] = severity
        if kind == "default_branch" and evidence:
            pushes[event_id].append(Risk(kind, evidence, severity, folder))
    own = [f"{places.ledger}*", str(places.trust), str(places.config)] if places else []
    ledger = [PathPattern(path, Spelling("", as_stored), exact=True) for path in own]
    for call in session.calls:
        here = (use for use in call.effects.changes if any(each.covered(use) for each in ledger))
        found = [*risks_in(call.effects, session.project)]
        if not any(risk.kind == "default_branch" for risk in found):
            found += pushes.pop(call.event_id, ())
        found += [Risk("ledger_change", shown(use.path), folder=use.folder) for use in here]
        call.found_risks = [
            risk._replace(severity=severities.get((call.event_id, risk.kind, risk.evidence), risk.severity))
            for risk in found
        ]


def risk_findings(session: Session) -> Iterator[Finding]:
    for call in session.calls:
        paths = {shown(use.path) for use in (*call.effects.changes, *call.effects.reads)} if call.risks else ()
        for risk in call.risks:
            path = risk.evidence if risk.evidence in paths else None
            yield Finding("risk", risk.kind, risk.evidence, call, path, risk.severity, risk.folder)


def fail_on(session: Session, level: Literal["high", "routine"] | list[KindName]) -> Iterator[Finding]:
    """`routine` fails on any risk, and a list on the severe ones of those kinds."""
    for risk in risk_findings(session):
        if level == "routine" or (risk.severity == "high" and (level == "high" or risk.rule in level)):
            yield risk._replace(
                kind="violation", rule="risky_action", detail=f"{KINDS[risk.rule].title}: {risk.detail}"
            )
