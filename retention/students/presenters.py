"""Lists of students, for pages and spreadsheets.

Both list classes implement `__len__` and slicing, so that a `Paginator` formats only the rows of one page.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from django.utils.translation import gettext as _

from engine.scoring import SchemaMismatch, find_node_members, reason_for
from engine.studies import apply_model_steps
from engine.tables import find_source_columns, make_unique_name
from engine.trees import conditions
from retention.core.formatting import MISSING_VALUE_TEXT
from retention.core.labels import LabelFormatter
from retention.core.messages import format_list, format_parameter
from retention.students.selectors import Roster, ScoredRoster, get_past_roster, get_scored_current_roster
from retention.studies.classification import build_prediction_formatter, format_reason_clauses
from retention.studies.context import StudyContext


@dataclass(frozen=True)
class GroupMember:
    """A training student who reaches a node. `cells` are the formatted values of the columns on its path.

    `weight` is below 1 if a missing value sent the student down several branches.
    """

    row_index: int
    identifiers: list[str]
    outcome_label: str
    class_index: int
    cells: list[str]
    weight: float


@dataclass(frozen=True)
class RankedStudent:
    """A classified student. `rank` is 1 for the highest risk, and `is_weighted` marks a mix of several leaves."""

    rank: int
    row_index: int
    identifiers: list[str]
    probabilities: list[float]
    predicted_label: str
    reason: str
    is_weighted: bool


class GroupMemberList:
    """The training students who reach `node` and whose identifiers match `query`."""

    def __init__(self, study_context: StudyContext, node: int, query: str = "") -> None:
        self._study_context = study_context
        self._node = node
        self.roster = get_past_roster(study_context)
        model = study_context.result.model
        path_attributes = [condition.attribute for condition in conditions(model.tree, node)]
        self._path_columns = find_source_columns(model.steps, path_attributes)
        prepared_table = apply_model_steps(model, self.roster.table[self._path_columns])
        row_indices, weights = find_node_members(model.tree, prepared_table, node)
        is_match = self.roster.match_search(query)[row_indices]
        # Sort by descending weight, so that partial members come last.
        order = np.argsort(-weights[is_match].round(9), kind="stable")
        self._row_indices = row_indices[is_match][order]
        self._weights = weights[is_match][order]

    def __len__(self) -> int:
        return len(self._row_indices)

    def __getitem__(self, page_slice: slice) -> list[GroupMember]:
        row_indices = self._row_indices[page_slice]
        class_names = self._study_context.class_names
        table = self.roster.table.iloc[row_indices]
        y_true = self._study_context.finished_study.y_true[row_indices].tolist()
        columns = [translate_column(self._study_context.labels, table[name])[1] for name in self._path_columns]
        weights = self._weights[page_slice].tolist()
        return [
            GroupMember(
                row_index,
                self.roster.format_identifiers(row_index),
                class_names[y_true[offset]],
                y_true[offset],
                [_format_cell(column[offset]) for column in columns],
                weight,
            )
            for offset, (row_index, weight) in enumerate(zip(row_indices.tolist(), weights, strict=True))
        ]

    @property
    def headers(self) -> list[str]:
        return [self._study_context.labels.format_column(name) for name in self._path_columns]

    @property
    def has_partial_members(self) -> bool:
        return bool((self._weights < 1 - 1e-9).any())

    @property
    def current_student_count(self) -> int:
        """The number of the study's current students who reach the node."""
        current_roster = get_scored_current_roster(self._study_context)
        return len(current_roster.classified_students.find_rows_in_node(self._node)) if current_roster else 0

    def to_frame(self) -> pd.DataFrame:
        """Return every member as a table to download."""
        computed_columns = (
            [(_("Part in this group (percent)"), (100 * self._weights).round(1))] if self.has_partial_members else []
        )
        columns = [self._study_context.result.settings.outcome, *self._path_columns]
        return build_student_table(
            self._study_context.labels, self.roster, self._row_indices, computed_columns, columns
        )


def _format_cell(cell: object) -> str:
    if pd.isna(cell):
        return MISSING_VALUE_TEXT
    return cell.date().isoformat() if isinstance(cell, pd.Timestamp) else format_parameter(cell)


class RankedStudentList:
    """The classified students who reach `node` and match `query`, by descending risk.

    Each student keeps their rank in the unfiltered roster.
    """

    def __init__(
        self, study_context: StudyContext, scored_roster: ScoredRoster, query: str = "", node: int = 0
    ) -> None:
        self.formatter = build_prediction_formatter(study_context, scored_roster.classified_students)
        self.roster = scored_roster.roster
        self.classified_students = scored_roster.classified_students
        is_match = self.roster.match_search(query)
        if node:
            is_match &= np.isin(np.arange(len(is_match)), self.classified_students.find_rows_in_node(node))
        self._rank_indices = np.flatnonzero(is_match[self.classified_students.rows_by_risk])
        self._reason_cache: dict[str, str] = {}

    def __len__(self) -> int:
        return len(self._rank_indices)

    def __getitem__(self, page_slice: slice) -> list[RankedStudent]:
        return [self._build_ranked_student(rank_index) for rank_index in self._rank_indices[page_slice].tolist()]

    @cached_property
    def summary_counts(self) -> dict[str, int]:
        """Counts over the unfiltered roster: its students, the predicted positives and the sum of the risks."""
        return {
            "student_count": len(self.classified_students.table),
            "at_risk_count": int((self.classified_students.predicted_classes == 0).sum()),
            "expected_positive_count": round(self.classified_students.probabilities[:, 0].sum()),
        }

    def to_frame(self) -> pd.DataFrame:
        """Return every listed student as a table to download."""
        row_indices = self.classified_students.rows_by_risk[self._rank_indices]
        classified_students = self.classified_students
        class_names = self.formatter.class_names
        is_weighted = classified_students.assignments.is_ambiguous[row_indices].any(axis=1)
        computed_columns = [
            (_("Order of risk"), self._rank_indices + 1),
            *(
                (_("Probability of “%(name)s” (percent)") % {"name": name}, (100 * probabilities).round(1))
                for name, probabilities in zip(
                    class_names, classified_students.probabilities[row_indices].T, strict=True
                )
            ),
            (
                _("Most likely outcome"),
                np.array(class_names, dtype=object)[classified_students.predicted_classes[row_indices]],
            ),
            (_("Reason"), [self._format_reason(row_index) for row_index in row_indices.tolist()]),
            (_("Weighted answer"), np.where(is_weighted, _("yes"), _("no"))),
        ]
        return build_student_table(
            self.formatter.labels, self.roster, row_indices, computed_columns, list(classified_students.table)
        )

    def _build_ranked_student(self, rank_index: int) -> RankedStudent:
        row_index = int(self.classified_students.rows_by_risk[rank_index])
        return RankedStudent(
            rank=rank_index + 1,
            row_index=row_index,
            identifiers=self.roster.format_identifiers(row_index),
            probabilities=self.classified_students.probabilities[row_index].tolist(),
            predicted_label=self.formatter.class_names[self.classified_students.predicted_classes[row_index]],
            reason=self._format_reason(row_index),
            is_weighted=bool(self.classified_students.assignments.is_ambiguous[row_index].any()),
        )

    def _format_reason(self, row_index: int) -> str:
        """Format the student's path and missing values. The text is cached, because many students share it."""
        reason = reason_for(self.classified_students, row_index)
        cache_key = repr((reason.conditions, reason.blank, reason.unseen))
        if cache_key not in self._reason_cache:
            missing_labels = format_list([self.formatter.labels.format_column(name) for name in reason.blank])
            missing_clauses = [_("blank: %(attributes)s") % {"attributes": missing_labels}] if missing_labels else []
            self._reason_cache[cache_key] = "; ".join(
                [*format_reason_clauses(self.formatter, reason), *missing_clauses]
            )
        return self._reason_cache[cache_key]


def build_mismatch_context(mismatch: SchemaMismatch, labels: LabelFormatter) -> dict[str, Any]:
    """Return the fields of `mismatch` for a template, with the study's columns and categories labelled."""
    return {
        "missing_columns": [labels.format_column(name) for name in mismatch.missing_columns],
        "extra_columns": mismatch.extra_columns,
        "unseen_categories": [
            (
                labels.format_column(column_values.column),
                [labels.format_value(column_values.column, value) for value in column_values.values],
            )
            for column_values in mismatch.unseen_categories
        ],
        "invalid_values": [
            (labels.format_column(column_values.column), column_values.values)
            for column_values in mismatch.invalid_values
        ],
    }


def build_student_table(
    labels: LabelFormatter,
    roster: Roster,
    row_indices: np.ndarray,
    computed_columns: Sequence[tuple[str, Any]],
    attributes: Sequence[str],
) -> pd.DataFrame:
    """Build a table of the roster's `row_indices`: identifiers, then `computed_columns`, then `attributes`.

    `computed_columns` are (header, cells) pairs. A roster without identifiers gets a column of row numbers.
    """
    table = roster.table.iloc[row_indices]
    identifier_columns = [translate_column(labels, table[name]) for name in roster.identifier_columns]
    if not identifier_columns:
        identifier_columns = [(_("Row"), roster.row_numbers[row_indices])]
    attribute_columns = [
        translate_column(labels, table[name]) for name in attributes if name not in roster.identifier_columns
    ]
    # Attribute headers take precedence in a name collision, so that the file can be edited and uploaded again.
    reserved_headers = [header for header, _cells in attribute_columns]
    columns: dict[str, Any] = {}
    for header, cells in [*identifier_columns, *computed_columns]:
        columns[make_unique_name(header, [*columns, *reserved_headers])] = cells
    for header, cells in attribute_columns:
        columns[make_unique_name(header, columns)] = cells
    return pd.DataFrame(columns)


def translate_column(labels: LabelFormatter, column: pd.Series) -> tuple[str, Any]:
    """Return the (header, cells) of `column`, with its name and categories replaced by their labels."""
    column_name = str(column.name)
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.map({value: labels.format_value(column_name, value) for value in column.cat.categories})
    return labels.format_column(column_name), column.array
