"""Telling the user, once and at once, of what needs a person."""
