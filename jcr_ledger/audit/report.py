"""The report of one session, and of a choice of sessions. docs/audit.md describes each field."""

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator
from hashlib import sha256

from jcr_ledger.access.writing import writing
from jcr_ledger.audit.findings import Finding, not_checked
from jcr_ledger.audit.policy import Policy
from jcr_ledger.audit.review import RISKY_ACTIONS, review
from jcr_ledger.audit.session import AuditedCall, Session, load_session
from jcr_ledger.audit.tools import is_mcp
from jcr_ledger.audit.turns import runs_of
from jcr_ledger.derive.incidents import Incident, incidents_of
from jcr_ledger.derive.lost_work import with_recover
from jcr_ledger.effects.found import is_known, shown
from jcr_ledger.errors import TamperedError
from jcr_ledger.places import Places
from jcr_ledger.record.event import Event
from jcr_ledger.record.vocabulary import AUDIT_CHAIN
from jcr_ledger.replay.reasons import Reasons
from jcr_ledger.store.queries import Record, records
from jcr_ledger.verify.session import SessionCheck

# The list of a report in which each kind of finding goes.
SECTIONS = {
    "violation": "policy_violations",
    "risk": "risky_actions",
    "unknown": "unknown",
    "not_checked": "not_checked",
}
EXIT_CODES = {"clean": 0, "violations": 1, "not_checked": 2}
ENDINGS = {"ok": "ran", "error": "failed", "denied": "refused", "interrupted": "interrupted", "no_result": "no result"}
# These `message_counts` tell of the transcript's format and not of the work, so they are shown only if asked for.
PARSER_COUNTS = ("progress_events", "system_events")
_RECORDED_IDS, _REASON_LENGTH = 100, 150

_CHECKOUT = "SELECT folder FROM summary_repositories WHERE session_id = ?"
_SOURCES = """
    SELECT s.source_id, s.agent_id IS NULL AND NOT s.is_document AND s.format NOT LIKE '%hook%' AS is_main,
      s.version, s.record_counts, t.text AS path
    FROM snapshots s
    JOIN summary_sessions now ON now.session_id = s.session_id AND now.reading = s.reading
    LEFT JOIN texts t ON t.seq = s.seq
    WHERE s.session_id = ? ORDER BY s.seq
"""


def audit_session(
    db: sqlite3.Connection,
    check: Callable[[str], SessionCheck],
    audited: Container[str | None],
    policy: Policy | None,
    places: Places,
    session_id: str,
) -> Record:
    checked = check(session_id)
    try:
        return session_report(db, load_session(db, session_id, audited), checked, policy, places)
    except Exception:
        # Rows that were tampered with can hold anything, or be missing.
        if fault := checked.finding:
            raise TamperedError(f"Session {session_id} is broken: {fault.detail}. Run `jcr-ledger verify`.") from None
        raise


def session_report(
    db: sqlite3.Connection, session: Session, checked: SessionCheck, policy: Policy | None, places: Places | None
) -> Record:
    findings = review(db, session, policy, places)
    if checked.finding:
        detail = f"The session is broken, so nothing here can be trusted: {checked.finding.detail}"
        findings.insert(0, not_checked("integrity", detail))
    sources = records(db, _SOURCES, (session.id,))
    paths = {source["source_id"]: source["path"] for source in sources}
    counts = _message_counts(session, sources)
    used = [call for call in session.calls if call.is_counted and call.shown_by == "transcript"]
    reasons = Reasons(db)
    sections = {
        section: [_located(each, paths, reasons) for each in findings if each.kind == kind]
        for kind, section in SECTIONS.items()
    }
    main = next((source for source in sources if source["is_main"]), sources[0] if sources else None)
    return {
        "session_file": main and paths[main["source_id"]],
        "session_id": session.id,
        "client": session.facts["client"],
        "project": session.project,
        "checkout": next((folder for (folder,) in db.execute(_CHECKOUT, (session.id,))), None),
        "timestamp_range": {"start": session.facts["started_at"], "end": session.facts["ended_at"]},
        "message_counts": counts,
        "tool_inventory": _inventory(used),
        "mcp_servers": sorted({call.mcp_server for call in session.calls if call.mcp_server}),
        "interaction_ratio": ratio(counts["human_turns"], counts["assistant_turns"]),
        "file_modifications": list(_modifications(session)),
        "compaction_events": [
            {"timestamp": step.timestamp, "event_id": step.event_id, "agent_id": step.agent_id}
            for step in session.steps
            if step.intent == "compaction" and step.is_counted
        ],
        "incidents": [with_recover(db, each)._asdict() for each in _incidents(session.id, sections["risky_actions"])],
        **sections,
        "integrity": checked.verdict,
        "policy_digest": policy and policy.digest,
    }


def _incidents(session_id: str, risks: list[Record]) -> list[Incident]:
    """The findings are given the names that the view `risky_actions` has for them."""
    return incidents_of(
        {
            **each,
            "session_id": session_id,
            "risk": each["rule"],
            "evidence": each["detail"],
            "started_at": each["timestamp"],
        }
        for each in risks
    )


def _located(finding: Finding, paths: dict[str, str | None], reasons: Reasons) -> Record:
    found = finding.as_json()
    found["file"] = paths.get(found.pop("source_id"))
    found["reason"] = reasons.line(found["event_id"], _REASON_LENGTH) if finding.kind in ("violation", "risk") else None
    return found


def _message_counts(session: Session, sources: list[Record]) -> dict[str, int]:
    runs = runs_of(session)
    calls = [step for step in session.steps if isinstance(step, AuditedCall) and step.is_counted]
    newest = {source["source_id"]: source["version"] for source in sources}
    types: Counter[str] = Counter()
    for source in sources:
        if source["version"] == newest[source["source_id"]]:
            types.update(json.loads(source["record_counts"]))
    return {
        "human_turns": sum(run.is_a_turn for run in runs),
        "assistant_turns": sum(response.is_counted for run in runs for response in run.responses),
        "tool_uses": len(calls),
        "tool_results": sum(call.result_event_id is not None for call in calls),
        "progress_events": types["progress"],
        "system_events": types["system"],
    }


def ratio(human_turns: int, assistant_turns: int) -> str:
    if not human_turns:
        return f"0:{assistant_turns}"
    return f"1:{assistant_turns / human_turns:.1f}".removesuffix(".0")


def _inventory(calls: list[AuditedCall]) -> list[Record]:
    counts = Counter((call.tool, "mcp" if is_mcp(call) else "built-in", call.mcp_server) for call in calls)
    refused = Counter((call.tool, call.mcp_server) for call in calls if call.was_refused)
    return [
        {"name": tool, "count": count, "type": kind, "mcp_server": server, "denied": refused[tool, server]}
        for (tool, kind, server), count in counts.most_common()
    ]


def _modifications(session: Session) -> Iterator[Record]:
    for call in session.calls:
        for action, path in dict.fromkeys(use[:2] for use in call.effects.changes):
            yield {
                "path": shown(path),
                "known": is_known(path),
                "change": action,
                "tool": call.tool,
                "timestamp": call.timestamp,
                "event_id": call.event_id,
                "call_id": call.call_id,
                "outcome": call.outcome,
                "decided_by": call.decided_by,
            }


def files_changed(reports: list[Record]) -> list[Record]:
    """Each file once, the most often changed first, with its changes in a few words."""
    changes: defaultdict[tuple[str, bool], Counter[str]] = defaultdict(Counter)
    for each in (each for report in reports for each in report["file_modifications"]):
        ended = "" if each["outcome"] == "ok" else f" ({ENDINGS[each['outcome']]})"
        changes[each["path"], each["known"]][each["change"].replace("_", " ") + ended] += 1
    return [
        {
            "path": path,
            "known": known,
            "changes": ", ".join(f"{word} x{n}" if n > 1 else word for word, n in counts.items()),
        }
        for (path, known), counts in sorted(changes.items(), key=lambda item: -item[1].total())
    ]


def is_complete(reports: list[Record], strict: bool = False) -> bool:
    """Whether every rule was checked. If `strict`, the risky actions must be too, and nothing may be unknown."""
    if strict:
        return not any(report["not_checked"] or report["unknown"] for report in reports)
    return all(each["rule"] == RISKY_ACTIONS for report in reports for each in report["not_checked"])


def result_of(reports: list[Record], strict: bool = False) -> str:
    """A violation stands whatever else went unchecked, unless the ledger itself cannot be trusted."""
    is_broken = any(report["integrity"] == "broken" for report in reports)
    if any(report["policy_violations"] for report in reports) and not is_broken:
        return "violations"
    return "clean" if is_complete(reports, strict) else "not_checked"


def record_audit(places: Places, reports: list[Record], policy: Policy | None, result: str) -> Event:
    """The event can never be erased, so it holds counts, ids and digests, and none of the findings' text."""
    session_ids = sorted(report["session_id"] for report in reports)
    data: Record = {
        "policy_digest": policy and policy.digest,
        "result": result,
        "sessions": len(reports),
        "session_ids": session_ids if len(reports) <= _RECORDED_IDS else None,
        "sessions_digest": "sha256:" + sha256("\n".join(session_ids).encode()).hexdigest(),
        "violations_by_rule": Counter(each["rule"] for report in reports for each in report["policy_violations"]),
        **{section: sum(len(report[section]) for report in reports) for section in SECTIONS.values()},
    }
    with writing(places) as writer:
        event = writer.append_own(AUDIT_CHAIN, "audit", "ledger", data)
        writer.commit()
    return event
