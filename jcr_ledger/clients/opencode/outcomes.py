"""How a call ended, from the `state` of its part."""

import re

from jcr_ledger.clients.opencode.tools import EDIT_TOOLS
from jcr_ledger.clients.reader import Verdict
from jcr_ledger.clients.records import Json, integer, obj, string

# The same words stand for a person's answer and for `opencode run` answering by itself.
REJECTED = '"The user rejected permission"'
NEVER_RAN = "tool=invalid"

_ERRORS = (
    ("The user rejected permission to use this specific tool call with the following feedback",
        Verdict("denied", "human", '"rejected … with the following feedback"')),
    ("The user rejected permission to use this specific tool call", Verdict("denied", basis=REJECTED)),
    ("The user has specified a rule which prevents", Verdict("denied", "rule", '"The user has specified a rule"')),
    ("The user has specifically restricted access", Verdict("denied", "rule", '"has specifically restricted access"')),
    ("The user dismissed this question", Verdict("denied", "human", '"The user dismissed this question"')),
    ("Tool execution aborted", Verdict("interrupted", basis='"Tool execution aborted"')),
    ("Cancelled", Verdict("interrupted", basis='"Cancelled"')),
)  # fmt: skip
_ABORTED = re.compile(r"(?:MCP error -32001: )?(?:AbortError: )?Th(?:e|is) operation was aborted")
_NOTE = re.compile(r"<(?:shell|bash)_metadata>\n([^<]*)</(?:shell|bash)_metadata>\s*\Z|\((Command was aborted)\)\s*\Z")
_UNAVAILABLE = re.compile(r"Model tried to call unavailable tool '.*'\. Available tools: (.*)\.")
# Every model is offered these, unless a rule denies them.
_ALWAYS_OFFERED = ("bash", "read", "glob", "grep", "webfetch", "task", "todowrite")


def judge(tool: str, state: Json) -> Verdict | None:
    """None for a call that has not ended."""
    status, metadata = state.get("status"), obj(state.get("metadata"))
    if status == "error":
        return _failure(string(state.get("error")).removeprefix("Error: "), metadata)
    if status != "completed":
        return None
    if tool == "invalid":
        return _invalid(obj(state.get("input")))
    if tool == "bash":
        return _command(string(state.get("output")), metadata)
    return Verdict("ok", running=tool == "task" and metadata.get("background") is True)


def _failure(error: str, metadata: Json) -> Verdict:
    if verdict := next((verdict for words, verdict in _ERRORS if error.startswith(words)), None):
        return verdict
    return Verdict("interrupted" if metadata.get("interrupted") is True or _ABORTED.match(error) else "error")


def _command(output: str, metadata: Json) -> Verdict:
    if (code := integer(metadata.get("exit"))) is not None:
        return Verdict("error" if code else "ok", exit_code=code)
    note = _NOTE.search(output[-1000:])
    if note and (note[2] or "User aborted the command" in note[1]):
        return Verdict("interrupted", basis='"User aborted the command"')
    # A null code means that a signal ended it, as at a timeout.
    return Verdict("error" if "exit" in metadata else "ok")


def _invalid(given: Json) -> Verdict:
    """A rule that denies all of a tool's uses takes it off the list that the model is offered."""
    tool, unavailable = given.get("tool"), _UNAVAILABLE.match(string(given.get("error")))
    if unavailable:
        # Each model gets only some of the tools that edit.
        lacks_editing = tool in EDIT_TOOLS and set(unavailable[1].split(", ")).isdisjoint(EDIT_TOOLS)
        if lacks_editing or tool in _ALWAYS_OFFERED:
            return Verdict("denied", "rule", "inferred: a built-in tool is missing only if a rule denies it")
    return Verdict("error", basis=NEVER_RAN)
