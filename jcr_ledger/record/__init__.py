"""The event, its canonical bytes and its digests. No I/O."""
