"""Rewrites that the clients are known to make themselves. Anyone could imitate one, so it still counts as a rewrite."""

from jcr_ledger.clients.lines import Rewrite
from jcr_ledger.clients.registry import format_named
from jcr_ledger.versions.diff import Diff


def housekeeping(diff: Diff) -> str | None:
    """What the client was probably doing, if the rewrite has the shape of one of its habits."""
    if diff.verdict != "history-rewritten":
        return None
    removed = [change.old for change in diff.changes if change.kind == "removed" and change.old]
    added = [change.new for change in diff.changes if change.kind == "added" and change.new]
    has_edits = len(removed) + len(added) < len(diff.changes)
    rewrite = Rewrite(diff.old_lines, diff.new_lines, removed, added, has_edits)
    return format_named(diff.old.format).reader.housekeeping(rewrite)
