"""What a verification found."""

import sqlite3
from dataclasses import dataclass, field
from typing import Any

from jcr_ledger.record.erasure import Erasure
from jcr_ledger.trust.findings import Fault, Finding, Report
from jcr_ledger.trust.pins import Pin

__all__ = ["EVERY_EVENT", "LAYERS", "TRUST_REASONS", "Fault", "Finding", "Subject", "Verification", "what_went"]

LAYERS = {
    "basic": "each event has its hash",
    "chain": "no event is missing or out of order",
    "signature": "the events add up to the signed checkpoints",
    "replay": "each session is whole, and every delegation stays within its scope and time",
    "evidence": "texts and kept lines match their digests",
    "policy": "no more was kept than the evidence policy allows",
    "store": "views, triggers, indexes and summaries are as written",
}
TRUST_REASONS = {
    "unpinned": "a ledger that nothing on this machine vouched for",
    "new_key": "a new signing key, the old one being lost",
    "new_privacy_key": "a new privacy key, the old one being lost",
    "replaced": "a ledger other than the pinned one",
    "started_over": "a new ledger in place of the pinned one",
}
_ERASED = {
    "session": "the content of",
    "before": "the older content of",
    "copies": "the copies of erased history in",
    "value": "{} in",
    "steps": "the steps that held {} in",
}
EVERY_EVENT = (-(1 << 63), (1 << 63) - 1)
_FOUND_BY = {"redactor": "what a newer redactor found", "patterns": "what the user's patterns found"}


@dataclass(frozen=True)
class Subject:
    """What is being verified: one snapshot of the ledger, and what is trusted from outside it."""

    db: sqlite3.Connection
    pin: Pin | None
    # Checkpoints that the user kept elsewhere, by the name to report them under.
    kept: dict[str, str]
    # For the checks that take each event by itself: the first and last `seq` to check.
    stretch: tuple[int, int] = EVERY_EVENT


@dataclass(kw_only=True)
class Verification(Report):
    PLACED_BY = ("session_id", "event_id", "seq")

    checked_at: str = field(kw_only=False)
    layers: dict[str, str] = field(default_factory=LAYERS.copy)
    is_anchored: bool = False
    sessions: int = 0
    trust_events: list[dict[str, Any]] = field(default_factory=list)
    erasures: list[dict[str, Any]] = field(default_factory=list)

    @property
    def verdict(self) -> str:
        return "broken" if self.findings else "anchored" if self.is_anchored else "unanchored"

    def as_json(self) -> dict[str, Any]:
        own = ("trust_events", "erasures", "sessions", "checked_at")
        return {**super().as_json(), **{name: getattr(self, name) for name in own}}


def what_went(erasure: Erasure) -> str:
    """Words that stand before the session's name."""
    return _ERASED.get(erasure.kind, "part of").format(_FOUND_BY.get(erasure.cause or "", "one value"))
