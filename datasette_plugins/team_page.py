"""The team page: each ledger's verdict, what needs attention, and cost, by ledger and by repository."""

from collections.abc import Mapping
from datetime import date, timedelta
from urllib.parse import quote, urlencode

from datasette.utils import tilde_encode
from datasette.utils.asgi import BadRequest, Response

from datasette_plugins.choice import Choice, short_names
from datasette_plugins.ledgers import PREFIX, home_of
from datasette_plugins.visit import TEMPLATES
from jcr_ledger.audit.secrets import where_seen
from jcr_ledger.errors import LedgerError
from jcr_ledger.report.wording import unpriced
from jcr_ledger.store.queries import Period, Record
from jcr_ledger.team import wording
from jcr_ledger.team.folder import LedgerState, TeamFolder
from jcr_ledger.team.overview import Overview, overview
from jcr_ledger.team.report import Scope, opened_for_reports
from jcr_ledger.team.views import Snapshot, own_id

TEAM_PAGE = "/"
# How long each list is at first, and when it is asked for in full.
_ROWS, _MAX_ROWS = {"ledgers": 20, "repositories": 10}, 2000
_FINDINGS = 5


def team_page(team: TeamFolder, args: Mapping[str, str]) -> Response:
    try:
        return _render("team.html", 200, title="Team", **_content(Snapshot(team), args))
    except BadRequest as error:
        return _render("team_problem.html", 400, title="This address cannot be understood", cause=str(error))
    except LedgerError as error:
        return _render("team_problem.html", 500, title="The team's tables could not be read", cause=str(error))


def _render(template: str, status: int, /, **context: object) -> Response:
    frame = {"static": f"{PREFIX}/static", "team_url": _url}
    return Response.html(TEMPLATES.get_template(template).render(frame | context), status)


def _url(**query: object) -> str:
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")})
    return f"{TEAM_PAGE}?{given}" if given else TEAM_PAGE


def _step_url(session: Record, event_id: str | None = None) -> str:
    path = f"{home_of(session['ledger'])}/session/{tilde_encode(own_id(session))}"
    return f"{path}?{urlencode({'at': event_id})}#e-{quote(event_id)}" if event_id else path


def _in_order(snapshot: Snapshot, found: Overview | None, chosen: str | None, only_active: bool) -> list[LedgerState]:
    """Those that fail or are silent come first."""
    places = {name: at for at, name in enumerate(found.tallies["ledger"] if found else ())}

    def rank(state: LedgerState) -> tuple[bool, bool, int]:
        is_silent = state.is_silent(snapshot.collection)
        return state.verdict == "verified", not is_silent, places.get(state.ledger, len(places))

    states = (each for each in snapshot.states if chosen in (None, each.ledger))
    return sorted((each for each in states if each.ledger in places or not only_active), key=rank)


def _content(snapshot: Snapshot, args: Mapping[str, str]) -> Record:
    choice, ledger = Choice(args), args.get("ledger") or None
    repository, period = choice.values.get("repository"), Period(choice.values.get("since"), choice.values.get("until"))
    found, repositories = None, []
    if not snapshot.is_empty:
        with opened_for_reports(snapshot) as db:
            found = overview(
                db, period, Scope(ledger, [repository] if repository else None, args.get("client") or None)
            )
            repositories = [name for (name,) in db.run("SELECT DISTINCT repository FROM sessions") if name]
    return {
        "snapshot": snapshot,
        "found": found,
        "given": choice.given | ({"ledger": ledger} if ledger else {}),
        "in_full": args.get("all"),
        "limit": lambda name: _MAX_ROWS if name == args.get("all") else _ROWS.get(name, _FINDINGS),
        "ledger_states": _in_order(snapshot, found, ledger, only_active=bool(repository)),
        "repositories": dict(sorted(short_names(repositories).items(), key=lambda pair: pair[1].casefold())),
        "recent": {count: date.today() - timedelta(days=count - 1) for count in (7, 30)},
        "unpriced": found and unpriced(found.unpriced_models),
        "wording": wording,
        "home_of": home_of,
        "step_url": _step_url,
        "where_seen": where_seen,
    }
