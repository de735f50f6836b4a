"""From the current repository's commits and lines to the calls that wrote them. It only reads."""
