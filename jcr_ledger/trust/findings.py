"""What a check found, layer by layer. The check of a ledger and that of a file both report this way."""

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from jcr_ledger.record.vocabulary import SOURCE_CHAIN

EXIT_CODES = {"anchored": 0, "valid": 0, "broken": 1, "unanchored": 3}


class Fault(NamedTuple):
    """One thing that is wrong. A ledger places it by `seq` or session, and a file by event id and line."""

    code: str
    detail: str
    seq: int | None = None
    session_id: str | None = None
    event_id: str | None = None
    line: int | None = None


@dataclass(frozen=True)
class Finding:
    """A fault, and the layer that found it."""

    layer: str
    code: str
    detail: str
    session_id: str | None = None
    event_id: str | None = None
    seq: int | None = None
    line: int | None = None

    @classmethod
    def of(cls, layer: str, fault: Fault, db: sqlite3.Connection | None = None) -> "Finding":
        """With a ledger's `db`, a `seq` gives the session and the event."""
        row = None
        if db and fault.seq is not None:
            row = db.execute("SELECT session_id, event_id FROM events WHERE seq = ?", (fault.seq,)).fetchone()
        session_id, event_id = map(str, row) if row else (fault.session_id, fault.event_id)
        session_id = session_id and str(session_id).removeprefix(SOURCE_CHAIN)
        return cls(layer, fault.code, fault.detail, session_id, event_id, fault.seq, fault.line)


def place(fault: Fault | Finding) -> str:
    event = fault.event_id and fault.event_id + ("" if fault.seq is None else f" (seq {fault.seq})")
    parts = {"session": fault.session_id, "line": fault.line, "event": event}
    return ", ".join(f"{what} {value}" for what, value in parts.items() if value)


def describe(fault: Fault | Finding) -> str:
    return ": ".join(filter(None, (place(fault), fault.code, fault.detail)))


@dataclass(kw_only=True)
class Report:
    # The fields that say where a finding is, in this kind of report.
    PLACED_BY: ClassVar[tuple[str, ...]]

    # What each layer promises.
    layers: dict[str, str]
    not_checked: set[str] = field(default_factory=set)
    findings: list[Finding] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    events: int = 0
    checkpoint: str | None = None

    @property
    def verdict(self) -> str:
        """One of `EXIT_CODES`."""
        raise NotImplementedError

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]

    def codes(self, layer: str | None = None) -> list[str]:
        return self._listed(finding.code for finding in self.findings if layer in (None, finding.layer))

    @property
    def tampered_events(self) -> list[str]:
        return self._listed(finding.event_id for finding in self.findings if finding.event_id)

    def _listed(self, names: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(names))

    def status(self, layer: str) -> str:
        return "failed" if self.codes(layer) else "not_checked" if layer in self.not_checked else "passed"

    def as_json(self) -> dict[str, Any]:
        statuses, fields = map(self.status, self.layers), ("layer", "code", "detail", *self.PLACED_BY)
        return {
            "verdict": self.verdict,
            "valid": self.exit_code == 0,
            "failure_codes": self.codes(),
            "tampered_events": self.tampered_events,
            "profiles": {
                layer: {"status": status, "valid": status == "passed", "failure_codes": self.codes(layer)}
                for layer, status in zip(self.layers, statuses, strict=True)
            },
            "findings": [{name: getattr(finding, name) for name in fields} for finding in self.findings],
            "warnings": self.warnings,
            "events": self.events,
            "checkpoint": self.checkpoint,
        }
