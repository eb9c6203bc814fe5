"""Search strategies, which decide the subsets to score and their order.

A subset is an integer with one bit per feature. Every subset includes `required_mask`, and `optional_bits` has one
single-bit integer for each other feature. The results are recorded by the `scorer`.
"""

import heapq
from collections.abc import Callable, Iterable
from itertools import product
from typing import Protocol

from engine.search.planning import MAX_STALE_EXPANSIONS

type SubsetSortKey = tuple[float, int, int]


class SubsetScorer(Protocol):
    """The interface through which a strategy scores and compares subsets."""

    def score_subsets(self, subsets: Iterable[int]) -> list[int]:
        """Score those of `subsets` that are not empty and not yet scored, and return them."""

    def get_sort_key(self, subset: int) -> SubsetSortKey:
        """Return a key that sorts scored subsets by descending score, then by ascending size."""


def search_exhaustive(scorer: SubsetScorer, required_mask: int, optional_bits: list[int]) -> None:
    """Score every subset.

    The features that score best alone tend to be near the root, so they vary slowest, which maximizes node reuse.
    """
    scorer.score_subsets(required_mask | bit for bit in optional_bits)
    choices = [(0, bit) for bit in sorted(optional_bits, key=lambda bit: scorer.get_sort_key(required_mask | bit))]
    scorer.score_subsets(required_mask | sum(choice) for choice in product(*choices))


def search_forward(scorer: SubsetScorer, required_mask: int, optional_bits: list[int]) -> None:
    """Add the best feature at each step, while that improves the score."""
    _run_hill_climbing(scorer, required_mask, lambda subset: (subset | bit for bit in optional_bits))


def search_backward(scorer: SubsetScorer, required_mask: int, optional_bits: list[int]) -> None:
    """Start from all features and remove one at each step, while that does not lower the score."""
    _run_hill_climbing(
        scorer, required_mask | sum(optional_bits), lambda subset: (subset & ~bit for bit in optional_bits)
    )


def _run_hill_climbing(scorer: SubsetScorer, subset: int, iter_neighbours: Callable[[int], Iterable[int]]) -> None:
    """Move from `subset` to its best unscored neighbour, until no neighbour has a lower sort key."""
    scorer.score_subsets([subset])
    while new_subsets := scorer.score_subsets(iter_neighbours(subset)):
        best_subset = min(new_subsets, key=scorer.get_sort_key)
        if subset and scorer.get_sort_key(best_subset) > scorer.get_sort_key(subset):
            return
        subset = best_subset


def search_best_first(scorer: SubsetScorer, required_mask: int, optional_bits: list[int]) -> None:
    """Expand the best unexpanded subset by one feature, until `MAX_STALE_EXPANSIONS` in a row do not improve."""
    best_loss = scorer.get_sort_key(required_mask)[0] if scorer.score_subsets([required_mask]) else float("inf")
    frontier, stale_expansion_count = [((best_loss, 0, 0), required_mask)], 0
    while frontier and stale_expansion_count < MAX_STALE_EXPANSIONS:
        _, subset = heapq.heappop(frontier)
        stale_expansion_count += 1
        for new_subset in scorer.score_subsets(subset | bit for bit in optional_bits):
            sort_key = scorer.get_sort_key(new_subset)
            heapq.heappush(frontier, (sort_key, new_subset))
            if sort_key[0] < best_loss:
                best_loss, stale_expansion_count = sort_key[0], 0


SEARCH_STRATEGIES = {
    "exhaustive": search_exhaustive,
    "forward": search_forward,
    "backward": search_backward,
    "best-first": search_best_first,
}
