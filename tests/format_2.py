"""The ledger and the remote that release 0.2.0 wrote. `format-2/make.py` shows what is in them."""

from pathlib import Path

FOLDER = Path(__file__).parent / "format-2"
ERASED_VALUE = "plum-orchard-7731"
# What the sources said. Deciders, risks and costs are left out, since a later release may judge better.
FACTS = {
    "sessions": "session_id, client, project, title, ended_at, human_prompts, tool_calls, rewritten, erased",
    "timeline": "session_id, agent_id, event_id, intent, actor, timestamp, tool, text, copied_from, removed",
    "tool_calls": "session_id, call_id, tool, input, output, outcome",
    "file_changes": "session_id, call_id, path, change",
    "token_usage": "session_id, model, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens",
    "agents": "session_id, agent_id, parent_call_id",
    "secrets": "session_id, kind, placeholder, dismissed_at",
    "authority": "holder, granted_by, scope",
    "versions": "session_id, version, change, lines",
}


def facts_of(jcr):
    """Through `query`, which shows a ledger of an earlier release as today's would."""
    found = {view: jcr.json("query", f"SELECT {columns} FROM {view}") for view, columns in FACTS.items()}
    return {view: sorted(repr(tuple(row.values())) for row in rows) for view, rows in found.items()}
