"""Parsing and normalization of cell text, and inference of column kinds from headers and values."""
