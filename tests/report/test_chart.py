"""The chart's bars: none missing, none too many, and adding up."""

from datetime import date, timedelta
from itertools import pairwise

import pytest

from jcr_ledger.report.chart import chart_of
from jcr_ledger.report.usage import Usage

ONE = Usage(1, 0, 0.5, 0, 1, 0, 1, 0, 0, 0, 0, 0)


@pytest.mark.parametrize(("days", "unit"), [(1, "day"), (92, "day"), (93, "week"), (637, "week"), (2000, "month")])
def test_bars_cover_every_day_once(days, unit):
    chart = chart_of({str(date(2020, 1, 15) + timedelta(days=n)): ONE for n in range(days)})
    assert chart.unit == unit and 7 <= len(chart.bars) <= 92
    assert all(one.last + timedelta(days=1) == other.first for one, other in pairwise(chart.bars))
    assert sum(bar.tool_calls for bar in chart.bars) == days == sum(2 * (bar.cost_usd or 0) for bar in chart.bars)


def test_a_clock_that_was_never_set_does_not_stretch_it():
    assert chart_of({None: ONE, "1970-01-01": ONE}) is None
    assert chart_of({"1970-01-01": ONE, "2026-03-02": ONE}).unit == "day"
