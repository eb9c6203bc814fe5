"""The read-only view of a finished study that pages, PDFs and the command line share. It needs no database."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

import pandas as pd
from django.utils import timezone
from django.utils.text import Truncator

from engine.findings import Findings, gather_findings
from engine.studies import ExcludedRows, FinishedStudy, StudyRecipe, StudyResult, TableOrigin
from engine.tables import find_source_columns
from retention.core.caching import BoundedCache
from retention.core.colours import get_class_colours
from retention.core.labels import LabelFormatter


@dataclass(frozen=True, eq=False)
class StudyContext:
    """A finished study's aggregates, with lazy loaders for its student rows and findings.

    The `load_` callables run only when the corresponding property is read. `load_current_students` is None if the
    dataset had no current students. `cache` holds derived values and is shared by all contexts of one stored study, so
    it must hold nothing that depends on the active language or on an editable field.
    """

    name: str
    result: StudyResult
    recipe: StudyRecipe
    load_finished_study: Callable[[], FinishedStudy]
    load_current_students: Callable[[], pd.DataFrame] | None = None
    load_findings: Callable[[], Findings] | None = None
    sensitive_columns: list[str] = field(default_factory=list)
    programme_name: str = ""
    is_simulated: bool = False
    created_at: datetime = field(default_factory=timezone.now)
    cache: BoundedCache = field(default_factory=BoundedCache)

    @cached_property
    def labels(self) -> LabelFormatter:
        return LabelFormatter(self.recipe.labels)

    @property
    def origin(self) -> TableOrigin:
        return self.recipe.origin

    @property
    def outcome_label(self) -> str:
        return self.labels.format_column(self.result.settings.outcome)

    @property
    def class_names(self) -> list[str]:
        """The display name of each class, with the positive class first."""
        return format_class_names(self.labels, self.result.settings.outcome, self.result.classes)

    @property
    def class_colours(self) -> list[str]:
        return get_class_colours(self.result.classes)

    @property
    def excluded_rows(self) -> list[ExcludedRows]:
        """The rows excluded while deriving the table, followed by those that the study excluded."""
        return [*self.origin.excluded_rows, *self.result.excluded_rows]

    @property
    def used_sensitive_columns(self) -> list[str]:
        """The sensitive columns that the tree splits on, directly or through a preparation step."""
        return self.find_sensitive_sources([attribute.name for attribute in self.result.model.tree.used_features])

    def find_sensitive_sources(self, attributes: list[str]) -> list[str]:
        """Return the sensitive columns that are in `attributes` or from which a step derives one of `attributes`."""
        source_names = {*attributes, *find_source_columns(self.recipe.steps, attributes)}
        return [name for name in self.sensitive_columns if name in source_names]

    @property
    def finished_study(self) -> FinishedStudy:
        return self.load_finished_study()

    @property
    def current_students(self) -> pd.DataFrame | None:
        return self.load_current_students() if self.load_current_students else None

    @property
    def findings(self) -> Findings:
        """The findings that the study's job stored or, without `load_findings`, findings computed on first access."""
        return self.cache.get_or_compute("findings", self.load_findings or self._compute_findings)

    def _compute_findings(self) -> Findings:
        return gather_findings(self.finished_study)


def format_class_names(labels: LabelFormatter, outcome: str, classes: Sequence[str]) -> list[str]:
    """Format the display name of each of `classes`.

    Names such as 0 and 1, or yes and no, are meaningless alone, so they are prefixed with the label of `outcome`.
    """
    names = [labels.format_value(outcome, name) for name in classes]
    if all(len(name) <= 3 or name.lower() in ("true", "false") for name in names):
        return [f"{Truncator(labels.format_column(outcome)).chars(40)}: {name}" for name in names]
    return names
