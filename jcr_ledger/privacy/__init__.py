"""Redaction and evidence policies. No I/O."""

# Raise this when the built-in rules find more. The next import then applies them to what is stored.
VERSION = 2
