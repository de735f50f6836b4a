"""A folder or bucket that holds ledgers: the backup, the outside anchor and the team's feed.

docs/remote-format.md describes its objects. Whoever reads one trusts nothing that a signed checkpoint does not cover.
"""
