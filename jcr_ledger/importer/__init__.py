"""From sources to entries in the ledger: planning, workers and new readings."""
