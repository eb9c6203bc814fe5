"""File formats: from bytes to a table of text, and from a typed table to bytes."""
