"""The tools of all clients by kind, for code that does not yet know a call's client."""

from jcr_ledger.clients.registry import client_named

_TOOLS = client_named(None).tools
SHELL_TOOLS = {name for name, tool in _TOOLS.items() if tool.output == "terminal"}
INERT_TOOLS = {name for name, tool in _TOOLS.items() if tool.action_of({}).is_inert}
SCRIPT_TOOL = "exec"
