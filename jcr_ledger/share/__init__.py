"""What leaves the ledger: transcripts, backups, Markdown and the HTML file."""
