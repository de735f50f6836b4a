"""Archives, packs, proofs and declared delegation, where they touch files or the ledger."""
