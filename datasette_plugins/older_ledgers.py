"""Datasette's own connections to a ledger that has not been upgraded, which get today's views as the commands do."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from datasette_plugins.gate import App, Message, Receive, Send
from datasette_plugins.ledgers import ledgers
from jcr_ledger.access.reading import show_todays_views
from jcr_ledger.store.database import last_event, reading

if TYPE_CHECKING:
    from datasette.app import Datasette


def prepare(datasette: "Datasette", name: str, db: sqlite3.Connection) -> None:
    if (ledger := ledgers(datasette).get(name)) and show_todays_views(db, ledger.places.ledger):
        ledger.upgraded_at = last_event(db)


def with_fresh_upgrades(app: App, datasette: "Datasette") -> App:
    """A temporary upgrade does not follow the file. For new connections, Datasette needs new threads."""

    async def wrapped(scope: Message, receive: Receive, send: Send) -> None:
        for ledger in ledgers(datasette).values():
            if ledger.upgraded_at:
                with reading(ledger.places.ledger) as db:
                    if last_event(db) != ledger.upgraded_at:
                        ledger.upgraded_at = None
                        datasette.executor = ThreadPoolExecutor(datasette.setting("num_sql_threads"))
        await app(scope, receive, send)

    return wrapped
