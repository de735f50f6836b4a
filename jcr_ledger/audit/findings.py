"""What a check can say. Saying nothing is the only way to pass."""

from typing import Literal, NamedTuple

from jcr_ledger.audit.session import AuditedCall
from jcr_ledger.effects.found import shown
from jcr_ledger.replay.timeline import TimelineStep
from jcr_ledger.store.queries import Record

Kind = Literal["violation", "risk", "unknown", "not_checked"]


class Finding(NamedTuple):
    kind: Kind
    rule: str
    detail: str
    at: TimelineStep | None = None
    path: str | None = None
    # Of a risk.
    severity: str | None = None
    folder: str | None = None

    def as_json(self) -> Record:
        step, call = self.at, self.at if isinstance(self.at, AuditedCall) else None
        return {
            "rule": self.rule,
            "detail": shown(self.detail),
            "timestamp": step and step.timestamp,
            "tool": call and shown(call.tool),
            "path": self.path and shown(self.path),
            "severity": self.severity,
            "folder": self.folder or (call and call.cwd),
            "event_id": step and step.event_id,
            "call_id": call and call.call_id,
            "outcome": call and call.outcome,
            "decided_by": call and call.decided_by,
            "basis": call and call.basis,
            "permission_mode": step and step.permission_mode,
            "agent_id": step and step.agent_id,
            "shown_by": call and call.shown_by,
            "copied_from": step and step.copied_from,
            "source_id": step and step.source_id,
            "line": step and step.line,
        }


def violation(rule: str, detail: str, at: TimelineStep | None = None, path: str | None = None) -> Finding:
    """The rule was broken, or an agent tried to break it."""
    return Finding("violation", rule, detail, at, path)


def unknown(rule: str, detail: str, at: TimelineStep | None = None, path: str | None = None) -> Finding:
    """The transcript itself does not show whether the rule was broken."""
    return Finding("unknown", rule, detail, at, path)


def not_checked(rule: str, detail: str, at: TimelineStep | None = None, path: str | None = None) -> Finding:
    """The transcript showed it, but that text was erased or not kept."""
    return Finding("not_checked", rule, detail, at, path)
