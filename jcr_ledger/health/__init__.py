"""Whether recording is alive and well. Nothing here writes to the ledger."""
