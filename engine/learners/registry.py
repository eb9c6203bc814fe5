"""Every learner that a study or a comparison can use, by its stored key."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from sklearn.base import BaseEstimator

from engine.learners.baselines import GradientBoosting, Logistic, Neighbours
from engine.learners.bayes.estimators import K2, TAN, NaiveBayes
from engine.learners.bayes.vmo import BayesVMO
from engine.learners.ensembles import AdaBoost, Bagging
from engine.learners.period_ensembles import BagE, BagP
from engine.learners.rules import C45Rules
from engine.learners.stump import Stump
from engine.messages import InputError
from engine.trees import C45, ID3, PRUNING_METHODS, ReadableTree

ModelSizeUnit = Literal["leaves", "rules", "arcs", "rows", "coefficients"]


@dataclass(frozen=True)
class LearnerSpec:
    """An estimator class and how studies and comparisons use it.

    Attributes:
        estimator_class: Must be constructible without arguments.
        size_unit: The unit of the fitted estimator's `size_` or `n_leaves_`.
        parameters: Estimator parameters that differ from the class's defaults.
        is_for_studies: Whether a study can use it, which requires a `TreeClassifier`.
        is_for_comparisons: Whether a comparison offers it.
        is_compared_by_default: Whether a comparison includes it unless the user deselects it.
        period_kind: Which period of each row a comparison passes to `fit` as `periods`, if any.
        max_row_count: A comparison fits it on a random sample of this size if the training set is larger.
    """

    estimator_class: type[BaseEstimator]
    size_unit: ModelSizeUnit = "leaves"
    parameters: Mapping[str, Any] = field(default_factory=dict)
    is_for_studies: bool = False
    is_for_comparisons: bool = True
    is_compared_by_default: bool = True
    period_kind: Literal["years", "terms"] | None = None
    max_row_count: int | None = None

    def build_estimator(self) -> Any:
        """Return an unfitted estimator with `parameters` set."""
        return self.estimator_class().set_params(**self.parameters)


# Keys are stored and typed by users, so they must not change. Forms list the learners in this order.
LEARNERS = {
    "readable": LearnerSpec(ReadableTree, is_for_studies=True, is_compared_by_default=False),
    # A study takes C4.5's pruning method as an option, whereas a comparison has one entry for each method.
    "c45": LearnerSpec(C45, is_for_studies=True, is_for_comparisons=False),
    "id3": LearnerSpec(ID3, is_for_studies=True, is_compared_by_default=False),
    **{
        f"c45-{pruning}": LearnerSpec(
            C45, parameters={"pruning": pruning}, is_compared_by_default=pruning == "error-based"
        )
        for pruning in PRUNING_METHODS
    },
    "rules": LearnerSpec(C45Rules, "rules", max_row_count=10_000),
    "stump": LearnerSpec(Stump),
    "neighbours": LearnerSpec(Neighbours, "rows", max_row_count=20_000),
    "bagging": LearnerSpec(Bagging),
    "adaboost": LearnerSpec(AdaBoost),
    "bag-e": LearnerSpec(BagE, period_kind="years"),
    "bag-p": LearnerSpec(BagP, period_kind="terms"),
    "naive-bayes": LearnerSpec(NaiveBayes, "arcs"),
    "tan": LearnerSpec(TAN, "arcs"),
    "k2": LearnerSpec(K2, "arcs"),
    "bayes-vmo": LearnerSpec(BayesVMO, "arcs"),
    "gradient-boosting": LearnerSpec(GradientBoosting),
    "logistic": LearnerSpec(Logistic, "coefficients"),
}
STUDY_LEARNERS = {key: spec for key, spec in LEARNERS.items() if spec.is_for_studies}
COMPARISON_LEARNERS = {key: spec for key, spec in LEARNERS.items() if spec.is_for_comparisons}
ESTIMATOR_CLASSES = {spec.estimator_class.__name__: spec.estimator_class for spec in LEARNERS.values()}


def resolve_learner_key(name: str) -> str:
    """Return the key of the study learner whose key or class name is `name`, ignoring case and punctuation."""
    for key, spec in STUDY_LEARNERS.items():
        if _normalize_name(name) in (_normalize_name(key), _normalize_name(spec.estimator_class.__name__)):
            return key
    raise InputError("studies.unknown_learner", name=name, known=list(STUDY_LEARNERS))


def _normalize_name(name: str) -> str:
    return "".join(filter(str.isalnum, name)).lower()


def build_study_estimator(name: str, options: Mapping[str, Any], seed: int) -> Any:
    """Return the unfitted study learner `name` with `options` set, and `random_state` defaulting to `seed`.

    Raise InputError for an unknown learner or option.
    """
    estimator = STUDY_LEARNERS[resolve_learner_key(name)].build_estimator()
    supported_parameters = estimator.get_params()
    for option in options:
        if option not in supported_parameters:
            raise InputError("studies.unknown_option", learner=name, name=option)
    seed_parameters = {"random_state": seed} if "random_state" in supported_parameters else {}
    return estimator.set_params(**{**seed_parameters, **options})
