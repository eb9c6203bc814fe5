"""Ensembles, Bayesian networks, rules and baselines, and the registry of all learners."""

from engine.learners.bayes.network import (
    BayesianNetwork,
    NetworkNode,
    StoredNetwork,
    find_disclosable_cells,
    select_populated_cells,
)
from engine.learners.bayes.vmo import BayesVMO
from engine.learners.cost_sensitive import CostSensitive
from engine.learners.ensembles import AdaBoost, Bagging
from engine.learners.period_ensembles import BagE, BagP, YearlyForest, compute_window_starts
from engine.learners.registry import (
    COMPARISON_LEARNERS,
    STUDY_LEARNERS,
    LearnerSpec,
    ModelSizeUnit,
    build_study_estimator,
    resolve_learner_key,
)

__all__ = [
    "COMPARISON_LEARNERS",
    "STUDY_LEARNERS",
    "AdaBoost",
    "BagE",
    "BagP",
    "Bagging",
    "BayesVMO",
    "BayesianNetwork",
    "CostSensitive",
    "LearnerSpec",
    "ModelSizeUnit",
    "NetworkNode",
    "StoredNetwork",
    "YearlyForest",
    "build_study_estimator",
    "compute_window_starts",
    "find_disclosable_cells",
    "resolve_learner_key",
    "select_populated_cells",
]
