"""Erasing a session, a period or a value."""
