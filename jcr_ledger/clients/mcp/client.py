"""MCP traffic, whichever client sent it. Every tool in it is a server's."""

from jcr_ledger.clients.contract import Client, Format, Role


class Mcp(Client):
    name = "mcp"
    title = "MCP"
    formats = (
        Format("mcp-log", 2, f"{__package__}.desktop_log:DesktopLogReader", Role.TEXT_LOG),
        Format("mcp-proxy", 2, f"{__package__}.proxy_log:ProxyReader", Role.CAPTURE),
        Format("mcp", 2, f"{__package__}.reader:McpReader"),
    )

    def server_of(self, tool: str, server: str | None) -> str:
        return server or ""


CLIENT = Mcp()
