"""A session's derived rows, a block of steps at a time.

A block's rows follow from the record alone, never from other derived rows. So blocks can be made in any order, and one
that no new step bears on can be left as it is.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from typing import NamedTuple

from msgspec.structs import replace

from jcr_ledger.clients.deciders import INFERRED, Inference
from jcr_ledger.clients.registry import kind_of
from jcr_ledger.derive.activity import Activity, cost_of
from jcr_ledger.derive.agents import Agents, link_agents
from jcr_ledger.derive.calls import Call, Calls
from jcr_ledger.derive.commit_calls import commit_rows
from jcr_ledger.derive.copies import Copies, position
from jcr_ledger.derive.deciders import Deciders
from jcr_ledger.derive.effects import changed_paths, effect_rows
from jcr_ledger.derive.facts import Facts, caught_up
from jcr_ledger.derive.handovers import APPROVED, handed_over, session_before
from jcr_ledger.derive.later_facts import long_cache_writes
from jcr_ledger.derive.prices import Prices, Pricing
from jcr_ledger.derive.record import Record
from jcr_ledger.derive.repositories import shows_checkout
from jcr_ledger.derive.secrets import holders_among, secret_rows
from jcr_ledger.derive.totals import Totals, session_rows
from jcr_ledger.record.event import StoredEvent
from jcr_ledger.record.vocabulary import OWN_READING
from jcr_ledger.store.blocks import Block, Row, Rows

BLOCK_STEPS = 256

_REMOVALS = """
    SELECT parent_event_id, seq FROM events
    WHERE session_id = ? AND reading = ? AND intent IN ('removal', 'reinstatement') ORDER BY seq
"""


class Derived(NamedTuple):
    rows: Rows
    totals: Totals
    # The steps outside the block that share a key with one inside it.
    sharing_keys: list[StoredEvent]


class SessionDeriver:
    def __init__(
        self, record: Record, session_id: str, facts_of: Callable[[str], Facts], agents: Agents | None, prices: Prices
    ) -> None:
        """Without `agents`, they are linked afresh."""
        self._record, self.session_id, self.facts = record, session_id, facts_of(session_id)
        self.copies, self._prices = Copies(record, session_id, facts_of), prices
        if agents is None and self.facts.has_agents:
            agents = link_agents(record, self.copies, session_id, self.facts.reading)
        self.agents = agents or Agents()
        self.copies.rank_agents(self.agents.depths)
        self.handed_over = handed_over(record, self.copies, session_id, self.facts.reading)
        self._calls = Calls(record, self.copies, self.facts, self.agents)
        self._deciders = Deciders(record, self.copies, session_id, self.facts.reading)

    @cached_property
    def _removals(self) -> dict[str, int]:
        """The last word on each step that was ever gone from its source, by its id."""
        return dict(self._record.db.execute(_REMOVALS, (self.session_id, self.facts.reading)))

    def _removal_of(self, step: StoredEvent) -> int | None:
        seq = self._removals.get(step.event_id)
        return seq if seq and self._record.at([seq])[0].intent == "removal" else None

    def _call(self, step: StoredEvent) -> tuple[Call, Inference | None]:
        call = self._calls.of(step)
        if step.step_key in self.handed_over:
            return replace(call, ending=call.ending._replace(outcome="ok")), APPROVED
        return call, self._deciders.infer(call)

    def block(self, steps: list[StoredEvent]) -> Derived:
        rows: Rows = defaultdict(list)
        totals, sharing_keys = Totals(len(steps)), self.copies.look_at(steps)
        self._calls.scripts.depends_until = ""
        holders, activity = holders_among(self._record, steps), Activity()
        for step in steps:
            if step.seq in holders:
                rows["summary_secrets"] += secret_rows(self._record, step)
            copy, removal = self.copies.of(step), self._removal_of(step) if self.facts.has_removals else None
            if removal:
                totals.count("removed")
            if copy or removal:
                status, original = copy or (None, None)
                rows["summary_steps"].append((step.seq, status, original and original.seq, removal))
            if copy and copy.status == "repeat":
                continue
            totals.add(step, copy)
            if step.intent == "tool_call":
                call, inferred = self._call(step)
                rows["summary_calls"].append(_call_row(self._record, call, inferred, is_counted=not copy))
                if (result := call.ending.result) and shows_checkout(self._record, call):
                    totals.telling_calls.append((position(step), call.given.seq, result.seq))
                if not copy:
                    totals.count(call.ending.outcome)
                    rows["summary_commit_calls"] += commit_rows(self._record, call)
                    effects = list(effect_rows(self._record, call, self._deciders.project_of))
                    rows["summary_effects"] += effects
                    rows["summary_reads"] += _read_rows(self._record, call)
                    activity.add_call(step, changed_paths(call, effects))
            elif step.intent == "agent_task" and (earlier := session_before(step)):
                self.copies.related.add(earlier)
            elif step.intent == "prompt" and not copy:
                activity.add_prompt(step)
            elif step.intent == "usage" and not copy:
                long = long_cache_writes(self._record, step)
                cost = cost_of(step, long, self._prices)
                rows["summary_costs"] += [] if cost is None and long is None else [(step.seq, cost, long)]
                totals.add_cost(cost)
                activity.add_response(step, cost)
        rows["summary_activity"] = activity.rows(steps[0])
        totals.scripts_until = self._calls.scripts.depends_until
        return Derived(rows, totals, sharing_keys)


def _call_row(record: Record, call: Call, inferred: Inference | None, is_counted: bool) -> Row:
    step, ending = call.step, call.ending
    linked = ending.result, ending.basis, call.parent, call.prompt, call.given, call.context, call.request
    kind = kind_of(step.client, step.tool_name, step.mcp_server)
    folder = call.input.folder() if kind == "shell" else None
    return (
        step.seq,
        int(is_counted),
        ending.outcome,
        (inferred or ending).decided_by,
        inferred and INFERRED + inferred.reason,
        *[each.seq if each else None for each in linked],
        kind,
        folder and record.hide(folder),
    )


def _read_rows(record: Record, call: Call) -> list[Row]:
    """The files that a call showed to the agent, so that `recover` can find those calls by a path."""
    paths = call.input.reads() if call.ending.outcome == "ok" else ()
    return [(call.step.seq, n, record.hide(path)) for n, path in enumerate(paths) if path]


def session_ids(db: sqlite3.Connection) -> list[str]:
    return [row[0] for row in db.execute("SELECT DISTINCT session_id FROM events WHERE reading <> ?", (OWN_READING,))]


class FromScratch:
    """Works out rows with no look at the stored ones, and stores nothing."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._record, self._prices = Record(db), Prices(Pricing.claimed(db))
        self._facts_of = cache(lambda session_id: caught_up(self._record, session_id, Facts(), 0))

    def blocks(self, session_id: str) -> Iterator[tuple[Block, Rows]]:
        """Each block of steps and last the session's own, without their notes and digests."""
        deriver, totals = SessionDeriver(self._record, session_id, self._facts_of, None, self._prices), []
        reading = deriver.facts.reading
        for steps in self._record.runs_of_steps(session_id, reading, 0, BLOCK_STEPS):
            derived = deriver.block(steps)
            totals.append(derived.totals)
            yield Block(session_id, steps[0].seq, steps[-1].seq, reading, b""), derived.rows
        rows = session_rows(self._record, session_id, deriver.facts, deriver.agents, totals)
        yield Block(session_id, 0, 0, reading, b""), rows
