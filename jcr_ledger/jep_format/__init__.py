"""The bytes and rules of archives, packs, proofs and declared delegation. No I/O: that is in `jep`."""
