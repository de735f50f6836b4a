"""JEP-style archives and declared events."""
