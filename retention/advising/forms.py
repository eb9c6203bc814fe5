from django import forms
from django.utils.translation import gettext_lazy as _

from engine.advising import WRONG_PASS_COSTS, compute_pass_threshold
from retention.advising.messages import ADVICE_METHOD_LABELS
from retention.core.formatting import format_percent
from retention.core.forms import NumberField

MAX_CREDIT_LOAD = 1000


def _build_cost_choices() -> list[tuple[int, str]]:
    """Return a choice for each cost in `WRONG_PASS_COSTS`, labelled with the pass threshold that it implies."""
    equal_cost_label = _("The same: say “likely to pass” from a chance of %(chance)s")
    higher_cost_label = _("%(cost)s times as bad: say “likely to pass” from a chance of %(chance)s")
    return [
        (
            cost,
            (higher_cost_label if cost > 1 else equal_cost_label)
            % {"cost": cost, "chance": format_percent(compute_pass_threshold(cost))},
        )
        for cost in WRONG_PASS_COSTS
    ]


class AdviserSettingsForm(forms.Form):
    """The editable fields of an `Adviser`."""

    cost = forms.TypedChoiceField(
        label=_("How bad is a wrong “likely to pass”, compared with a needless warning?"),
        choices=_build_cost_choices,
        coerce=int,
        widget=forms.RadioSelect,
        help_text=_("This changes the words beside each chance, not the chance itself."),
    )
    method = forms.ChoiceField(
        label=_("Method"),
        choices=[(method.value, label) for method, label in ADVICE_METHOD_LABELS.items()],
        widget=forms.RadioSelect,
        help_text=_("Changing it trains the adviser again."),
    )


class CreditLoadForm(forms.Form):
    """The maximum number of credits in a suggested set of courses."""

    load = NumberField(label=_("Credits to take"), min_value=0.1, max_value=MAX_CREDIT_LOAD)
