"""Numba kernels that grow and prune trees. They cannot allocate, so callers pass in every array."""
