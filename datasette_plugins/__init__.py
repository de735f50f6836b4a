"""The ledger in Datasette. Every hook leaves alone a database that is not a ledger."""

# Datasette ships no types, so its decorator has none.
# mypy: disable-error-code="untyped-decorator"

from typing import TYPE_CHECKING, Any

from datasette import hookimpl
from markupsafe import Markup

if TYPE_CHECKING:
    from datasette.app import Datasette

# Datasette loads this module whatever it serves, so each hook imports what it needs.

_LINKED_COLUMNS = {"session_id": "session", "event_id": "event", "prompt_event_id": "event", "result_event_id": "event"}


@hookimpl
def register_routes() -> list[tuple[str, Any]]:
    from datasette_plugins.routes import routes

    return routes()


@hookimpl
def asgi_wrapper(datasette: "Datasette") -> Any:
    from datasette_plugins.older_ledgers import with_fresh_upgrades
    from datasette_plugins.quick_views import with_quick_views
    from datasette_plugins.spreadsheets import with_safe_csv

    return lambda app: with_quick_views(with_safe_csv(with_fresh_upgrades(app, datasette), datasette), datasette)


@hookimpl
def prepare_connection(conn: Any, database: str, datasette: "Datasette") -> None:
    from datasette_plugins.older_ledgers import prepare

    prepare(datasette, database, conn)


@hookimpl
def extra_css_urls(datasette: "Datasette", database: str | None) -> list[str]:
    return _for_sql_pages(datasette, database, "css")


@hookimpl
def extra_js_urls(datasette: "Datasette", database: str | None) -> list[str]:
    return _for_sql_pages(datasette, database, "js")


def _for_sql_pages(datasette: "Datasette", database: str | None, kind: str) -> list[str]:
    """Datasette's pages take our theme if they are of a ledger, or if it serves nothing else."""
    from datasette_plugins.ledgers import PREFIX, ledgers

    shown = {database} if database else set(datasette.databases) - {"_internal", "_memory"}
    is_ours = shown and shown <= ledgers(datasette).keys()
    return [datasette.urls.path(f"{PREFIX}/static/sql.{kind}")] if is_ours else []


@hookimpl
def menu_links(datasette: "Datasette", actor: Any) -> Any:
    return lambda: _links(datasette, actor, None)


@hookimpl
def database_actions(datasette: "Datasette", actor: Any, database: str) -> Any:
    return lambda: _links(datasette, actor, database)


async def _links(datasette: "Datasette", actor: Any, database: str | None) -> list[dict[str, str]]:
    from datasette_plugins.ledgers import ledgers

    return [
        {"href": ledger.url(), "label": f"Sessions in {name}"}
        for name, ledger in ledgers(datasette).items()
        if database in (None, name) and await ledger.may_be_read(datasette, actor)
    ]


@hookimpl
def render_cell(datasette: "Datasette", database: str, row: Any, column: str, value: Any) -> Markup | None:
    """Ids and changed files in a table or a query's result lead to their pages."""
    from datasette_plugins.ledgers import ledgers

    ledger = ledgers(datasette).get(database)
    if not ledger or not isinstance(value, str) or value.startswith("ledger:"):
        return None
    link = Markup('<a href="{}">{}</a>')
    if column == "path" and {"event_id", "outcome"} <= set(row.keys()):
        return link.format(ledger.url("file", path=value, exact=1), value)
    return link.format(ledger.url(_LINKED_COLUMNS[column], value), value) if column in _LINKED_COLUMNS else None
