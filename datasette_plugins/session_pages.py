"""A session's timeline and lineage, and the page of one event."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote

from datasette.utils.asgi import NotFound, Response

from datasette_plugins.visit import Visit
from jcr_ledger.audit.flags import marks
from jcr_ledger.errors import TamperedError
from jcr_ledger.record.vocabulary import SOURCE_CHAIN
from jcr_ledger.replay import lineage as graphs
from jcr_ledger.replay.badges import Mark
from jcr_ledger.replay.inspector import EVENT_SQL, Inspection, fault_in, find_event, inspect
from jcr_ledger.replay.session import Replay
from jcr_ledger.replay.timeline import TIMELINE_SQL, Step
from jcr_ledger.share import html
from jcr_ledger.store.queries import Record
from jcr_ledger.trust.pins import read_pin
from jcr_ledger.verify.session import OpenSession, verify_session

_INSPECTED_CHARACTERS = 200_000


class Links:
    """Where the shared templates point, in a served page."""

    def __init__(self, visit: Visit, session_id: str) -> None:
        self._url, self._session = visit.url, visit.url("session", session_id)

    def step(self, anchor: str) -> str:
        name = quote(anchor)
        return f"{self._session}?at={name}#e-{name}"

    def event(self, event_id: str) -> str:
        return self._url("event", event_id)

    def text(self, event_id: str) -> str:
        return self._url("event", event_id, "text")

    def file(self, path: str) -> str:
        return self._url("file", path=path)


class Pages(NamedTuple):
    """Which pages of a timeline are shown, counted from 1."""

    first: int
    last: int
    total: int


def progress(visit: Visit, session_id: str) -> Record:
    """What an open timeline compares, to know that it should add rows (`head`) or start again (`edition`)."""
    sql = "SELECT coalesce(max(seq), 0), max(reading) FROM events WHERE session_id = ?"
    head, reading = visit.db.execute(sql, (session_id,)).fetchone()
    erased = visit.db.execute("SELECT erased FROM sessions WHERE session_id = ?", (session_id,)).fetchone()
    return {"head": head, "edition": f"{reading}-{erased and erased[0]}"}


def _replay(visit: Visit) -> Replay:
    session_id = visit.session()["session_id"]
    return Replay(visit.db, session_id, marks(visit.db, session_id, visit.ledger.policy))


def timeline(visit: Visit) -> Response:
    replay = _replay(visit)
    starts, total = replay.page_starts, len(replay.page_starts)
    place = replay.place_of(visit.args["at"]) if "at" in visit.args else None
    first = min(max(1, visit.number("page", 1)), total) if place is None else bisect_right(starts, place)
    last = total if visit.args.get("through") == "end" else min(max(first, visit.number("through", first)), total)
    shown = replay.steps[starts[first - 1] : starts[last] if last < total else None]
    unchanged = _unchanged(visit, replay.id, shown)
    _mark_faults(visit, replay, replay.fill([step for step in shown if step.anchor not in unchanged]))
    visit.cite("Steps", TIMELINE_SQL, session=replay.id)
    return visit.render(
        "timeline_page.html",
        tab="timeline",
        session=replay.facts,
        replay=replay,
        links=Links(visit, replay.id),
        shown=shown,
        unchanged=unchanged,
        first=starts[first - 1],
        pages=Pages(first, last, total),
        selected=None if place is None else replay.steps[place].anchor,
        progress=progress(visit, replay.id),
    )


def _unchanged(visit: Visit, session_id: str, steps: Sequence[Step]) -> set[str]:
    """The steps of which no event after `since` tells anything new."""
    if not (since := visit.number("since", 0)):
        return set()
    sql = "SELECT event_id, parent_event_id, call_id FROM events WHERE session_id = ? AND seq > ?"
    named = {name for row in visit.db.execute(sql, (session_id, since)) for name in row if name}
    return {step.anchor for step in steps if step.intent != "agent" and named.isdisjoint((step.event_id, step.call_id))}


def _faults(visit: Visit, *event_ids: str | None) -> list[str]:
    """What is wrong with these rows as they are now, or else what the last verification found."""
    faults = [fault for event_id in event_ids if (fault := fault_in(visit.db, event_id))]
    visit.has_fault |= bool(faults)
    found = visit.findings
    return faults or [f"Verification: {found[event_id]}." for event_id in event_ids if event_id in found]


def _mark_faults(visit: Visit, replay: Replay, steps: Sequence[Step]) -> None:
    for step in steps:
        for fault in _faults(visit, *{step.event_id, step.input_event_id, step.result_event_id})[:1]:
            replay.marks.setdefault(step.anchor, []).insert(0, Mark("fault", "fails verification", fault))


def lineage(visit: Visit) -> Response:
    replay = _replay(visit)
    visit.cite("Edges", graphs.EDGES_SQL, session=replay.id)
    visit.cite("Steps", TIMELINE_SQL, session=replay.id)
    graph, links = graphs.lineage(replay), Links(visit, replay.id)
    return visit.render("lineage_page.html", tab="lineage", session=replay.facts, graph=graph, links=links)


def export(visit: Visit) -> Response:
    places = visit.ledger.places
    pin = read_pin(places)
    session_id = visit.session()["session_id"]
    check = verify_session(visit.db, pin, session_id)
    if check.finding:
        raise TamperedError(f"The session is broken, so it was not exported: {check.finding.detail}.")
    content = b"".join(html.export(OpenSession(visit.db, session_id, check), places))
    headers = {"content-disposition": 'attachment; filename="replay.html"'}
    return Response(content, headers=headers, content_type="text/html; charset=utf-8")


def _inspect(visit: Visit) -> tuple[Replay, Inspection]:
    event_id = visit.parts["event"]
    if row := find_event(visit.db, event_id):
        replay = Replay(visit.db, row[1].session_id.removeprefix(SOURCE_CHAIN))
        if found := inspect(replay, event_id):
            return replay, found
    raise NotFound(f"No event has the id {event_id}.")


def event(visit: Visit) -> Response:
    replay, found = _inspect(visit)
    event_ids = [record.event.event_id for record in (found.own, found.ran, found.result) if record]
    visit.cite("The event", EVENT_SQL, event=event_ids[0])
    return visit.render(
        "event_page.html",
        title=f"Event {event_ids[0]}",
        session=replay.facts,
        replay=replay,
        links=Links(visit, replay.id),
        found=found,
        faults=_faults(visit, *event_ids),
        limit=_INSPECTED_CHARACTERS,
    )


def event_text(visit: Visit) -> Response:
    _, found = _inspect(visit)
    if found.own.value is None:
        raise NotFound("This event's text was erased or not kept.")
    return Response.text(found.own.value)
