"""Getting back what was lost: a file's content from the calls that wrote and read it, and a client's sessions."""
