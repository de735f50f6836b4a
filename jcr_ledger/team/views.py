"""The team's views over the Parquet files, in SQL that both DuckDB and Spark run."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from jcr_ledger.errors import LedgerError
from jcr_ledger.record.event import utc_text
from jcr_ledger.store.queries import Record
from jcr_ledger.team.columns import tables
from jcr_ledger.team.folder import Overlaps, TeamFolder

LEDGER_COLUMNS = {
    **dict.fromkeys(("ledger", "verdict", "problem"), "STRING"),
    **dict.fromkeys(("silent", "events", "pushes"), "BIGINT"),
    **dict.fromkeys(("pushed_at", "text", "key", "new_key_at", "home"), "STRING"),
}
# Their rows stay for a step that counts in another ledger, as they do for one that counts in another session.
_WITH_COPIED_STEPS = ("timeline", "secrets", "secret_steps", "versions", "authority")
_RECOUNTED = ("sessions", "activity")


class Snapshot:
    """What a team's folder holds at this moment."""

    def __init__(self, team: TeamFolder) -> None:
        self.team, self.collection, self.states = team, team.collection(), team.states()
        self.overlaps = team.overlaps()
        homes = {name: team.home(name).tables for name in self.overlaps.ledgers}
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

    def shared_files(self, view: str) -> dict[str, Path]:
        return {name: self.team.shared_tables / f"{name}.parquet" for name in shared_tables_of(view, self.overlaps)}

    def ledger_rows(self) -> list[Record]:
        """The rows of the view `ledgers`."""
        rows = (
            msgspec.structs.asdict(each)
            | {"silent": int(each.is_silent(self.collection))}
            | {"home": str(self.team.home(each.ledger).path) if each.key else None}
            for each in self.states
        )
        return [{name: row[name] for name in LEDGER_COLUMNS} for row in rows]


def shared_tables_of(view: str, overlaps: Overlaps) -> list[str]:
    """Those that its definition reads."""
    columns = tables()[view].columns
    is_by_step = view == "timeline" or ("event_id" in columns and view not in _WITH_COPIED_STEPS)
    needs = {
        "session_copies": "session_id" in columns and (overlaps.has_copies or overlaps.has_repeats),
        "repeats": overlaps.has_repeats and is_by_step,
        view: view == "session_copies" or (overlaps.has_repeats and view in _RECOUNTED),
    }
    return [name for name, is_needed in needs.items() if is_needed]


def definition(view: str, own: str, shared: Mapping[str, str]) -> str:
    """`own` is the SQL for the ledgers' files, and `shared` that for each of `shared_tables_of` the view."""
    if view == "session_copies":
        return f"SELECT * FROM {shared[view]}"
    columns, joins = {name: f"own.{name}" for name in ("ledger", *tables()[view].columns)}, []
    if copies := shared.get("session_copies"):
        if view in shared:
            listed = ", ".join(columns)
            own = f"""(
                SELECT {listed} FROM {own} own
                ANTI JOIN (SELECT * FROM {copies} WHERE recounted = 1) c {_same("c", "session_id")}
                UNION ALL SELECT {listed} FROM {shared[view]} own
            )"""
        unusual = f"SELECT * FROM {copies} WHERE shown_as IS DISTINCT FROM session_id"
        joins.append(f"LEFT JOIN ({unusual}) c {_same('c', 'session_id')}")
        columns["session_id"] = "coalesce(c.shown_as, own.session_id)"
    if repeats := shared.get("repeats"):
        joins.append(f"{'LEFT' if view == 'timeline' else 'ANTI'} JOIN {repeats} r {_same('r', 'event_id')}")
        if view == "timeline":
            columns["copied_from"] = "coalesce(own.copied_from, r.original)"
    if view == "authority":
        # The one column that changes with the clock.
        now = utc_text(datetime.now(UTC))
        columns["status"] = f"CASE WHEN status = 'held' AND valid_until <= '{now}' THEN 'expired' ELSE status END"
    listed = ", ".join(f"{sql} AS {name}" for name, sql in columns.items())
    return f"SELECT {listed} FROM {own} own {' '.join(joins)}" + " WHERE c.counted IS DISTINCT FROM 0" * bool(copies)


def _same(other: str, column: str) -> str:
    return f"ON own.ledger = {other}.ledger AND own.{column} = {other}.{column}"


def own_id(session: Record) -> str:
    """The id that a row's session has in its own ledger."""
    return str(session["session_id"]).removesuffix(f" in {session['ledger']}")
