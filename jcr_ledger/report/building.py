"""A report: what needs attention in a period, and then what was done and what it cost."""

import shlex
from collections.abc import Collection, Mapping
from datetime import datetime, tzinfo
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from jcr_ledger.derive.incidents import Incident, incidents_of
from jcr_ledger.derive.rotation import by_secret
from jcr_ledger.report.usage import GroupOf, PeriodUsage, Usage
from jcr_ledger.report.views import Run, Views
from jcr_ledger.store.queries import Period, Record

_ACTION = "seq, risk, severity, evidence, folder, outcome, decided_by, permission_mode, started_at, call_id, event_id"
SECRET = "placeholder, kind, name, confidence, dismissed_at, seen_at, seen_in, tool, call_id, event_id"
LIKELY = "confidence = 'likely' AND dismissed_at IS NULL"
# It was at work in the period, or its rewrite was found then.
_REWRITTEN = """rewritten AND (
    (coalesce(ended_at, '') >= $since AND coalesce(started_at, '') < $until)
    OR session_id IN (SELECT session_id FROM versions WHERE change = 'rewritten' AND imported_at >= $since
      AND imported_at < $until)
)"""


class Origin(NamedTuple):
    """In a team, the ledger that a session is in, and the folder with its copy and its pin."""

    ledger: str
    home: Path


def command_for(words: str, origin: Origin | None) -> str:
    return (f"JCR_HOME={shlex.quote(str(origin.home))} " if origin else "") + f"jcr-ledger {words}"


class Report(NamedTuple):
    """Any text may be None: it may have been erased, or never kept or sent."""

    period: Period
    incidents: list[Incident]
    secrets: list[Record]
    rewritten: list[Record]
    total: Usage
    # `day`, `model` or a column of `sessions`.
    by: str
    groups: dict[str | None, Usage]
    unpriced_models: dict[str | None, int]
    # For a team, that of each session named above.
    origins: Mapping[str, Origin] = {}

    def _with_ledger(self, row: Record) -> Record:
        origin = self.origins.get(row["session_id"])
        return {"ledger": origin.ledger, **row} if origin else row

    def as_json(self) -> Record:
        return {
            **self.period._asdict(),
            "incidents": [self._with_ledger(each._asdict()) for each in self.incidents],
            "secrets": self.secrets,
            "rewritten": [self._with_ledger(each) for each in self.rewritten],
            "totals": msgspec.to_builtins(self.total),
            "by": self.by,
            "groups": [{self.by: name, **msgspec.to_builtins(usage)} for name, usage in self.groups.items()],
            "unpriced_models": [{"model": name, "responses": count} for name, count in self.unpriced_models.items()],
        }


def build_report(
    run: Run, period: Period, by: str = "repository", session_ids: Collection[str] | None = None
) -> Report:
    """Days are those of the local time zone."""
    views = Views(run, period, session_ids)
    secrets = views.records(SECRET, "secrets", LIKELY, "seen_at")
    usage = PeriodUsage(views)
    return Report(
        period,
        incidents_in(views),
        by_secret([each for each in secrets if each["placeholder"]]),
        rewritten_in(views),
        usage.total(),
        by,
        grouped(views, usage, by),
        usage.unpriced_models(),
    )


def incidents_in(views: Views) -> list[Incident]:
    actions = views.records(_ACTION, "risky_actions", "severity = 'high'", "started_at")
    return incidents_of(sorted(actions, key=lambda each: each["seq"]))


def rewritten_in(views: Views) -> list[Record]:
    rewritten = views.records("title, ended_at, removed_steps", "sessions", _REWRITTEN)
    return sorted(rewritten, key=lambda each: (each["ended_at"] or "", each["session_id"]), reverse=True)


def grouped(views: Views, usage: PeriodUsage, by: str, zone: tzinfo | None = None) -> dict[str | None, Usage]:
    """Only responses have a model."""
    return in_order(usage.by(_group_of(views, by, zone), only_responses=by == "model"), by)


def in_order(groups: dict[str | None, Usage], by: str) -> dict[str | None, Usage]:
    """The newest day first, and other groups by their cost."""
    if by == "day":
        return dict(sorted(groups.items(), key=lambda pair: pair[0] or "", reverse=True))
    return dict(sorted(groups.items(), key=lambda pair: (-(pair[1].cost_usd or 0), -pair[1].tool_calls, pair[0] or "")))


def _group_of(views: Views, by: str, zone: tzinfo | None) -> GroupOf:
    if by == "model":
        return lambda session_id, time, model: model
    if by == "day":
        day = cache(lambda time: day_of(time, zone))
        return lambda session_id, time, model: day(time)
    # Steps that a session copied can be older than its start, but none that count are later than its end.
    names = {row[0]: row[1] for row in views.rows(by, "sessions", "coalesce(ended_at, '') >= $since")}
    return lambda session_id, time, model: names.get(session_id)


def day_of(timestamp: str | None, zone: tzinfo | None) -> str | None:
    try:
        return datetime.fromisoformat(timestamp or "").astimezone(zone).date().isoformat()
    except (ValueError, OverflowError, OSError):
        return None
