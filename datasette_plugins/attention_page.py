"""What needs attention in the chosen sessions: a few of each kind for the home page, and a page for each kind."""

import json
import time
from dataclasses import dataclass

from datasette.utils.asgi import NotFound, Response

from datasette_plugins.choice import Choice, options
from datasette_plugins.paging import Window
from datasette_plugins.visit import Visit
from jcr_ledger.audit import trace
from jcr_ledger.effects.risks.kinds import RISKS
from jcr_ledger.store.queries import NEWEST_FIRST, Record, records

_ON_HOME, _PAGE = 5, 100
# How long a request may spend holding sessions to the policy. The next one goes on from there.
_HOME_SECONDS, _PAGE_SECONDS = 0.5, 5
_PIECES = 10
_HEADINGS = {"violations": "Violations", "risky": "Risky actions", "refused": "Refusals", "secrets": "Secrets"}
_TITLE = "(SELECT title FROM sessions WHERE session_id = c.session_id) AS title"
_WINDOW = "LIMIT :limit OFFSET :skip"
# For each kind that the views hold, the query for the newest and the query for how many there are.
_QUERIES = {
    "risky": (
        f"""SELECT c.*, {_TITLE}, (SELECT basis FROM tool_calls WHERE seq = c.seq) AS basis
FROM (
  SELECT session_id, event_id, seq, outcome, decided_by, started_at,
    group_concat(DISTINCT risk) AS risks, json_group_array(DISTINCT evidence) AS evidence
  FROM risky_actions WHERE {{chosen}} GROUP BY seq ORDER BY started_at DESC, seq DESC {_WINDOW}
) c""",
        "SELECT count(DISTINCT seq) FROM risky_actions WHERE {chosen}",
    ),
    "refused": (
        f"""SELECT session_id, event_id, client, tool, mcp_server, input, outcome, decided_by, basis, started_at,
  {_TITLE}
FROM tool_calls c
WHERE seq IN (
  SELECT seq FROM tool_calls WHERE outcome = 'denied' AND {{chosen}} ORDER BY started_at DESC, seq DESC {_WINDOW}
)
ORDER BY started_at DESC, seq DESC""",
        "SELECT count(*) FROM tool_calls WHERE outcome = 'denied' AND {chosen}",
    ),
    "secrets": (
        f"""SELECT c.*, {_TITLE}
FROM (SELECT * FROM secrets WHERE {{chosen}} ORDER BY seen_at DESC, placeholder {_WINDOW}) c""",
        "SELECT count(*) FROM secrets WHERE {chosen}",
    ),
}


def _risk_labels(call: Record) -> list[str]:
    return sorted(RISKS.get(risk, risk) for risk in call["risks"].split(","))


def _evidence(call: Record) -> str:
    """Each piece once: `sudo rm -r a` already shows `rm -r a`."""
    pieces = json.loads(call["evidence"])[:_PIECES]
    return " · ".join(piece for piece in pieces if not any(piece in other for other in pieces if other != piece))


# For the templates that draw the rows.
WORDS: Record = {"RISKS": RISKS, "where_seen": trace.where_seen, "risk_labels": _risk_labels, "evidence": _evidence}


@dataclass
class Concerns:
    kind: str
    rows: list[Record]
    has_more: bool = False
    # Sessions that there was no time to hold to the policy, and those that lack text which it needs.
    unchecked: int = 0
    incomplete: int = 0

    @property
    def heading(self) -> str:
        return _HEADINGS[self.kind]


def _kinds(visit: Visit) -> list[str]:
    return [kind for kind in _HEADINGS if kind in _QUERIES or visit.ledger.violations]


def _concerns(visit: Visit, choice: Choice, kind: str, count: int, skip: int, seconds: float) -> Concerns:
    if kind in _QUERIES:
        sql = _QUERIES[kind][0].format(chosen=choice.among)
        found = Concerns(kind, visit.query(_HEADINGS[kind], sql, limit=count + 1, skip=skip, **choice.values))
    else:
        found = _violations(visit, choice, skip + count + 1, seconds)
        del found.rows[:skip]
    found.has_more = len(found.rows) > count
    del found.rows[count:]
    return found


def _violations(visit: Visit, choice: Choice, wanted: int, seconds: float) -> Concerns:
    """A row for each step that broke any rule, from the newest session back."""
    assert visit.ledger.violations
    sql = f"SELECT session_id, title FROM sessions WHERE {choice.where} {NEWEST_FIRST}"
    sessions, found = records(visit.db, sql, choice.values), Concerns("violations", [])
    deadline = time.monotonic() + seconds
    for done, session in enumerate(sessions, 1):
        checked = visit.ledger.violations.check(visit.db, session["session_id"])
        by_step: dict[str | None, Record] = {}
        for each in reversed(checked.violations):
            if not each["copied_from"]:
                by_step.setdefault(each["event_id"], {**session, **each, "rules": {}})["rules"][each["rule"]] = None
        found.rows += by_step.values()
        found.incomplete += not checked.is_complete
        if len(found.rows) >= wanted:
            break
        if time.monotonic() > deadline:
            found.unchecked = len(sessions) - done
            break
    return found


def newest_concerns(visit: Visit, choice: Choice) -> list[Concerns]:
    return [_concerns(visit, choice, kind, _ON_HOME, 0, _HOME_SECONDS) for kind in _kinds(visit)]


def attention(visit: Visit) -> Response:
    kind, skip, choice = visit.args.get("kind", "risky"), visit.number("skip", 0), Choice(visit.args)
    if kind not in _kinds(visit):
        raise NotFound(f"The kinds are {', '.join(_kinds(visit))}.")
    found, total = _concerns(visit, choice, kind, _PAGE, skip, _PAGE_SECONDS), None
    if kind in _QUERIES:
        (total,) = visit.db.execute(_QUERIES[kind][1].format(chosen=choice.among), choice.values).fetchone()
    return visit.render(
        "attention.html",
        title=found.heading,
        found=found,
        headings={each: _HEADINGS[each] for each in _kinds(visit)},
        window=Window(skip, _PAGE, len(found.rows), total, found.has_more),
        choice=choice,
        options=options(visit.db),
        **WORDS,
    )
