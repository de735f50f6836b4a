"""The rewrites that Claude Code makes to its own transcripts."""

from jcr_ledger.clients.lines import Rewrite


def habit_of(rewrite: Rewrite) -> str | None:
    removed = rewrite.removed
    is_inserted = any(line.number <= len(rewrite.old) - len(removed) for line in rewrite.added)
    if not removed or is_inserted or rewrite.has_edits:
        return None
    messages = [line for line in rewrite.old if line.label.id]
    if removed == messages[-1:] and removed[0].label.type == "assistant":
        return "Claude Code dropping its last, unfinished reply after a streaming error"
    last_removed = removed[-1].number
    trimmed_to = next((line for line in messages if line.number > last_removed), None) or next(
        (line for line in rewrite.new if line.label.id), None
    )
    all_went = sum(line.number <= last_removed for line in messages) == sum(bool(line.label.id) for line in removed)
    if all_went and trimmed_to and trimmed_to.label.type == "compact_boundary":
        return "Claude Code trimming what came before a compaction"
    return None
