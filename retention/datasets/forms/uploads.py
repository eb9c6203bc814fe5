"""Forms that upload tables and change how they are read, typed and joined."""

from dataclasses import replace
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from engine.core import ColumnKind, get_values_by_key
from engine.messages import InputError
from engine.tables import MAX_TABLE_ROW_COUNT, FileLayout, JoinOptions, ReadOptions, check_file_size
from retention.core.messages import format_message
from retention.datasets.messages import COLUMN_KIND_LABELS, DECIMAL_MARK_LABELS, SEPARATOR_LABELS
from retention.datasets.models import Dataset, Upload, UploadedTable, UploadSlot

# Separators are submitted by name, because browsers and form fields strip a tab character.
_SEPARATORS_BY_NAME = {"tab": "\t", "semicolon": ";", "comma": ",", "bar": "|"}
_DAY_FIRST_BY_DATE_ORDER = {"day": True, "month": False}
_AUTOMATIC_CHOICE = ("", _("Automatic"))


class TableFileField(forms.FileField):
    """A file field for a table in any supported format, which enforces the file size limit."""

    widget = forms.FileInput(attrs={"accept": ".tsv,.csv,.txt,.tab,.dat,.gz,.xlsx,.xlsm,.xls,.ods"})
    default_error_messages = {"empty": _("The file is empty. Export it again.")}

    def validate(self, value: Any) -> None:
        super().validate(value)
        try:
            check_file_size(value.size if value else 0)
        except InputError as error:
            raise ValidationError(format_message(error.message)) from error


def _find_choice_name(value: object, values_by_name: dict[str, Any]) -> str:
    """Return the key of `value` in `values_by_name`, or "" (the automatic choice) if it is absent."""
    return next((name for name, candidate in values_by_name.items() if candidate == value), "")


def build_decimal_mark_field() -> forms.ChoiceField:
    choices = [
        (",", _("Comma: 7,5 has decimals, 1.234 is thousands")),
        (".", _("Point: 7.5 has decimals, 1,234 is thousands")),
    ]
    return forms.ChoiceField(label=_("Decimal mark"), required=False, choices=[_AUTOMATIC_CHOICE, *choices])


class ReadOptionsForm(forms.Form):
    """The read options of any `UploadedTable`, rendered by `datasets/reading.html`.

    An empty field means automatic detection. A workbook has the `sheet` field; a text file has `separator` instead.
    """

    sheet = forms.ChoiceField(label=_("Sheet"), required=False)
    header_line = forms.IntegerField(
        label=_("Line of the header"),
        required=False,
        min_value=0,
        max_value=MAX_TABLE_ROW_COUNT,
        widget=forms.NumberInput(attrs={"placeholder": _("Automatic")}),
        help_text=_("0 if the file has no header."),
    )
    separator = forms.ChoiceField(
        label=_("Separator"),
        required=False,
        choices=[_AUTOMATIC_CHOICE, *((name, SEPARATOR_LABELS[mark]) for name, mark in _SEPARATORS_BY_NAME.items())],
    )
    decimal = build_decimal_mark_field()
    order = forms.ChoiceField(
        label=_("Order of dates"),
        required=False,
        choices=[_AUTOMATIC_CHOICE, ("day", _("Day first: 31/01/2020")), ("month", _("Month first: 01/31/2020"))],
    )

    def __init__(self, upload: UploadedTable, data: Any = None) -> None:
        options, report, error = upload.options, upload.report, upload.error
        initial = {
            "sheet": options.sheet,
            "header_line": options.header_line,
            "separator": _find_choice_name(options.separator, _SEPARATORS_BY_NAME),
            "decimal": options.decimal,
            "order": _find_choice_name(options.day_first, _DAY_FIRST_BY_DATE_ORDER),
        }
        super().__init__(data, initial=initial, prefix=upload.form_prefix)
        self.options, self.report, self.error = options, report, error
        self.file_name = upload.file.name
        # If a workbook could not be read, its error may still list the sheets.
        sheets = report.layout.sheets if report else error.params.get("sheets", []) if error else []
        self.fields["sheet"].choices = [_AUTOMATIC_CHOICE, *((sheet, sheet) for sheet in sheets)]  # type: ignore[attr-defined]
        del self.fields["separator" if sheets else "sheet"]

    @property
    def needs_attention(self) -> bool:
        """Whether there is a read error, a form error or an ambiguity for the user to resolve."""
        return bool(self.error or self.errors or (self.report and self.report.ambiguities))

    @property
    def layout_summary(self) -> list[tuple[Any, Any]]:
        """The (label, value) pairs of the layout in effect, whether detected or set by the user."""
        layout = self.report.layout if self.report else FileLayout("text")
        items = [
            (_("Sheet"), layout.sheet),
            (_("Line of the header"), _("no header") if layout.header_line == 0 else layout.header_line),
            (_("Separator"), SEPARATOR_LABELS.get(layout.separator or "")),
            (_("Decimal mark"), DECIMAL_MARK_LABELS.get(layout.decimal or self.options.decimal or "")),
            (_("Order of dates"), {True: _("day first"), False: _("month first"), None: None}[layout.day_first]),
        ]
        return [(label, value) for label, value in items if value]

    def to_read_options(self) -> ReadOptions:
        cleaned_data = self.cleaned_data
        return replace(
            self.options,
            sheet=cleaned_data.get("sheet") or None,
            header_line=cleaned_data["header_line"],
            separator=_SEPARATORS_BY_NAME.get(cleaned_data.get("separator", "")),
            decimal=cleaned_data["decimal"] or None,
            day_first=_DAY_FIRST_BY_DATE_ORDER.get(cleaned_data["order"]),
        )


class DatasetUploadForm(forms.Form):
    """The files and name of a new dataset. Each file field is named after its `UploadSlot`."""

    first = TableFileField(label=_("The table"), help_text=_("TSV, CSV, txt, xlsx, xls or ods, up to 500 MB."))
    second = TableFileField(
        label=_("A second table to join (optional)"),
        required=False,
        help_text=_("For example, admission data beside academic data. They are joined on the student's identifier."),
    )
    codebook = TableFileField(
        label=_("A code book (optional)"),
        required=False,
        help_text=_("A file with three columns (column, code, label) that turns codes such as 1 and 2 into names."),
    )
    name = forms.CharField(
        label=_("Name of the dataset"), required=False, max_length=200, help_text=_("Blank for the file's name.")
    )

    def get_files_by_slot(self) -> dict[UploadSlot, Any]:
        return {slot: file for slot in UploadSlot if (file := self.cleaned_data[slot.name.lower()])}


class SlotUploadForm(forms.Form):
    """A file that fills or replaces one slot of an existing dataset."""

    slot = forms.TypedChoiceField(
        choices=UploadSlot.choices, coerce=lambda value: UploadSlot(int(value)), widget=forms.HiddenInput
    )
    file = TableFileField(label=_("File"))


class DatasetNameForm(forms.Form):
    name = forms.CharField(label=_("Name of the dataset"), max_length=200)


class ColumnSearchForm(forms.Form):
    """The filters of the preview's column list. See `filter_column_previews`."""

    text = forms.CharField(label=_("Find a column"), required=False, widget=forms.SearchInput)
    show = forms.ChoiceField(
        label=_("Show"),
        required=False,
        choices=[("", _("All columns")), ("look", _("Those that need a look")), *COLUMN_KIND_LABELS.items()],
    )

    def get_search_filters(self) -> tuple[str, str]:
        """Validate the form and return (search text, kind filter), with "" for a missing or invalid value."""
        self.is_valid()
        return self.cleaned_data.get("text", ""), self.cleaned_data.get("show", "")


class ColumnKindsForm(ColumnSearchForm):
    """A new kind for the selected columns or, if `every` is set, for the search matches on all pages."""

    kind = forms.TypedChoiceField(
        choices=[("", ""), *COLUMN_KIND_LABELS.items()], coerce=ColumnKind, required=False, empty_value=None
    )
    every = forms.BooleanField(required=False)


class JoinOptionsForm(forms.Form):
    """The key column of each of a dataset's two files, and whether to keep unmatched students."""

    first_key = forms.ChoiceField(required=False)
    second_key = forms.ChoiceField(required=False)
    keep_unmatched = forms.BooleanField(
        label=_("Keep the students who are in one file only, with the other file's columns empty"), required=False
    )

    def __init__(self, data: Any, dataset: Dataset, uploads: list[Upload]) -> None:
        super().__init__(data, initial=get_values_by_key(dataset.recipe.join))
        for name, upload in zip(("first_key", "second_key"), uploads, strict=False):
            columns = [column.name for column in upload.report.columns] if upload.report else []
            self.fields[name].label = _("The student in %(file)s") % {"file": upload.file.name}
            self.fields[name].choices = [("", _("Automatic")), *zip(columns, columns, strict=True)]  # type: ignore[attr-defined]

    def to_join_options(self) -> JoinOptions:
        cleaned_data = self.cleaned_data
        return JoinOptions(
            cleaned_data["first_key"] or None, cleaned_data["second_key"] or None, cleaned_data["keep_unmatched"]
        )
