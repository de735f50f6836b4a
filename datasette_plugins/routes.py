"""The address of each page."""

from typing import Any

from datasette.utils.asgi import NotFound, Request, Response

from datasette_plugins import (
    attention_page,
    audit_page,
    event_page,
    file_page,
    home_page,
    search_page,
    session_pages,
    verification_page,
)
from datasette_plugins.ledgers import PREFIX
from datasette_plugins.query_csv import query_csv
from datasette_plugins.visit import HEADERS, Page, Visit, served
from jcr_ledger.replay.rendering import bundle

_SESSION, _EVENT = "/session/(?P<session>[^/]+)", "/event/(?P<event>[^/]+)"
PAGES: dict[str, Page] = {
    "": home_page.home,
    _SESSION: session_pages.timeline,
    f"{_SESSION}/lineage": session_pages.lineage,
    f"{_SESSION}/audit": audit_page.session_audit,
    f"{_SESSION}/export": session_pages.export,
    _EVENT: event_page.event,
    f"{_EVENT}/text": event_page.event_text,
    "/file": file_page.file,
    "/file/download": file_page.download,
    "/attention": attention_page.attention,
    "/search": search_page.search,
    "/verify": verification_page.verification,
    "/news": verification_page.news,
}
_CONTENT_TYPES = {"css": "text/css; charset=utf-8", "js": "text/javascript; charset=utf-8"}


async def _static(request: Request) -> Response:
    kind = request.url_vars["kind"]
    return Response(bundle(kind, request.url_vars["name"]), headers=dict(HEADERS), content_type=_CONTENT_TYPES[kind])


def _no_such_page(visit: Visit) -> Response:
    raise NotFound("There is no page at this address.")


def routes() -> list[tuple[str, Any]]:
    pages = [(f"^{PREFIX}(?:/in/(?P<database>[^/]+))?{path}/?$", served(page)) for path, page in PAGES.items()]
    return [
        *pages,
        (rf"^{PREFIX}/static/(?P<name>ledger|sql)\.(?P<kind>css|js)$", _static),
        (rf"^{PREFIX}/csv/(?P<database>[\w~+-]+)/(?P<query>[\w~+-]*)$", query_csv),
        (f"^{PREFIX}/", served(_no_such_page)),
    ]
