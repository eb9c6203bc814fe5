from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from engine.comparison import ComparisonOptions
from engine.core import get_values_by_key
from engine.learners import COMPARISON_LEARNERS
from retention.comparisons.messages import get_method_name
from retention.core.forms import NumberField


class ComparisonForm(forms.Form):
    """A form for `ComparisonOptions`. Its field names must equal the stored keys of that class."""

    methods = forms.MultipleChoiceField(
        label=_("Methods"),
        widget=forms.CheckboxSelectMultiple,
        help_text=_("Bag-E and Bag-P run only where the data has cohorts or terms."),
        error_messages={"required": _("Tick at least one method.")},
    )
    miss_cost = NumberField(label=_("Cost of a missed case"), min_value=0.01, max_value=100, required=False)
    balanced = forms.BooleanField(
        label=_("Balance the outcomes"),
        required=False,
        help_text=_("While the other methods learn, a rare outcome weighs as much as a common one."),
    )

    def __init__(self, data: Any, options: ComparisonOptions, positive_class_label: str) -> None:
        super().__init__(data, initial=get_values_by_key(options))
        self.fields["methods"].choices = [  # type: ignore[attr-defined]
            (method_key, get_method_name(method_key)) for method_key in COMPARISON_LEARNERS
        ]
        self.fields["miss_cost"].help_text = _(
            "While the other methods learn, overlooking a case of “%(concern)s” counts as this many other errors."
        ) % {"concern": positive_class_label}

    def build_options(self) -> ComparisonOptions:
        cleaned_data = self.cleaned_data
        return ComparisonOptions(cleaned_data["methods"], cleaned_data["miss_cost"] or 1.0, cleaned_data["balanced"])
