"""The base class of the tree learners, and the kernel inputs that they all need."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from engine.core import ColumnKind, EncodedTable, FrameClassifier, TrainingSet, build_training_set
from engine.trees.kernels.structures import X_LOG_X_TABLE, ScratchBuffers, SlotTable
from engine.trees.tree import Tree

# C4.5 excludes a feature from the average gain if it has at least this many categories per training row.
HIGH_CARDINALITY_FRACTION = 0.3


class TreeClassifier(FrameClassifier):
    """Base class of the estimators whose model is one `Tree`. Subclasses implement `grow_tree`."""

    tree_: Tree

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the tree and store it as `tree_`.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_features)
            The features. Text, categorical and boolean columns are categories. Missing values are allowed.
        y : array-like of shape (n_rows,)
            The class labels.
        sample_weight : array-like of shape (n_rows,), optional
            Frequency weights: a weight of 2 counts as two rows. The default is 1.

        Returns
        -------
        self
            The fitted estimator.

        Raises
        ------
        InputError
            If a parameter or the training data is invalid.
        """
        self.validate_parameters()
        training_set = build_training_set(X, y, sample_weight)
        self.tree_ = self.grow_tree(training_set)
        self._set_input_metadata(X, training_set)
        return self

    def grow_tree(self, training_set: TrainingSet) -> Tree:
        """Return a tree fitted to `training_set`, without validating the parameters or modifying the estimator."""
        raise NotImplementedError

    @property
    def n_leaves_(self) -> int:
        """The number of leaves, including empty ones."""
        return self.tree_.n_leaves

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the class probabilities, of shape (n_rows, n_classes), in the order of `classes_`."""
        check_is_fitted(self)
        return self.tree_.predict_proba(self._align_columns(X))


def build_slot_table(table: EncodedTable, total_weight: float) -> SlotTable:
    """Convert `table` to the kernels' format. `total_weight` is the sum of its sample weights."""
    n_values = np.array([len(values) for values in table.distinct_values])
    first_slot = np.append(0, np.cumsum(n_values + 1))
    is_numeric = np.array([feature.kind != ColumnKind.CATEGORY for feature in table.features])
    return SlotTable(
        slots=np.add(table.ranks.T, first_slot[:-1].astype(np.uint32), order="C"),
        first_slot=first_slot,
        values=np.concatenate([slot_values for values in table.distinct_values for slot_values in (values, [np.nan])]),
        is_numeric=is_numeric,
        is_high_cardinality=~is_numeric & (n_values >= HIGH_CARDINALITY_FRACTION * total_weight),
    )


def allocate_scratch_buffers(table: SlotTable, n_classes: int) -> ScratchBuffers:
    """Return scratch buffers that are large enough for any node of a tree on `table`."""
    n_slots, n_bins = len(table.values), np.diff(table.first_slot).max() + 2
    return ScratchBuffers(
        histogram=np.zeros((n_slots, n_classes)),
        slot_bitmap=np.zeros(n_slots // 64 + 1, dtype=np.uint64),
        bin_slots=np.empty(n_bins, dtype=np.uint32),
        bin_counts=np.empty((n_bins, n_classes)),
        bin_weights=np.empty(n_bins),
        sort_keys=np.empty(n_bins),
        cursors=np.empty(n_bins, dtype=np.int64),
        unscored_features=np.empty(len(table.is_numeric), dtype=np.uint32),
        class_totals=np.empty(n_classes),
        left_counts=np.empty(n_classes),
        inverse_class_totals=np.empty(n_classes),
        x_log_x_table=X_LOG_X_TABLE,
    )
