"""Classify students with a study's tree.

The form, the student lists and the API all call `classify`, so their predictions are identical.
"""

import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from typing import Annotated

import numpy as np
import pandas as pd

from engine.core import Key, build_feature_matrix, get_identifier_columns, get_values_by_key, to_field_arguments
from engine.messages import ProgressCallback, discard_progress
from engine.scoring.matching import InputSchema, SchemaMismatch, match_input_schema
from engine.studies import NumberDomain, StudyModel, apply_model_steps, infer_number_domain
from engine.tables import DEFAULT_READ_OPTIONS, Codebook, ReadOptions, build_column_specs, find_source_columns
from engine.trees import Condition, NodeVisits, Tree, build_root_visits, conditions

# Bounds the memory of a batch, since a row with missing values may visit every node.
_MAX_VISITS_PER_BATCH = 5_000_000


@dataclass(frozen=True, eq=False)
class LeafAssignments:
    """The result of routing rows through a tree.

    Attributes
    ----------
    probabilities : ndarray of shape (n_rows, n_classes)
        The predicted class probabilities.
    leaf : ndarray of shape (n_rows,)
        The leaf that receives the largest weight of each row.
    is_ambiguous : ndarray of shape (n_rows, n_used_features)
        True where the row's value for `tree.used_features[column]` selected no single branch.
    """

    probabilities: Annotated[np.ndarray, Key("probabilities")]
    leaf: Annotated[np.ndarray, Key("leaf")]
    is_ambiguous: Annotated[np.ndarray, Key("doubted")]

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        np.savez(buffer, **get_values_by_key(self))
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> LeafAssignments:
        return cls(**to_field_arguments(cls, np.load(io.BytesIO(data), allow_pickle=False)))


@dataclass(frozen=True, eq=False)
class ClassifiedStudents:
    """The predictions for a table of students.

    Attributes
    ----------
    model : StudyModel
        The model that made the predictions.
    table : DataFrame
        The identifier columns and the columns that the tree requires, before the preparation steps.
    assignments : LeafAssignments
        Each row's leaf and class probabilities.
    mismatch : SchemaMismatch
        How the input differed from the training table.
    """

    model: StudyModel
    table: pd.DataFrame
    assignments: LeafAssignments
    mismatch: SchemaMismatch = field(default_factory=SchemaMismatch)

    @property
    def probabilities(self) -> np.ndarray:
        """The class probabilities, of shape (n_rows, n_classes)."""
        return self.assignments.probabilities

    @cached_property
    def predicted_classes(self) -> np.ndarray:
        return self.probabilities.argmax(axis=1)

    @cached_property
    def rows_by_risk(self) -> np.ndarray:
        """The row indices by descending probability of the positive class. Ties keep their order."""
        return np.argsort(-self.probabilities[:, 0], kind="stable")

    @cached_property
    def prepared_table(self) -> pd.DataFrame:
        return apply_model_steps(self.model, self.table)

    @cached_property
    def values_by_feature(self) -> dict[str, np.ndarray]:
        """The prepared columns that the tree tests, as arrays for fast access to a single row."""
        return {
            feature.name: self.prepared_table[feature.name].to_numpy(dtype=object)
            for feature in self.model.tree.used_features
        }

    @cached_property
    def number_domains(self) -> dict[str, NumberDomain]:
        return {name: infer_number_domain(self.prepared_table[name]) for name in self.values_by_feature}

    @cached_property
    def get_path_conditions(self) -> Callable[[int], list[Condition]]:
        """A memoized function that returns the conditions on the path to a node."""
        return cache(partial(conditions, self.model.tree))

    def find_rows_in_node(self, node: int) -> np.ndarray:
        """Return the indices of the rows that reach `node`, with a weight of at least 0.5 if they were distributed."""
        rows, weights = find_node_members(self.model.tree, self.prepared_table, node)
        return rows[weights >= 0.5]


def vocabulary_of(
    model: StudyModel, table: pd.DataFrame, codebook: Codebook | None = None, headers: Mapping[str, str] | None = None
) -> InputSchema:
    """Return the input schema that `classify` needs for `model`.

    Parameters
    ----------
    model : StudyModel
        A fitted model, such as `study.result.model`.
    table : DataFrame
        The table that `model` was trained on, such as `study.table`.
    codebook : Codebook, optional
        Lets the input give a category by its code.
    headers : mapping of str to str, optional
        Maps alternative headers, such as translations, to column names.

    Returns
    -------
    InputSchema
        The required columns with their kinds and categories, and the identifier columns.
    """
    required_names = find_source_columns(model.steps, [feature.name for feature in model.tree.used_features])
    identifiers = [name for name in get_identifier_columns(table) if name in table]
    input_names = {*required_names, *identifiers}
    header_aliases = {header: name for header, name in (headers or {}).items() if name in input_names}
    return InputSchema(build_column_specs(table[required_names]), identifiers, header_aliases, codebook)


def classify(
    model: StudyModel,
    vocabulary: InputSchema,
    students: pd.DataFrame,
    options: ReadOptions = DEFAULT_READ_OPTIONS,
    progress: ProgressCallback = discard_progress,
) -> ClassifiedStudents:
    """Predict the outcome of every row of `students`.

    Parameters
    ----------
    model : StudyModel
        A fitted model, such as `study.result.model`.
    vocabulary : InputSchema
        The result of `vocabulary_of` for `model`.
    students : DataFrame
        Text or typed cells. Columns are matched by name, ignoring case, accents and joining punctuation.
    options : ReadOptions, optional
        How to parse numbers and dates in text cells.
    progress : callable, optional
        Called with the fraction complete and None. It may raise to stop the computation.

    Returns
    -------
    ClassifiedStudents
        One prediction per row of `students`, in the same order.

    Raises
    ------
    InputError
        If `students` has none of the required columns.
    """
    table, mismatch = match_input_schema(students, vocabulary, options)
    assignments = assign_leaves(model.tree, apply_model_steps(model, table), progress)
    return ClassifiedStudents(model, table, assignments, mismatch)


def assign_leaves(
    tree: Tree, prepared_table: pd.DataFrame, progress: ProgressCallback = discard_progress
) -> LeafAssignments:
    """Route the rows of `prepared_table` through `tree`, in batches."""
    row_count, batch_size = len(prepared_table), max(1, _MAX_VISITS_PER_BATCH // tree.n_nodes)
    probabilities = np.empty((row_count, len(tree.classes)))
    leaf = np.empty(row_count, dtype=np.intp)
    is_ambiguous = np.zeros((row_count, len(tree.features)), dtype=bool)
    for start in range(0, row_count, batch_size):
        progress(start / row_count, None)
        batch = slice(start, start + batch_size)
        paths = tree.route(prepared_table.iloc[batch])
        probabilities[batch], leaf[batch] = paths.probabilities, paths.leaf
        is_ambiguous[start + paths.ambiguous_visits.row, tree.feature[paths.ambiguous_visits.node]] = True
    return LeafAssignments(probabilities, leaf, is_ambiguous[:, tree.used_feature_indices])


def find_node_members(tree: Tree, prepared_table: pd.DataFrame, node: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the ascending indices of the rows that reach `node`, and their weights there.

    Only the path to `node` is traversed, not the whole tree.
    """
    path = tree.get_path(node)
    feature_matrix = build_feature_matrix(prepared_table, tree.features, np.unique(tree.feature[path[:-1]]))
    visits = build_root_visits(len(prepared_table))
    for path_node in path[1:]:
        child_visits = tree.advance_visits(feature_matrix, visits)
        visits = NodeVisits(*(column[child_visits.node == path_node] for column in child_visits))
    order = np.argsort(visits.row)
    return visits.row[order], visits.weight[order]
