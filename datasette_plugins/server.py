"""Datasette over a ledger, on loopback and behind the gate."""

import socket
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

import uvicorn
from datasette.app import Datasette
from datasette.database import Database
from datasette.utils import parse_metadata

from datasette_plugins.gate import App, Gate, Message, Receive, Send
from datasette_plugins.ledgers import PREFIX, ledgers, register
from jcr_ledger.audit.policy import Policy
from jcr_ledger.errors import LedgerError
from jcr_ledger.places import Places, shipped

HOST, USUAL_PORT = "127.0.0.1", 8001
_SETTINGS = {
    "suggest_facets": False,
    "allow_download": False,
    "truncate_cells_html": 300,
    "default_cache_ttl": 0,
    # The server has one reader, who would rather wait than be given a part.
    "sql_time_limit_ms": 10_000,
    "max_csv_mb": 1000,
}


def make_datasette(served: dict[str, Places], policy: Policy | None = None) -> Datasette:
    """`served` has the places of each ledger, by the name that its database gets."""
    datasette = Datasette(metadata={**_metadata(), "databases": {}}, settings=dict(_SETTINGS))
    datasette.remove_database("_memory")
    for name, places in served.items():
        add_database(datasette, name, places)
    register(datasette, served, policy)
    return datasette


def add_database(datasette: Datasette, name: str, places: Places) -> None:
    datasette._metadata_local["databases"][name] = _metadata()["databases"]["ledger"]
    # Mutable, or rows still in the WAL would be missed. Datasette reads it through read-only connections.
    datasette.add_database(Database(datasette, path=str(places.ledger), is_mutable=True), name=name)


@cache
def _metadata() -> dict[str, Any]:
    return dict(parse_metadata(shipped("metadata.yml").read_text("utf-8")))


def _with_our_home_page(app: App) -> App:
    async def wrapped(scope: Message, receive: Receive, send: Send) -> None:
        if scope.get("path") == "/":
            scope = {**scope, "path": PREFIX, "raw_path": PREFIX.encode()}
        await app(scope, receive, send)

    return wrapped


def listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server((HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        raise LedgerError(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from None


def run_server(
    datasette: Datasette, listener: socket.socket, on_ready: Callable[[str], None], site: App | None = None
) -> None:
    """`site` is what stands in front of Datasette, if not our home page."""
    # Where it finds `rich`, Datasette prints every variable at each error, a mere 404 included. The cookie is one.
    vars(import_module("datasette.handle_exception"))["rich"] = None
    port = listener.getsockname()[1]
    gate = Gate(site or _with_our_home_page(datasette.app()), port)
    for ledger in ledgers(datasette).values():
        ledger.integrity.start()
    on_ready(f"http://{HOST}:{port}/?token={gate.secret}")
    # No access log: it would hold the secret and whatever was searched for.
    config = uvicorn.Config(gate, log_level="warning", access_log=False, ws="none", timeout_graceful_shutdown=2)
    uvicorn.Server(config).run([listener])
