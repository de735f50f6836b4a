"""What a verification found."""

import sqlite3
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from jcr_ledger.record.erasure import Erasure
from jcr_ledger.record.vocabulary import SOURCE_CHAIN
from jcr_ledger.trust.pins import Pin

LAYERS = {
    "basic": "each event has its hash",
    "chain": "no event is missing or out of order",
    "signature": "the events add up to the signed checkpoints",
    "replay": "each session is whole, and declared authority obeys its rules",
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
_FOUND_BY = {"redactor": "what a newer redactor found", "patterns": "what the user's patterns found"}
EXIT_CODES = {"anchored": 0, "broken": 1, "unanchored": 3}


class Fault(NamedTuple):
    """One thing that is wrong, at the event `seq` or in the session, where it can be placed."""

    code: str
    detail: str
    seq: int | None = None
    session_id: str | None = None


@dataclass(frozen=True)
class Subject:
    """What is being verified: one snapshot of the ledger, and what is trusted from outside it."""

    db: sqlite3.Connection
    pin: Pin | None
    # Checkpoints that the user kept elsewhere, by the name to report them under.
    kept: dict[str, str]


@dataclass(frozen=True)
class Finding:
    layer: str
    code: str
    detail: str
    session_id: str | None = None
    event_id: str | None = None
    seq: int | None = None

    @classmethod
    def of(cls, layer: str, fault: Fault, db: sqlite3.Connection) -> "Finding":
        row = None
        if fault.seq is not None:
            row = db.execute("SELECT session_id, event_id FROM events WHERE seq = ?", (fault.seq,)).fetchone()
        session_id, event_id = map(str, row) if row else (fault.session_id, None)
        return cls(
            layer,
            fault.code,
            fault.detail,
            session_id and str(session_id).removeprefix(SOURCE_CHAIN),
            event_id,
            fault.seq,
        )


@dataclass
class Verification:
    checked_at: str
    is_anchored: bool = False
    events: int = 0
    sessions: int = 0
    checkpoint: str | None = None
    findings: list[Finding] = field(default_factory=list)
    not_checked: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)
    trust_events: list[dict[str, Any]] = field(default_factory=list)
    erasures: list[dict[str, Any]] = field(default_factory=list)

    @property
    def verdict(self) -> str:
        return "broken" if self.findings else "anchored" if self.is_anchored else "unanchored"

    def codes(self, layer: str | None = None) -> list[str]:
        return list(dict.fromkeys(finding.code for finding in self.findings if layer in (None, finding.layer)))

    def status(self, layer: str) -> str:
        return "failed" if self.codes(layer) else "not_checked" if layer in self.not_checked else "passed"

    def as_json(self) -> dict[str, Any]:
        profiles = {
            layer: {
                "status": self.status(layer),
                "valid": self.status(layer) == "passed",
                "failure_codes": self.codes(layer),
            }
            for layer in LAYERS
        }
        return {
            "verdict": self.verdict,
            "valid": self.verdict == "anchored",
            "failure_codes": self.codes(),
            "tampered_events": list(dict.fromkeys(finding.event_id for finding in self.findings if finding.event_id)),
            "profiles": profiles,
            "findings": [asdict(finding) for finding in self.findings],
            "warnings": self.warnings,
            "trust_events": self.trust_events,
            "erasures": self.erasures,
            "events": self.events,
            "sessions": self.sessions,
            "checkpoint": self.checkpoint,
            "checked_at": self.checked_at,
        }


def what_went(erasure: Erasure) -> str:
    """Words that stand before the session's name."""
    return _ERASED.get(erasure.kind, "part of").format(_FOUND_BY.get(erasure.cause or "", "one value"))
