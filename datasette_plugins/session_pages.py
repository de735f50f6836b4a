"""A session's timeline, its lineage, and the file that holds both."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from datasette.utils.asgi import Response

from datasette_plugins.faults import events_of, faults
from datasette_plugins.links import Links
from datasette_plugins.visit import Visit
from jcr_ledger.audit.flags import marks
from jcr_ledger.errors import TamperedError
from jcr_ledger.replay import lineage as graphs
from jcr_ledger.replay.badges import Mark
from jcr_ledger.replay.session import Replay
from jcr_ledger.replay.timeline import TIMELINE_SQL, TimelineStep
from jcr_ledger.share import html
from jcr_ledger.store.readings import current_event_id
from jcr_ledger.trust.pins import read_pin
from jcr_ledger.verify.session import OpenSession, verify_session


class Pages(NamedTuple):
    """Which pages of a timeline are shown, counted from 1."""

    first: int
    last: int
    total: int


def _replay(visit: Visit) -> Replay:
    session_id = visit.session()["session_id"]
    return Replay(visit.db, session_id, marks(visit.db, session_id, visit.ledger.policy))


def timeline(visit: Visit) -> Response:
    replay = _replay(visit)
    starts, total = replay.page_starts, len(replay.page_starts)
    place = replay.place_of(current_event_id(visit.db, visit.args["at"])) if "at" in visit.args else None
    first = min(max(1, visit.number("page", 1)), total) if place is None else bisect_right(starts, place)
    last = total if visit.args.get("through") == "end" else min(max(first, visit.number("through", first)), total)
    shown = replay.steps[starts[first - 1] : starts[last] if last < total else None]
    unchanged = _unchanged(visit, replay.id, shown)
    _mark_faults(visit, replay, replay.fill([step for step in shown if step.anchor not in unchanged]))
    visit.cite("Steps", TIMELINE_SQL, session=replay.id)
    return visit.render_tab(
        "timeline",
        replay.facts,
        replay=replay,
        links=Links(visit, replay.id),
        shown=shown,
        unchanged=unchanged,
        first=starts[first - 1],
        pages=Pages(first, last, total),
        selected=None if place is None else replay.steps[place].anchor,
    )


def _unchanged(visit: Visit, session_id: str, steps: Sequence[TimelineStep]) -> set[str]:
    """The steps of which no event after `since` tells anything new."""
    if not (since := visit.number("since", 0)):
        return set()
    sql = "SELECT event_id, parent_event_id, call_id FROM events WHERE session_id = ? AND seq > ?"
    named = {name for row in visit.db.execute(sql, (session_id, since)) for name in row if name}
    return {step.anchor for step in steps if step.intent != "agent" and named.isdisjoint((step.event_id, step.call_id))}


def _mark_faults(visit: Visit, replay: Replay, steps: Sequence[TimelineStep]) -> None:
    for step in steps:
        for fault in faults(visit, events_of(step)) if step.intent != "agent" else ():
            replay.marks.setdefault(step.anchor, []).insert(0, Mark("fault", "fails verification", fault))


def lineage(visit: Visit) -> Response:
    replay = _replay(visit)
    visit.cite("Edges", graphs.EDGES_SQL, session=replay.id)
    visit.cite("Steps", TIMELINE_SQL, session=replay.id)
    graph, links = graphs.lineage(replay), Links(visit, replay.id)
    return visit.render_tab("lineage", replay.facts, graph=graph, links=links)


def export(visit: Visit) -> Response:
    places = visit.ledger.places
    pin = read_pin(places)
    facts = visit.session()
    session_id = facts["session_id"]
    check = verify_session(visit.db, pin, session_id)
    if check.finding:
        raise TamperedError(f"The session is broken, so it was not exported: {check.finding.detail}.")
    content = b"".join(html.export(OpenSession(visit.db, session_id, check), places))
    name = re.sub(r"[^A-Za-z0-9]+", "-", f"replay-{(facts['started_at'] or '')[:10]}-{session_id}")[:100]
    headers = {"content-disposition": f'attachment; filename="{name}.html"'}
    return Response(content, headers=headers, content_type="text/html; charset=utf-8")
