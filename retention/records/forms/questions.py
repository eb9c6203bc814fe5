"""The form that configures a question."""

from dataclasses import replace
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from engine.core import get_values_by_key, to_field_arguments
from engine.records import (
    MAX_HORIZON_TERMS,
    ProgrammeSummary,
    Question,
    Topic,
)
from retention.records.messages import (
    TOPIC_LABELS,
    format_checkpoint_name,
)


class QuestionForm(forms.Form):
    """The topic, checkpoint and outcome bands of a `Question`. An empty band field selects the default."""

    checkpoint = forms.TypedChoiceField(
        label=_("Predict from what is known"),
        coerce=int,
        help_text=_("Later is more accurate; earlier leaves more time to help."),
    )
    topic = forms.TypedChoiceField(choices=TOPIC_LABELS, coerce=Topic, widget=forms.HiddenInput)
    on_time = forms.IntegerField(
        label=_("On time: up to term"), required=False, min_value=1, max_value=MAX_HORIZON_TERMS
    )
    horizon = forms.IntegerField(
        label=_("Follow students up to term"), required=False, min_value=1, max_value=MAX_HORIZON_TERMS
    )
    finished_only = forms.BooleanField(label=_("Study only those who finished"), required=False)

    def __init__(self, data: Any, programme_summary: ProgrammeSummary, question: Question) -> None:
        super().__init__(data, initial=get_values_by_key(question))
        terms = range(max(programme_summary.plan_terms, question.checkpoint + 1, 2))
        self.fields["checkpoint"].choices = [  # type: ignore[attr-defined]
            (term, format_checkpoint_name(term, programme_summary.terms_per_year)) for term in terms
        ]

    def to_question(self) -> Question:
        question = Question(**to_field_arguments(Question, self.cleaned_data))
        return replace(question, on_time=None, finished_only=False) if question.topic == Topic.CONTINUES else question
