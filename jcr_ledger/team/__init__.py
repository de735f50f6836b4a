"""Many ledgers at once: verified copies of all that a remote holds, and one set of views over them."""
