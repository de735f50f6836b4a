"""The page of one event, which the timeline's inspector also shows."""

from datasette.utils.asgi import NotFound, Response

from datasette_plugins.faults import events_of, faults
from datasette_plugins.links import Links
from datasette_plugins.visit import Visit
from jcr_ledger.record.vocabulary import SOURCE_CHAIN
from jcr_ledger.replay.inspector import EVENT_SQL, Inspection, find_event, inspect
from jcr_ledger.replay.session import Replay
from jcr_ledger.store.queries import Record

_INSPECTED_CHARACTERS = 200_000


def _inspect(visit: Visit) -> tuple[Replay, Inspection]:
    event_id = visit.parts["event"]
    if row := find_event(visit.db, event_id):
        replay = Replay(visit.db, row[1].session_id.removeprefix(SOURCE_CHAIN))
        if found := inspect(replay, event_id):
            return replay, found
    raise NotFound(f"No event has the id {event_id}.")


def _violations(visit: Visit, session_id: str, event_id: str) -> list[Record]:
    found = visit.ledger.violations.check(visit.db, session_id).violations if visit.ledger.violations else []
    return [each for each in found if each["event_id"] == event_id]


def event(visit: Visit) -> Response:
    replay, found = _inspect(visit)
    event_id = found.own.event.event_id
    visit.cite("The event", EVENT_SQL, event=event_id)
    return visit.render(
        "event.html",
        title=f"Event {event_id}",
        session=replay.facts,
        replay=replay,
        links=Links(visit, replay.id),
        found=found,
        faults=faults(visit, events_of(found.step) if found.step else {event_id: "The event"}),
        violations=_violations(visit, replay.id, event_id) if found.step else [],
        limit=_INSPECTED_CHARACTERS,
    )


def event_text(visit: Visit) -> Response:
    _, found = _inspect(visit)
    if found.own.value is None:
        raise NotFound("This event's text was erased or not kept.")
    return Response.text(found.own.value)
