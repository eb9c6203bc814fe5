"""Quinlan's C4.5, release 8."""

from dataclasses import replace

import numpy as np

from engine.core import TrainingSet, build_feature_matrix
from engine.messages import InputError
from engine.trees.base import TreeClassifier
from engine.trees.multiway import (
    MultiwayTreeArrays,
    build_multiway_parameters,
    grow_multiway_tree,
    replace_class_counts,
)
from engine.trees.pruning import (
    PRUNING_METHODS,
    select_by_cost_complexity,
    select_by_critical_value,
    select_by_minimum_error,
    select_by_pessimistic_error,
    select_by_reduced_error,
)
from engine.trees.tree import Tree

PRUNING_SET_FOLDS = 3  # one of this many stratified folds is held out as the pruning set


class C45(TreeClassifier):
    """A C4.5 decision tree classifier.

    Splits are selected by gain ratio, and have one branch per category or a numeric threshold. A row with a missing
    value is divided among the branches in proportion to their sizes.

    Parameters
    ----------
    confidence : float, default=0.25
        The confidence factor of error-based pruning, in (0, 0.5]. A lower value prunes more.
    min_leaf : float, default=2
        The minimum weight that at least two branches of a split must have.
    subtree_raising : bool, default=True
        Whether error-based pruning may replace a subtree with its largest branch.
    pruning : str, default="error-based"
        One of `PRUNING_METHODS`. All but "error-based", "pessimistic" and "none" hold out a third of the rows as a
        pruning set.
    random_state : int or None, default=0
        The seed that selects the pruning set.

    Attributes
    ----------
    tree_ : Tree
        The fitted tree.
    n_leaves_ : int
        The number of leaves, including empty ones.
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    n_features_in_ : int
        The number of columns passed to `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names. Not set if `X` was an array.
    """

    def __init__(
        self,
        confidence: float = 0.25,
        min_leaf: float = 2,
        subtree_raising: bool = True,
        pruning: str = "error-based",
        random_state: int | None = 0,
    ) -> None:
        self.confidence = confidence
        self.min_leaf = min_leaf
        self.subtree_raising = subtree_raising
        self.pruning = pruning
        self.random_state = random_state

    def validate_parameters(self) -> None:
        self._require_in_range("confidence", 1e-9, 0.5)
        self._require_in_range("min_leaf", 1e-4)
        if self.pruning not in PRUNING_METHODS:
            raise InputError("trees.bad_setting", name="pruning", value=str(self.pruning))

    def grow_tree(self, training_set: TrainingSet) -> Tree:
        if self.pruning not in ("error-based", "pessimistic", "none"):
            return self._grow_with_pruning_set(training_set)
        tree = self._grow_arrays(training_set).to_tree(training_set.table.features, training_set.class_names)
        return tree.collapse_nodes(select_by_pessimistic_error(tree)) if self.pruning == "pessimistic" else tree

    def _grow_arrays(self, training_set: TrainingSet) -> MultiwayTreeArrays:
        parameters = build_multiway_parameters(self.min_leaf, self.confidence)
        return grow_multiway_tree(
            training_set,
            parameters,
            should_collapse=True,
            should_prune=self.pruning == "error-based",
            subtree_raising=bool(self.subtree_raising),
        )

    def _grow_with_pruning_set(self, training_set: TrainingSet) -> Tree:
        """Grow a tree without the pruning set, prune it on that set, and recompute its counts from all rows."""
        table, one_hot_weights = training_set.table, training_set.one_hot_weights
        fold_indices = training_set.assign_folds(PRUNING_SET_FOLDS, np.random.default_rng(self.random_state))
        is_pruning_row = fold_indices == PRUNING_SET_FOLDS - 1
        # Declaring the categories keeps a branch for those that occur only in the pruning set.
        declared_table = replace(table, has_declared_categories=[True] * len(table.has_declared_categories))
        tree_arrays = self._grow_arrays(replace(training_set, table=declared_table).take_rows(~is_pruning_row))
        tree = tree_arrays.to_tree(table.features, training_set.class_names)
        feature_matrix = build_feature_matrix(table, tree.features, tree.used_feature_indices)
        held_out_counts = tree.compute_class_counts(feature_matrix, np.flatnonzero(is_pruning_row), one_hot_weights)
        tree = tree.collapse_nodes(self._select_nodes_to_prune(tree, tree_arrays, held_out_counts))
        counts = tree.compute_class_counts(feature_matrix, np.arange(len(training_set)), one_hot_weights)
        return replace_class_counts(tree, counts)

    def _select_nodes_to_prune(
        self, tree: Tree, tree_arrays: MultiwayTreeArrays, held_out_counts: np.ndarray
    ) -> np.ndarray:
        if self.pruning == "reduced-error":
            return select_by_reduced_error(tree, held_out_counts)
        if self.pruning == "minimum-error":
            return select_by_minimum_error(tree, held_out_counts)
        if self.pruning == "critical-value":
            return select_by_critical_value(tree, tree_arrays.get_gain_ratios(), held_out_counts)
        return select_by_cost_complexity(tree, held_out_counts, standard_errors=self.pruning == "cost-complexity-1se")
