"""Recording with nobody watching: the recorder, its service, and what `setup` changes."""
