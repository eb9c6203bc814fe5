"""Explain one student's prediction by the conditions on their path through the tree."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from engine.core import ColumnKind
from engine.scoring.classifying import ClassifiedStudents
from engine.trees import Condition


@dataclass(frozen=True)
class ClassificationReason:
    """The explanation of one prediction.

    Attributes
    ----------
    node : int
        The tree node with the largest weight in the prediction.
    conditions : list of Condition
        The conditions on that path that the student meets, narrowed to the student's own category.
    blank : list of str
        The attributes whose missing value distributed the student over several branches.
    unseen : dict of str to str
        The attributes whose unseen category did so, with the student's value.
    is_empty_branch : bool
        Whether the student reached a leaf without training rows. `node` is then that leaf's parent.
    """

    node: int
    conditions: list[Condition]
    blank: list[str]
    unseen: dict[str, str]
    is_empty_branch: bool


def reason_for(classified: ClassifiedStudents, row: int) -> ClassificationReason:
    """Explain the prediction for one student.

    Parameters
    ----------
    classified : ClassifiedStudents
        The result of `classify`.
    row : int
        The student's zero-based row index.

    Returns
    -------
    ClassificationReason
        The conditions that the student meets, and the attributes that selected no single branch.
    """
    tree = classified.model.tree
    assignments = classified.assignments
    values_by_feature = classified.values_by_feature
    leaf = int(assignments.leaf[row])
    ambiguous_names = [
        tree.features[feature_index].name for feature_index in tree.used_feature_indices[assignments.is_ambiguous[row]]
    ]
    ambiguous_values = {name: values_by_feature[name][row] for name in ambiguous_names}
    path_conditions = (
        condition for condition in classified.get_path_conditions(leaf) if condition.attribute not in ambiguous_values
    )
    is_empty_branch = bool(tree.sizes[leaf] == 0)
    return ClassificationReason(
        node=int(tree.parents[leaf]) if is_empty_branch else leaf,
        conditions=[
            _restrict_to_value(condition, values_by_feature[condition.attribute][row]) for condition in path_conditions
        ],
        blank=[name for name, value in ambiguous_values.items() if pd.isna(value)],
        unseen={name: str(value) for name, value in ambiguous_values.items() if not pd.isna(value)},
        is_empty_branch=is_empty_branch,
    )


def _restrict_to_value(condition: Condition, value: Any) -> Condition:
    """Narrow `condition`, which may cover many categories and missing values, to the student's `value`."""
    if pd.isna(value):
        return Condition(condition.attribute, condition.kind, blank=True, known=False)
    if condition.kind == ColumnKind.CATEGORY:
        return Condition(condition.attribute, condition.kind, categories=[str(value)])
    return replace(condition, blank=False) if condition.blank else condition
