"""Cost and calls over time, as bars of a day, a week or a month."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

from jcr_ledger.report.usage import Usage

_MAX_BARS, _MIN_BARS = 92, 7
_DAY = timedelta(days=1)
# The first day of the bar that a day falls in.
_UNITS: dict[str, Callable[[date], date]] = {
    "day": lambda day: day,
    "week": lambda day: day - timedelta(days=day.weekday()),
    "month": lambda day: day.replace(day=1),
}


@dataclass
class Bar:
    first: date
    last: date
    tool_calls: int = 0
    cost_usd: float | None = None
    unpriced_responses: int = 0


class Chart(NamedTuple):
    unit: str
    bars: list[Bar]


def chart_of(by_day: Mapping[str | None, Usage], since: date | None = None, until: date | None = None) -> Chart | None:
    """In the smallest unit that fits, with empty bars for idle days. Of very many months, the newest are shown."""
    # A clock that was never set, or a damaged line, can give any date.
    days = {date.fromisoformat(day): usage for day, usage in by_day.items() if day and "2000" < day < "3000"}
    if not days:
        return None
    now = max(*days, date.today())
    last = min(until, now) if until else now if since else max(days)
    first = since if since and since.year > 2000 else min(*days, last - (_MIN_BARS - 1) * _DAY)
    span = (last - first).days
    unit = "day" if span < _MAX_BARS else "week" if span < (_MAX_BARS - 1) * 7 else "month"
    start_of, bars = _UNITS[unit], dict[date, Bar]()
    while last >= first and len(bars) < _MAX_BARS:
        bars[start_of(last)] = Bar(max(start_of(last), first), last)
        last = start_of(last) - _DAY
    for day, usage in days.items():
        if bar := bars.get(start_of(day)):
            bar.tool_calls += usage.tool_calls
            bar.unpriced_responses += usage.unpriced_responses
            if usage.cost_usd is not None:
                bar.cost_usd = (bar.cost_usd or 0) + usage.cost_usd
    return Chart(unit, list(reversed(bars.values())))
