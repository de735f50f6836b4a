"""MCP traffic, whichever client sent it."""
