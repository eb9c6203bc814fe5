"""One form per kind of preparation step."""

import re
from functools import cached_property
from typing import Any, ClassVar

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from engine.core import ColumnKind
from engine.messages import InputError
from engine.tables import (
    MAX_LOOKUP_BYTES,
    Age,
    Bin,
    CategoryRenaming,
    ColumnProfile,
    Drop,
    Fill,
    Filter,
    GroupRare,
    HistogramBar,
    PreparationStep,
    ReadOptions,
    Regroup,
    build_category_bars,
    build_lookup_step,
    check_file_size,
    fit_and_apply_step,
    make_unique_name,
    read_raw_table,
    to_spelling_key,
)
from retention.core.formatting import format_number, is_spanish
from retention.core.forms import NumberField
from retention.core.labels import LabelFormatter
from retention.core.messages import format_message
from retention.datasets.forms.uploads import TableFileField, build_decimal_mark_field
from retention.datasets.models import Dataset
from retention.datasets.selectors import load_prepared_column

MAX_CATEGORY_CHOICE_COUNT = 500


def _build_date_field(label: Any) -> forms.DateField:
    widget = forms.DateInput({"type": "date"}, "%Y-%m-%d")
    return forms.DateField(label=label, required=False, widget=widget, input_formats=["%Y-%m-%d", "%d/%m/%Y"])


class StepForm(forms.Form):
    """Base class of the forms that build a preparation step. After successful validation, `step` holds it.

    The user selects the column before the form is shown, and `profile` describes it. `supported_kinds` lists the
    column kinds that the step accepts. If it is empty, the step takes no such column and `profile` is None.
    """

    title: ClassVar[Any]
    purpose: ClassVar[Any]
    supported_kinds: ClassVar[set[ColumnKind]]

    def __init__(self, data: Any, files: Any, dataset: Dataset, profile: ColumnProfile | None) -> None:
        super().__init__(data, files)
        self.dataset, self.labels = dataset, LabelFormatter(dataset.labels)
        self.column = profile.name if profile else ""
        self.column_kind = profile.kind if profile else None
        self.configure_fields()

    def configure_fields(self) -> None:
        """Adapt the fields to the dataset and the selected column. Subclasses may override this."""

    def build_step(self, cleaned_data: dict[str, Any]) -> PreparationStep:
        """Return the step described by `cleaned_data`, or raise `ValidationError` or `InputError`."""
        raise NotImplementedError

    def clean(self) -> None:
        if not self.errors:
            try:
                self.step = self.build_step(self.cleaned_data)
            except InputError as error:
                raise ValidationError(format_message(error.message)) from error

    @cached_property
    def category_bars(self) -> list[HistogramBar]:
        """The categories of the selected column with their row counts, up to `MAX_CATEGORY_CHOICE_COUNT`."""
        table = load_prepared_column(self.dataset, self.column)
        return build_category_bars(table[self.column], MAX_CATEGORY_CHOICE_COUNT)

    def format_category_choice(self, bar: HistogramBar) -> str:
        return f"{self.labels.format_value(self.column, bar.label)} ({format_number(bar.count)})"


class LookupStepForm(StepForm):
    title = _("Join a lookup table")
    purpose = _("Add what another table says about each value, such as a district's development index.")
    supported_kinds = set(ColumnKind) - {ColumnKind.DATE}

    file = TableFileField(
        label=_("The lookup table"), help_text=_("One row for each value of the column, with the columns to add.")
    )
    sheet = forms.CharField(label=_("Sheet"), required=False, help_text=_("Only for a workbook with several sheets."))
    decimal = build_decimal_mark_field()

    def build_step(self, cleaned_data: dict[str, Any]) -> PreparationStep:
        check_file_size(cleaned_data["file"].size, MAX_LOOKUP_BYTES)
        options = ReadOptions(sheet=cleaned_data["sheet"] or None, decimal=cleaned_data["decimal"] or None)
        cells = read_raw_table(cleaned_data["file"].read(), options)
        table = load_prepared_column(self.dataset, self.column)
        existing_columns = [profile.name for profile in self.dataset.profiles]
        return build_lookup_step(table, self.column, cells, cleaned_data["file"].name, options, existing_columns)


class AgeStepForm(StepForm):
    title = _("Turn a date into an age")
    purpose = _("Add the age in whole years, from a date of birth.")
    supported_kinds = {ColumnKind.DATE}

    at_column = forms.ChoiceField(
        label=_("Age at the date, year or term in"),
        required=False,
        help_text=_("Usually the date or year of entry. A year or a term counts from its 1 January."),
    )
    at_date = _build_date_field(_("Or age on one date for everyone"))
    name = forms.CharField(label=_("Name of the new column"), max_length=100, initial=_("Age"))

    def configure_fields(self) -> None:
        reference_columns = [
            profile.name
            for profile in self.dataset.profiles
            if profile.name != self.column and _contains_years(profile)
        ]
        self.fields["at_column"].choices = [  # type: ignore[attr-defined]
            ("", "—"),
            *((name, self.labels.format_column(name)) for name in reference_columns),
        ]

    def build_step(self, cleaned_data: dict[str, Any]) -> PreparationStep:
        if bool(cleaned_data["at_column"]) == bool(cleaned_data["at_date"]):
            raise ValidationError(gettext("Choose either a column or a date."))
        name = make_unique_name(cleaned_data["name"], [profile.name for profile in self.dataset.profiles])
        at_date = cleaned_data["at_date"].isoformat() if cleaned_data["at_date"] else None
        return Age(self.column, name, cleaned_data["at_column"] or None, at_date)


def _contains_years(profile: ColumnProfile) -> bool:
    """Return True if the column appears to hold dates, years, or terms such as 20151 or "2015-1"."""
    if profile.kind == ColumnKind.NUMBER:
        return bool(re.fullmatch(r"(19|20)\d{2,4}\.\d", str(profile.median)))
    return profile.kind == ColumnKind.DATE or any(re.search(r"(19|20)\d\d", bar.label) for bar in profile.bars)


class BinStepForm(StepForm):
    title = _("Cut a number into ranges")
    purpose = _("Turn a number into categories, such as age groups.")
    supported_kinds = {ColumnKind.NUMBER}

    method = forms.ChoiceField(
        label=_("Kind of ranges"),
        initial="frequency",
        widget=forms.RadioSelect,
        choices=[("frequency", _("With about as many students each")), ("width", _("Of equal width"))],
    )
    count = forms.IntegerField(label=_("How many ranges"), initial=4, min_value=2, max_value=20)
    cuts = forms.CharField(
        label=_("Or your own cut points"),
        required=False,
        help_text=_("With semicolons between them, such as 6; 7,5; 9. A cut point belongs to the range above it."),
    )

    def clean_cuts(self) -> list[float]:
        cut_texts = re.split(r"\s*;\s*|,?\s+", self.cleaned_data["cuts"])
        return sorted({NumberField().clean(text) for text in cut_texts if text})

    def build_step(self, cleaned_data: dict[str, Any]) -> PreparationStep:
        method: Any = "given" if cleaned_data["cuts"] else cleaned_data["method"]
        return Bin(self.column, method, cleaned_data["count"], cleaned_data["cuts"], "," if is_spanish() else ".")


class RegroupStepForm(StepForm):
    title = _("Rename or regroup categories")
    purpose = _("Give categories new names. Those that get the same name become one. Also for numbers that are codes.")
    supported_kinds = {ColumnKind.CATEGORY, ColumnKind.NUMBER}

    def configure_fields(self) -> None:
        for index, bar in enumerate(self.category_bars):
            widget = forms.TextInput({"placeholder": _("Unchanged")})
            self.fields[f"name_{index}"] = forms.CharField(
                label=self.format_category_choice(bar), required=False, max_length=200, widget=widget
            )

    def build_step(self, cleaned_data: dict[str, Any]) -> PreparationStep:
        new_names = {bar.label: cleaned_data[f"name_{index}"] for index, bar in enumerate(self.category_bars)}
        # A new name that matches an unchanged category's displayed label, ignoring case, maps to that category.
        names_by_spelling = {
            to_spelling_key(self.labels.format_value(self.column, old_name)): old_name
            for old_name, new_name in new_names.items()
            if not new_name
        }
        renamings = [
            CategoryRenaming(old_name, names_by_spelling.setdefault(to_spelling_key(new_name), new_name))
            for old_name, new_name in new_names.items()
            if new_name
        ]
        if not renamings and self.column_kind == ColumnKind.CATEGORY:
            raise ValidationError(gettext("Write a new name for at least one category."))
        return Regroup(self.column, renamings)


class GroupRareStepForm(StepForm):
    title = _("Group rare categories")
    purpose = _("Put the categories that have few students under one name.")
    supported_kinds = {ColumnKind.CATEGORY}

    fewest = forms.IntegerField(label=_("Rare means fewer students than"), initial=10, min_value=2, max_value=10**7)
    label = forms.CharField(label=_("Name of the group"), initial=_("Others"), max_length=200)

    def build_step(self, cleaned_data: dict[str, Any]) -> PreparationStep:
        return GroupRare(self.column, cleaned_data["label"], cleaned_data["fewest"])


class MissingValuesStepForm(StepForm):
    title = _("Treat empty cells")
    purpose = _("Fill them or drop their rows. You can also just keep them: the trees work with empty cells.")
    supported_kinds = set(ColumnKind)

    treatment = forms.ChoiceField(label=_("What to do"), widget=forms.RadioSelect)

    def configure_fields(self) -> None:
        choices = [("drop", _("Drop the rows in which it is empty"))]
        if self.column_kind in (ColumnKind.NUMBER, ColumnKind.CATEGORY):
            imputation_label = (
                _("Fill with the median")
                if self.column_kind == ColumnKind.NUMBER
                else _("Fill with the commonest category")
            )
            choices = [("typical", imputation_label), ("constant", _("Fill with a value of my own")), *choices]
            field_class = NumberField if self.column_kind == ColumnKind.NUMBER else forms.CharField
            self.fields["value"] = field_class(label=_("Value of my own"), required=False)
        self.fields["treatment"].choices = choices  # type: ignore[attr-defined]

    def build_step(self, cleaned_data: dict[str, Any]) -> PreparationStep:
        if cleaned_data["treatment"] == "drop":
            return Filter(self.column, "filled")
        if cleaned_data["treatment"] == "typical":
            return Fill(self.column, typical=True)
        if cleaned_data["value"] in (None, ""):
            raise ValidationError(gettext("Write the value with which to fill the empty cells."))
        return Fill(self.column, cleaned_data["value"])


class FilterStepForm(StepForm):
    title = _("Filter rows")
    purpose = _("Study only some students, such as one campus or the later cohorts.")
    supported_kinds = set(ColumnKind) - {ColumnKind.IDENTIFIER}

    def configure_fields(self) -> None:
        if self.column_kind == ColumnKind.CATEGORY:
            test_choices = [("among", _("Keep only the ticked ones")), ("not_among", _("Drop the ticked ones"))]
            self.fields["test"] = forms.ChoiceField(
                label=_("What to do"), choices=test_choices, initial="among", widget=forms.RadioSelect
            )
            self.fields["values"] = forms.TypedMultipleChoiceField(
                label=_("Categories"),
                choices=list(enumerate(map(self.format_category_choice, self.category_bars))),
                coerce=int,
                widget=forms.CheckboxSelectMultiple,
            )
            return
        for name, label in (("low", _("Keep from")), ("high", _("Keep up to and including"))):
            self.fields[name] = (
                _build_date_field(label)
                if self.column_kind == ColumnKind.DATE
                else NumberField(label=label, required=False)
            )

    def build_step(self, cleaned_data: dict[str, Any]) -> PreparationStep:
        if self.column_kind == ColumnKind.CATEGORY:
            categories = [self.category_bars[index].label for index in cleaned_data["values"]]
            step = Filter(self.column, cleaned_data["test"], categories)
        elif cleaned_data["low"] is None and cleaned_data["high"] is None:
            raise ValidationError(gettext("Give at least one of the two limits."))
        else:
            low, high = (
                str(bound) if bound and self.column_kind == ColumnKind.DATE else bound
                for bound in (cleaned_data["low"], cleaned_data["high"])
            )
            step = Filter(self.column, "between", low=low, high=high)
        if fit_and_apply_step(step, load_prepared_column(self.dataset, self.column)).empty:
            raise ValidationError(gettext("This filter would leave no row."))
        return step


class DropColumnsStepForm(StepForm):
    title = _("Drop columns")
    purpose = _("Take columns out of every study and of the download.")
    supported_kinds: ClassVar[set[ColumnKind]] = set()

    columns = forms.MultipleChoiceField(label=_("Columns to drop"), widget=forms.CheckboxSelectMultiple)

    def configure_fields(self) -> None:
        self.fields["columns"].choices = [  # type: ignore[attr-defined]
            (profile.name, self.labels.format_column(profile.name)) for profile in self.dataset.profiles
        ]

    def build_step(self, cleaned_data: dict[str, Any]) -> PreparationStep:
        if len(cleaned_data["columns"]) >= self.dataset.column_count:
            raise ValidationError(gettext("Keep at least one column."))
        return Drop(cleaned_data["columns"])


# Keyed by the step's name in the URL, in display order.
STEP_FORM_CLASSES: dict[str, type[StepForm]] = {
    "filter": FilterStepForm,
    "regroup": RegroupStepForm,
    "rare": GroupRareStepForm,
    "bin": BinStepForm,
    "missing": MissingValuesStepForm,
    "age": AgeStepForm,
    "lookup": LookupStepForm,
    "drop": DropColumnsStepForm,
}
