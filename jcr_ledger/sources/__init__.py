"""Finding, identifying, streaming and comparing the files that are imported."""
