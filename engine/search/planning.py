"""Estimation of a search's cost, and selection of its method.

Both depend only on the problem's size, never on measured time, so that every machine selects the same method.
"""

from dataclasses import dataclass
from typing import Annotated

from engine.core import Key
from engine.messages import InputError

SEARCH_METHODS = ("auto", "exhaustive", "forward", "backward", "best-first")
SEARCH_SCORINGS = ("weighted_auc", "accuracy", "recall")

AUTO_BUDGET_SECONDS = 2.0  # for method="auto"; low because a study repeats the search in every outer fold
MAX_SEARCH_SECONDS = 1200.0
MAX_SUBSET_COUNT = 1 << 20  # every subset's score is held in memory
MAX_SEARCH_CELL_COUNT = 25_000_000  # rows x features x folds, which a search holds in memory
MAX_STALE_EXPANSIONS = 5  # best-first search stops after this many consecutive expansions without improvement
EXPECTED_FORWARD_STEPS = 7  # features that a forward search typically adds before it stops improving

# Single-core seconds to score one subset on one fold, by learner: (fixed, per row, per row and feature).
_COST_COEFFICIENTS = {
    "readable": (4e-5, 3e-8, 6e-10),
    "c45": (1e-5, 7e-8, 1e-9),
    "id3": (1e-5, 4e-8, 1.5e-9),
    "other": (3e-3, 3e-7, 6e-8),
}


@dataclass(frozen=True)
class SubsetScore:
    """A feature subset and its score in the search, which is optimistic for the subsets that score best.

    Attributes
    ----------
    attributes : list of str
        The feature names.
    score : float
        The mean score over the search's folds.
    """

    attributes: Annotated[list[str], Key("attributes")]
    score: Annotated[float, Key("score")]


@dataclass(frozen=True)
class SearchPlan:
    """A search method, with estimates of the subsets that it scores and the seconds that it takes on one core."""

    method: str
    subset_count: int
    seconds: float


def plan_search(
    method: str,
    *,
    row_count: int,
    optional_feature_count: int,
    required_feature_count: int = 0,
    fold_count: int = 5,
    learner: str = "readable",
) -> SearchPlan:
    """Resolve `method` and estimate its cost. `learner` is "readable", "c45", "id3" or "other".

    Raise InputError "search.too_long" if the estimate exceeds `MAX_SEARCH_SECONDS` or `MAX_SUBSET_COUNT`. Its
    `alternative` parameter is a feasible method, or None.
    """
    if method not in SEARCH_METHODS:
        raise InputError("search.bad_setting", name="method", value=str(method))
    row_count = compute_search_row_count(row_count, optional_feature_count + required_feature_count, fold_count)
    plans = {
        method_name: _estimate_plan(
            method_name, row_count, optional_feature_count, required_feature_count, fold_count, learner
        )
        for method_name in SEARCH_METHODS
        if method_name != "auto"
    }
    methods_within_budget = (
        method_name for method_name in ("exhaustive", "best-first") if plans[method_name].seconds <= AUTO_BUDGET_SECONDS
    )
    default_plan = plans[next(methods_within_budget, "forward")]
    plan = default_plan if method == "auto" else plans[method]
    if not _is_feasible(plan):
        alternative = default_plan.method if _is_feasible(default_plan) else None
        raise InputError(
            "search.too_long",
            method=plan.method,
            subsets=plan.subset_count,
            seconds=plan.seconds,
            alternative=alternative,
        )
    return plan


def compute_search_row_count(row_count: int, feature_count: int, fold_count: int) -> int:
    """Return the number of rows on which subsets are scored. The final estimator is fitted on all rows."""
    return min(row_count, MAX_SEARCH_CELL_COUNT // max(1, feature_count * fold_count))


def _is_feasible(plan: SearchPlan) -> bool:
    return plan.seconds <= MAX_SEARCH_SECONDS and plan.subset_count <= MAX_SUBSET_COUNT


def _estimate_plan(
    method: str, row_count: int, optional_feature_count: int, required_feature_count: int, fold_count: int, learner: str
) -> SearchPlan:
    step_count = min(optional_feature_count, EXPECTED_FORWARD_STEPS + MAX_STALE_EXPANSIONS * (method == "best-first"))
    if method == "exhaustive":
        subset_count = 2 ** min(optional_feature_count, 62) - (required_feature_count == 0)
        mean_subset_size = optional_feature_count / 2
    elif method == "backward":
        subset_count = 1 + optional_feature_count * (optional_feature_count + 1) * 5 // 12
        mean_subset_size = optional_feature_count * 3 / 4
    else:
        subset_count = sum(optional_feature_count - step for step in range(step_count)) + (required_feature_count > 0)
        mean_subset_size = step_count / 2
    fixed_seconds, seconds_per_row, seconds_per_cell = _COST_COEFFICIENTS[learner]
    # Large tables overflow the processor's caches and the node pool.
    slowdown = min(2.5, 1 + row_count / 100_000)
    seconds_per_row += seconds_per_cell * (mean_subset_size + required_feature_count)
    seconds_per_fit = fixed_seconds + slowdown * row_count * seconds_per_row
    return SearchPlan(method, subset_count, subset_count * fold_count * seconds_per_fit)
