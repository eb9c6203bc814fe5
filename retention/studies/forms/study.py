"""The forms that start, edit and rerun a study."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django import forms
from django.db.models import TextChoices
from django.http import QueryDict
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from engine.core import ColumnKind
from engine.evaluation import MAX_FOLD_COUNT, Validation
from engine.learners import STUDY_LEARNERS
from engine.messages import InputError, build_message
from engine.studies import MAX_SEED, SearchSettings, Settings, find_outcome_error, is_cohort_header
from engine.tables import ColumnProfile, ExcludedColumn
from retention.core.forms import NumberField
from retention.core.labels import LabelFormatter
from retention.core.messages import format_message
from retention.datasets.models import Dataset
from retention.studies.models import Study
from retention.studies.presenters.names import (
    PRUNING_METHOD_NAMES,
    SEARCH_METHOD_NAMES,
    SEARCH_METRIC_NAMES,
    VALIDATION_METHOD_NAMES,
    get_study_learner_name,
)
from retention.studies.selectors import estimate_study_search_seconds, find_latest_dataset_id, load_study_context

# A column with more distinct values is not offered as the cohort column, unless it holds dates.
MAX_COHORT_COUNT = 100
# The estimator parameters that the form offers for each learner, with their initial values.
DEFAULT_LEARNER_OPTIONS: dict[str, dict[str, Any]] = {
    "readable": {"max_leaves": 30},
    "c45": {"pruning": "error-based", "confidence": 0.25, "min_leaf": 2},
}


class AttributeUsage(TextChoices):
    """How a study uses a column. A search includes KEEP in every subset and tries subsets of ITERATE."""

    KEEP = "keep", pgettext_lazy("attribute", "Keep")
    ITERATE = "iterate", pgettext_lazy("attribute", "Iterate")
    LEAVE_OUT = "leave-out", pgettext_lazy("attribute", "Leave out")


@dataclass(frozen=True)
class AttributeFormRow:
    """One column's radio group in the study form. `usage` is an `AttributeUsage` value.

    `exclusion_reason` says why the column is excluded by default (it is the cohort column or a suspected leak), and is
    empty otherwise.
    """

    column: str
    label: str
    field_name: str
    usage: str
    exclusion_reason: str
    is_cohort: bool


def build_attribute_rows(
    dataset: Dataset,
    initial_settings: Settings,
    suspected_leaks: Sequence[ExcludedColumn],
    form_data: Mapping[str, Any],
) -> list[AttributeFormRow]:
    """Build a row for each candidate attribute of `dataset`, those with an exclusion reason first.

    The rows are not Django fields, because a form may have 2,000 of them, which would render too slowly.
    """
    labels, origin = LabelFormatter(dataset.labels), dataset.origin
    reason_by_column = {
        leak.column: format_message(leak.reason) for leak in [*suspected_leaks, *dataset.suspected_leaks]
    }
    cohort_headers = (profile.name for profile in dataset.profiles if is_cohort_header(profile.name))
    cohort_column = initial_settings.cohort or next(cohort_headers, None)
    if cohort_column:
        reason_by_column[cohort_column] = format_message(build_message("studies.cohort_column"))
    reserved_columns = {origin.outcome_column, origin.cohort_column, origin.student_column} if origin else set()
    rows = []
    for profile in dataset.profiles:
        column = profile.name
        if profile.kind == ColumnKind.IDENTIFIER or column in reserved_columns:
            continue
        field_name = build_usage_field_name(column)
        usage = form_data.get(field_name, "")
        if usage not in AttributeUsage.values:
            usage = _get_initial_usage(column, initial_settings, column in reason_by_column)
        row = AttributeFormRow(
            column=column,
            label=labels.format_column(column),
            field_name=field_name,
            usage=usage,
            exclusion_reason=reason_by_column.get(column, ""),
            is_cohort=column == cohort_column,
        )
        rows.append(row)
    return sorted(rows, key=lambda row: not row.exclusion_reason)


def build_usage_field_name(column: str) -> str:
    """Build the HTML field name for the usage of `column`.

    It hashes the column's name instead of using its index, so it stays valid if the dataset changes before submission.
    """
    return f"use-{hashlib.sha256(column.encode()).hexdigest()[:12]}"


def _get_initial_usage(column: str, initial_settings: Settings, has_exclusion_reason: bool) -> str:
    if column in initial_settings.left_out or (has_exclusion_reason and column not in initial_settings.put_back):
        return AttributeUsage.LEAVE_OUT.value
    if initial_settings.search and column in initial_settings.search.keep:
        return AttributeUsage.KEEP.value
    return AttributeUsage.ITERATE.value


def _build_choice_field(label: Any, choices: dict[str, Any], help_text: Any = "") -> forms.ChoiceField:
    options = [(value, capfirst(name)) for value, name in choices.items()]
    return forms.ChoiceField(label=label, choices=options, required=False, help_text=help_text)


def _build_integer_field(label: Any, min_value: int, max_value: int, help_text: Any = "") -> forms.IntegerField:
    # A text input, because a browser cannot display its validation error for a number input inside a closed <details>.
    widget = forms.TextInput(attrs={"inputmode": "numeric", "autocomplete": "off"})
    return forms.IntegerField(
        label=label, required=False, help_text=help_text, widget=widget, min_value=min_value, max_value=max_value
    )


class StudyForm(forms.Form):
    """The settings of a new study. Only `outcome` is required; an empty field takes its initial value."""

    outcome = forms.ChoiceField(label=_("Outcome"), help_text=_("The column that says what became of each student."))

    name = forms.CharField(label=_("Name of the study"), max_length=200, required=False)
    learner = _build_choice_field(
        _("Learner"),
        {key: get_study_learner_name(key) for key in STUDY_LEARNERS},
        _("The classic learners give far larger trees."),
    )
    max_leaves = _build_integer_field(_("Most groups in the tree"), 2, 100)
    pruning = _build_choice_field(_("Pruning method"), PRUNING_METHOD_NAMES)
    confidence = NumberField(
        label=_("Confidence"),
        help_text=_("For error-based pruning: a lower value prunes more."),
        required=False,
        min_value=0.0001,
        max_value=0.5,
    )
    min_leaf = _build_integer_field(_("Fewest students in a branch"), 1, 100_000)

    validation = _build_choice_field(_("How students are held out"), VALIDATION_METHOD_NAMES)
    folds = _build_integer_field(_("Folds"), 2, MAX_FOLD_COUNT)
    test_percent = NumberField(label=_("Percentage held out"), required=False, min_value=5, max_value=90)
    repeats = _build_integer_field(_("Repeats"), 1, MAX_FOLD_COUNT)
    cohort = _build_choice_field(
        _("Cohort column"), {}, _("When each student entered. The tree is also scored on later cohorts.")
    )
    seed = _build_integer_field(
        _("Random seed"), 0, MAX_SEED, _("The same data, settings and seed give the same result.")
    )

    method = _build_choice_field(
        _("Search method"), SEARCH_METHOD_NAMES, _("Automatic tries every subset where that is quick.")
    )
    scoring = _build_choice_field(_("What the search improves"), SEARCH_METRIC_NAMES)
    recall_class = _build_choice_field(_("Class to find"), {})

    def __init__(
        self,
        data: QueryDict | None,
        dataset: Dataset,
        initial_settings: Settings,
        suspected_leaks: Sequence[ExcludedColumn] = (),
    ) -> None:
        """Initialize the form. `suspected_leaks` are the columns that an earlier study excluded as leaks."""
        super().__init__(data, initial=_build_initial_data(initial_settings))
        self.dataset, self.initial_settings = dataset, initial_settings
        self.profiles = {profile.name: profile for profile in dataset.profiles}
        self.attribute_rows = build_attribute_rows(dataset, initial_settings, suspected_leaks, data or {})
        self._set_column_choices(LabelFormatter(dataset.labels))

    def _set_column_choices(self, labels: LabelFormatter) -> None:
        origin = self.dataset.origin
        columns = [name for name, profile in self.profiles.items() if profile.kind != ColumnKind.IDENTIFIER]
        # In a derived table every other column is measured before the checkpoint, so it cannot be an outcome.
        outcome_columns = [origin.outcome_column] if origin and origin.outcome_column in columns else columns
        self._set_choices(
            "outcome", [(name, labels.format_column(name)) for name in outcome_columns], _("Choose a column")
        )
        cohort_columns = [
            name
            for name in columns
            if name == self.initial_settings.cohort or _is_cohort_candidate(self.profiles[name])
        ]
        self._set_choices(
            "cohort", [(name, labels.format_column(name)) for name in cohort_columns], _("Found by its name, if any")
        )
        outcome = self["outcome"].value()
        bars = self.profiles[outcome].bars if outcome in outcome_columns else []
        class_choices = [(bar.label, labels.format_value(outcome, bar.label)) for bar in bars]
        self._set_choices("recall_class", class_choices, _("The one of most concern"))

    def _set_choices(self, field_name: str, choices: list[Any], empty_label: Any) -> None:
        has_empty_choice = field_name != "outcome" or not self.initial["outcome"]
        self.fields[field_name].choices = [("", empty_label)] * has_empty_choice + choices  # type: ignore[attr-defined]

    @property
    def suspected_leak_rows(self) -> list[AttributeFormRow]:
        return [row for row in self.attribute_rows if row.exclusion_reason and not row.is_cohort]

    @property
    def has_advanced_errors(self) -> bool:
        """Whether a field inside the "Advanced" section has an error."""
        return bool(set(self.errors) - {"outcome", "__all__"})

    def clean_outcome(self) -> str:
        profile: ColumnProfile = self.profiles[self.cleaned_data["outcome"]]
        if error := find_outcome_error(
            profile.name, profile.kind, self.dataset.row_count - profile.missing_count, profile.distinct_count
        ):
            raise forms.ValidationError(format_message(error.message))
        return profile.name

    def full_clean(self) -> None:
        super().full_clean()
        # An invalid value in a field that the other choices hide must not invalidate the form.
        for name in self._find_unused_fields() if self.is_bound else ():
            self.errors.pop(name, None)
            self.cleaned_data.pop(name, None)

    def _find_unused_fields(self) -> set[str]:
        """Return the fields that do not apply to the selected learner, validation method and search metric."""
        learner = self._get_value_or_initial("learner")
        validation_method = self._get_value_or_initial("validation")
        unused_fields = {name for key, options in DEFAULT_LEARNER_OPTIONS.items() if key != learner for name in options}
        unused_fields |= {"test_percent"} if validation_method == "cross-validation" else {"folds"}
        unused_fields |= set() if validation_method == "repeated" else {"repeats"}
        return unused_fields | (set() if self._get_value_or_initial("scoring") == "recall" else {"recall_class"})

    def _get_value_or_initial(self, field_name: str) -> Any:
        value = getattr(self, "cleaned_data", {}).get(field_name)
        return self.initial[field_name] if value in (None, "") else value

    def build_settings(self, has_search: bool) -> Settings:
        """Build the study's settings from the validated form. Raise `InputError` if every attribute is excluded."""
        get_value, outcome = self._get_value_or_initial, self._get_value_or_initial("outcome")
        rows = [row for row in self.attribute_rows if row.column != outcome]
        included_rows = [row for row in rows if row.usage != AttributeUsage.LEAVE_OUT]
        if not included_rows:
            raise InputError("studies.no_attributes")
        required_columns = [row.column for row in included_rows if row.usage == AttributeUsage.KEEP]
        cohort, recall_class = (self[name].value() or None for name in ("cohort", "recall_class"))
        search = SearchSettings(get_value("method"), get_value("scoring"), required_columns, recall_class)
        return Settings(
            outcome=outcome,
            learner=get_value("learner"),
            options={name: get_value(name) for name in DEFAULT_LEARNER_OPTIONS.get(get_value("learner"), {})},
            left_out=[row.column for row in rows if row.usage == AttributeUsage.LEAVE_OUT],
            put_back=[
                row.column
                for row in included_rows
                if row.exclusion_reason or row.column in self.initial_settings.put_back
            ],
            validation=Validation(
                get_value("validation"), get_value("folds"), get_value("test_percent") / 100, get_value("repeats")
            ),
            search=search if has_search else None,
            seed=get_value("seed"),
            cohort=cohort,
        )

    def estimate_search_seconds(self) -> float:
        """Estimate the search's duration. Raise `InputError` if it is too long or every attribute is excluded."""
        settings = self.build_settings(has_search=True)
        attribute_count = sum(row.column not in (settings.outcome, *settings.left_out) for row in self.attribute_rows)
        return estimate_study_search_seconds(settings, self.dataset.row_count, attribute_count)


def _is_cohort_candidate(profile: ColumnProfile) -> bool:
    return profile.kind == ColumnKind.DATE or 2 <= profile.distinct_count <= MAX_COHORT_COUNT


def _build_initial_data(initial_settings: Settings) -> dict[str, Any]:
    search = initial_settings.search or SearchSettings()
    validation = initial_settings.validation
    return {
        **{name: value for options in DEFAULT_LEARNER_OPTIONS.values() for name, value in options.items()},
        **initial_settings.options,
        "outcome": initial_settings.outcome,
        "name": "",
        "learner": initial_settings.learner,
        "validation": validation.method,
        "folds": validation.folds,
        "test_percent": round(100 * validation.test_share, 6),
        "repeats": validation.repeats,
        "cohort": initial_settings.cohort,
        "seed": initial_settings.seed,
        "method": search.method,
        "scoring": search.scoring,
        "recall_class": search.recall_class,
    }


class StudyDetailsForm(forms.Form):
    """The editable fields of a study: its name, notes and sensitive columns."""

    name = forms.CharField(label=_("Name of the study"), max_length=200, required=False)
    notes = forms.CharField(
        label=_("Notes"),
        help_text=_("Every member sees them: name no student."),
        max_length=5000,
        required=False,
        widget=forms.Textarea(attrs={"rows": 4}),
    )
    sensitive = forms.MultipleChoiceField(
        label=_("Sensitive attributes"),
        help_text=_("When the tree uses one of these, its pages and its report say so, and offer a tree without it."),
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )

    def __init__(self, data: QueryDict | None, study: Study) -> None:
        super().__init__(data, initial={"name": str(study), "notes": study.notes, "sensitive": study.sensitive_columns})
        labels = LabelFormatter(study.recipe.labels)
        attribute_names = (
            [attribute.name for attribute in load_study_context(study).result.attributes] if study.is_finished else []
        )
        choices = [
            (name, labels.format_column(name)) for name in dict.fromkeys([*attribute_names, *study.sensitive_columns])
        ]
        if choices:
            self.fields["sensitive"].choices = choices  # type: ignore[attr-defined]
        else:
            del self.fields["sensitive"]

    def get_changes(self) -> dict[str, Any]:
        """Return the changed values by model field name.

        An unchanged name is omitted, so that the study keeps its title, which is translated for each reader.
        """
        model_field_names = {"sensitive": "sensitive_columns"}
        return {model_field_names.get(name, name): self.cleaned_data[name] for name in self.changed_data}


class StudyRerunForm(forms.Form):
    """The choice of one of the programme's ready datasets, initially the latest version of the study's own."""

    dataset = forms.ModelChoiceField(Dataset.objects.none(), label=_("Dataset"), empty_label=None)

    def __init__(self, data: QueryDict | None, study: Study) -> None:
        super().__init__(data)
        ready_datasets = study.programme.datasets.filter(is_ready=True).order_by("-created_at")
        self.fields["dataset"].queryset = ready_datasets  # type: ignore[attr-defined]
        self.fields["dataset"].initial = find_latest_dataset_id(study)
