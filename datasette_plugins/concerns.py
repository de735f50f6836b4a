"""What needs attention in the chosen sessions. Each kind is a function that finds one page of it."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from datasette_plugins.choice import Choice
from datasette_plugins.paging import Window
from datasette_plugins.visit import Visit
from jcr_ledger.audit.secrets import doubt_about, is_to_rotate, where_seen
from jcr_ledger.derive.incidents import incidents_of
from jcr_ledger.derive.rotation import by_secret
from jcr_ledger.effects.risks.kinds import RISKS
from jcr_ledger.replay.reasons import Reasons
from jcr_ledger.replay.wording import seconds_between
from jcr_ledger.store.queries import NEWEST_FIRST, Record, records

_WEEK = 7 * 86_400
_PIECES, _REASON_LENGTH = 10, 150
_TITLE = "(SELECT title FROM sessions WHERE session_id = c.session_id) AS title"
_RISKY_CALLS = f"""SELECT c.*, {_TITLE}, (SELECT basis FROM timeline WHERE seq = c.seq) AS basis
FROM (
  SELECT session_id, event_id, seq, outcome, decided_by, started_at,
    group_concat(DISTINCT risk) AS risks, json_group_array(DISTINCT evidence) AS evidence
  FROM risky_actions WHERE {{chosen}} GROUP BY seq ORDER BY started_at DESC, seq DESC LIMIT :limit OFFSET :skip
) c"""
_REFUSALS = f"""SELECT session_id, event_id, client, tool, mcp_server, input, outcome, decided_by, basis, started_at,
  {_TITLE}
FROM tool_calls c
WHERE seq IN (SELECT seq FROM tool_calls WHERE {{chosen}} ORDER BY started_at DESC, seq DESC LIMIT :limit OFFSET :skip)
ORDER BY started_at DESC, seq DESC"""
_SECRETS = f"SELECT c.*, {_TITLE} FROM secrets c WHERE {{chosen}}"


class Wanted(NamedTuple):
    """Which rows to find. `seconds` is how long may be spent on holding sessions to the policy."""

    choice: Choice
    skip: int
    size: int
    seconds: float


@dataclass
class Concerns:
    rows: list[Record]
    window: Window
    # Sessions that there was no time to hold to the policy, and those that lack text which it needs.
    unchecked: int = 0
    incomplete: int = 0


def _violations(visit: Visit, wanted: Wanted) -> Concerns:
    """A row for each step that broke any rule, from the newest session back."""
    assert visit.ledger.violations
    choice, skip, size, seconds = wanted
    sql = f"SELECT session_id, title FROM sessions WHERE {choice.where} {NEWEST_FIRST}"
    waiting, deadline = records(visit.db, sql, choice.values)[::-1], time.monotonic() + seconds
    steps: dict[tuple[str, str | None], Record] = {}
    incomplete = 0
    while waiting and len(steps) <= skip + size and time.monotonic() < deadline:
        session = waiting.pop()
        checked = visit.ledger.violations.check(visit.db, session["session_id"])
        incomplete += not checked.is_complete
        for each in reversed(checked.violations):
            if not each["copied_from"]:
                step = steps.setdefault((session["session_id"], each["event_id"]), {**session, **each, "rules": set()})
                step["rules"].add(each["rule"])
    rows, has_more = list(steps.values())[skip : skip + size], len(steps) > skip + size
    return Concerns(rows, Window(skip, size, len(rows), None, has_more), 0 if has_more else len(waiting), incomplete)


def _incidents(visit: Visit, wanted: Wanted) -> Concerns:
    """The worst call of each incident. Newer weeks come first, or one old disaster would stay on top for good."""
    choice, skip, size, _ = wanted
    sql = f"SELECT * FROM risky_actions WHERE severity = 'high' AND {choice.among} ORDER BY seq"
    incidents = incidents_of(visit.query("Risky actions", sql, **choice.values))
    newest = max((each.last_at or "" for each in incidents), default=None)
    incidents.sort(key=lambda each: (not each.last_at, seconds_between(each.last_at, newest) // _WEEK))
    # One call can be the worst of several kinds.
    actions: dict[str, int] = {}
    for each in incidents:
        actions[each.event_id] = max(actions.get(each.event_id, 0), each.actions)
    shown = list(actions)[skip : skip + size]
    sql = _RISKY_CALLS.format(chosen="event_id IN (SELECT value FROM json_each(:events))")
    calls = records(visit.db, sql, {"events": json.dumps(shown), "limit": size, "skip": 0})
    calls.sort(key=lambda call: shown.index(call["event_id"]))
    reason = partial(Reasons(visit.db).line, length=_REASON_LENGTH)
    rows = [{**call, "similar": actions[call["event_id"]] - 1, "reason": reason(call["event_id"])} for call in calls]
    return Concerns(rows, Window(skip, size, len(rows), len(actions)))


def _newest(label: str, sql: str, counted: str, condition: str) -> Callable[[Visit, Wanted], Concerns]:
    def find(visit: Visit, wanted: Wanted) -> Concerns:
        choice, skip, size, _ = wanted
        chosen = f"{condition} AND {choice.among}"
        rows = visit.query(label, sql.format(chosen=chosen), limit=size, skip=skip, **choice.values)
        (total,) = visit.db.execute(f"SELECT {counted} WHERE {chosen}", choice.values).fetchone()
        return Concerns(rows, Window(skip, size, len(rows), total))

    return find


def _secrets(are_to_rotate: bool) -> Callable[[Visit, Wanted], Concerns]:
    def find(visit: Visit, wanted: Wanted) -> Concerns:
        choice, skip, size, _ = wanted
        seen = by_secret(visit.query("Secrets", _SECRETS.format(chosen=choice.among), **choice.values))
        found = [each for each in seen if is_to_rotate(each) == are_to_rotate]
        rows = found[skip : skip + size]
        return Concerns(rows, Window(skip, size, len(rows), len(found)))

    return find


FINDERS = {
    "violations": _violations,
    "risky": _incidents,
    "routine": _newest("Routine", _RISKY_CALLS, "count(DISTINCT seq) FROM risky_actions", "severity = 'routine'"),
    "secrets": _secrets(are_to_rotate=True),
    "doubtful": _secrets(are_to_rotate=False),
    "refused": _newest("Refusals", _REFUSALS, "count(*) FROM tool_calls", "outcome = 'denied'"),
}


def kinds(visit: Visit) -> list[str]:
    return [kind for kind in FINDERS if kind != "violations" or visit.ledger.violations]


def _risk_labels(call: Record) -> list[str]:
    return sorted(RISKS.get(risk, risk) for risk in call["risks"].split(","))


def _evidence(call: Record) -> str:
    """Each piece once: `sudo rm -r a` already shows `rm -r a`."""
    pieces = [piece for piece in json.loads(call["evidence"])[:_PIECES] if piece]
    return " · ".join(piece for piece in pieces if not any(piece in other for other in pieces if other != piece))


# For the templates that draw the rows.
WORDS: Record = {
    "RISKS": RISKS,
    "where_seen": where_seen,
    "doubt_about": doubt_about,
    "risk_labels": _risk_labels,
    "evidence": _evidence,
}
