"""What the check of a file found."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from jcr_ledger.trust.findings import Fault, Finding, Report, describe


@dataclass
class FileReport(Report):
    """No layer is checked until it has been run."""

    PLACED_BY = ("event_id", "line")

    kind: str
    # Our own files are always signed, so one that no trusted key vouches for is only `unanchored`.
    is_ours: bool = False
    # The members of a pack that no signature covers. They make it `unanchored` at best.
    uncovered: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.not_checked = set(self.layers)

    def run(self, layer: str, faults: Iterable[Fault]) -> None:
        self.not_checked.discard(layer)
        self.findings += (Finding.of(layer, fault) for fault in faults)
        order = list(self.layers)
        self.findings.sort(key=lambda finding: order.index(finding.layer))

    @property
    def verdict(self) -> str:
        if self.findings:
            return "broken"
        if not self.is_ours:
            return "unanchored" if self.uncovered else "valid"
        return "unanchored" if "signature" in self.not_checked else "anchored"

    @property
    def is_intact(self) -> bool:
        """Whether no change was found. jep-claude-replay's packs also fail for mere want of a signature or a key."""
        is_their_pack = self.kind == "pack" and not self.is_ours
        wants = ("missing_keyring", "missing_signature") if is_their_pack else ()
        return all(finding.code in wants and finding.line is None for finding in self.findings)

    @property
    def skipped(self) -> list[str]:
        return [layer for layer in self.layers if layer in self.not_checked]

    def _listed(self, names: Iterable[str]) -> list[str]:
        """Sorted, as jep-claude-replay has them."""
        return sorted(set(names))

    def problems(self) -> list[str]:
        return list(map(describe, self.findings))

    def as_json(self) -> dict[str, Any]:
        return {
            **super().as_json(),
            "kind": self.kind,
            "validation_level": "replay" if self.skipped else "profile",
            "not_checked": self.skipped,
            "errors": self.problems(),
        }
