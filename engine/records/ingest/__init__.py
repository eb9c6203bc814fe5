"""Infer a `Mapping` from export files, and load the files into `Records` with it."""
