"""Build the data, folds and reference model on which methods are compared, for a study or for the course adviser."""

import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from engine.advising import (
    MAX_TRAINING_ENROLMENTS,
    AdviceMethod,
    EnrolmentTable,
    build_published_tree,
    has_enough_training_data,
    train,
)
from engine.core import EncodedTable, encode_table
from engine.evaluation import Fold
from engine.learners import build_study_estimator
from engine.messages import InputError, ProgressCallback
from engine.studies import PartFitter, StudyDesign, format_cohort_name, rank_cohorts
from engine.tables import apply_steps

# With fewer folds than this, each fold's test students are split into blocks, to give about twice this many in all.
MIN_BLOCK_COUNT = 5
# The adviser is compared on this many of the latest terms, each predicted from the terms before it.
TEST_TERM_COUNT = 3


class FoldPrediction(NamedTuple):
    """A model's probabilities for a fold's test rows, its size, and the time taken to fit and predict."""

    probabilities: np.ndarray
    model_size: float
    seconds: float


@dataclass(frozen=True, eq=False)
class RowPeriods:
    """The period of each row, for the learners and tests that use time.

    Attributes
    ----------
    terms : ndarray of shape (n_rows,)
        The chronological index of each row's term or cohort, or NaN if it is unknown.
    years : ndarray of shape (n_rows,)
        Each row's year. Equal to `terms` if the cohort names do not give distinct years.
    term_names : dict of float to str
        The label of each value of `terms`.
    latest_fold : Fold or None
        The fold that tests on the latest terms.
    """

    terms: np.ndarray
    years: np.ndarray
    term_names: dict[float, str]
    latest_fold: Fold | None


@dataclass(frozen=True, eq=False)
class ComparisonProblem:
    """The inputs that all the methods of a comparison share.

    Attributes
    ----------
    y_true : ndarray of shape (n_rows,)
        Each row's class index. Class 0 is the positive class.
    student_codes : ndarray of shape (n_rows,)
        Each row's student index.
    build_fold_tables : callable
        Returns a fold's training and test tables, both prepared with steps fitted on the training rows.
    predict_reference : callable
        Fits and applies the reference model (the study's tree or the adviser's model). It takes a fold, that fold's
        index in `folds` or None if it is not one of them, and a progress callback.
    periods : RowPeriods or None
        None if the rows have no terms or cohorts.
    tree_options : dict
        The C4.5 parameters for every method that uses C4.5.
    """

    y_true: np.ndarray
    n_classes: int
    student_codes: np.ndarray
    folds: list[Fold]
    build_fold_tables: Callable[[Fold], tuple[EncodedTable, Any]]
    predict_reference: Callable[[Fold, int | None, ProgressCallback], FoldPrediction]
    periods: RowPeriods | None = None
    tree_options: dict[str, Any] = field(default_factory=dict)
    seed: int = 1

    def assign_blocks(self, folds: Sequence[Fold]) -> np.ndarray:
        """Return a block index for each test row of `folds`, concatenated in fold order.

        Blocks are the paired samples of the significance tests. They are stratified by class, and the rows of one
        student in a fold share a block.
        """
        blocks_per_fold = 1 if len(folds) >= MIN_BLOCK_COUNT else ceil(2 * MIN_BLOCK_COUNT / len(folds))
        block_indices = []
        for fold_index, (_, test_rows) in enumerate(folds):
            _, first_rows, student_indices = np.unique(
                self.student_codes[test_rows], return_index=True, return_inverse=True
            )
            student_ranks = np.argsort(np.argsort(self.y_true[test_rows][first_rows], kind="stable"))
            block_indices.append(fold_index * blocks_per_fold + student_ranks[student_indices] % blocks_per_fold)
        return np.unique(np.concatenate(block_indices), return_inverse=True)[1]

    def compute_test_train_ratio(self, folds: Sequence[Fold]) -> float:
        """Return the mean number of rows in a block divided by the mean number of training rows."""
        block_indices = self.assign_blocks(folds)
        return float(len(block_indices) / (block_indices.max() + 1) / np.mean([len(fold.train) for fold in folds]))


def build_study_problem(design: StudyDesign, features_by_fold: Sequence[list[str]] = ()) -> ComparisonProblem:
    """Return the problem with the rows, attributes, preparation steps and folds of `design`.

    `features_by_fold` are the attributes that the study's search selected in each fold. The reference model uses them
    instead of repeating the search.
    """
    fitter, settings = PartFitter(design), design.settings
    feature_frame = design.table.drop(columns=settings.outcome)

    def build_fold_tables(fold: Fold) -> tuple[EncodedTable, pd.DataFrame]:
        steps, encoded_table = fitter.build_training_data(fold.train)
        return encoded_table, apply_steps(steps, feature_frame.iloc[fold.test])

    def predict_reference(fold: Fold, fold_index: int | None, progress: ProgressCallback) -> FoldPrediction:
        train_table, test_table = build_fold_tables(fold)
        if features_by_fold and fold_index is not None:
            train_table = train_table.select_features(features_by_fold[fold_index])
        estimator = build_study_estimator(settings.learner, settings.options, settings.seed)
        return measure_fit_and_predict(
            lambda: estimator.fit(train_table, design.y_true[fold.train]), test_table, len(design.classes)
        )

    return ComparisonProblem(
        y_true=design.y_true,
        n_classes=len(design.classes),
        student_codes=design.student_codes,
        folds=design.folds,
        build_fold_tables=build_fold_tables,
        predict_reference=predict_reference,
        periods=_build_cohort_periods(design),
        seed=settings.seed,
    )


def _build_cohort_periods(design: StudyDesign) -> RowPeriods | None:
    """Return the cohorts of `design` as periods, or None if there are fewer than two."""
    if design.cohorts is None:
        return None
    terms = rank_cohorts(design.cohorts)
    ranks, first_rows = np.unique(terms, return_index=True)
    term_names = {
        rank: format_cohort_name(design.cohorts.iloc[row])
        for rank, row in zip(ranks, first_rows, strict=True)
        if rank >= 0
    }
    if len(term_names) < 2:
        return None
    year_by_rank = {
        rank: float(year_match[0])
        for rank, name in term_names.items()
        if (year_match := re.search(r"(19|20)\d\d", name))
    }
    has_distinct_years = len(year_by_rank) == len(term_names) and len(set(year_by_rank.values())) > 1
    years = pd.Series(terms).map(year_by_rank).to_numpy() if has_distinct_years else terms
    return RowPeriods(terms, years, term_names, design.later_cohort_fold)


def build_adviser_problem(table: EnrolmentTable, method: AdviceMethod) -> ComparisonProblem:
    """Return the problem of predicting each of the latest terms of `table` from the terms before it.

    Class 0 is failure, and `method` is the reference model. Every C4.5 gets the published parameters, as it would in
    the adviser. Raise `InputError` if no term has enough training data.
    """
    folds = [fold for term in np.unique(table.term)[-TEST_TERM_COUNT:] if (fold := _build_term_fold(table, term))]
    if not folds:
        raise InputError("comparisons.too_few_terms")
    encoded_table = encode_table(table.features)
    # A course that occurs only in the test term must be an unseen category, as it is for the adviser's own trees.
    encoded_table = replace(encoded_table, has_declared_categories=[False] * len(encoded_table.has_declared_categories))

    def build_fold_tables(fold: Fold) -> tuple[EncodedTable, EncodedTable]:
        return encoded_table.take_rows(fold.train), encoded_table.take_rows(fold.test)

    def predict_reference(fold: Fold, fold_index: int | None, progress: ProgressCallback) -> FoldPrediction:
        # Use wall time: `train` starts its own threads, which this thread's CPU time would not include.
        start_time = time.perf_counter()
        model = train(table.select_rows(fold.train), method, progress=progress)
        pass_probabilities = model.predict_pass_probabilities(table.features.iloc[fold.test])
        leaf_count = sum(tree.n_leaves for tree in model.forest.trees)
        probabilities = np.column_stack([1 - pass_probabilities, pass_probabilities])
        return FoldPrediction(probabilities, leaf_count, time.perf_counter() - start_time)

    term_names = {float(term): label for term, label in table.term_labels.items()}
    periods = RowPeriods(table.term.astype(float), table.year, term_names, folds[-1])
    tree_options = {name: build_published_tree().get_params()[name] for name in ("confidence", "min_leaf")}
    return ComparisonProblem(
        y_true=table.is_passed.astype(np.intp),
        n_classes=2,
        student_codes=table.student,
        folds=folds,
        build_fold_tables=build_fold_tables,
        predict_reference=predict_reference,
        periods=periods,
        tree_options=tree_options,
    )


def _build_term_fold(table: EnrolmentTable, term: int) -> Fold | None:
    """Return the fold that tests on `term` and trains on earlier terms, or None if those have too little data."""
    train_rows = np.flatnonzero(table.term < term)[-MAX_TRAINING_ENROLMENTS:]
    if not has_enough_training_data(table.select_rows(train_rows)):
        return None
    return Fold(train_rows, np.flatnonzero(table.term == term))


def measure_fit_and_predict(fit_estimator: Callable[[], Any], test_table: Any, n_classes: int) -> FoldPrediction:
    """Call `fit_estimator`, predict `test_table`, and time both.

    The time is the calling thread's CPU time, so other load on the machine does not affect it.
    """
    start_time = time.thread_time()
    estimator = fit_estimator()
    estimator_probabilities = estimator.predict_proba(test_table)
    seconds = time.thread_time() - start_time
    # Expand to `n_classes` columns, since a training set may lack a rare class.
    probabilities = estimator_probabilities @ np.eye(n_classes)[estimator.classes_]
    model_size = estimator.size_ if hasattr(estimator, "size_") else estimator.n_leaves_
    return FoldPrediction(probabilities, model_size, seconds)
