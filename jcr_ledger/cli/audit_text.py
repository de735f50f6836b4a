"""The audit as a terminal shows it. What needs attention comes first, and the rest is counted."""

from collections import Counter, defaultdict
from itertools import islice, zip_longest

import click

from jcr_ledger.audit.policy import Policy
from jcr_ledger.audit.report import ENDINGS
from jcr_ledger.cli.activity_text import print_activity, print_heading
from jcr_ledger.cli.incident_text import print_incidents
from jcr_ledger.cli.terminal import SECOND, clip, local_time, plain, print_more, width
from jcr_ledger.derive.incidents import Incident, worst_first
from jcr_ledger.plurals import count_of
from jcr_ledger.replay.wording import decider_label
from jcr_ledger.store.queries import Record

LISTED = 10

_NO_POLICY = "No policy was given; --policy FILE enforces one, and --fail-on high fails on an incident"
_SHOWN_BY = {"script": "seen only in a script", "request": "a hook replaced this input"}


def ending(call: Record) -> str:
    """How a call ended and who decided, in a few words."""
    words = ENDINGS.get(call["outcome"], "unknown")
    if not (decider := decider_label(call["decided_by"], call["basis"])):
        return words
    return f"{words} ({decider})" if call["outcome"] == "denied" else f"{words}, allowed: {decider}"


def print_audit(reports: list[Record], policy: Policy | None, is_complete: bool, full: bool) -> None:
    if not reports:
        return
    is_one, limit = len(reports) == 1, None if full else LISTED
    _overview(reports)
    if policy:
        _findings("Policy violations", _section(reports, "policy_violations"), "red", limit)
    incidents = worst_first(Incident(**each) for report in reports for each in report["incidents"])
    print_heading("Incidents", len(incidents))
    print_incidents(incidents[:limit])
    print_more(len(incidents[limit:]) if limit else 0, "--full")
    if unchecked := _section(reports, "not_checked"):
        _findings("Not checked", unchecked, "red", limit)
    risks, unknowns = _section(reports, "risky_actions"), _section(reports, "unknown")
    if full:
        _findings("Risky actions", risks, "yellow", None)
    else:
        _count("Routine actions", [each for each in risks if each["severity"] == "routine"])
    if unknowns and (full or is_one):
        _findings("Unknown", unknowns, "yellow", limit)
    else:
        _count("Unknown", unknowns)
    if full or is_one:
        print_activity(reports, limit and 2 * limit)
    _verdict(reports, policy, is_complete)


def _overview(reports: list[Record]) -> None:
    times = sorted(time for report in reports for time in report["timestamp_range"].values() if time)
    first, calls = reports[0], sum(report["message_counts"]["tool_uses"] for report in reports)
    facts = {"Sessions": f"{len(reports):,}, with {count_of(calls, 'call')}"}
    # They are audited in any period, which would else look like a wrong count.
    if timeless := sum(not any(report["timestamp_range"].values()) for report in reports):
        facts["Sessions"] += f". No time is recorded for {timeless:,} of the sessions"
    if len(reports) == 1:
        facts = {
            "Session": f"{first['session_id']} ({first['client']})",
            "File": first["session_file"],
            "Project": first["project"],
        }
    facts["Time range"] = f"{local_time(times[0], SECOND)} to {local_time(times[-1], SECOND)}" if times else ""
    for label, value in facts.items():
        click.echo(f"{click.style(f'{label:<11}', bold=True)} {plain(value or 'not recorded')}")


def _section(reports: list[Record], section: str) -> list[Record]:
    return [{**each, "session_id": report["session_id"]} for report in reports for each in report[section]]


def _by_rule(findings: list[Record]) -> str:
    counts = Counter(each["rule"] for each in findings)
    return plain(", ".join(f"{count:,} {rule}" for rule, count in counts.most_common()))


def _count(title: str, findings: list[Record]) -> None:
    if findings:
        print_heading(title, len(findings))
        click.secho(f"  {_by_rule(findings)}; --full lists them", dim=True)


def _findings(title: str, findings: list[Record], colour: str, limit: int | None) -> None:
    print_heading(title, len(findings))
    listed = findings
    if limit and len(findings) > limit:
        click.echo(f"  {_by_rule(findings)}")
        listed = _sample(findings, limit)
    for each in listed:
        rule = f"{each['rule']} (routine)" if each["severity"] == "routine" else each["rule"]
        click.echo(f"  {click.style(plain(rule), fg=colour)}  {clip(plain(each['detail']), max(60, 2 * width() - 40))}")
        if each["reason"] and each["severity"] != "routine":
            click.secho(f"    {clip(plain('for ' + each['reason']), width() - 4)}", fg="cyan")
        evidence = (
            local_time(each["timestamp"], SECOND),
            each["outcome"] and ending(each),
            _SHOWN_BY.get(each["shown_by"]),
            each["severity"] and each["folder"] and f"in {each['folder']}",
            each["agent_id"] and f"subagent {each['agent_id']}",
            each["copied_from"] and f"copied from {each['copied_from']}",
            f"session {each['session_id'][:13]}",
            each["outcome"] and f"call {each['call_id'] or each['event_id']}",
        )
        click.secho(f"    {plain(' · '.join(filter(None, evidence)))}", dim=True)
    print_more(len(findings) - len(listed), "--full")


def _sample(findings: list[Record], limit: int) -> list[Record]:
    """The newest of each rule in turn, so that a rule which is often broken does not hide the others."""
    by_rule = defaultdict(list)
    for each in sorted(findings, key=lambda each: each["timestamp"] or "", reverse=True):
        by_rule[each["rule"]].append(each)
    in_turn = (each for turn in zip_longest(*by_rule.values()) for each in turn if each)
    return sorted(islice(in_turn, limit), key=lambda each: each["rule"])


def verdict_of(reports: list[Record], policy: Policy | None, is_complete: bool, without_policy: str) -> str:
    violations = [each for report in reports for each in report["policy_violations"]]
    unknown = sum(len(report["unknown"]) for report in reports)
    if violations:
        refused = sum(each["outcome"] == "denied" for each in violations)
        words = count_of(len(violations), "violation") + (
            f", of which {refused:,} only attempted and refused" if refused else ""
        )
    else:
        words = "No violations found" if policy else without_policy
    if not is_complete:
        words += ". The audit is not complete"
    elif unknown and policy:
        words += f". {count_of(unknown, 'unknown')} could hide more; --strict fails on those"
    return f"{words}."


def _verdict(reports: list[Record], policy: Policy | None, is_complete: bool) -> None:
    violations, unknown = (any(report[section] for report in reports) for section in ("policy_violations", "unknown"))
    colour = "red" if violations or not is_complete else "green" if policy and not unknown else None
    click.secho(f"\n{verdict_of(reports, policy, is_complete, _NO_POLICY)}", bold=True, fg=colour)
