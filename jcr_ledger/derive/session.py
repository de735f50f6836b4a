"""A session's derived rows, a block of steps at a time.

A block's rows follow from the record alone, never from other derived rows. So blocks can be made in any order, and one
that no new step bears on can be left as it is.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from typing import NamedTuple

from jcr_ledger.clients.deciders import INFERRED
from jcr_ledger.clients.registry import kind_of
from jcr_ledger.derive.activity import activity_rows, cost_of
from jcr_ledger.derive.agents import Agents, link_agents
from jcr_ledger.derive.calls import Calls, PairedCall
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

    def block(self, steps: list[StoredEvent]) -> Derived:
        """Each rule takes all the steps in turn, which is a good deal quicker than all rules taking each step."""
        rows: Rows = defaultdict(list)
        totals, sharing_keys = Totals(len(steps)), self.copies.look_at(steps)
        holders = holders_among(self._record, steps)
        rows["summary_secrets"] = [row for s in steps if s.seq in holders for row in secret_rows(self._record, s)]
        shown, counted = self._sort_out(steps, rows, totals)
        changed = self._add_calls(shown, {step.seq for step in counted}, rows, totals)
        costs = self._add_costs(counted, rows)
        self.copies.related.update(filter(None, [session_before(s) for s in shown if s.intent == "agent_task"]))
        totals.add_shown(shown)
        totals.add_counted(counted, costs.values())
        rows["summary_activity"] = activity_rows(steps[0], counted, changed, costs)
        return Derived(rows, totals, sharing_keys)

    def _sort_out(
        self, steps: list[StoredEvent], rows: Rows, totals: Totals
    ) -> tuple[list[StoredEvent], list[StoredEvent]]:
        """Return the steps that are shown, and those of them that are no copies."""
        shown, counted = [], []
        for step, copy in zip(steps, map(self.copies.of, steps), strict=True):
            removal = self._removal_of(step) if self.facts.has_removals else None
            if copy or removal:
                status, original = copy or (None, None)
                rows["summary_steps"].append((step.seq, status, original and original.seq, removal))
                totals.count("removed", bool(removal))
                totals.has_copies |= status == "copy"
            if not copy:
                counted.append(step)
            if not copy or copy.status != "repeat":
                shown.append(step)
        return shown, counted

    def _add_calls(
        self, shown: list[StoredEvent], counted: set[int], rows: Rows, totals: Totals
    ) -> dict[int, list[str | None]]:
        """Return the files that each call changed."""
        record, changed = self._record, {}
        self._calls.scripts.depends_until = ""
        calls = [self._calls.of(step) for step in shown if step.intent == "tool_call"]
        for call in calls:
            if call.step.step_key in self.handed_over:
                call.ending, call.inferred = call.ending._replace(outcome="ok"), APPROVED
            else:
                call.inferred = self._deciders.infer(call)
        rows["summary_calls"] = [_call_row(record, call, call.step.seq in counted) for call in calls]
        for call in calls:
            if (result := call.ending.result) and shows_checkout(record, call):
                totals.telling_calls.append((position(call.step), call.given.seq, result.seq))
        for call in [call for call in calls if call.step.seq in counted]:
            totals.count(call.ending.outcome)
            rows["summary_commit_calls"] += commit_rows(record, call)
            rows["summary_reads"] += _read_rows(record, call)
            if effects := effect_rows(record, call, self._deciders.project_of):
                rows["summary_effects"] += effects
                changed[call.step.seq] = changed_paths(call, effects)
        totals.scripts_until = self._calls.scripts.depends_until
        return changed

    def _add_costs(self, counted: list[StoredEvent], rows: Rows) -> dict[int, int]:
        """Return the cost of each response that has one."""
        for step in [step for step in counted if step.intent == "usage"]:
            long = long_cache_writes(self._record, step)
            if (cost := cost_of(step, long, self._prices)) is not None or long is not None:
                rows["summary_costs"].append((step.seq, cost, long))
        return {seq: cost for seq, cost, _ in rows["summary_costs"] if cost is not None}


def _call_row(record: Record, call: PairedCall, is_counted: bool) -> Row:
    step, ending, inferred = call.step, call.ending, call.inferred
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


def _read_rows(record: Record, call: PairedCall) -> list[Row]:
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
