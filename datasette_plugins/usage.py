"""The home page's part of a report: what the chosen sessions did and cost between the chosen dates."""

from datetime import date, timedelta
from zoneinfo import ZoneInfo

from datasette.utils.asgi import BadRequest

from datasette_plugins.choice import Choice
from datasette_plugins.visit import Visit
from jcr_ledger.report import wording
from jcr_ledger.report.building import grouped
from jcr_ledger.report.chart import chart_of
from jcr_ledger.report.usage import PeriodUsage
from jcr_ledger.report.views import Views, sqlite_runner
from jcr_ledger.store.queries import Period, Record


def usage_of(visit: Visit, choice: Choice) -> Record:
    by = visit.args.get("by", "repository")
    if by not in wording.GROUPINGS:
        raise BadRequest(f"Work can be grouped by {', '.join(wording.GROUPINGS)}.")
    chosen = visit.db.execute(f"SELECT session_id FROM sessions WHERE {choice.where}", choice.values)
    period = Period(choice.values.get("since"), choice.values.get("until"))
    views = Views(sqlite_runner(visit.db), period, {row[0] for row in chosen} if choice.values else None)
    usage, dates = PeriodUsage(views), [choice.given.get(name) for name in Period._fields]
    # Without dates no zone is sent, and the server's is most likely the reader's.
    zone = ZoneInfo(choice.given.get("tz", "UTC")) if period.is_bounded else None
    days = grouped(views, usage, "day", zone)
    return {
        "total": usage.total(),
        "by": by,
        "groups": days if by == "day" else grouped(views, usage, by),
        "chart": chart_of(days, *(date.fromisoformat(each) if each else None for each in dates)),
        "unpriced": wording.unpriced(usage.unpriced_models()),
        "wording": wording,
        "recent": {count: date.today() - timedelta(days=count - 1) for count in (7, 30)},
    }
