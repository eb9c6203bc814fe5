"""Score several learners on the same folds and test whether they differ."""

from engine.comparison.problem import ComparisonProblem, build_adviser_problem, build_study_problem
from engine.comparison.result import (
    REFERENCE_METHOD_KEY,
    WINDOWS_PART_KEY,
    ComparisonEntry,
    ComparisonOptions,
    ComparisonResult,
    IntervalEstimate,
    MethodFailure,
    MethodTrial,
    WindowComparison,
)
from engine.comparison.runner import (
    ComparisonPart,
    assemble_comparison,
    compare_methods,
    list_comparison_parts,
    run_comparison_part,
)

__all__ = [
    "REFERENCE_METHOD_KEY",
    "WINDOWS_PART_KEY",
    "ComparisonEntry",
    "ComparisonOptions",
    "ComparisonPart",
    "ComparisonProblem",
    "ComparisonResult",
    "IntervalEstimate",
    "MethodFailure",
    "MethodTrial",
    "WindowComparison",
    "assemble_comparison",
    "build_adviser_problem",
    "build_study_problem",
    "compare_methods",
    "list_comparison_parts",
    "run_comparison_part",
]
