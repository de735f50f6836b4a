"""Telling a person's words from the rest of what Gemini CLI writes in the user's role."""

import re

from jcr_ledger.clients.records import Json, objects, string

_CONTEXT = ("<session_context>", "This is the Gemini CLI. We are setting up the context")
_GENERATED = (
    "<hook_context>", "[System: ", "System: Potential loop detected", "System: Please continue", "[Function Response",
    "Here is the user's editor context", "Here is a summary of changes in the user's editor context",
)  # fmt: skip
_TYPED_COMMAND = re.compile(r"I ran the following shell command:\n```sh\n(.*?)\n```\n\nThis produced", re.DOTALL)
_WORKSPACE = re.compile(
    r"(?:Workspace Directories:\*\*\s+-|working in the (?:directory:|following directories:\s+-)) (.+)"
)
# The client puts the task of its own subagents into these words.
_BUILT_IN_TASK = re.compile(r"Your task is to [^\n]*\n<(objective|question)>\n(.*)\n</\1>", re.DOTALL)
_ATTACHED = "--- Content from referenced files ---"


def words_in(content: object) -> str:
    """A message's text, without what a hook added to it or the model only thought."""
    if isinstance(content, str):
        return content
    parts = [content] if isinstance(content, dict) else content if isinstance(content, list) else []
    texts = [part if isinstance(part, str) else _text(part) for part in parts]
    return "".join([text for text in texts if not text.lstrip().startswith("<hook_context>")] or texts)


def _text(part: object) -> str:
    return string(part.get("text")) if isinstance(part, dict) and not part.get("thought") else ""


def responses_in(content: object) -> list[Json]:
    parts = objects([content] if isinstance(content, dict) else content)
    return objects([part.get("functionResponse") for part in parts])


def is_context(text: str) -> bool:
    return text.startswith(_CONTEXT)


def workspace_in(context: str) -> str | None:
    found = _WORKSPACE.search(context)
    return found[1].strip() if found else None


def is_summary(text: str) -> bool:
    """The model writes it, and may put its notes first or a code fence around it."""
    opens_like_one = text.lstrip().startswith(("<scratchpad>", "```")) and "<state_snapshot>" in text
    return text.lstrip().startswith("<state_snapshot>") or opens_like_one


def classify(message: Json, text: str, in_subagent: bool) -> tuple[str, str, str]:
    """The intent, the actor and the words to show."""
    if text.lstrip().startswith(_GENERATED) or text == "Please continue.":
        return "notice", "client", text
    if in_subagent:
        return "agent_task", "agent", task[2] if (task := _BUILT_IN_TASK.match(text)) else text
    if command := _TYPED_COMMAND.match(text):
        return "command", "human", f"! {command[1]}"
    # This is there only if the client expanded what was typed.
    if typed := words_in(message.get("displayContent")):
        return "command" if re.match(r"/[\w:.-]+(?:\s|\Z)", typed) else "prompt", "human", typed
    return "prompt", "human", text.partition(_ATTACHED)[0].rstrip() or text
