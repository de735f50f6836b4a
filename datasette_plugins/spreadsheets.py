"""Datasette's CSV of a ledger: a whole download, with no cell that a spreadsheet would run as a formula."""

import re
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, urlencode

from datasette.utils import tilde_decode, tilde_encode

from datasette_plugins.gate import App, Message, Receive, Send
from datasette_plugins.ledgers import PREFIX, ledgers
from jcr_ledger.replay.spreadsheet import as_cell

if TYPE_CHECKING:
    from datasette.app import Datasette

_CELL = re.compile(r'"(?P<quoted>(?>[^"]++|"")*+)"|(?P<bare>[^,\r\n]+)')


def _inert(cell: re.Match[str]) -> str:
    return as_cell(cell["bare"]) if cell["bare"] else f'"{as_cell(cell["quoted"])}"'


def _subject(datasette: "Datasette", scope: Message) -> tuple[str, str] | None:
    """For a request for a ledger's CSV: the database, and the rest of the path, such as a view's name."""
    if scope["type"] != "http" or not scope["path"].endswith(".csv"):
        return None
    path = scope["path"].removeprefix(datasette.setting("base_url")).lstrip("/").removesuffix(".csv")
    route, _, rest = path.partition("/")
    names = {datasette.databases[name].route: name for name in ledgers(datasette)}
    # With --crossdb, a query on the memory database can read any other.
    if names and datasette.crossdb:
        names["_memory"] = "_memory"
    return (names[tilde_decode(route)], rest) if tilde_decode(route) in names else None


def _whole(datasette: "Datasette", scope: Message, database: str, rest: str) -> Message:
    """The request that gives all of what was asked for. One that names a number of rows gets that many."""
    asked = parse_qsl(scope["query_string"].decode("latin-1"), keep_blank_values=True)
    if not datasette.setting("allow_csv_stream") or dict(asked).get("_size", "max") != "max" or database == "_memory":
        return scope
    canned = datasette.metadata("queries", database=database, fallback=False) or {}
    if not rest or tilde_decode(rest) in canned:
        path = f"{PREFIX}/csv/{tilde_encode(database)}/{rest}"
        return {**scope, "path": path, "raw_path": path.encode()}
    whole = [*(pair for pair in asked if pair[0] not in ("_next", "_stream", "_dl")), ("_stream", "1"), ("_dl", "1")]
    return {**scope, "query_string": urlencode(whole).encode()}


def with_safe_csv(app: App, datasette: "Datasette") -> App:
    async def wrapped(scope: Message, receive: Receive, send: Send) -> None:
        if not (subject := _subject(datasette, scope)):
            return await app(scope, receive, send)
        is_table = False

        async def send_inert(message: Message) -> None:
            nonlocal is_table
            if message["type"] == "http.response.start":
                is_table = message["status"] == 200
            elif is_table and message.get("body"):
                # Datasette sends each row whole, in a message of its own.
                message = {**message, "body": _CELL.sub(_inert, message["body"].decode()).encode()}
            await send(message)

        whole = _whole(datasette, scope, *subject)
        # `query_csv` makes its own cells inert.
        return await app(whole, receive, send_inert if whole["path"] == scope["path"] else send)

    return wrapped
