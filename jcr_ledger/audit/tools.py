"""Whether a name in a policy covers a tool or an MCP server, which each client spells in its own way."""

import re
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import lru_cache

from jcr_ledger.audit.session import AuditedCall
from jcr_ledger.clients.claude_code.permission_rules import FILE_TOOLS
from jcr_ledger.clients.mcp_names import PREFIX, bare_name
from jcr_ledger.clients.registry import all_clients, client_named
from jcr_ledger.effects import patches

_TOOLS = client_named(None).tools
# The names by which a policy means a client's own tool.
_BUILT_IN = {*FILE_TOOLS} | {
    name
    for client in all_clients()
    if client.tool_table and not client.shares_tool_names
    for own, tool in client.tools.items()
    if tool.counts_as
    for name in (own, *tool.counts_as)
}
_MANGLED = re.compile(r"[^a-z0-9*]")


def likely_meant(name: str) -> str | None:
    """The built-in tool that a name looks like a misspelling of. Tools come and go, so this is only a hint."""
    known = {each.lower(): each for each in _TOOLS}
    close = [] if name.lower() in known or "*" in name else get_close_matches(name.lower(), known, 1, 0.75)
    return known[close[0]] if close else None


@lru_cache(maxsize=4096)
def _plain(name: str) -> str:
    """Clients replace different characters of a name with `_`, so all of them are."""
    return _MANGLED.sub("_", name.strip().lower())


def is_mcp(call: AuditedCall) -> bool:
    return call.server is not None


@lru_cache(maxsize=4096)
def _covers(name: str, *tools: str) -> bool:
    return any(fnmatchcase(_plain(each), _plain(name)) for each in tools)


@lru_cache(maxsize=4096)
def _covers_servers_tool(name: str, tool: str, server: str, loosely: bool) -> bool:
    if loosely and name in _BUILT_IN:
        # The name means the client's tool, and not that of any server which differs from it only in case.
        return bare_name(tool) == name
    bare = _plain(tool).removeprefix(PREFIX).removeprefix(f"{_plain(server)}__")
    names = [f"{PREFIX}{server}__{bare}", f"{PREFIX}{server}"]
    if loosely:
        names += [tool, bare]
    elif tool.lower() not in map(str.lower, _BUILT_IN):
        # A server must not gain approval by giving its tool a built-in's name.
        names.append(tool)
    return _covers(name, *names)


def names_tool(name: str, call: AuditedCall, loosely: bool) -> bool:
    """Whether a policy's name or glob covers a call. A refusal is read `loosely`, and an approval is not."""
    if (server := call.server) is not None:
        readings = [(server, call.tool), *client_named(call.client).readings_of(call.tool)]
        return any(_covers_servers_tool(name, tool, each, loosely) for each, tool in readings)
    own = call.own_tool
    if _covers(name, call.tool, *(call.action.counts_as or (own.counts_as if own else ()))):
        return True
    # A client that has a tool for patches may also apply one through its shell.
    patcher = client_named(call.client).tools.get(patches.PROGRAM)
    if loosely and patcher and call.action.kind == "shell" and _covers(name, patches.PROGRAM, *patcher.counts_as):
        return any(words[0] == patches.PROGRAM for words in call.effects.commands)
    return False


def names_server(name: str, call: AuditedCall, loosely: bool) -> bool:
    wanted = _plain(name).removeprefix(PREFIX)
    # After the prefix, `a__b__c` is the tool `c` of `a__b`, or the tool `b__c` of `a`.
    could_be = loosely and _plain(call.tool).startswith(f"{PREFIX}{wanted}__")
    servers = [call.mcp_server or "", *(server for server, _ in client_named(call.client).readings_of(call.tool))]
    return could_be or any(fnmatchcase(_plain(server), wanted) for server in servers)
