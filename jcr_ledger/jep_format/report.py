"""What the check of a file found."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

EXIT_CODES = {"anchored": 0, "valid": 0, "broken": 1, "unanchored": 3}


class Fault(NamedTuple):
    code: str
    detail: str
    event_id: str | None = None
    line: int | None = None


@dataclass
class FileReport:
    """`layers` says what each layer of this kind of file promises. `faults` has an entry for each that was run."""

    kind: str
    layers: dict[str, str]
    # Our own files are always signed, so one that no trusted key vouches for is only `unanchored`.
    is_ours: bool = False
    events: int = 0
    faults: dict[str, list[Fault]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    checkpoint: str | None = None
    # The members of a pack that no signature covers. They make it `unanchored` at best.
    uncovered: list[str] = field(default_factory=list)

    def run(self, layer: str, faults: Iterable[Fault]) -> None:
        self.faults.setdefault(layer, []).extend(faults)

    def findings(self) -> list[tuple[str, Fault]]:
        return [(layer, fault) for layer in self.layers for fault in self.faults.get(layer, ())]

    def codes(self, layer: str | None = None) -> list[str]:
        return sorted({fault.code for where, fault in self.findings() if layer in (None, where)})

    def status(self, layer: str) -> str:
        return "not_checked" if layer not in self.faults else "failed" if self.faults[layer] else "passed"

    @property
    def verdict(self) -> str:
        if any(self.faults.values()):
            return "broken"
        if not self.is_ours:
            return "unanchored" if self.uncovered else "valid"
        return "anchored" if "signature" in self.faults else "unanchored"

    @property
    def is_intact(self) -> bool:
        """Whether no change was found. jep-claude-replay's packs also fail for mere want of a signature or a key."""
        is_their_pack = self.kind == "pack" and not self.is_ours
        wants = ("missing_keyring", "missing_signature") if is_their_pack else ()
        return all(fault.code in wants and fault.line is None for _, fault in self.findings())

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]

    @property
    def tampered_events(self) -> list[str]:
        return sorted({fault.event_id for _, fault in self.findings() if fault.event_id})

    def problems(self) -> list[str]:
        return [describe(fault) for _, fault in self.findings()]

    def as_json(self) -> dict[str, Any]:
        statuses = {layer: self.status(layer) for layer in self.layers}
        not_checked = [layer for layer, status in statuses.items() if status == "not_checked"]
        return {
            "verdict": self.verdict,
            "valid": self.exit_code == 0,
            "kind": self.kind,
            "validation_level": "replay" if not_checked else "profile",
            "failure_codes": self.codes(),
            "tampered_events": self.tampered_events,
            "not_checked": not_checked,
            "profiles": {
                layer: {"status": status, "valid": status == "passed", "failure_codes": self.codes(layer)}
                for layer, status in statuses.items()
            },
            "findings": [{"layer": layer, **fault._asdict()} for layer, fault in self.findings()],
            "errors": self.problems(),
            "warnings": self.warnings,
            "events": self.events,
            "checkpoint": self.checkpoint,
        }


def place(fault: Fault) -> str:
    return ", ".join(f"{what} {value}" for what, value in (("line", fault.line), ("event", fault.event_id)) if value)


def describe(fault: Fault) -> str:
    return ": ".join(filter(None, (place(fault), fault.code, fault.detail)))
