"""Sessions, calls, files, tokens and cost in a period, in all and by group."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import Any

import msgspec

from jcr_ledger.derive.activity import quarter_of
from jcr_ledger.record.event import utc_text
from jcr_ledger.report.views import Views
from jcr_ledger.store.queries import Period

# A session's id and then `COLUMNS`. There can be 100,000 of them, so they stay plain tuples.
Row = Sequence[Any]
# The group of a row, from its session, its time and its model.
GroupOf = Callable[[str, str | None, str | None], str | None]

_TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
COUNTS = ("prompts", "tool_calls", "edits", "responses", "unpriced_responses", *_TOKENS)
COLUMNS = ("quarter_hour", "model", "paths", "cost_usd", *COUNTS)
_MODEL, _RESPONSES, _UNPRICED = (1 + COLUMNS.index(name) for name in ("model", "responses", "unpriced_responses"))


class Usage(msgspec.Struct):
    """`files_changed` is None if no edit has a path, and `cost_usd` if no response has a price."""

    sessions: int
    files_changed: int | None
    cost_usd: float | None
    prompts: int
    tool_calls: int
    edits: int
    responses: int
    unpriced_responses: int
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int


class PeriodUsage:
    """A period's activity, read once."""

    def __init__(self, views: Views) -> None:
        whole, rests = split(views.period)
        # A session counts where it began, even if nothing was asked or done in it.
        self._rows = list(_shaped(views, "sessions", "started_at"))
        if whole:
            self._rows += views.during(whole).rows(", ".join(COLUMNS), "activity", time="quarter_hour")
        for rest in rests:
            self._rows += single_steps(views.during(rest))

    def total(self) -> Usage:
        return _added_up(self._rows)

    def by(self, group_of: GroupOf, only_responses: bool = False) -> dict[str | None, Usage]:
        groups = defaultdict(list)
        for row in self._rows:
            if row[_RESPONSES] or not only_responses:
                groups[group_of(row[0], row[1], row[_MODEL])].append(row)
        return {name: _added_up(rows) for name, rows in groups.items()}

    def unpriced_models(self) -> dict[str | None, int]:
        """How many responses of each have no price, the most first."""
        counts: Counter[str | None] = Counter()
        for row in self._rows:
            if row[_UNPRICED]:
                counts[row[_MODEL]] += row[_UNPRICED]
        return dict(counts.most_common())


def _added_up(rows: list[Row]) -> Usage:
    sessions, _, _, paths, costs, *counts = zip(*rows, strict=True) if rows else [()] * (1 + len(COLUMNS))
    return usage_from(len(set(sessions)), len(_each_path(paths)), sum(filter(None, costs), 0.0), map(sum, counts))


def usage_from(sessions: int, files: int, cost: float, counts: Iterable[int]) -> Usage:
    """`counts` are the sums of `COUNTS`."""
    sums = dict(zip(COUNTS, counts, strict=True))
    priced = round(cost, 6) if sums["responses"] > sums["unpriced_responses"] else None
    return Usage(sessions, files if files or not sums["edits"] else None, priced, **sums)


def _each_path(lists: Iterable[str | None]) -> set[str]:
    return set("\n".join(filter(None, lists)).split("\n")) - {""}


def _shaped(
    views: Views, view: str, time: str, where: str = "TRUE", among: set[str] | None = None, **given: str
) -> Iterable[Row]:
    """Another view's rows in the shape of `activity`. `given` has the SQL of each column that is not empty."""
    given["quarter_hour"] = time
    columns = ", ".join(given.get(name, "0" if name in COUNTS else "NULL") for name in COLUMNS)
    return views.rows(columns, view, where, time, among)


def single_steps(views: Views) -> Iterator[Row]:
    """The same rows for a part of a quarter of an hour, from the views that have a row for each step."""
    since, until = views.period
    quarter = list(views.during(Period(quarter_of(since or ""), until)).rows("paths", "activity", time="quarter_hour"))
    if not quarter:
        return
    steps = Views(views.run, views.period, {row[0] for row in quarter})

    rows = partial(_shaped, steps)
    yield from rows(
        "timeline", "timestamp", "intent = 'prompt' AND coalesce(copied_from, revises) IS NULL", prompts="1"
    )
    yield from rows("tool_calls", "started_at", tool_calls="1")
    # Naming the paths lets SQLite use their index.
    paths = _each_path(row[1] for row in quarter)
    yield from rows("file_changes", "started_at", "outcome = 'ok' AND length(path) > 0", paths, paths="path", edits="1")
    yield from rows("file_changes", "started_at", "outcome = 'ok' AND path IS NULL", edits="1")
    response = {name: f"coalesce({name}, 0)" for name in _TOKENS} | {"model": "model", "cost_usd": "cost_usd"}
    unpriced = "CAST(cost_usd IS NULL AS INTEGER)"
    yield from rows("token_usage", "timestamp", "TRUE", None, responses="1", unpriced_responses=unpriced, **response)


def split(period: Period) -> tuple[Period | None, list[Period]]:
    """The whole quarters of an hour in a period, and what is left at its ends."""
    since, until = period
    start, end = since and _next_quarter(since), until and quarter_of(until)
    if start and end and start > end:
        return None, [period]
    return Period(start, end), [rest for rest in (Period(since, start), Period(end, until)) if rest.since != rest.until]


def _next_quarter(timestamp: str) -> str:
    """The first that begins at or after it."""
    start = quarter_of(timestamp)
    if start == timestamp or start.startswith("9999"):
        return start
    return utc_text(datetime.fromisoformat(start) + timedelta(minutes=15))
