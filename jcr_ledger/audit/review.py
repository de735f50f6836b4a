"""Everything that is found in one session: what a policy says, the risky actions, and what could not be known."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import cast

from jcr_ledger.audit.effect_checks import ACTION_WORDS
from jcr_ledger.audit.findings import Finding, not_checked, unknown
from jcr_ledger.audit.policy import Policy, Rule
from jcr_ledger.audit.risks import find_risks, risk_findings
from jcr_ledger.audit.session import AuditedCall, Session, summary_of
from jcr_ledger.effects.found import is_known
from jcr_ledger.errors import LedgerError
from jcr_ledger.places import Places
from jcr_ledger.plurals import count_of

RISKY_ACTIONS = "risky_actions"


def review(db: sqlite3.Connection, session: Session, policy: Policy | None, places: Places | None) -> list[Finding]:
    find_risks(db, session, places)
    found = [*_watched(session, RISKY_ACTIONS, risk_findings(session)), *_unknowns(db, session)]
    if policy:
        for rule in policy.rules:
            found += _watched(session, rule.key, _run(rule, session))
        sql = "SELECT 1 FROM snapshots WHERE session_id = ? AND privacy_key_id <> ?"
        if policy.privacy_key_id and db.execute(sql, (session.id, policy.privacy_key_id)).fetchone():
            found.append(not_checked("policy", "It names a value that this session hides under another privacy key"))
    return sorted(_distinct(found), key=lambda each: (each.at.timestamp or "", each.at.seq) if each.at else ("", 0))


def _distinct(findings: list[Finding]) -> Iterator[Finding]:
    """An input that a hook replaced is reported only where the input that ran was not."""
    details: defaultdict[object, set[str]] = defaultdict(set)
    for each in findings:
        said = details[each.kind, each.rule, each.at and each.at.event_id, each.path, each.severity]
        is_request = isinstance(each.at, AuditedCall) and each.at.shown_by == "request"
        if each.detail not in said and not (said and is_request):
            said.add(each.detail)
            yield each


def _run(rule: Rule, session: Session) -> Iterator[Finding]:
    try:
        for finding in cast(Iterable[object], rule.check(session, rule.setting)):
            if not isinstance(finding, Finding):
                raise TypeError(f"it gave {finding!r}, which is not a finding")
            yield finding
    except Exception as error:
        raise LedgerError(f"The check for `{rule.key}` failed on session {session.id}: {error!r}") from error


def _watched(session: Session, name: str, findings: Iterable[Finding]) -> list[Finding]:
    """A check's findings, and one more if it asked for any input that is gone."""
    unread = [call for call in session.calls if call.input is None]
    for call in unread:
        call.was_missed = False
    found = list(findings)
    if missed := [call for call in unread if call.was_missed]:
        cause = "erased" if session.facts["erased"] else "not kept"
        found.append(not_checked(name, f"The input of {count_of(len(missed), 'call')} was {cause}", missed[0]))
    return found


def _unknowns(db: sqlite3.Connection, session: Session) -> Iterator[Finding]:
    """What any rule might have been broken by, unseen."""
    for call in session.calls:
        for use in call.effects.changes:
            if not is_known(use.path):
                yield unknown("unknown_target", f"{call.tool}: {ACTION_WORDS[use.action]} {use.path}", call, use.path)
        for gap in call.effects.gaps:
            yield unknown("unknown_command", f"{call.tool}: {gap}: {summary_of(call)[:80]}", call)
    yield from _missing_subagents(db, session)
    sql = """
        SELECT c.seq FROM events e JOIN summary_calls c ON c.seq = e.seq JOIN details d ON d.seq = c.result_seq
        WHERE e.session_id = ? AND +d.kind = 'rewritten' AND c.input_seq = c.seq
    """
    rewritten = {seq for (seq,) in db.execute(sql, (session.id,))}
    for call in session.calls:
        if call.seq in rewritten:
            yield unknown(
                "unknown_command", f"{call.tool}: a hook changed the input, and what ran is not recorded", call
            )
    sql = """
        SELECT t.text, count(*), min(d.line) FROM snapshots s
        JOIN details d ON d.seq = s.seq JOIN texts t ON t.seq = s.seq
        WHERE s.session_id = ? AND +d.kind = 'damage' GROUP BY s.source_id
    """
    for path, lines, first in db.execute(sql, (session.id,)):
        yield unknown("damaged_lines", f"{count_of(lines, 'line')} could not be read, from {path or 'line'}:{first}")


def _missing_subagents(db: sqlite3.Connection, session: Session) -> Iterator[Finding]:
    heard = {step.agent_id for step in session.steps if step.agent_id and step.actor == "agent"}
    agents = db.execute("SELECT agent_id, parent_event_id FROM agents WHERE session_id = ?", (session.id,)).fetchall()
    linked = {call for agent, call in agents if agent in heard}
    spawns = [
        call for call in session.calls if call.action.kind == "spawn" and call.outcome == "ok" and call.is_counted
    ]
    named = {call for _, call in agents}
    # A subagent that is linked to no call may be that of any call which names none.
    spare = sum(agent in heard and call is None for agent, call in agents)
    lacks_some = sum(call.event_id not in named for call in spawns) > spare
    for call in spawns:
        if call.event_id not in linked and (call.event_id in named or lacks_some):
            yield unknown("missing_subagent", f"{call.tool}: the subagent's transcript was not found", call)
