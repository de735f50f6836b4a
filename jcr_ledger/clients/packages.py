"""The clients by name. A new client is one more line here."""

# Each name's package, which has a `client.py`.
CLIENTS = {
    "claude-code": "jcr_ledger.clients.claude_code",
    "codex": "jcr_ledger.clients.codex",
    "gemini-cli": "jcr_ledger.clients.gemini_cli",
    "copilot-cli": "jcr_ledger.clients.copilot_cli",
    "opencode": "jcr_ledger.clients.opencode",
    "mcp": "jcr_ledger.clients.mcp",
    "jep": "jcr_ledger.clients.jep",
}
