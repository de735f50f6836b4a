"""The home page: the ledger's integrity, and the chosen sessions with what needs attention, their work and cost."""

from datasette.utils.asgi import Response

from datasette_plugins.choice import Choice, options
from datasette_plugins.concerns import FINDERS, WORDS, Wanted, kinds
from datasette_plugins.paging import Window
from datasette_plugins.usage import usage_of
from datasette_plugins.visit import Visit
from jcr_ledger.store.queries import NEWEST_FIRST

_PAGE, _CONCERNS, _SECONDS = 50, 5, 0.5
_SESSIONS = f"""
    SELECT * FROM sessions WHERE session_id IN (
      SELECT session_id FROM sessions WHERE {{chosen}} {NEWEST_FIRST} LIMIT {_PAGE} OFFSET :skip
    )
    {NEWEST_FIRST}
"""
_TOTALS = """
    SELECT count(*) AS sessions, coalesce(sum(tool_calls), 0) AS calls,
      coalesce(sum(failed_calls), 0) AS failed, coalesce(sum(denied_calls), 0) AS denied
    FROM sessions WHERE {chosen}
"""
_REWRITTEN = f"SELECT * FROM sessions WHERE rewritten AND {{chosen}} {NEWEST_FIRST} LIMIT 25"


def home(visit: Visit) -> Response:
    choice, skip = Choice(visit.args), visit.number("skip", 0)
    sessions = visit.query("Sessions", _SESSIONS.format(chosen=choice.where), skip=skip, **choice.values)
    (totals,) = visit.query("Totals", _TOTALS.format(chosen=choice.where), **choice.values)
    return visit.render(
        "home.html",
        title="Sessions",
        choice=choice,
        options=options(visit.db),
        sessions=sessions,
        window=Window(skip, _PAGE, len(sessions), totals["sessions"]),
        totals=totals,
        all_sessions=visit.db.execute("SELECT count(*) FROM sessions").fetchone()[0],
        rewritten=visit.query("Rewritten sessions", _REWRITTEN.format(chosen=choice.where), **choice.values),
        concerns={kind: FINDERS[kind](visit, Wanted(choice, 0, _CONCERNS, _SECONDS)) for kind in kinds(visit)},
        usage=usage_of(visit, choice),
        **WORDS,
    )
