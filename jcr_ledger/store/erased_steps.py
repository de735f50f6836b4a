"""Knowing a copy of an erased step, in whichever session it turns up. Events stay, and so do their step keys."""

import sqlite3
from collections import defaultdict
from typing import NamedTuple

import msgspec

from jcr_ledger.record.erasure import ABSENT_STEPS, SESSION_ERASURES, Erased, Erasure
from jcr_ledger.record.vocabulary import OWN_READING
from jcr_ledger.store.erasures import proven_erasures
from jcr_ledger.store.proofs import proven_chain
from jcr_ledger.trust.notes import Checkpoint

_ANY_LINES_ERASED = """
    SELECT 1 FROM events WHERE session_id > ?1 AND session_id < ?1 || char(127) AND instr(data, '"before":') LIMIT 1
"""
_HOLDERS = """
    SELECT e.seq, e.session_id, e.intent, t.text IS NOT NULL FROM events e LEFT JOIN texts t USING (seq)
    WHERE e.step_key = ? AND e.text_digest IS NOT NULL
"""


class AbsentSteps(msgspec.Struct):
    """Erased steps whose events are not in the ledger, because a backup from before them was restored."""

    session_id: str
    steps: list[str]


class Holder(NamedTuple):
    seq: int
    session_id: str
    intent: str
    has_text: bool


def any_lines_erased(db: sqlite3.Connection) -> bool:
    return db.execute(_ANY_LINES_ERASED, (SESSION_ERASURES,)).fetchone() is not None


def holders_of(db: sqlite3.Connection, step_key: str) -> list[Holder]:
    return [Holder(*row) for row in db.execute(_HOLDERS, (step_key,))]


class ErasedSteps:
    def __init__(self, db: sqlite3.Connection, checkpoint: Checkpoint) -> None:
        self.db, self.checkpoint = db, checkpoint
        self._erasures: dict[str, list[Erasure]] = {}
        self._erased: dict[str, Erased] = {}
        self._absent: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for _, event in proven_chain(db, checkpoint, ABSENT_STEPS, OWN_READING):
            absent = msgspec.json.decode(event.data or "", type=AbsentSteps)
            for step_key, intent in map(str.split, absent.steps):
                self._absent[step_key][intent] = absent.session_id

    def erasures(self, session_id: str) -> list[Erasure]:
        """Those that took whole lines."""
        if session_id not in self._erasures:
            found = [each for each in proven_erasures(self.db, self.checkpoint, session_id) if each.takes_lines]
            self._erasures[session_id], self._erased[session_id] = found, Erased(found)
        return self._erasures[session_id]

    def _covers(self, holder: Holder) -> bool:
        return bool(self.erasures(holder.session_id)) and holder.seq in self._erased[holder.session_id]

    def origins(self, step_key: str) -> dict[str, str]:
        """For each intent under this key, the session it was erased from. One that any session keeps is not erased."""
        holders = holders_of(self.db, step_key)
        found = dict(self._absent.get(step_key, ()))
        for holder in holders:
            if not holder.has_text and self._covers(holder):
                found.setdefault(holder.intent, holder.session_id)
        kept = {holder.intent for holder in holders if holder.has_text}
        return {intent: session_id for intent, session_id in found.items() if intent not in kept}
