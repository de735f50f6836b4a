"""The report on a team: that on one ledger, and for each finding the ledger that it is in."""

from collections.abc import Collection
from contextlib import AbstractContextManager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from jcr_ledger.derive.incidents import Incident
from jcr_ledger.derive.rotation import by_secret
from jcr_ledger.errors import InputError, LedgerError
from jcr_ledger.places import Places
from jcr_ledger.replay.reasons import Reasons
from jcr_ledger.report.building import LIKELY, SECRET, Origin, Report, incidents_in, rewritten_in
from jcr_ledger.report.views import Views
from jcr_ledger.store.queries import Period, Record
from jcr_ledger.team.copies import reading_copy
from jcr_ledger.team.database import Database, opened
from jcr_ledger.team.usage import STEP_VIEWS, TeamUsage
from jcr_ledger.team.views import Snapshot


def opened_for_reports(snapshot: Snapshot) -> AbstractContextManager[Database]:
    held = ("sessions", "activity")
    return opened(snapshot, (*held, "risky_actions", "secrets", "versions", *STEP_VIEWS), held)


class Scope(NamedTuple):
    """Which sessions a report is about. None is any."""

    ledger: str | None = None
    repositories: Collection[str] | None = None
    client: str | None = None


def repositories_named(db: Database, name: str) -> list[str]:
    """By the whole name or its last part."""
    wanted = name.replace("\\", "/").rstrip("/").lower()
    found = (each for (each,) in db.run("SELECT DISTINCT repository FROM sessions WHERE repository IS NOT NULL"))
    if named := [each for each in found if ("/" + each.replace("\\", "/").lower()).endswith(f"/{wanted}")]:
        return named
    raise InputError(f"No repository is named {name!r}. `report --team FOLDER --since all --all` lists them.")


class Findings:
    """What the sessions in a scope did in a period. They are put in the table `chosen`."""

    def __init__(self, db: Database, period: Period, scope: Scope) -> None:
        self._db = db
        conditions = {
            "ledger": "ledger = $ledger",
            "repositories": "list_contains($repositories, repository)",
            "client": "client = $client",
        }
        values = {name: value for name, value in scope._asdict().items() if value is not None}
        where = " AND ".join(conditions[name] for name in values) or "TRUE"
        columns = "session_id, ledger, repository, client, title, erased, started_at"
        db.run(f"CREATE OR REPLACE TABLE chosen AS SELECT {columns} FROM sessions WHERE {where}", values)
        self.views = Views(
            db.run, period, {row[0] for row in db.run("SELECT session_id FROM chosen")} if values else None
        )
        self.usage = TeamUsage(db, self.views)

    def sessions(self, session_ids: Collection[str]) -> dict[str, Record]:
        self._db.load("named", {"session_id": "STRING"}, [{"session_id": each} for each in session_ids])
        rows = self._db.records("SELECT * FROM chosen SEMI JOIN named USING (session_id)")
        return {row["session_id"]: row for row in rows}

    def secret_rows(self) -> list[Record]:
        return self.views.records(f"{SECRET}, ledger, number", "secrets", LIKELY, "seen_at")


def each_secret(rows: list[Record]) -> list[Record]:
    """Each ledger has its own placeholders, and one without text has none, so a secret goes by its number there."""
    return by_secret(rows, lambda row: f"{row['ledger']} {row['number']}")


def team_report(db: Database, period: Period, by: str, scope: Scope) -> Report:
    findings = Findings(db, period, scope)
    incidents, rewritten = incidents_in(findings.views), rewritten_in(findings.views)
    secrets, usage = each_secret(findings.secret_rows()), findings.usage
    named = {*(each.session_id for each in incidents), *(each["session_id"] for each in (*secrets, *rewritten))}
    origin = cache(lambda ledger: Origin(ledger, _shortest(db.snapshot.team.home(ledger).path)))
    origins = {key: origin(row["ledger"]) for key, row in findings.sessions(named).items()}
    return Report(
        period, incidents, secrets, rewritten, usage.total(), by, usage.by(by), usage.unpriced_models(), origins
    )


def _shortest(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def with_reason(incident: Incident, origin: Origin | None) -> Incident:
    # A copy can hold anything anywhere, and the incident stands without its reason.
    with suppress(LedgerError, AttributeError, LookupError, TypeError, ValueError):
        if origin and incident.evidence:
            with reading_copy(Places.inside(origin.home).ledger) as db:
                return incident._replace(reason=Reasons(db).line(incident.event_id, 150))
    return incident
