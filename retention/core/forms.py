"""The form renderer and the form fields that all apps share."""

import re
from typing import Any

from django import forms
from django.forms.renderers import TemplatesSetting
from django.utils.translation import gettext_lazy as _

from retention.core.formatting import is_spanish


class FormRenderer(TemplatesSetting):
    form_template_name = "core/form.html"
    field_template_name = "core/field.html"


class NumberField(forms.FloatField):
    """A float field that accepts a decimal comma or a decimal point in either language."""

    widget = forms.TextInput(attrs={"inputmode": "decimal", "autocomplete": "off"})
    default_error_messages = {"invalid": _("Write a number, such as 7.5 or 7,5, with no thousands separator.")}

    def to_python(self, value: Any) -> Any:
        if isinstance(value, str):
            value = re.sub(r"\s", "", value).replace(",", ".").replace("−", "-")
        return super().to_python(value)

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, int | float):
            return value
        text = repr(float(value)).removesuffix(".0")
        return text.replace(".", ",") if is_spanish() else text
