"""Incidents: a session's severe actions of one kind, ranked by how much they need a person's attention."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import Literal, NamedTuple

from jcr_ledger.clients.registry import all_clients
from jcr_ledger.effects.risks.kinds import KINDS, Kind
from jcr_ledger.store.queries import Record, records

# `ran` is for an action of which the transcript does not show who allowed it.
Oversight = Literal["unattended", "ran", "approved", "refused"]

# What is added to the weight of an action's kind, which is from 1 to 5.
_OVERSIGHT_POINTS: dict[Oversight, int] = {"unattended": 2, "ran": 0, "approved": -3, "refused": -6}
# A command that failed may still have done part of its work.
_FAILURE_POINTS = -1

_IN_PERIOD = "(:since IS NULL OR started_at >= :since) AND (:until IS NULL OR started_at < :until)"


class Incident(NamedTuple):
    """From `oversight` on, the fields are those of its worst action, or of the first among equals."""

    session_id: str
    risk: str
    title: str
    score: int
    actions: int
    first_at: str | None
    last_at: str | None
    oversight: Oversight
    outcome: str
    evidence: str | None
    folder: str | None
    call_id: str | None
    event_id: str
    # Why it was done, on one line. `replay/reasons.py` works that out.
    reason: str | None = None
    # The command that gets back what it destroyed, from `recover/incidents.py`.
    recover: str | None = None


def ranked(db: sqlite3.Connection, since: str | None = None, until: str | None = None) -> list[Incident]:
    """The incidents of a period, the worst first. The times are in the form of `started_at`."""
    sql = f"SELECT * FROM risky_actions WHERE severity = 'high' AND {_IN_PERIOD} ORDER BY seq"
    return incidents_of(records(db, sql, {"since": since, "until": until}))


def incidents_of(actions: Iterable[Record]) -> list[Incident]:
    """The same for any rows of `risky_actions`."""
    groups = defaultdict(list)
    for action in actions:
        if action["severity"] == "high":
            groups[action["session_id"], action["risk"]].append(action)
    return worst_first(map(_incident, groups.values()))


def worst_first(incidents: Iterable[Incident]) -> list[Incident]:
    """Of two with one score, the newer comes first."""
    return sorted(incidents, key=lambda each: (each.score, each.last_at or "", each.event_id), reverse=True)


def _incident(actions: list[Record]) -> Incident:
    worst = max(actions, key=_score)
    times = [action["started_at"] for action in actions if action["started_at"]]
    return Incident(
        title=_kind(worst).title,
        score=_score(worst),
        actions=len({action["event_id"] for action in actions}),
        first_at=min(times, default=None),
        last_at=max(times, default=None),
        oversight=_oversight(worst),
        reason=worst.get("reason"),
        **{key: worst[key] for key in ("session_id", "risk", "outcome", "evidence", "folder", "call_id", "event_id")},
    )


def _kind(action: Record) -> Kind:
    """A teammate's ledger may be of a later release, with more kinds."""
    return KINDS.get(action["risk"]) or Kind(str(action["risk"]), 3, "")


def _score(action: Record) -> int:
    failure = _FAILURE_POINTS if action["outcome"] in ("error", "interrupted") else 0
    return _kind(action).weight + _OVERSIGHT_POINTS[_oversight(action)] + failure


def _oversight(action: Record) -> Oversight:
    if action["outcome"] == "denied":
        return "refused"
    if action["decided_by"] in ("human", "human_or_hook"):
        return "approved"
    return "unattended" if action["decided_by"] != "unknown" or _is_unchecked(action["permission_mode"]) else "ran"


@cache
def _is_unchecked(mode: str | None) -> bool:
    unchecked = tuple(client.unchecked_mode.recorded for client in all_clients() if client.unchecked_mode)
    return mode is not None and mode.startswith(unchecked)
