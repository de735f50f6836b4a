"""Tool and MCP server names, which each client spells in its own way."""

import re
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import lru_cache

from jcr_ledger.audit.session import Call
from jcr_ledger.clients.tool_names import INERT_TOOLS, SCRIPT_TOOL, SHELL_TOOLS

# The Claude Code tools that each of these stands for.
_ALSO = {
    **dict.fromkeys((*SHELL_TOOLS, "write_stdin", "Monitor"), ("Bash",)),
    "apply_patch": ("Edit", "Write", "MultiEdit"),
    "view_image": ("Read",),
    "web_search": ("WebSearch",),
    "web__run": ("WebSearch", "WebFetch"),
    "update_plan": ("TodoWrite",),
    "tool_search": ("ToolSearch",),
    "request_user_input": ("AskUserQuestion",),
    **dict.fromkeys(
        ("Agent", "Task", "spawn_agent", "wait_agent", "close_agent", "resume_agent", "list_agents", "followup_task",
         "send_input", "send_message"),
        ("Agent", "Task"),
    ),
}  # fmt: skip
# These only run Codex's scripts, which are judged by the calls in them.
SCRIPT_RUNNERS = (SCRIPT_TOOL, "wait")
SPAWNING_TOOLS = ("Agent", "Task", "spawn_agent")

_BUILT_IN = {name for tool, names in _ALSO.items() for name in (tool, *names, "Grep", "Glob", "NotebookEdit")}
_MANGLED = re.compile(r"[^a-z0-9*]")


def likely_meant(name: str) -> str | None:
    """The built-in tool that a name looks like a misspelling of. Tools come and go, so this is only a hint."""
    known = {each.lower(): each for each in (*_BUILT_IN, *INERT_TOOLS)}
    close = [] if name.lower() in known or "*" in name else get_close_matches(name.lower(), known, 1, 0.75)
    return known[close[0]] if close else None


@lru_cache(maxsize=4096)
def _plain(name: str) -> str:
    """Clients replace different characters of a name with `_`, so all of them are."""
    return _MANGLED.sub("_", name.strip().lower())


def is_mcp(call: Call) -> bool:
    return call.mcp_server is not None or call.tool.startswith("mcp__") or call.client == "mcp"


@lru_cache(maxsize=4096)
def _covers(name: str, tool: str, server: str | None, loosely: bool) -> bool:
    """`server` is None for a built-in tool, and empty for a server with no name."""
    if server is None:
        names = [tool, *_ALSO.get(tool, ())]
    else:
        bare = _plain(tool).removeprefix("mcp__").removeprefix(f"{_plain(server)}__")
        names = [f"mcp__{server}__{bare}", f"mcp__{server}"]
        if loosely and name in _BUILT_IN:
            # `Read` means the client's tool, and not every server's `read`.
            return tool.rpartition("__")[2] == name
        if loosely:
            names += [tool, bare]
        elif tool.lower() not in map(str.lower, _BUILT_IN):
            # A server must not gain approval by giving its tool a built-in's name.
            names.append(tool)
    return any(fnmatchcase(_plain(each), _plain(name)) for each in names)


def names_tool(name: str, call: Call, loosely: bool) -> bool:
    """Whether a policy's name or glob covers a call. A refusal is read `loosely`, and an approval is not."""
    if is_mcp(call):
        return _covers(name, call.tool, call.mcp_server or "", loosely)
    if call.tool == "web_search" and "url" in (call.input or {}):
        return _covers(name, "WebFetch", None, loosely) or name == call.tool
    if loosely and call.client == "codex" and call.tool in SHELL_TOOLS and _covers(name, "apply_patch", None, loosely):
        # Older versions of Codex edit files through the shell.
        return _covers(name, call.tool, None, loosely) or any(
            words[0] == "apply_patch" for words in call.effects.commands
        )
    return _covers(name, call.tool, None, loosely)


def names_server(name: str, call: Call, loosely: bool) -> bool:
    wanted = _plain(name).removeprefix("mcp__")
    # `mcp__a__b__c` is the tool `c` of `a__b`, or the tool `b__c` of `a`.
    could_be = loosely and _plain(call.tool).startswith(f"mcp__{wanted}__")
    return could_be or fnmatchcase(_plain(call.mcp_server or ""), wanted)
