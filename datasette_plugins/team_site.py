"""The team page in front of Datasette, which is handed a ledger only when someone goes to it.

Datasette looks into each of its databases at every request, and each ledger's pages verify it. With hundreds of
ledgers, no page would load.
"""

import asyncio

from datasette.app import Datasette
from datasette.utils import tilde_decode
from datasette.utils.asgi import Request

from datasette_plugins.gate import App, Message, Receive, Send
from datasette_plugins.ledgers import PREFIX, Ledger, home_of, ledgers, register_more
from datasette_plugins.server import add_database
from datasette_plugins.team_page import TEAM_PAGE, team_page
from datasette_plugins.visit import HEADERS
from jcr_ledger.audit.policy import Policy
from jcr_ledger.remote.manifest import NAME
from jcr_ledger.team.folder import TeamFolder


def team_site(datasette: Datasette, team: TeamFolder, policy: Policy | None) -> App:
    app = datasette.app()

    def hand_over(name: str) -> None:
        home = team.home(name)
        if NAME.fullmatch(name) and name not in ledgers(datasette) and home.places.ledger.exists():
            add_database(datasette, name, home.places)
            register_more(datasette, Ledger(name, home.places, home_of(name), policy, home))

    async def site(scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            if scope["path"].rstrip("/") in (TEAM_PAGE.rstrip("/"), PREFIX):
                args = Request(scope, receive).args
                response = await asyncio.to_thread(team_page, team, {name: args[name] for name in args})
                response.headers.update(HEADERS)
                await response.asgi_send(send)
                return
            # Our pages have the name after a prefix, and Datasette's own start with it.
            part = scope["path"].removeprefix(home_of("")).lstrip("/").partition("/")[0]
            hand_over(tilde_decode(part.partition(".")[0]))
        await app(scope, receive, send)

    return site
