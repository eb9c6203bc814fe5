"""Build the previews, step descriptions, charts and downloadable files of a dataset."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import pandas as pd
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from engine.core import ColumnKind
from engine.messages import Message, ProgressCallback, discard_progress
from engine.tables import (
    Age,
    Bin,
    ColumnProfile,
    ColumnReport,
    Drop,
    Fill,
    Filter,
    GroupRare,
    HistogramBar,
    Lookup,
    PreparationStep,
    Regroup,
    StepEffect,
    list_step_outputs,
    make_unique_name,
    normalize_text,
    to_excel_tsv,
    to_xlsx,
)
from retention.core import colours
from retention.core.charts import ChartSpec
from retention.core.formatting import format_number, format_percent, is_spanish
from retention.core.labels import LabelFormatter
from retention.core.messages import format_list
from retention.datasets.messages import COLUMN_KIND_LABELS
from retention.datasets.models import Dataset, Upload
from retention.datasets.selectors import list_upload_column_reports, load_prepared_table

_MAX_LISTED_CATEGORY_COUNT = 3


@dataclass
class ColumnPreview:
    """One column of a dataset's source table, as listed on the preview page.

    `report` is None for a derived dataset. `is_unmerged` is True if the user disabled the merging of variant
    spellings, and `leak_reason` is set if the column is suspected of leaking the outcome.
    """

    column_index: int
    profile: ColumnProfile
    row_count: int
    labels: LabelFormatter
    report: ColumnReport | None
    is_unmerged: bool
    leak_reason: Message | None

    @property
    def name(self) -> str:
        return self.labels.format_column(self.profile.name)

    @property
    def kind_label(self) -> str:
        return str(COLUMN_KIND_LABELS[self.profile.kind])

    @property
    def missing_fraction(self) -> float:
        return self.profile.missing_count / max(self.row_count, 1)

    def format_cell(self, cell: float | str | None) -> str:
        if self.profile.kind == ColumnKind.DATE and isinstance(cell, str):
            # Show the month by name, so that the user notices a swapped day and month.
            return date_format(date.fromisoformat(cell), "j M Y")
        return format_cell_value(cell, self.profile.name, self.labels)

    @property
    def needs_review(self) -> bool:
        """Whether the column has suspected leakage, invalid cells, outliers, variant spellings or unknown codes."""
        if self.leak_reason:
            return True
        if (report := self.report) is None:
            return False
        return any((report.invalid_examples, report.outlier_examples, report.spelling_merges, report.unlabelled_codes))

    @cached_property
    def bars(self) -> list[tuple[HistogramBar, int]]:
        """Each histogram bar with its height from 0 to 100. A non-empty bar is at least 3 high."""
        max_count = max((bar.count for bar in self.profile.bars), default=1)
        heights = [max(round(100 * bar.count / max_count), 3 * bool(bar.count)) for bar in self.profile.bars]
        return list(zip(format_bar_labels(self.profile, self.labels), heights, strict=True))

    @property
    def summary(self) -> str:
        """One line of text: the range and median, or the most frequent categories."""
        profile = self.profile
        if profile.kind == ColumnKind.IDENTIFIER:
            return _("Never used by studies or shown in reports.")
        if not profile.bars:
            return ""
        if profile.kind != ColumnKind.CATEGORY:
            statistics = {"low": profile.minimum, "middle": profile.median, "high": profile.maximum}
            return _("From %(low)s to %(high)s; median %(middle)s") % {
                name: self.format_cell(value) for name, value in statistics.items()
            }
        top_bars = sorted((bar for bar, _height in self.bars), key=lambda bar: -bar.count)[:_MAX_LISTED_CATEGORY_COUNT]
        parts = [f"{bar.label} ({format_percent(bar.count / self.row_count)})" for bar in top_bars]
        if profile.distinct_count > len(parts):
            parts.append(_("%(count)s more") % {"count": format_number(profile.distinct_count - len(parts))})
        return " · ".join(parts)


def build_column_previews(dataset: Dataset, uploads: Iterable[Upload]) -> list[ColumnPreview]:
    """Return a preview of each source column of `dataset`, with the column reports of `uploads`."""
    source_summary, labels = dataset.description.source, LabelFormatter(dataset.labels)
    leak_reasons = {leak.column: leak.reason for leak in dataset.suspected_leaks}
    reports: dict[str, ColumnReport] = {}
    unmerged_columns: set[str] = set()
    for upload, column_reports in reversed(list_upload_column_reports(dataset, uploads)):
        unmerged_headers = set(upload.options.unmerged)
        reports |= column_reports
        unmerged_columns |= {name for name, column in column_reports.items() if column.name in unmerged_headers}
    return [
        ColumnPreview(
            column_index,
            profile,
            source_summary.row_count,
            labels,
            reports.get(profile.name),
            profile.name in unmerged_columns,
            leak_reasons.get(profile.name),
        )
        for column_index, profile in enumerate(source_summary.profiles)
    ]


def filter_column_previews(previews: list[ColumnPreview], search_text: str, kind_filter: str) -> list[ColumnPreview]:
    """Return the previews whose name contains `search_text` and that pass `kind_filter`.

    `kind_filter` is a `ColumnKind` value, "look" for the columns that need review, or "" for all columns.
    """
    normalized_text = normalize_text(search_text)
    return [
        preview
        for preview in previews
        if (kind_filter in ("", preview.profile.kind) or (kind_filter == "look" and preview.needs_review))
        and normalized_text in normalize_text(preview.name)
    ]


def format_bar_labels(profile: ColumnProfile, labels: LabelFormatter) -> list[HistogramBar]:
    """Return the histogram bars of `profile` with their labels in the active language."""
    if profile.kind == ColumnKind.CATEGORY:
        return [HistogramBar(labels.format_value(profile.name, bar.label), bar.count) for bar in profile.bars]
    return [HistogramBar(bar.label.replace(".", ",") if is_spanish() else bar.label, bar.count) for bar in profile.bars]


def format_cell_value(cell: float | str | None, column: str, labels: LabelFormatter) -> str:
    """Format a `cell` of `column` for display. A missing value gives ""."""
    if isinstance(cell, str):
        return labels.format_value(column, cell)
    return "" if cell is None else format_number(cell)


def describe_preparation_step(step: PreparationStep, labels: LabelFormatter) -> str:
    """Return a one-line description of `step` in the active language."""
    if isinstance(step, Drop):
        return _("Drop %(columns)s") % {"columns": format_list([labels.format_column(name) for name in step.columns])}
    template, params = _get_step_template_and_params(step, labels)
    return template % {"column": labels.format_column(step.column), **params}


def _get_step_template_and_params(step: PreparationStep, labels: LabelFormatter) -> tuple[str, dict[str, object]]:
    """Return the translated template for a single-column `step`, and its parameters except `column`."""
    match step:
        case Lookup():
            params: dict[str, object] = {"added": format_list(list_step_outputs(step)), "file": step.file_name}
            return _("Add %(added)s from %(file)s, by “%(column)s”"), params
        case Age(at_column=str(reference_column)):
            params = {"name": step.name, "at": labels.format_column(reference_column)}
            return _("Add “%(name)s”: the years from “%(column)s” to “%(at)s”"), params
        case Age():
            params = {"name": step.name, "at": step.at_date}
            return _("Add “%(name)s”: the years from “%(column)s” to %(at)s"), params
        case Bin(method="given"):
            return _("Cut “%(column)s” at %(cuts)s"), {"cuts": "; ".join(map(format_number, step.cuts))}
        case Bin(method="width"):
            return _("Cut “%(column)s” into %(count)s ranges of equal width"), {"count": step.count}
        case Bin():
            return _("Cut “%(column)s” into %(count)s ranges with about as many students each"), {"count": step.count}
        case Regroup(renamings=[]):
            return _("Treat the numbers of “%(column)s” as categories"), {}
        case Regroup():
            pairs = [
                [labels.format_value(step.column, name) for name in (renaming.old, renaming.new)]
                for renaming in step.renamings
            ]
            return _("In “%(column)s”, rename %(pairs)s"), {"pairs": format_list([" → ".join(pair) for pair in pairs])}
        case GroupRare():
            params = {"fewest": step.min_row_count, "label": step.label}
            return _("In “%(column)s”, group the categories with under %(fewest)s students as “%(label)s”"), params
        case Fill(typical=True):
            return _("Fill the empty cells of “%(column)s” with its typical value"), {}
        case Fill():
            params = {"value": format_cell_value(step.value, step.column, labels)}
            return _("Fill the empty cells of “%(column)s” with %(value)s"), params
    assert isinstance(step, Filter)
    low, high, *selected_values = (
        format_cell_value(value, step.column, labels) for value in (step.low, step.high, *step.values)
    )
    return _get_filter_template(step), {"low": low, "high": high, "values": format_list(selected_values)}


def _get_filter_template(step: Filter) -> str:
    match step:
        case Filter(test="among"):
            return _("Keep the rows whose “%(column)s” is among: %(values)s")
        case Filter(test="not_among"):
            return _("Drop the rows whose “%(column)s” is among: %(values)s")
        case Filter(test="filled"):
            return _("Drop the rows whose “%(column)s” is empty")
        case Filter(low=None):
            return _("Keep the rows whose “%(column)s” is at most %(high)s")
        case Filter(high=None):
            return _("Keep the rows whose “%(column)s” is at least %(low)s")
    return _("Keep the rows whose “%(column)s” is from %(low)s to %(high)s")


def build_step_effect_charts(effect: StepEffect, labels: LabelFormatter) -> tuple[ChartSpec, ChartSpec]:
    """Return bar charts of the data before and after a step, with a shared scale.

    They show the column's distribution, or the number of columns if `effect` lacks either profile.
    """
    if effect.profile_before and effect.profile_after:
        bars_before = build_profile_bars(effect.profile_before, effect.shape_before[0], labels)
        bars_after = build_profile_bars(effect.profile_after, effect.shape_after[0], labels)
        axis_title = _("Rows")
        if effect.profile_before.kind == effect.profile_after.kind == ColumnKind.CATEGORY:
            indices_by_label = {
                bar.label: index for index, bar in enumerate(bars_before[: len(effect.profile_before.bars)])
            }
            bars_after.sort(key=lambda bar: indices_by_label.get(bar.label, len(indices_by_label)))
    else:
        bars_before, bars_after = (
            [HistogramBar(_("Columns"), shape[1])] for shape in (effect.shape_before, effect.shape_after)
        )
        axis_title = ""
    max_count = max(bar.count for bar in [HistogramBar("", 1), *bars_before, *bars_after])
    chart_before = build_count_bar_chart(bars_before, axis_title, colours.MUTED_TEXT_COLOUR, max_count)
    chart_after = build_count_bar_chart(bars_after, axis_title, colours.ACCENT_COLOUR, max_count)
    return chart_before, chart_after


def build_profile_bars(profile: ColumnProfile, row_count: int, labels: LabelFormatter) -> list[HistogramBar]:
    """Return the bars of `profile`, plus bars for other and missing values, so that they sum to `row_count`."""
    bars = format_bar_labels(profile, labels)
    remainder_bar = HistogramBar(
        _("(filled)") if profile.kind == ColumnKind.IDENTIFIER else _("(all others)"),
        row_count - profile.missing_count - sum(bar.count for bar in bars),
    )
    return bars + [bar for bar in (remainder_bar, HistogramBar(_("(empty)"), profile.missing_count)) if bar.count]


def build_count_bar_chart(
    bars: list[HistogramBar], axis_title: str, colour: str = colours.ACCENT_COLOUR, max_count: int | None = None
) -> ChartSpec:
    """Return a horizontal bar chart. `max_count` fixes the upper limit of the count axis."""
    return {
        "width": "container",
        "height": {"step": 20},
        "data": {"values": [{"label": bar.label, "count": bar.count} for bar in bars]},
        "mark": {"type": "bar", "color": colour},
        "encoding": {
            "y": {"field": "label", "type": "nominal", "sort": None, "title": None, "axis": {"labelLimit": 150}},
            "x": {
                "field": "count",
                "type": "quantitative",
                "title": axis_title,
                "axis": {"tickMinStep": 1, "tickCount": 5},
                "scale": {"domain": [0, max_count]} if max_count else {},
            },
            "tooltip": {"field": "count", "type": "quantitative"},
        },
    }


def render_table_file(frame: pd.DataFrame, extension: str, progress: ProgressCallback = discard_progress) -> bytes:
    """Return `frame` as an xlsx file if `extension` is "xlsx", otherwise as TSV.

    The TSV uses the active language's decimal mark, so that the user's spreadsheet parses its numbers.
    """
    if extension == "xlsx":
        return to_xlsx(frame, _("Data"), progress)
    return to_excel_tsv(frame, "," if is_spanish() else ".")


def render_dataset_file(dataset: Dataset, extension: str, progress: ProgressCallback = discard_progress) -> bytes:
    """Return the prepared table of `dataset` as a file, with column and category labels in the active language."""
    frame, labels = load_prepared_table(dataset), LabelFormatter(dataset.labels)
    for label in dataset.labels:
        if (column := label.column) in frame:
            if label.values and isinstance(frame[column].dtype, pd.CategoricalDtype):
                categories = frame[column].cat.categories
                frame[column] = frame[column].map({value: labels.format_value(column, value) for value in categories})
            header = make_unique_name(labels.format_column(column), frame.columns.drop(column))
            frame = frame.rename(columns={column: header})
    return render_table_file(frame, extension, progress)
