"""Compilation of the tree kernels ahead of their first use."""

import numpy as np

from engine.trees.c45 import C45
from engine.trees.readable import ReadableTree


def warm_up_tree_kernels() -> None:
    """Compile the tree kernels or load them from the disk cache, starting with those of the default learner."""
    X = np.arange(60.0).reshape(30, 2)
    y = np.arange(30) > 14
    ReadableTree().fit(X, y)
    C45().fit(X, y)
