"""`mcp__server__tool`, the name that several clients, and policies, give to a tool of an MCP server."""

PREFIX = "mcp__"


def server_in(tool: str) -> str | None:
    """None if the name has another form."""
    return tool.removeprefix(PREFIX).rpartition("__")[0] if tool.startswith(PREFIX) else None


def bare_name(tool: str) -> str:
    return tool.rpartition("__")[2]
