"""opencode: sessions in one SQLite database, or up to 1.1.65 in a JSON file for each object."""
