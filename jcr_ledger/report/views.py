"""How a report asks the views, and which of their rows it is about."""

import re
import sqlite3
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from typing import Any

from jcr_ledger.store.queries import Period, Record

# Runs a query with `$name` parameters, and gives its rows. It is all that a report needs of a database.
Run = Callable[[str, Mapping[str, object]], Iterable[Sequence[Any]]]

# More values than this are not worth listing in a query.
_MAX_LISTED = 1000


def sqlite_runner(db: sqlite3.Connection) -> Run:
    return db.execute


class Views:
    """The rows of a period, and of `session_ids` if those are given."""

    def __init__(self, run: Run, period: Period, session_ids: Collection[str] | None = None) -> None:
        self.run, self.period, self.session_ids = run, period, session_ids

    def during(self, period: Period) -> "Views":
        return Views(self.run, period, self.session_ids)

    def rows(
        self, columns: str, view: str, where: str = "TRUE", time: str | None = None, paths: Set[str] | None = None
    ) -> Iterable[Sequence[Any]]:
        """Each row starts with its session's id. `time` is the column that must lie in the period.

        `paths` has every `path` that can match, which only helps SQLite. `where` may use `$since` and `$until`.
        """
        conditions, ids = [f"({where})"], self.session_ids
        values = {"since": self.period.since or "", "until": self.period.until or "~"}
        if time and self.period.since:
            conditions.append(f"{time} >= $since")
        if time and self.period.until:
            conditions.append(f"{time} < $until")
        for column, wanted in (("session_id", ids), ("path", paths)):
            if wanted is not None and len(wanted) <= _MAX_LISTED:
                listed = {f"{column}_{n}": each for n, each in enumerate(wanted)}
                conditions.append(f"{column} IN ({', '.join(f'${name}' for name in listed) or 'NULL'})")
                values |= listed
        sql = f"SELECT session_id, {columns} FROM {view} WHERE {' AND '.join(conditions)}"
        # DuckDB refuses a value that the query does not use.
        rows = self.run(sql, {name: values[name] for name in re.findall(r"\$(\w+)", sql)})
        return rows if ids is None else (row for row in rows if row[0] in ids)

    def records(self, columns: str, view: str, where: str = "TRUE", time: str | None = None) -> list[Record]:
        names = ["session_id", *columns.split(", ")]
        return [dict(zip(names, row, strict=True)) for row in self.rows(columns, view, where, time)]
