from django import forms
from django.utils.translation import gettext_lazy as _

from retention.datasets.forms.uploads import TableFileField


class StudentFileUploadForm(forms.Form):
    file = TableFileField(label=_("A file with one row per student"))
