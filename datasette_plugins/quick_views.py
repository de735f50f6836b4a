"""Datasette's own page of a ledger's view or table, without the guesswork that keeps it waiting."""

from typing import TYPE_CHECKING

from datasette_plugins.gate import App, Message, Receive, Send
from datasette_plugins.ledgers import ledgers
from jcr_ledger.derive.schema import all_definitions

if TYPE_CHECKING:
    from datasette.app import Datasette

# Above this, a count of a whole view runs into Datasette's time limit.
LARGE_BYTES = 200_000_000


def _shortcuts(datasette: "Datasette", path: str) -> bytes:
    view = path.rpartition("/")[2]
    for name, ledger in ledgers(datasette).items():
        if path == datasette.urls.table(name, view) and view in all_definitions():
            file = ledger.places.ledger
            is_large = file.exists() and file.stat().st_size > LARGE_BYTES
            return b"_nosuggest=1&_nocount=1" if is_large else b"_nosuggest=1"
    return b""


def with_quick_views(app: App, datasette: "Datasette") -> App:
    """Suggesting facets scans a whole view several times for each column, and counting its rows once more."""

    async def wrapped(scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and not scope["query_string"]:
            scope = {**scope, "query_string": _shortcuts(datasette, scope["path"])}
        await app(scope, receive, send)

    return wrapped
