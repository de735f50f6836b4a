"""Whether the events behind a step are still those that were hashed."""

from datasette_plugins.visit import Visit
from jcr_ledger.replay.inspector import fault_in
from jcr_ledger.replay.timeline import TimelineStep


def events_of(step: TimelineStep) -> dict[str, str]:
    """The id of each event that a step's row draws on, and what to call it."""
    events = {step.event_id: "The call" if step.intent == "tool_call" else "The event"}
    events.setdefault(step.input_event_id, "The hook's record of the call")
    if step.result_event_id:
        events.setdefault(step.result_event_id, "The call's result")
    return events


def faults(visit: Visit, events: dict[str, str]) -> list[str]:
    """What is wrong with these rows as they are now, or else what the last verification found."""
    own = [f"{name} {fault}." for event_id, name in events.items() if (fault := fault_in(visit.db, event_id))]
    visit.has_fault |= bool(own)
    found = visit.findings
    return own or [f"{name} fails verification: {found[each]}." for each, name in events.items() if each in found]
