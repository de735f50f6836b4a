"""The team's views over the Parquet files, in SQL that both DuckDB and Spark run."""

from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from jcr_ledger.errors import LedgerError
from jcr_ledger.record.event import utc_text
from jcr_ledger.store.queries import Record
from jcr_ledger.team.columns import tables
from jcr_ledger.team.folder import TeamFolder

LEDGER_COLUMNS = {
    **dict.fromkeys(("ledger", "verdict", "problem"), "STRING"),
    **dict.fromkeys(("silent", "events", "pushes"), "BIGINT"),
    **dict.fromkeys(("pushed_at", "text", "key", "new_key_at", "home"), "STRING"),
}
# The longest copy counts, and then the one with most text. Of two forks, the one that knows what it copied.
_COPIES = """
    SELECT *, CAST(row_number() OVER (
      PARTITION BY session_id ORDER BY steps DESC, steps_with_text DESC, copied_steps DESC, ledger
    ) = 1 AS BIGINT) AS counted
    FROM {files}
"""
_ONCE = """
    ANTI JOIN (SELECT ledger, session_id FROM session_copies WHERE counted = 0) other
    ON own.ledger = other.ledger AND own.session_id = other.session_id
"""


class Snapshot:
    """What a team's folder holds at this moment."""

    def __init__(self, team: TeamFolder) -> None:
        self.team, self.collection, self.states = team, team.collection(), team.states()
        homes = {each.ledger: team.home(each.ledger).tables for each in self.states}
        self._folders = {name: folder for name, folder in homes.items() if folder.is_dir()}
        # Those that were verified once, and are not in the views.
        self.missing = [each.ledger for each in self.states if each.key and each.ledger not in self._folders]

    @property
    def is_empty(self) -> bool:
        return not self._folders

    def require_tables(self) -> None:
        if self.is_empty:
            raise LedgerError(f"{self.team.path} has no ledger's tables for this release. Run `jcr-ledger collect`.")

    def files(self, table: str, ledgers: Collection[str] | None = None) -> list[Path]:
        return [self._folders[name] / f"{table}.parquet" for name in ledgers or self._folders]

    def ledger_rows(self) -> list[Record]:
        """The rows of the view `ledgers`."""
        rows = (
            msgspec.structs.asdict(each)
            | {"silent": int(each.is_silent(self.collection))}
            | {"home": str(self.team.home(each.ledger).path) if each.key else None}
            for each in self.states
        )
        return [{name: row[name] for name in LEDGER_COLUMNS} for row in rows]


def definition(view: str, files: str, has_copies: bool = True) -> str:
    """`files` is the SQL for its Parquet files. Every other view needs `session_copies`, unless there are no copies."""
    if view == "session_copies":
        return _COPIES.format(files=files)
    columns = tables()[view].columns
    sql = f"SELECT {', '.join(_column(view, each) for each in ('ledger', *columns))} FROM {files} own"
    return f"{sql} {_ONCE}" if has_copies and "session_id" in columns else sql


def _column(table: str, column: str) -> str:
    if (table, column) != ("authority", "status"):
        return f"own.{column}"
    # The one column that changes with the clock.
    now = utc_text(datetime.now(UTC))
    return f"CASE WHEN status = 'held' AND valid_until <= '{now}' THEN 'expired' ELSE status END AS status"
