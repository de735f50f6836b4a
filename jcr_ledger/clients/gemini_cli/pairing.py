"""How Gemini CLI's steps add up to calls. Nothing records who allowed one, so that is inferred where a sign fits."""

import re
from collections.abc import Iterable

from jcr_ledger.clients.deciders import (
    INVALID_INPUT,
    NEVER_ASKS,
    READ_IN_PROJECT,
    TOO_SOON,
    TOO_SOON_SECONDS,
    CallFacts,
    Inference,
    reads_in_project,
)
from jcr_ledger.clients.inputs import first_text
from jcr_ledger.clients.pairing import Pairing
from jcr_ledger.clients.records import Json, string

# The client's built-in policy allows these in every mode.
_NEVER_ASK = frozenset({
    "cli_help", "codebase_investigator", "complete_task", "get_internal_docs", "google_web_search",
    "list_mcp_resources", "read_mcp_resource", "tracker_add_dependency", "tracker_create_task", "tracker_get_task",
    "tracker_list_tasks", "tracker_update_task", "tracker_visualize", "update_topic", "write_todos",
})  # fmt: skip
_READS = frozenset({"glob", "grep_search", "list_directory", "read_file", "read_many_files", "search_file_content"})
_INVALID = re.compile(r'Tool "[^\n]*?" not found|Path not in workspace: |params(?:/\w+)* must ')
_EDITED = re.compile(r"Successfully [^\n]*\. User modified the `")


class GeminiPairing(Pairing):
    def task_of(self, arguments: Json) -> str | None:
        return (first_text(arguments, "prompt", "objective", "question", "request") or "").strip() or None

    def infer_decider(self, call: CallFacts) -> Inference | None:
        if call.outcome not in ("ok", "error"):
            return None
        tool = call.step.tool_name
        if tool in _NEVER_ASK:
            return NEVER_ASKS
        if tool in _READS and reads_in_project(call, _paths_read(call)):
            return READ_IN_PROJECT
        if call.outcome == "error" and _INVALID.match(call.output):
            return INVALID_INPUT
        # A remote agent does ask, and answers in other words.
        if tool == "invoke_agent" and call.output.startswith("Subagent '"):
            return Inference("automatic", "starting a local subagent needs no approval")
        if tool in ("write_file", "replace") and _EDITED.match(call.output):
            return Inference("human", "the person changed the edit before accepting it")
        # Older releases save a call only once it has ended, so its start is not known.
        if call.step.data and 0 < (call.seconds or 0) < TOO_SOON_SECONDS:
            return TOO_SOON
        return None


def _paths_read(call: CallFacts) -> Iterable[str]:
    return call.action.reads or (string(call.arguments.get("dir_path") or call.arguments.get("path")) or ".",)
