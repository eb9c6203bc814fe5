"""Forms that upload export files."""

from typing import IO, Any

from django import forms
from django.utils.translation import gettext_lazy as _

from retention.datasets.forms.uploads import TableFileField


class MultipleFileInput(forms.FileInput):
    allow_multiple_selected = True


class MultipleTableFileField(TableFileField):
    """A field for one or more table files, cleaned to a list of (name, stream) pairs."""

    widget = MultipleFileInput(attrs=dict(TableFileField.widget.attrs))

    def clean(self, data: Any, initial: Any = None) -> list[tuple[str, IO[bytes]]]:
        clean_file = super().clean
        return [(file.name, file) for file in map(clean_file, data or [None])]


class ExportUploadForm(forms.Form):
    tables = MultipleTableFileField(
        label=_("Files"), help_text=_("Choose them all at once: Excel, CSV or TSV, as they came.")
    )


class NextVersionUploadForm(ExportUploadForm):
    """The upload form when a ready version exists. With `afresh`, nothing is inherited from that version."""

    afresh = forms.BooleanField(label=_("Start afresh, with none of the earlier files or choices"), required=False)
