"""Findings as rows, for a spreadsheet or another format."""

from collections.abc import Iterator

from jcr_ledger.audit.report import SECTIONS
from jcr_ledger.store.queries import Record

COLUMNS = (
    "session_id", "kind", "rule", "timestamp", "tool", "path", "outcome", "decided_by", "detail", "agent_id",
    "call_id", "event_id", "file", "line", "severity", "folder",
)  # fmt: skip


def rows_of(reports: list[Record]) -> Iterator[Record]:
    for report in reports:
        of_session = {"session_id": report["session_id"], "project": report["project"], "checkout": report["checkout"]}
        for kind, section in SECTIONS.items():
            for finding in report[section]:
                yield {**finding, **of_session, "kind": kind, "file": finding["file"] or report["session_file"]}
