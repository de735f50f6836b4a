"""What the agents did in a period. It reads only the public views, in SQL that both SQLite and DuckDB run."""
