"""Pairs the steps of a rewritten source with those recorded before, so that only the differences are added."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from jcr_ledger.record.event import Event
from jcr_ledger.record.texts import salted_digest


def _likeness(event: Event) -> tuple[Any, ...]:
    what = (event.intent, event.actor, event.timestamp, event.agent_id, event.tool_name, event.call_id, event.size)
    return (*what, event.outcome, event.decided_by, event.model, event.input_tokens, event.output_tokens)


class RewritePairing:
    def __init__(self, recorded: Iterable[tuple[Event, bytes]]) -> None:
        """`recorded` is a source's events in order, each with its salt, which is empty if there is none."""
        self._steps: dict[str, tuple[Event, bytes]] = {}
        for event, salt in recorded:
            if event.intent == "removal":
                self._steps.pop(event.parent_event_id or "", None)
            else:
                self._steps[event.event_id] = event, salt
        self._alike: defaultdict[tuple[Any, ...], list[str]] = defaultdict(list)
        for event, _ in reversed(self._steps.values()):
            self._alike[_likeness(event)].append(event.event_id)

    def pair(self, event: Event, value: bytes | None) -> str | None:
        """The id of an earlier step that is the same as this one. An erased step is known by its columns alone."""
        alike = self._alike.get(_likeness(event), [])
        for at in reversed(range(len(alike))):
            earlier, salt = self._steps[alike[at]]
            digest = earlier.input_digest or earlier.output_digest
            if value is None or not salt or salted_digest(salt, value) == digest:
                return self._steps.pop(alike.pop(at))[0].event_id
        return None

    def unpaired(self) -> Iterator[Event]:
        return (event for event, _ in self._steps.values())
