"""Keeps a writer's derived rows up to date, at a cost that follows the new steps and not the session's length.

New steps fill the session's last block, and then new ones. An older block is made again only if
1. a new step, of any session, has the key of a step in it, or says that such a step was removed or is back;
2. it has steps of a subagent that now hangs from another call;
3. it has an inner call that a new script, or a script's result, could account for; or
4. something changed that any row may rest on: see `_can_extend`, the start of `_extend`, and `_redo`.
"""

from collections.abc import Iterator
from functools import cache, partial
from itertools import chain

from jcr_ledger.derive import session as sessions
from jcr_ledger.derive.facts import Facts, caught_up, is_from_hook
from jcr_ledger.derive.prices import Prices
from jcr_ledger.derive.record import Record
from jcr_ledger.derive.schema import todays_schema
from jcr_ledger.derive.scripts import is_script
from jcr_ledger.derive.session import Derived, SessionDeriver
from jcr_ledger.derive.stored import Notes, StoredSession, encode_notes
from jcr_ledger.derive.totals import session_rows
from jcr_ledger.privacy.erased import ErasedValues
from jcr_ledger.record.event import StoredEvent
from jcr_ledger.record.vocabulary import DERIVED_CHAIN, OWN_READING
from jcr_ledger.store.blocks import Block, Blocks, Rows, changed, session_data
from jcr_ledger.store.erasures import proven_traces
from jcr_ledger.store.proofs import Prover
from jcr_ledger.store.writer import Writer


def _erased_values(writer: Writer) -> ErasedValues:
    """With those that this very transaction erases, which it has done before any row is made."""
    return ErasedValues(writer.keys.privacy, proven_traces(writer.db, writer.checkpoint, with_unsigned=True))


class Updater:
    """For one transaction. `is_rebuild` says that the record was just verified, and the derived tables emptied."""

    def __init__(self, writer: Writer, prices: Prices, is_rebuild: bool = False) -> None:
        self._writer, self._prices, self._is_rebuild = writer, prices, is_rebuild
        db, checkpoint = writer.db, writer.checkpoint
        prover, erased = None if is_rebuild else Prover(db, checkpoint), cache(partial(_erased_values, writer))
        self._record = Record(db, prover, lambda text: erased().hide_text(text), writer.recent)
        self._blocks = Blocks(db, todays_schema())
        self._trusted_after = 0 if is_rebuild else checkpoint.size
        self._sessions: dict[str, StoredSession] = {}
        self._caught_up_at: dict[str, int] = {}
        # Sessions that share steps with one that changed. They wait for the commit, or each would redo all the others.
        self._affected: set[str] = set()

    def _stored(self, session_id: str) -> StoredSession:
        if session_id not in self._sessions:
            checkpoint = self._writer.checkpoint
            signed = [] if self._is_rebuild else self._blocks.proven(checkpoint, session_id)
            self._sessions[session_id] = StoredSession.of(signed, checkpoint.size)
        return self._sessions[session_id]

    def _facts_of(self, session_id: str) -> Facts:
        notes = self._stored(session_id).notes
        if self._caught_up_at.get(session_id) != self._writer.size:
            self._caught_up_at[session_id] = self._writer.size
            notes.facts = caught_up(self._record, session_id, notes.facts, self._trusted_after)
        return notes.facts

    def discard(self, session_id: str) -> None:
        stored = self._stored(session_id)
        for each in (session_id, *stored.notes.family):
            self._stored(each).is_stale = True
            self._affected.add(each)

    def finish(self) -> None:
        while self._affected:
            self.update(min(self._affected))
        for session_id, stored in sorted(self._sessions.items()):
            if stored.own and stored.is_unsigned:
                data = session_data([stored.own, *stored.blocks])
                self._writer.append_own(DERIVED_CHAIN + session_id, "derivation", "ledger", data)

    def update(self, session_id: str) -> None:
        self._affected.discard(session_id)
        stored, facts = self._stored(session_id), self._facts_of(session_id)
        if facts.reading == OWN_READING:
            return
        if stored.own and stored.own.reading != facts.reading:
            self.discard(session_id)
        has_grown = facts.last_seq > stored.last_seq
        if not self._can_extend(session_id) or not self._extend(session_id):
            for block in stored.blocks:
                self._blocks.remove(block)
            stored.blocks, stored.totals, stored.stale, stored.is_stale = [], [], set(), False
            stored.notes = Notes(facts)
            self._extend(session_id)
        if has_grown:
            # So its rank among them may have changed.
            self._affected.update(stored.notes.family)
        self._affected.discard(session_id)

    def _ranked(self, session_ids: set[str]) -> list[str]:
        return sorted(session_ids, key=lambda each: (self._facts_of(each).rank, each))

    def _can_extend(self, session_id: str) -> bool:
        stored = self._stored(session_id)
        notes = stored.notes
        is_same = notes.switches == notes.facts.switches() and notes.family == self._ranked(set(notes.family))
        return is_same and not stored.is_stale

    def _extend(self, session_id: str) -> bool:
        """Derive the new steps and the stale blocks. Return False if it turns out that all must be made again."""
        stored = self._stored(session_id)
        notes, had_blocks = stored.notes, bool(stored.blocks)
        is_relinked = not had_blocks or any(map(notes.agents.rest_on, self._new_steps(session_id)))
        agents = None if is_relinked else notes.agents
        deriver = SessionDeriver(self._record, session_id, self._facts_of, agents, self._prices)
        if had_blocks and (deriver.agents.depths, deriver.handed_over) != (notes.agents.depths, notes.handed_over):
            return False
        moved = deriver.agents.moved_since(notes.agents)
        stored.stale.update(at for at, totals in enumerate(stored.totals) if not moved.isdisjoint(totals.agents))  # 2

        old_blocks = len(stored.blocks)
        if had_blocks and notes.facts.last_seq > stored.last_seq and stored.totals[-1].steps < sessions.BLOCK_STEPS:
            old_blocks -= 1
            if not self._redo(deriver, old_blocks):
                return False
        for steps in self._record.runs_of_steps(session_id, notes.facts.reading, stored.last_seq, sessions.BLOCK_STEPS):
            self._put(deriver, len(stored.blocks), steps)
        if not all(self._redo(deriver, at) for at in sorted(stored.stale) if at < old_blocks):
            return False

        family = {*notes.family, *deriver.copies.related} - {session_id}
        notes.agents, notes.switches, notes.handed_over = deriver.agents, notes.facts.switches(), deriver.handed_over
        notes.family = self._ranked({*family, session_id}) if family else []
        stored.stale, stored.derived_at = set(), self._writer.size
        own = Block(session_id, 0, 0, notes.facts.reading, encode_notes(notes), self._writer.size)
        if stored.is_unsigned or not stored.own or stored.own.notes != own.notes:
            if stored.own:
                self._blocks.remove(stored.own)
            rows = session_rows(self._record, session_id, notes.facts, notes.agents, stored.totals)
            stored.own = self._blocks.add(own, rows)
            stored.is_unsigned = True
        return True

    def _new_steps(self, session_id: str) -> Iterator[StoredEvent]:
        stored = self._stored(session_id)
        runs = self._record.runs_of_steps(session_id, stored.notes.facts.reading, stored.last_seq, sessions.BLOCK_STEPS)
        return chain.from_iterable(runs)

    def _redo(self, deriver: SessionDeriver, at: int) -> bool:
        """Make a block again. Return False if a step that others hang from has given way to a copy, or the reverse."""
        stored = self._stored(deriver.session_id)
        block = stored.blocks[at]
        steps = next(
            self._record.runs_of_steps(block.session_id, block.reading, block.first_seq - 1, sessions.BLOCK_STEPS), []
        )
        old_steps = [step for step in steps if step.seq <= block.last_seq]
        if len(old_steps) != stored.totals[at].steps:
            raise changed(block.session_id)
        before = self._blocks.remove(block)
        # An event that was edited to hide it from the search for keys would be missed without this.
        self._record.at(self._named_in(before).difference(step.seq for step in steps))
        after = self._put(deriver, at, steps).rows
        parents = {
            s.seq for s in old_steps if not is_from_hook(s) and (s.intent in ("prompt", "command") or is_script(s))
        }
        hidden = [
            {row[:3] for row in rows["summary_steps"] if row[0] in parents and row[1] in ("repeat", "copy")}
            for rows in (before, after)
        ]
        return hidden[0] == hidden[1]

    def _named_in(self, rows: Rows) -> set[int]:
        named = set()
        for name, each in rows.items():
            links = [at for at, column in enumerate(self._blocks.tables[name].columns) if column.endswith("_seq")]
            named |= {row[at] for row in each for at in links if row[at]}
        return named

    def _put(self, deriver: SessionDeriver, at: int, steps: list[StoredEvent]) -> Derived:
        stored, derived = self._stored(deriver.session_id), deriver.block(steps)
        self._mark_stale(stored, steps, derived.sharing_keys)
        notes = encode_notes(derived.totals)
        block = Block(deriver.session_id, steps[0].seq, steps[-1].seq, steps[0].reading, notes, self._writer.size)
        stored.blocks[at : at + 1] = [self._blocks.add(block, derived.rows)]
        stored.totals[at : at + 1] = [derived.totals]
        stored.is_unsigned = True
        return derived

    def _mark_stale(self, stored: StoredSession, steps: list[StoredEvent], sharing_keys: list[StoredEvent]) -> None:
        newest = {step.step_key: step.seq for step in steps}
        for other in sharing_keys:  # 1
            theirs = self._stored(other.session_id)
            if theirs.blocks and newest[other.step_key] > theirs.derived_at and other.seq <= theirs.derived_at:
                theirs.mark(other.seq)
                self._affected.add(other.session_id)
        if not stored.blocks or steps[-1].seq <= stored.derived_at:
            return
        new = [step for step in steps if step.seq > stored.derived_at]
        for removal in (step for step in new if step.intent in ("removal", "reinstatement")):
            for gone in self._record.select("event_id = ?", removal.parent_event_id):
                stored.mark(gone.seq)
        new_keys = {step.step_key for step in new}
        scripts = [
            step.timestamp or "" for step in (*steps, *sharing_keys) if step.step_key in new_keys and is_script(step)
        ]
        if scripts:  # 3
            since = min(scripts) or "0"
            stored.stale.update(at for at, totals in enumerate(stored.totals) if totals.scripts_until >= since)
