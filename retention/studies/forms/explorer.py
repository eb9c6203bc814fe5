"""The forms of the tree explorer: its query string, and the values of one student to classify."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
from django import forms
from django.utils.translation import gettext as _

from engine.core import ColumnKind
from engine.tables import ColumnSpec, find_source_columns, normalize_text
from retention.core.formatting import format_number
from retention.core.forms import NumberField
from retention.studies.classification import get_input_schema
from retention.studies.context import StudyContext
from retention.studies.selectors import get_visible_tree

# With fewer values, the deciles in a field's hint could disclose an individual student's value.
_MIN_VALUES_FOR_RANGE_HINT = 100


class ExplorerQueryForm(forms.Form):
    """The explorer's query string.

    `node` is the selected node, `colour` the index of the class that tints the nodes, and `open` the expanded nodes,
    separated by dots. `action` applies to `node`.
    """

    node = forms.IntegerField(required=False, min_value=0)
    colour = forms.IntegerField(required=False, min_value=0)
    open = forms.RegexField(r"^[0-9]{1,9}(\.[0-9]{1,9})*$", required=False, max_length=4000)
    action = forms.ChoiceField(required=False, choices=[("expand", ""), ("collapse", "")])

    def clean_open(self) -> list[int] | None:
        """Return the expanded nodes, or None if the parameter is absent, which requests the initial expansion."""
        return [int(node) for node in self.cleaned_data["open"].split(".") if node] if "open" in self.data else None


def parse_explorer_query(query: Mapping[str, Any]) -> dict[str, Any]:
    """Return the valid parameters of `query`. Invalid ones are dropped, so that a mistyped link still works."""
    form = ExplorerQueryForm(query)
    form.is_valid()
    return form.cleaned_data


@dataclass(frozen=True)
class StudentFormField:
    """A bound field with its (value, label) `options`, which are empty unless the column is categorical."""

    field: forms.BoundField
    options: list[tuple[str, str]]


class StudentForm(forms.Form):
    """One optional field for each column that the model requires.

    Fields are named by column index (`q0`, `q1`...), because a header can contain any text.
    """

    def __init__(self, study_context: StudyContext, suppress_small_groups: bool, data: Any = None) -> None:
        super().__init__(data)
        self._study_context = study_context
        self._column_spec_by_field = {
            f"q{column_index}": column_spec
            for column_index, column_spec in enumerate(get_input_schema(study_context).required_columns)
        }
        if suppress_small_groups:
            # Omit identifier fields: through a lookup step, the path would disclose that student's record.
            used_attributes = get_visible_tree(study_context, suppress_small_groups).tree.used_features
            source_names = find_source_columns(
                study_context.result.model.steps, [attribute.name for attribute in used_attributes]
            )
            self._column_spec_by_field = {
                field_name: column_spec
                for field_name, column_spec in self._column_spec_by_field.items()
                if column_spec.name in source_names and column_spec.kind != ColumnKind.IDENTIFIER
            }
        for field_name, column_spec in self._column_spec_by_field.items():
            self.fields[field_name] = self._build_field(column_spec)

    def bind_record(self, record: Mapping[str, Any]) -> None:
        """Bind the form to `record`, a mapping from column name to value, as if the user had typed the values."""
        cells = {
            field_name: record.get(column_spec.name) for field_name, column_spec in self._column_spec_by_field.items()
        }
        self.data = {
            field_name: self._format_input_value(field_name, cell)
            for field_name, cell in cells.items()
            if not pd.isna(cell)
        }
        self.is_bound = True

    @property
    def is_blank(self) -> bool:
        return all(value in (None, "") for value in self.cleaned_data.values())

    def to_student_frame(self) -> pd.DataFrame:
        """Return the cleaned data as a one-row frame with every required column."""
        cells = {
            column_spec.name: _convert_to_cell(column_spec, self.cleaned_data.get(field_name))
            for field_name, column_spec in self._column_spec_by_field.items()
        }
        # With `suppress_small_groups`, the form may lack some or all of the required columns.
        missing_cells = {
            column_spec.name: _convert_to_cell(column_spec, None)
            for column_spec in get_input_schema(self._study_context).required_columns
        }
        return pd.DataFrame(missing_cells | cells, index=[0])

    def list_fields_with_options(self) -> list[StudentFormField]:
        return [
            StudentFormField(self[field_name], self._build_category_options(column_spec, self[field_name].value()))
            for field_name, column_spec in self._column_spec_by_field.items()
        ]

    def _build_field(self, column_spec: ColumnSpec) -> forms.Field:
        label = self._study_context.labels.format_column(column_spec.name)
        if column_spec.kind == ColumnKind.NUMBER:
            return NumberField(label=label, required=False, help_text=self._format_range_hint(column_spec.name))
        if column_spec.kind == ColumnKind.DATE:
            return forms.DateField(label=label, required=False, widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))
        # Not a ChoiceField, because a student's record may hold a category that the study never saw.
        return forms.CharField(label=label, required=False, strip=False, max_length=10_000)

    def _format_input_value(self, field_name: str, cell: Any) -> str:
        if isinstance(cell, pd.Timestamp):
            return cell.date().isoformat()
        return str(self.fields[field_name].prepare_value(cell))

    def _build_category_options(self, column_spec: ColumnSpec, submitted_value: str | None) -> list[tuple[str, str]]:
        """Return the (value, label) pairs of a categorical column, plus `submitted_value` if it is unseen."""
        if column_spec.kind != ColumnKind.CATEGORY:
            return []
        labels = self._study_context.labels
        values = labels.sort_values(column_spec.name, sorted(column_spec.categories, key=normalize_text))
        options = [(value, labels.format_value(column_spec.name, value)) for value in values]
        if submitted_value and submitted_value not in column_spec.categories:
            value_label = labels.format_value(column_spec.name, submitted_value)
            options.append((submitted_value, _("%(value)s (new)") % {"value": value_label}))
        return options

    def _format_range_hint(self, name: str) -> str:
        """Format the 10th to 90th percentile of column `name`, or return "" if they are equal or suppressed."""

        def compute_deciles() -> list[float]:
            column = self._study_context.finished_study.table[name].dropna()
            return column.quantile([0.1, 0.9], "nearest").tolist() if len(column) >= _MIN_VALUES_FOR_RANGE_HINT else []

        # One cache entry for all columns, so that a wide form does not evict the other entries.
        range_by_column = self._study_context.cache.get_or_compute("explorer.ranges", dict[str, list[float]])
        if name not in range_by_column:
            range_by_column[name] = compute_deciles()
        if len(set(range_by_column[name])) < 2:
            return ""
        low, high = (format_number(round(value, 2)) for value in range_by_column[name])
        return _("Usually from %(low)s to %(high)s") % {"low": low, "high": high}


def _convert_to_cell(column_spec: ColumnSpec, value: Any) -> Any:
    if column_spec.kind == ColumnKind.NUMBER:
        return float("nan") if value is None else value
    if column_spec.kind == ColumnKind.DATE:
        return value.isoformat() if value else None
    return value or None
