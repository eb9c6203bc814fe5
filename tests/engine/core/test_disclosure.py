import numpy as np
import pytest

from engine.core.disclosure import MIN_GROUP_SIZE, get_min_group_size, select_groups_to_pool, should_suppress


@pytest.mark.parametrize(
    ("sizes", "expected_indices"),
    [
        ([], []),
        ([10, 40], []),
        ([0, 10, 40], [0]),
        ([4, 6, 40], [0, 1]),
        ([40, 4, 12], [1, 2]),
        ([12, 4, 12], [0, 1]),
        ([3, 4], [0, 1]),
    ],
)
def test_a_small_pool_takes_the_next_smallest_group(sizes, expected_indices):
    assert np.flatnonzero(select_groups_to_pool(np.array(sizes))).tolist() == expected_indices


def test_groups_that_are_always_pooled_count_towards_the_pool_size():
    is_always_pooled = np.array([False, True, False])
    assert select_groups_to_pool(np.array([4, 30, 12]), 10, is_always_pooled).tolist() == [True, True, False]


def test_no_small_group_can_be_derived_from_a_row_total():
    sizes = np.random.default_rng(0).integers(0, 25, (500, 4))
    is_pooled = select_groups_to_pool(sizes)
    pool_sizes = (sizes * is_pooled).sum(axis=1)
    assert (sizes[~is_pooled] >= MIN_GROUP_SIZE).all()
    assert ((pool_sizes == 0) | (pool_sizes >= MIN_GROUP_SIZE) | is_pooled.all(axis=1)).all()


def test_nothing_is_suppressed_without_the_flag():
    assert [should_suppress(count, True) for count in (0, 1, 9, 10)] == [False, True, True, False]
    assert not should_suppress(1, False)
    assert (get_min_group_size(True), get_min_group_size(False)) == (MIN_GROUP_SIZE, 1)
