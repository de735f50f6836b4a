"""What the team page shows: the findings, and how many of each every ledger and repository has."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from jcr_ledger.clients.registry import all_clients
from jcr_ledger.derive.incidents import Incident
from jcr_ledger.report.building import incidents_in, rewritten_in
from jcr_ledger.report.usage import Usage
from jcr_ledger.store.queries import Period, Record
from jcr_ledger.team.database import Database
from jcr_ledger.team.report import Findings, Scope, each_secret
from jcr_ledger.team.usage import during

_UNCHECKED = """
    SELECT session_id, count(*) AS calls, max(started_at) AS last_at, arg_min(permission_mode, seq) AS mode,
      arg_min(event_id, seq) AS event_id
    FROM tool_calls SEMI JOIN chosen USING (session_id)
    WHERE outcome <> 'denied' AND ({modes}) AND {period}
    GROUP BY session_id ORDER BY last_at DESC NULLS LAST, session_id
"""


@dataclass
class Tally:
    usage: Usage | None = None
    incidents: int = 0
    secrets: int = 0
    # Sessions in which a call ran with permission checks or the sandbox off.
    unchecked: int = 0


class Overview(NamedTuple):
    incidents: list[Incident]
    secrets: list[Record]
    unchecked: list[Record]
    rewritten: list[Record]
    # The ledger, repository and title of each session in those lists.
    sessions: dict[str, Record]
    total: Usage
    unpriced_models: dict[str | None, int]
    # For `ledger` and for `repository`, those with an incident or a secret first, and then the costliest.
    tallies: dict[str, dict[str | None, Tally]]


def overview(db: Database, period: Period, scope: Scope) -> Overview:
    findings = Findings(db, period, scope)
    incidents, rewritten, seen = incidents_in(findings.views), rewritten_in(findings.views), findings.secret_rows()
    unchecked, usage = _with_checks_off(db, period), findings.usage
    named = {
        *(each.session_id for each in incidents),
        *(each["session_id"] for each in (*seen, *unchecked, *rewritten)),
    }
    sessions, tallies = findings.sessions(named), {}
    for by in ("ledger", "repository"):
        found = defaultdict(Tally, {name: Tally(each) for name, each in usage.by(by).items()})
        group = {key: row[by] for key, row in sessions.items()}
        for name, count in Counter(group[each.session_id] for each in incidents).items():
            found[name].incidents = count
        for name, _, _ in {(group[each["session_id"]], each["ledger"], each["number"]) for each in seen}:
            found[name].secrets += 1
        for each in unchecked:
            found[group[each["session_id"]]].unchecked += 1
        tallies[by] = dict(sorted(found.items(), key=lambda pair: not (pair[1].incidents or pair[1].secrets)))
    total, unpriced = usage.total(), usage.unpriced_models()
    return Overview(incidents, each_secret(seen), unchecked, rewritten, sessions, total, unpriced, tallies)


def _with_checks_off(db: Database, period: Period) -> list[Record]:
    """Each such session, with its first such call."""
    names = {f"mode_{n}": each.unchecked_mode.name for n, each in enumerate(all_clients()) if each.unchecked_mode}
    modes = " OR ".join(f"contains(permission_mode, ${name})" for name in names)
    condition, values = during("started_at", period)
    return db.records(_UNCHECKED.format(modes=modes, period=condition), values | names)
