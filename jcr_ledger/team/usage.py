"""A period's work and cost, as `report.usage` adds it up, but inside DuckDB: a team has millions of rows."""

from collections.abc import Sequence
from datetime import tzinfo
from typing import Any

from jcr_ledger.derive.activity import quarter_of
from jcr_ledger.report.building import day_of, in_order
from jcr_ledger.report.usage import COLUMNS, COUNTS, Row, Usage, single_steps, split, usage_from
from jcr_ledger.report.views import Views
from jcr_ledger.store.queries import Period
from jcr_ledger.team.database import Database

# They are read for a part of a quarter of an hour.
STEP_VIEWS = ("timeline", "tool_calls", "file_changes", "token_usage")
_TYPES = {
    "session_id": "STRING",
    **{name: "BIGINT" if name in COUNTS else "DOUBLE" if name == "cost_usd" else "STRING" for name in COLUMNS},
}
_SUMS = """
    WITH grouped AS NOT MATERIALIZED ({rows})
    SELECT * FROM (
      SELECT name, count(DISTINCT session_id), coalesce(sum(cost_usd), 0), {sums} FROM grouped GROUP BY 1
    ) a LEFT JOIN (
      SELECT name AS same, count(DISTINCT nullif(path, ''))
      FROM (SELECT name, unnest(string_split(paths, chr(10))) AS path FROM grouped WHERE paths IS NOT NULL) GROUP BY 1
    ) b ON a.name IS NOT DISTINCT FROM b.same
"""


def during(time: str, period: Period) -> tuple[str, dict[str, object]]:
    """A condition on a column, and its values."""
    values: dict[str, object] = {name: end for name, end in period._asdict().items() if end}
    conditions = {"since": f"{time} >= $since", "until": f"{time} < $until"}
    return " AND ".join(conditions[name] for name in values) or "TRUE", values


class TeamUsage:
    """Of the sessions in the table `chosen`, which `views` must be about too."""

    def __init__(self, db: Database, views: Views) -> None:
        self._db = db
        whole, rests = split(views.period)
        steps = (row for rest in rests for row in self._single_steps(views.during(rest)))
        db.load("work", _TYPES, [dict(zip(_TYPES, row, strict=True)) for row in steps])
        # A session counts where it began, even if nothing was asked or done in it.
        condition, values = during("started_at", views.period)
        begun = f"SELECT session_id, started_at AS quarter_hour FROM chosen WHERE {condition}"
        db.run(f"INSERT INTO work BY NAME {begun}", values)
        if whole:
            condition, values = during("quarter_hour", whole)
            rows = f"SELECT {', '.join(_TYPES)} FROM activity SEMI JOIN chosen USING (session_id) WHERE {condition}"
            db.run(f"INSERT INTO work {rows}", values)

    def _single_steps(self, views: Views) -> list[Row]:
        since, until = views.period
        condition, values = during("quarter_hour", Period(quarter_of(since or ""), until))
        active = [row[0] for row in self._db.run(f"SELECT DISTINCT ledger FROM activity WHERE {condition}", values)]
        if not active:
            return []
        with self._db.narrowed(STEP_VIEWS, active):
            return list(single_steps(views))

    def total(self) -> Usage:
        return self._sums("SELECT '' AS name, * FROM work").get("") or usage_from(0, 0, 0, [0] * len(COUNTS))

    def by(self, by: str, zone: tzinfo | None = None) -> dict[str | None, Usage]:
        """`by` is `day`, `model` or a column of `chosen`."""
        if by == "model":
            rows = "SELECT model AS name, * FROM work WHERE responses <> 0"
        elif by == "day":
            minutes = self._db.run("SELECT DISTINCT quarter_hour[:16] FROM work")
            days = [{"minute": minute, "name": day_of(f"{minute}Z", zone)} for (minute,) in minutes]
            self._db.load("days", {"minute": "STRING", "name": "STRING"}, days)
            rows = "SELECT name, work.* FROM work LEFT JOIN days ON quarter_hour[:16] = minute"
        else:
            rows = f"SELECT chosen.{by} AS name, work.* FROM work JOIN chosen USING (session_id)"
        return in_order(self._sums(rows), by)

    def unpriced_models(self) -> dict[str | None, int]:
        sql = (
            "SELECT model, sum(unpriced_responses) FROM work WHERE unpriced_responses > 0 GROUP BY 1 ORDER BY 2 DESC, 1"
        )
        return dict(self._db.run(sql))

    def _sums(self, rows: str) -> dict[str | None, Usage]:
        sums = ", ".join(f"coalesce(sum({name}), 0)" for name in COUNTS)
        found: Sequence[Sequence[Any]] = self._db.run(_SUMS.format(rows=rows, sums=sums))
        return {
            name: usage_from(sessions, files or 0, cost, counts) for name, sessions, cost, *counts, _, files in found
        }
