"""Disclosure control: which groups of students are too small to report, and which to pool or suppress with them."""

import numpy as np

# A figure about fewer students than this could identify one of them.
MIN_GROUP_SIZE = 10


def get_min_group_size(suppress_small_groups: bool) -> int:
    """Return the size of the smallest group that may be reported."""
    return MIN_GROUP_SIZE if suppress_small_groups else 1


def should_suppress(student_count: float, suppress_small_groups: bool) -> bool:
    """Return True if a group of `student_count` students must not be reported. An empty group discloses nothing."""
    return suppress_small_groups and 0 < student_count < MIN_GROUP_SIZE


def select_groups_to_pool(
    sizes: np.ndarray, min_group_size: float = MIN_GROUP_SIZE, is_always_pooled: np.ndarray | None = None
) -> np.ndarray:
    """Return a mask of the groups to pool or suppress, so that no small group can be derived from the total.

    The last axis of `sizes` holds groups that add up to one total. The mask covers those under `min_group_size` and
    those in `is_always_pooled`. If they together are still a small group, it also covers the smallest other group,
    taking the first on a tie.
    """
    is_pooled = sizes < min_group_size
    if is_always_pooled is not None:
        is_pooled |= is_always_pooled
    if not sizes.size:
        return is_pooled
    pool_sizes = (sizes * is_pooled).sum(axis=-1, keepdims=True)
    next_indices = np.where(is_pooled, np.inf, sizes).argmin(axis=-1, keepdims=True)
    is_next = np.arange(sizes.shape[-1]) == next_indices
    return is_pooled | (is_next & (pool_sizes > 0) & (pool_sizes < min_group_size))
