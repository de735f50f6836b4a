"""Format 1, frozen: what it takes to verify a ledger that 0.1.0 wrote. Nothing here may change.

That format signs no derived rows, so its summaries can only be checked by working them out again as 0.1.0 did.
`objects.json` has the type and the SHA-256 of the SQL of each of its schema objects.
"""
