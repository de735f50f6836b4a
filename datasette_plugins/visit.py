"""One request for one of our pages: its permission check, its snapshot of the ledger, and its frame."""

import asyncio
import sqlite3
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlencode

from datasette.utils import tilde_decode
from datasette.utils.asgi import BadRequest, Forbidden, NotFound, Request, Response
from jinja2 import UndefinedError

from datasette_plugins.integrity import Standing
from datasette_plugins.ledgers import PREFIX, Ledger, ledgers
from datasette_plugins.progress import progress
from jcr_ledger.access.reading import open_for_reading
from jcr_ledger.errors import LedgerError
from jcr_ledger.replay.rendering import environment
from jcr_ledger.store.database import explained
from jcr_ledger.store.queries import NEWEST_FIRST, Record, records

if TYPE_CHECKING:
    from datasette.app import Datasette

HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cache-control": "no-store",
}
TEMPLATES = environment(Path(__file__).parent / "templates" / "ledger")
_SIDEBAR_SESSIONS = 60
_SIDEBAR = f"""
    SELECT * FROM sessions WHERE session_id IN (SELECT session_id FROM sessions {NEWEST_FIRST} LIMIT ? OFFSET ?)
    {NEWEST_FIRST}
"""


class Visit:
    def __init__(self, datasette: "Datasette", request: Request, ledger: Ledger, readable: list[Ledger]) -> None:
        self.datasette, self.ledger, self.url, self.readable = datasette, ledger, ledger.url, readable
        self.args: dict[str, str] = {name: request.args[name] for name in request.args}
        self.parts = {name: tilde_decode(value) for name, value in request.url_vars.items() if value}
        # Each query behind the page, as a link to Datasette's editor.
        self.sql_links: dict[str, str] = {}
        # Whether a row on this page fails its hash.
        self.has_fault = False

    @cached_property
    def db(self) -> sqlite3.Connection:
        """One unchanging, read-only view of the ledger."""
        db = open_for_reading(self.ledger.places.ledger)
        db.execute("BEGIN")
        return db

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            with explained(self.ledger.places.ledger):
                yield
        finally:
            if db := vars(self).pop("db", None):
                db.close()

    @property
    def database_url(self) -> str:
        return str(self.datasette.urls.database(self.ledger.name))

    def cite(self, label: str, sql: str, **values: object) -> None:
        given = {name: "" if value is None else value for name, value in values.items()}
        lines = sql.strip("\n").rstrip().split("\n")
        indent = min(len(line) - len(line.lstrip()) for line in lines)
        query = urlencode({"sql": "\n".join(line[indent:] for line in lines), **given})
        self.sql_links[label] = f"{self.database_url}?{query}"

    def query(self, label: str, sql: str, **values: object) -> list[Record]:
        self.cite(label, sql, **values)
        return records(self.db, sql, values)

    def number(self, name: str, default: int) -> int:
        text = self.args.get(name, "")
        return int(text) if text.isascii() and text.isdigit() and len(text) < 19 else default

    def step_url(self, session_id: str, event_id: str | None) -> str:
        return self.url("session", session_id, at=event_id) + (f"#e-{quote(event_id)}" if event_id else "")

    def session(self) -> Record:
        """The session that the path names by its id or by a unique prefix."""
        name = self.parts["session"]
        sql = "SELECT * FROM sessions WHERE session_id BETWEEN :name AND :name || x'f5' ORDER BY session_id LIMIT 2"
        found = records(self.db, sql, {"name": name})
        if not found or (len(found) > 1 and found[0]["session_id"] != name):
            raise NotFound(f"No one session has the id {name}.")
        return found[0]

    def standing(self) -> Standing:
        standing = self.ledger.integrity.standing()
        return standing._replace(state="fault") if self.has_fault else standing

    @cached_property
    def findings(self) -> dict[str | None, str]:
        """What the last verification found wrong with each event."""
        result = self.ledger.integrity.standing().result
        return {each.event_id: each.detail for each in result.findings if each.event_id} if result else {}

    @cached_property
    def broken_sessions(self) -> set[str | None]:
        """Those in which the last verification found a fault."""
        result = self.ledger.integrity.standing().result
        return {each.session_id for each in result.findings} if result else set()

    def sidebar(self, current: str | None) -> list[Record]:
        """The newest sessions, or those around an older one."""
        with suppress(LedgerError, sqlite3.Error):
            newer = (
                "SELECT count(*) FROM sessions WHERE ended_at > (SELECT ended_at FROM sessions WHERE session_id = ?)"
            )
            (place,) = self.db.execute(newer, (current,)).fetchone()
            start = 0 if place < _SIDEBAR_SESSIONS - 10 else place - _SIDEBAR_SESSIONS // 2
            return records(self.db, _SIDEBAR, (_SIDEBAR_SESSIONS, start))
        return []

    def render(self, template: str, status: int = 200, /, **context: Any) -> Response:
        frame = {"visit": self, "static": self.datasette.urls.path(f"{PREFIX}/static"), "standing": self.standing()}
        return Response.html(TEMPLATES.get_template(template).render(frame | context), status)

    def render_tab(self, tab: str, session: Record, **context: Any) -> Response:
        """One of a session's pages, which follows the session as it grows."""
        now = progress(self.db, session["session_id"])
        return self.render(f"{tab}_tab.html", tab=tab, session=session, progress=now, **context)


Page = Callable[[Visit], Response]


def served(page: Page) -> Callable[..., Awaitable[Response]]:
    """A page as a Datasette route. Datasette checks no permission for a plugin's routes, so this does."""

    async def route(datasette: "Datasette", request: Request) -> Response:
        known, name = ledgers(datasette), request.url_vars.get("database")
        ledger = known.get(tilde_decode(name)) if name else next(iter(known.values()), None)
        if not ledger:
            await datasette.ensure_permissions(request.actor, ["view-instance"])
            raise NotFound("No such ledger is being served. Run `jcr-ledger serve`.")
        # A team's ledgers are chosen on the team page.
        offered = [ledger] if ledger.in_team else known.values()
        readable = [each for each in offered if await each.may_be_read(datasette, request.actor)]
        if ledger not in readable:
            raise Forbidden("These pages need permission to view every table and view of the ledger.")
        response = await asyncio.to_thread(_answer, page, Visit(datasette, request, ledger, readable))
        response.headers.update(HEADERS)
        return response

    return route


def _answer(page: Page, visit: Visit) -> Response:
    try:
        with visit.reading():
            return page(visit)
    except NotFound as error:
        return visit.render("problem.html", 404, title="Not found", cause=str(error))
    except BadRequest as error:
        return visit.render("problem.html", 400, title="This address cannot be understood", cause=str(error))
    # A ledger that was tampered with can hold a value of any type, or none, in any column.
    except (LedgerError, TypeError, ValueError, AttributeError, LookupError, UndefinedError) as error:
        return visit.render("problem.html", 500, title="This could not be read from the ledger", cause=str(error))
