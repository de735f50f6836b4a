"""Search over all sessions. A request scans for a moment, and ends in a link that goes on from there."""

import time

from datasette.utils.asgi import Response

from datasette_plugins.file_page import find_paths, list_files
from datasette_plugins.visit import Visit
from jcr_ledger.replay.search import MAX_QUERY, Hit, Place, Search

_HITS, _FILES, _SECONDS = 40, 3, 0.35
_LIKE_THIS = """
    SELECT * FROM timeline
    WHERE session_id IN (SELECT session_id FROM recent_sessions) AND instr(lower(text), lower(:text))
    ORDER BY timestamp DESC
"""


def search(visit: Visit) -> Response:
    text, outputs = visit.args.get("q", "").strip()[:MAX_QUERY], bool(visit.args.get("outputs"))
    after = Place(visit.args["session"], visit.number("seq", 0)) if "session" in visit.args else None
    hits: list[Hit] = []
    more = None
    if text:
        visit.cite("Recent steps with this text", _LIKE_THIS, text=text)
        deadline = time.monotonic() + _SECONDS
        for found in Search(visit.db, text, outputs).scan(after):
            if isinstance(found, Hit):
                hits.append(found)
            if len(hits) == _HITS or time.monotonic() > deadline:
                place = found.place if isinstance(found, Hit) else found
                more = visit.url("search", q=text, outputs=1 if outputs else None, session=place[0], seq=place[1])
                break
    title = f"Search for {text}" if text else "Search"
    paths = find_paths(visit, text).paths if text and not after else []
    files = {"files": list_files(visit, paths, _FILES), "matching_files": len(paths)}
    return visit.render("search.html", title=title, text=text, outputs=outputs, hits=hits, more=more, **files)
