"""`AttributeSearch`, the scikit-learn estimator that runs the feature subset search."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from engine.core import (
    EncodedTable,
    FrameClassifier,
    TrainingSet,
    as_data_frame,
    build_training_set,
    format_label,
    resolve_thread_count,
)
from engine.evaluation import Fold, Validation, build_folds
from engine.messages import InputError, ProgressCallback, discard_progress
from engine.search.cross_validation import SubsetCrossValidator, compute_subset_scores, get_subset_names
from engine.search.planning import SEARCH_SCORINGS, SubsetScore, compute_search_row_count, plan_search
from engine.search.predictors import SearchProblem, build_candidate_estimator, select_predictor
from engine.search.strategies import SEARCH_STRATEGIES
from engine.trees import ReadableTree, Tree, TreeClassifier


class AttributeSearch(FrameClassifier):
    """A classifier that selects a feature subset by cross-validation and fits `estimator` on it.

    The subset with the highest score is selected. Ties go to the smaller subset.

    Parameters
    ----------
    estimator : classifier, default=None
        Any scikit-learn classifier with `predict_proba`. None means `ReadableTree()`.
    method : {"auto", "exhaustive", "forward", "backward", "best-first"}, default="auto"
        The search strategy. "auto" selects one from the estimated running time.
    folds : int, default=5
        The number of stratified folds.
    scoring : {"weighted_auc", "accuracy", "recall"}, default="weighted_auc"
        The metric to maximize.
    keep : sequence of str, default=()
        The features that every subset includes.
    leave_out : sequence of str, default=()
        The features that no subset includes.
    target_class : class label, default=None
        The class whose recall is scored if `scoring` is "recall". None means the rarest class.
    random_state : int or None, default=0
        The seed of the folds, and of the row sample of a very large table.
    n_jobs : int or None, default=None
        The number of threads. None and -1 use every core, -2 all but one, and so on.

    Attributes
    ----------
    chosen_ : list of str
        The selected features.
    best_score_ : float
        Their score, which is optimistic because it selected them. Cross-validate the search itself for an unbiased
        score.
    estimator_ : classifier
        A clone of `estimator`, fitted on all rows of the selected features.
    tree_ : Tree
        The tree of `estimator_`, if that is a tree learner.
    n_leaves_ : int
        The number of leaves of `tree_`.
    candidate_ : classifier
        The unfitted, faster variant of `estimator` with which the subsets were scored.
    method_ : str
        The strategy that was used, never "auto".
    n_subsets_ : int
        The number of subsets scored.
    scores_ : list of SubsetScore
        Every subset's score, in the order of scoring.
    by_size_ : list of SubsetScore
        The best subset of each size, in ascending order of size.
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    n_features_in_ : int
        The number of columns passed to `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names. Not set if `X` was an array.
    """

    def __init__(
        self,
        estimator: Any = None,
        method: str = "auto",
        folds: int = 5,
        scoring: str = "weighted_auc",
        keep: Sequence[Any] = (),
        leave_out: Sequence[Any] = (),
        target_class: Any = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.method = method
        self.folds = folds
        self.scoring = scoring
        self.keep = keep
        self.leave_out = leave_out
        self.target_class = target_class
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, progress: ProgressCallback = discard_progress) -> Self:
        """Search the subsets, then fit `estimator` on the best.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_features)
            The features. Text, categorical and boolean columns are categories. Missing values are allowed.
        y : array-like of shape (n_rows,)
            The class labels.
        sample_weight : array-like of shape (n_rows,), optional
            Frequency weights: a weight of 2 counts as two rows. The default is 1.
        progress : callable, optional
            Called as `progress(fraction_complete, log_message)`. It may raise to cancel the fit.

        Returns
        -------
        self
            The fitted estimator.

        Raises
        ------
        InputError
            If a parameter or the training data is invalid, or the search would take too long.
        """
        estimator = ReadableTree() if self.estimator is None else self.estimator
        self._validate_search_parameters(estimator)
        training_set = build_training_set(X, y, sample_weight)
        self._set_input_metadata(X, training_set)
        self.candidate_ = build_candidate_estimator(estimator)
        problem = self._build_problem(X, training_set, sample_weight)
        cross_validator = self._run_search(problem, progress)
        self._feature_names, self._score_by_subset = problem.training_set.table.feature_names, cross_validator.scores
        self.chosen_ = get_subset_names(cross_validator.best_subset, self._feature_names)
        self.best_score_ = cross_validator.scores[cross_validator.best_subset]
        self.n_subsets_ = len(cross_validator.scores)
        # In order from worst to best, so that the best subset of each size overwrites the others.
        best_subset_by_size = {
            subset.bit_count(): subset
            for subset in sorted(cross_validator.scores, key=cross_validator.get_sort_key, reverse=True)
        }
        self.by_size_ = [self._build_subset_score(best_subset_by_size[size]) for size in sorted(best_subset_by_size)]
        selected_indices = [self._feature_names.index(name) for name in self.chosen_]
        self.estimator_ = problem.fit_estimator(estimator, np.arange(len(training_set)), selected_indices)
        self.classes_ = self.estimator_.classes_
        cross_validator.report_progress(1.0)
        return self

    @property
    def scores_(self) -> list[SubsetScore]:
        """Every subset's score, in the order of scoring."""
        return [self._build_subset_score(subset) for subset in self._score_by_subset]

    @property
    def tree_(self) -> Tree:
        return self.estimator_.tree_

    @property
    def n_leaves_(self) -> int:
        return self.estimator_.n_leaves_

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the class probabilities, of shape (n_rows, n_classes), in the order of `classes_`."""
        check_is_fitted(self, "estimator_")
        table = self._align_columns(X)
        if not isinstance(table, EncodedTable) and not isinstance(self.estimator_, TreeClassifier):
            table = table.rename(columns=str)[self.chosen_]
        return self.estimator_.predict_proba(table)

    def _build_subset_score(self, subset: int) -> SubsetScore:
        return SubsetScore(get_subset_names(subset, self._feature_names), self._score_by_subset[subset])

    def _validate_search_parameters(self, estimator: Any) -> None:
        self._require_in_range("folds", 2, is_integer=True, error_code="search.bad_setting")
        if self.n_jobs == 0:
            raise InputError("search.bad_setting", name="n_jobs", value=str(self.n_jobs))
        if self.n_jobs is not None:
            self._require_in_range("n_jobs", -np.inf, is_integer=True, error_code="search.bad_setting")
        if self.scoring not in SEARCH_SCORINGS:
            raise InputError("search.bad_setting", name="scoring", value=str(self.scoring))
        if conflicting_names := [name for name in _as_name_list(self.keep) if name in _as_name_list(self.leave_out)]:
            raise InputError("search.bad_setting", name="leave_out", value=conflicting_names[0])
        if isinstance(estimator, TreeClassifier):
            estimator.validate_parameters()

    def _build_problem(self, X: Any, training_set: TrainingSet, sample_weight: Any) -> SearchProblem:
        """Return the search's inputs without the `leave_out` features. Raise InputError for an unknown name."""
        required_names = _as_name_list(self.keep)
        excluded_names = _as_name_list(self.leave_out)
        feature_names = training_set.table.feature_names
        unknown_names = [name for name in required_names if name not in feature_names]
        unknown_names += [name for name in excluded_names if name not in self._column_names]
        if unknown_names:
            raise InputError("search.unknown_attributes", columns=unknown_names)
        feature_names = [name for name in feature_names if name not in excluded_names]
        if not feature_names:
            raise InputError("trees.no_attributes")
        training_set = replace(training_set, table=training_set.table.select_features(feature_names))
        if isinstance(X, EncodedTable) or isinstance(self.candidate_, TreeClassifier):
            return SearchProblem(self.candidate_, training_set, training_set.table)
        frame = as_data_frame(X).rename(columns=str)[feature_names]
        return SearchProblem(
            self.candidate_, training_set, frame if sample_weight is None else frame[np.array(sample_weight) > 0]
        )

    def _run_search(self, problem: SearchProblem, progress: ProgressCallback) -> SubsetCrossValidator:
        """Plan and run the search, set `method_`, and return the closed cross-validator that holds the scores."""
        training_set, required_names = problem.training_set, _as_name_list(self.keep)
        metric = partial(
            compute_subset_scores, scoring=self.scoring, target_class_index=self._find_target_class_index(training_set)
        )
        folds, feature_names = self._build_folds(training_set), training_set.table.feature_names
        required_mask = sum(
            1 << feature_index for feature_index, name in enumerate(feature_names) if name in required_names
        )
        optional_bits = [
            1 << feature_index for feature_index, name in enumerate(feature_names) if name not in required_names
        ]
        learner, _ = select_predictor(self.candidate_)
        plan = plan_search(
            self.method,
            row_count=len(training_set),
            optional_feature_count=len(optional_bits),
            required_feature_count=required_mask.bit_count(),
            fold_count=len(folds),
            learner=learner,
        )
        self.method_ = plan.method
        n_threads = resolve_thread_count(self.n_jobs)
        with closing(SubsetCrossValidator(problem, folds, metric, plan, n_threads, progress)) as cross_validator:
            SEARCH_STRATEGIES[plan.method](cross_validator, required_mask, optional_bits)
        return cross_validator

    def _find_target_class_index(self, training_set: TrainingSet) -> int | None:
        """Return the index of the class whose recall is scored, or None for the other metrics."""
        if self.scoring != "recall":
            return None
        if self.target_class is None:
            return int(training_set.class_counts.argmin())
        if format_label(self.target_class) not in training_set.class_names:
            raise InputError("search.unknown_class", value=str(self.target_class))
        return training_set.class_names.index(format_label(self.target_class))

    def _build_folds(self, training_set: TrainingSet) -> list[Fold]:
        """Return stratified folds, of a row sample if one copy of the table per fold would take too much memory."""
        rows, rng = np.arange(len(training_set)), np.random.default_rng(self.random_state)
        sample_size = compute_search_row_count(len(rows), len(training_set.table.features), int(self.folds))
        if sample_size < len(rows):
            rows = np.sort(rng.choice(rows, sample_size, replace=False))
        if np.count_nonzero(np.bincount(training_set.y_true[rows]) > 1) < 2:
            raise InputError("search.too_few_rows")
        seed = int(rng.integers(2**31)) if self.random_state is None else self.random_state
        folds = build_folds(training_set.y_true[rows], Validation(folds=int(self.folds)), seed)
        return [Fold(rows[fold.train], rows[fold.test]) for fold in folds]


def _as_name_list(names: Any) -> list[str]:
    """Convert None, one name or a sequence of names to a list of strings."""
    return [names] if isinstance(names, str) else [str(name) for name in (() if names is None else names)]
