"""Opening a ledger to read or write it, and bringing an older one up to date."""
