"""Cohort curves (student states by relative term), and the entry attributes by which they can be split."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd

from engine.core import ColumnKind, Key, get_column_kind, select_groups_to_pool
from engine.messages import Message, build_message
from engine.records.calendar import NEVER
from engine.records.derived import CheckpointAttributes
from engine.records.histories import CohortData, StudentHistories
from engine.records.leakage import find_leaking_columns
from engine.records.questions import MAX_HORIZON_TERMS, Topic

STUDENT_STATES = STATE_NOT_ENROLLED, STATE_ENROLLED, STATE_OTHER_PROGRAMME, STATE_GRADUATED = range(4)

# The group index of students whose own groups are too small to show. The index -1 means no group.
POOLED_GROUP = -2

MAX_GROUPS_PER_SPLIT = 6
MAX_COHORT_SPLIT_COUNT = 40


@dataclass(frozen=True)
class CohortSplit:
    """An attribute by which cohorts can be split.

    `column` names the column of the stored histories that holds each student's index in `group_labels`.
    """

    column: Annotated[str, Key("column")]
    name: Annotated[Message, Key("name")]
    group_labels: Annotated[list[Message], Key("values")]


@dataclass(frozen=True)
class CohortCurve:
    """The states of one group of students. `state_counts` has shape (observed terms, `len(STUDENT_STATES)`)."""

    group_index: int
    state_counts: np.ndarray

    @property
    def student_count(self) -> int:
        return int(self.state_counts[0].sum())

    @property
    def state_shares(self) -> np.ndarray:
        return self.state_counts / self.state_counts.sum(axis=1, keepdims=True)


def compute_student_states(histories: StudentHistories) -> np.ndarray:
    """Return the `STATE_*` values in an array of shape (relative terms, students), with -1 where unobserved."""
    students, programme_summary = histories.students, histories.programme_summary
    graduation_terms = (
        students[Topic.GRADUATION].to_numpy() if Topic.GRADUATION in students else np.full(len(students), NEVER)
    )
    # Without known graduations, graduates would count as not enrolled, so stop before the plan's last term.
    is_graduation_unknown = students.get(f"misfit {Topic.GRADUATION}", True)
    degree_coverage = np.maximum(np.where(is_graduation_unknown, 0, students["degrees_seen"]), students["length"] - 1)
    is_included = (students["left_out"] == "").to_numpy()
    observed_terms = np.minimum.reduce([students["observed"], students["gap"] - 1, degree_coverage]) * is_included
    programme_change_terms = students["moved"].to_numpy()
    terms = range(1, min(2 * programme_summary.plan_terms, MAX_HORIZON_TERMS) + 1)
    return np.array(
        [
            np.select(
                [
                    observed_terms < term,
                    graduation_terms <= term,
                    histories.is_enrolled_between(term, term),
                    programme_change_terms <= term,
                ],
                [-1, STATE_GRADUATED, STATE_ENROLLED, STATE_OTHER_PROGRAMME],
                STATE_NOT_ENROLLED,
            ).astype(np.int8)
            for term in terms
        ]
    )


def compute_cohort_curves(states: np.ndarray, group_indices: np.ndarray, min_group_size: int) -> list[CohortCurve]:
    """Return a curve for each group in `group_indices` except -1, with `POOLED_GROUP` last.

    `states` is the result of `compute_student_states`. A curve covers the terms in which at least `min_group_size` of
    the group's students are observed.
    """
    group_indices = group_indices.astype(np.intp)
    bin_offsets = (group_indices - POOLED_GROUP) * (len(STUDENT_STATES) + 1) + 1
    bin_count = (group_indices.max(initial=0) - POOLED_GROUP + 1) * (len(STUDENT_STATES) + 1)
    counts_by_term = np.array([np.bincount(bin_offsets + term_states, minlength=bin_count) for term_states in states])
    counts_by_group = counts_by_term.reshape(len(states), -1, len(STUDENT_STATES) + 1)[:, :, 1:].swapaxes(0, 1)
    cohort_curves = []
    for group_index, state_counts in enumerate(counts_by_group, POOLED_GROUP):
        if group_index != -1 and (term_count := int((state_counts.sum(axis=1) >= max(min_group_size, 1)).sum())):
            cohort_curves.append(CohortCurve(group_index, state_counts[:term_count]))
    return sorted(cohort_curves, key=lambda curve: curve.group_index == POOLED_GROUP)


def pool_small_cohort_groups(group_indices: np.ndarray, min_group_size: int) -> np.ndarray:
    """Return `group_indices` with the groups smaller than `min_group_size` replaced by `POOLED_GROUP`.

    The next smallest group is pooled too if necessary, so that no small group can be recovered by subtraction.
    """
    distinct_groups, group_sizes = np.unique(group_indices[group_indices != -1], return_counts=True)
    distinct_groups, group_sizes = distinct_groups[group_sizes.argsort()], np.sort(group_sizes)
    return np.where(
        np.isin(group_indices, distinct_groups[select_groups_to_pool(group_sizes, min_group_size)]),
        POOLED_GROUP,
        group_indices,
    )


def build_cohort_splits(
    cohort_data: CohortData, entry_attributes: CheckpointAttributes
) -> tuple[list[CohortSplit], pd.DataFrame]:
    """Return the splits for the non-leaking `entry_attributes`, and each student's group index in each.

    The frame has one column per split, named by `CohortSplit.column`. The last group holds the missing values.
    """
    students = cohort_data.histories.students
    # A constant label restricts the search to the leaks that are detectable without a question's outcome.
    placeholder_labels = np.where((students["left_out"] == "") & (students["observed"] > students["length"]), "any", "")
    leaking_columns = [
        leak.column for leak in find_leaking_columns(cohort_data, entry_attributes.uploaded_table, placeholder_labels)
    ]
    display_names = {
        name: build_message("core.text", text=name)
        for name in entry_attributes.uploaded_columns
        if name not in leaking_columns
    }
    labels = {
        label.column: label for label in entry_attributes.labels if label.column in ("age_at_entry", "entry_part")
    }
    splits: list[CohortSplit] = []
    group_indices_by_split = {}
    for column, name in (display_names | {column_name: label.name for column_name, label in labels.items()}).items():
        label_by_value = (
            {value_label.value: value_label.name for value_label in labels[column].values} if column in labels else {}
        )
        match get_column_kind(entry_attributes.frame, column):
            case ColumnKind.NUMBER:
                group_indices, group_labels = _group_by_tertile(entry_attributes.frame[column])
            case ColumnKind.CATEGORY:
                group_indices, group_labels = _group_by_frequency(entry_attributes.frame[column], label_by_value)
            case _:
                continue
        if len(group_labels) > 1 and len(splits) < MAX_COHORT_SPLIT_COUNT:
            splits.append(CohortSplit(f"split {len(splits)}", name, [*group_labels, build_message("records.no_value")]))
            group_indices_by_split[splits[-1].column] = np.where(
                entry_attributes.frame[column].isna(), len(group_labels), group_indices
            ).astype(np.int8)
    return splits, pd.DataFrame(group_indices_by_split, index=students.index)


def _group_by_tertile(column: pd.Series) -> tuple[np.ndarray, list[Message]]:
    """Return the group indices and labels of up to three quantile bins; no labels if there is no cut point."""
    cut_points = column.quantile([1 / 3, 2 / 3], interpolation="lower").drop_duplicates()
    cut_points = cut_points[cut_points < column.max()].tolist()
    if not cut_points:
        return np.zeros(len(column)), []
    middle_labels = (
        [build_message("records.between", low=cut_points[0], high=cut_points[1])] if len(cut_points) > 1 else []
    )
    group_labels = [
        build_message("records.up_to", high=cut_points[0]),
        *middle_labels,
        build_message("records.over", low=cut_points[-1]),
    ]
    return np.searchsorted(cut_points, column), group_labels


def _group_by_frequency(column: pd.Series, label_by_value: dict[str, Message]) -> tuple[np.ndarray, list[Message]]:
    """Return the group indices and labels of the most frequent categories, with one group for the others.

    Return no labels if those categories cover less than a quarter of the values.
    """
    counts = column.value_counts()
    counts = counts[counts > 0]
    top_values = sorted(
        counts.index if len(counts) <= MAX_GROUPS_PER_SPLIT else counts.index[: MAX_GROUPS_PER_SPLIT - 1]
    )
    if counts[top_values].sum() < counts.sum() / 4:
        return np.zeros(len(column)), []
    group_labels = [label_by_value.get(value, build_message("core.text", text=value)) for value in top_values]
    group_indices = column.cat.set_categories(top_values).cat.codes.to_numpy()
    if len(top_values) < len(counts):
        group_labels.append(build_message("records.others"))
    return np.where(group_indices < 0, len(top_values), group_indices), group_labels
