"""Table reading, estimators and their evaluation.

The engine uses neither Django nor a database. It takes data frames, and returns data frames, estimators and
dataclasses.
"""

from importlib import import_module
from typing import Any

# Names load on first use: pandas, numba and scikit-learn take over a second to import.
__all__ = [
    "C45",
    "ID3",
    "K2",
    "TAN",
    "AdaBoost",
    "AttributeSearch",
    "BagE",
    "BagP",
    "Bagging",
    "BayesVMO",
    "C45Rules",
    "CostSensitive",
    "GradientBoosting",
    "Logistic",
    "NaiveBayes",
    "Neighbours",
    "ReadableTree",
    "Stump",
    "compare_methods",
    "read_table",
]

# The public names that are not in the learner registry.
_MODULES_BY_NAME = {
    "read_table": "engine.tables.reading",
    "AttributeSearch": "engine.search.estimator",
    "CostSensitive": "engine.learners.cost_sensitive",
    "compare_methods": "engine.comparison.runner",
}


def __getattr__(name: str) -> Any:
    """Import and return the public object `name` on first access."""
    if name in _MODULES_BY_NAME:
        return getattr(import_module(_MODULES_BY_NAME[name]), name)
    # `from engine import tables` also arrives here, and must not load the learners.
    if name[:1].isupper():
        estimator_classes = import_module("engine.learners.registry").ESTIMATOR_CLASSES
        if name in estimator_classes:
            return estimator_classes[name]
    raise AttributeError(f"module 'engine' has no attribute {name!r}")
