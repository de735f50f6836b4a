"""What an import did."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Report:
    """`files` counts by change: first, appended, rewritten, unknown, unchanged, empty or skipped."""

    files: Counter[str] = field(default_factory=Counter)
    events: int = 0
    bytes_read: int = 0
    sessions: set[str] = field(default_factory=set)
    reread: list[str] = field(default_factory=list)
    # Earlier sessions in which this release's redactor found more, and why erased bytes are still on disk, if they are.
    redacted_again: list[str] = field(default_factory=list)
    secrets_found: int = 0
    unscrubbed: str | None = None
    has_new_patterns: bool = False
    rewritten: list[tuple[str, str, int]] = field(default_factory=list)
    damaged: list[tuple[str, int, str]] = field(default_factory=list)
    unfinished: list[tuple[str, int]] = field(default_factory=list)
    unknown: Counter[str] = field(default_factory=Counter)
    skipped: list[str] = field(default_factory=list)
    # Archives and packs that failed verification, and those that were imported with no signature checked.
    refused: list[str] = field(default_factory=list)
    unsigned: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    # What the same import would report next, if that was asked and it would have nothing to do.
    next: "Report | None" = None
