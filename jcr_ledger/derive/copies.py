"""Which of the steps that tell of one thing counts. The answer never depends on the order of imports.

Steps that share a key and a weight are copies of each other. The transcript comes first: a hook's steps are hidden and
only lend their facts, except that one stands for a call that no transcript has.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec

from jcr_ledger.clients.hook_payloads import ASKED, CHANGED
from jcr_ledger.clients.pairing import Ending, HookRecord
from jcr_ledger.clients.registry import client_named
from jcr_ledger.derive.facts import Facts, is_from_hook
from jcr_ledger.derive.record import Record
from jcr_ledger.record.event import StoredEvent


class Copy(NamedTuple):
    """`status` is `copy` of another session's step, `revision` in a later version of a source, or a hidden `repeat`."""

    status: str
    original: StoredEvent | None


_HIDDEN = Copy("repeat", None)


class _Group(msgspec.Struct):
    """The steps with one key: the transcripts' by weight, each list with the one that counts first; and the hooks'."""

    by_weight: dict[int | None, list[StoredEvent]]
    hooks: HookRecord | None


def position(step: StoredEvent) -> tuple[bool, int, str, str, int]:
    """An order among a session's steps that does not depend on which of its files came first."""
    return step.agent_id is not None, step.relayed or 0, step.timestamp or "~", step.source_id or "", step.seq


class Copies:
    def __init__(self, record: Record, session_id: str, facts_of: Callable[[str], Facts]) -> None:
        self._record, self._session_id, self._facts_of = record, session_id, facts_of
        self._facts = facts_of(session_id)
        self._steps: dict[str | None, list[StoredEvent]] = {}
        self._groups: dict[str | None, _Group] = {}
        self._by_id: dict[str, StoredEvent] = {}
        # The steps at hand that plainly count, as most do.
        self._plain: set[int] = set()
        self._parents: dict[tuple[str | None, str, int], StoredEvent | None] = {}
        # The sessions that were found to share steps with this one.
        self.related: set[str] = set()
        # See `Agents.depths`.
        self._depths: dict[str, int] = {}

    def rank_agents(self, depths: dict[str, int]) -> None:
        self._depths, self._groups, self._parents = depths, {}, {}

    def look_at(self, steps: list[StoredEvent]) -> list[StoredEvent]:
        """Read at once what these steps need, and forget the rest. Return the other steps that share their keys."""
        others = self._current(self._record.sharing_keys(steps))
        by_key: defaultdict[str | None, list[StoredEvent]] = defaultdict(list)
        for step in (*steps, *others):
            by_key[step.step_key].append(step)
        self._steps, self._groups, self._by_id = {**by_key, None: []}, {}, {step.event_id: step for step in steps}
        claims = Counter([(step.step_key, step.weight) for step in (*steps, *others)])
        self._parents = {}
        self._plain = {
            step.seq
            for step in (() if self._facts.may_supersede else steps)
            if claims[step.step_key, step.weight] == 1
            and not (step.relayed or is_from_hook(step) or (step.tool_name and step.call_id is None))
        }
        return others

    def _current(self, steps: list[StoredEvent]) -> list[StoredEvent]:
        current = [step for step in steps if step.reading == self._facts_of(step.session_id).reading]
        self.related.update(step.session_id for step in current)
        return current

    def with_key(self, key: str | None) -> list[StoredEvent]:
        """In any session."""
        return self._steps[key] if key in self._steps else self._current(self._record.select("step_key = ?", key))

    def _group(self, key: str | None) -> _Group:
        if group := self._groups.get(key):
            return group
        by_weight: dict[int | None, list[StoredEvent]] = {}
        hooked: list[StoredEvent] = []
        for step in self.with_key(key):
            (hooked if is_from_hook(step) else by_weight.setdefault(step.weight, [])).append(step)
        for alike in by_weight.values():
            if len(alike) > 1:
                alike.sort(key=self._claim)
        group = self._groups[key] = _Group(by_weight, _hook_record(hooked) if hooked else None)
        return group

    def _claim(self, step: StoredEvent) -> tuple[Any, ...]:
        """Of all the copies of a step, the one with the lowest claim is the one that counts."""
        facts = self._facts if step.session_id == self._session_id else self._facts_of(step.session_id)
        is_textless = facts.archives.get(step.source_id or "") is False
        best_informed = -(step.output_tokens or 0), step.outcome == "no_result", is_textless
        return (
            *best_informed,
            facts.rank,
            step.session_id,
            step.relayed or 0,
            self._depths.get(step.agent_id or "", 0) if step.session_id == self._session_id else 0,
            step.agent_id or "",
            step.source_id,
            step.seq,
        )

    def of(self, step: StoredEvent) -> Copy | None:
        """None for one of the session's steps that counts."""
        if step.seq in self._plain:
            return None
        if is_from_hook(step):
            return None if self._is_hook_only(step) else _HIDDEN
        if self._facts.is_superseded(step):
            return _HIDDEN
        if step.call_id is None and step.tool_name and (copy := self._copied_with_parent(step)):
            return copy
        if (key := step.step_key) is None:
            return None
        if len(alike := self._group(key).by_weight[step.weight]) == 1:
            return None
        first_here = next(each for each in alike if each.session_id == self._session_id)
        if step.seq == first_here.seq:
            return None if step.seq == alike[0].seq else Copy("copy", alike[0])
        is_revision = step.source_id == first_here.source_id and step.version != first_here.version
        return Copy("revision" if is_revision else "repeat", first_here)

    def _copied_with_parent(self, step: StoredEvent) -> Copy | None:
        parent = self._parent_event(step) if client_named(step.client).pairing.loses_id_in_copies(step) else None
        copy = parent and self.of(parent)
        return copy if copy and copy.original and copy.original.source_id != step.source_id else None

    def is_shown(self, step: StoredEvent) -> bool:
        return (copy := self.of(step)) is None or copy.status != "repeat"

    def _is_hook_only(self, step: StoredEvent) -> bool:
        hooks = self.hooks(step)
        is_recorded = any(each.intent == "tool_call" for each in self._group(step.step_key).by_weight.get(None, ()))
        is_the_call = hooks is not None and hooks.call is not None and hooks.call.seq == step.seq
        return is_the_call and not is_recorded and bool(step.call_id) and self._facts.shows_hook_only_calls

    def hooks(self, call: StoredEvent) -> HookRecord | None:
        return self._group(call.step_key).hooks

    def results(self, call: StoredEvent) -> list[StoredEvent]:
        """Those in transcripts, from the highest weight down."""
        by_weight = self._group(call.step_key).by_weight
        results = [alike[0] for weight, alike in by_weight.items() if weight is not None]
        return sorted(results, key=attrgetter("weight"), reverse=True) if len(results) > 1 else results

    def ending(self, call: StoredEvent) -> Ending:
        """As the transcripts have it. The result of the highest weight is the outcome."""
        results = self.results(call)
        result, basis = results[0] if results else None, _basis_among([*results, call])
        return Ending(
            (result and result.outcome) or "no_result", (basis and basis.decided_by) or "unknown", result, basis
        )

    def parent(self, step: StoredEvent) -> StoredEvent | None:
        """The step that led to this one or, if that is hidden, the one shown in its place."""
        if (link := (step.parent_event_id, step.session_id, step.reading)) not in self._parents:
            parent = self._parent_event(step)
            copy = parent and self.of(parent)
            self._parents[link] = copy.original if copy and copy.status == "repeat" else parent
        return self._parents[link]

    def _parent_event(self, step: StoredEvent) -> StoredEvent | None:
        if (event_id := step.parent_event_id) is None:
            return None
        if event_id not in self._by_id:
            self._by_id.update((each.event_id, each) for each in self._record.select("event_id = ?", event_id))
        parent = self._by_id.get(event_id)
        return parent if parent and (parent.session_id, parent.reading) == (step.session_id, step.reading) else None


def _basis_among(steps: list[StoredEvent]) -> StoredEvent | None:
    """The first that names a decider, or else the first that gives a reason."""
    with_reason = None
    for step in steps:
        if step.decided_by:
            return step
        if step.basis and not with_reason:
            with_reason = step
    return with_reason


def _hook_record(steps: list[StoredEvent]) -> HookRecord:
    """A hook that is installed twice sees everything twice."""
    steps.sort(key=lambda step: (step.call_id is None, step.session_id, step.source_id, step.seq))
    return HookRecord(
        next((step for step in steps if step.intent == "tool_call"), None),
        next((step for step in steps if step.basis == CHANGED), None),
        next((step for step in steps if step.basis == ASKED), None),
        next((step for step in steps if step.intent == "tool_result"), None),
    )
