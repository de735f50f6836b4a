"""An audit as Markdown for a pull request.

Others will read it, so it quotes no prompt, and all text is redacted once more. That text stands only as code, where it
can mention nobody and link to nothing.
"""

from collections.abc import Callable, Iterator, Sequence

from jcr_ledger.audit.report import ENDINGS
from jcr_ledger.derive.incidents import Incident, worst_first
from jcr_ledger.git.origins import Origin
from jcr_ledger.plurals import count_of
from jcr_ledger.replay.code_spans import as_code
from jcr_ledger.replay.wording import opening
from jcr_ledger.store.queries import Record

# GitHub takes 65,536 characters in a comment.
_LISTED, _COMMITS_LISTED, _CHARACTERS = 20, 100, 200


def audit_markdown(
    reports: list[Record], origins: Sequence[Origin] | None, verdict: str, redact: Callable[[str], str], full: bool
) -> str:
    """`origins` are the commits that chose the sessions, if any did."""

    def code(text: str | None) -> str:
        return as_code(opening(redact(text or "(text not kept)"), _CHARACTERS))

    def listed(items: list[str], limit: int = _LISTED) -> str:
        hidden = 0 if full else max(len(items) - limit, 0)
        return "\n".join(f"- {item}" for item in items[: len(items) - hidden] + [f"and {hidden:,} more"] * bool(hidden))

    def blocks() -> Iterator[str]:
        yield "## Agent audit"
        yield f"**{verdict}** {_overview(reports, origins)}"
        for title, section in (("Policy violations", "policy_violations"), ("Not checked", "not_checked")):
            if findings := [_finding(each, report, code) for report in reports for each in report[section]]:
                yield from (f"### {title}", listed(findings))
        if incidents := worst_first(Incident(**each) for report in reports for each in report["incidents"]):
            yield from ("### Incidents", listed([_incident(each, code) for each in incidents]))
        if reports:
            yield from ("### Sessions", listed([_session(report, code) for report in reports]))
        if origins:
            yield f"<details><summary>{count_of(len(origins), 'commit')}</summary>"
            yield from (listed([_commit(each, code) for each in origins], _COMMITS_LISTED), "</details>")

    return "\n\n".join(blocks())


def _overview(reports: list[Record], origins: Sequence[Origin] | None) -> str:
    incidents = sum(len(report["incidents"]) for report in reports)
    words = f"{count_of(incidents, 'incident')} in {count_of(len(reports), 'session')}"
    if origins is None:
        return f"{words}."
    traced = f"{sum(bool(each.sessions) for each in origins):,} of {count_of(len(origins), 'commit')}"
    return f"A session is known for {traced}." + (f" {words}, each audited whole." if reports else "")


def _finding(finding: Record, report: Record, code: Callable[[str | None], str]) -> str:
    facts = ENDINGS.get(finding["outcome"]), f"session {code(report['session_id'][:13])}"
    return f"{code(finding['rule'])}: {code(finding['detail'])} ({', '.join(filter(None, facts))})"


def _incident(incident: Incident, code: Callable[[str | None], str]) -> str:
    facts = f"{count_of(incident.actions, 'call')}, {incident.oversight}, session {code(incident.session_id[:13])}"
    return f"**{incident.title}**: {code(incident.evidence)} ({facts})"


def _session(report: Record, code: Callable[[str | None], str]) -> str:
    counts = report["message_counts"]
    facts = f"{count_of(counts['human_turns'], 'prompt')}, {count_of(counts['tool_uses'], 'call')}"
    return f"{code(report['session_id'])}: {code(report['client'])}, {facts}; record {report['integrity']}"


def _commit(origin: Origin, code: Callable[[str | None], str]) -> str:
    sessions = ", ".join(f"{code(session_id[:13])} by {basis}" for session_id, basis in origin.sessions.items())
    return f"{origin.commit.hash[:10]} {code(origin.commit.subject)}: {sessions or 'no session known'}"
