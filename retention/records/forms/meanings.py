"""Forms that set how the records are interpreted: the calendar, grades, programmes and gaps."""

from dataclasses import replace
from typing import Any

from django import forms
from django.utils.dates import MONTHS
from django.utils.translation import gettext_lazy as _

from engine.core import get_values_by_key
from engine.records import (
    CourseResult,
    DataCheck,
    FileKind,
    Mapping,
    ValueMeaning,
)
from retention.core.formatting import format_number
from retention.core.forms import NumberField
from retention.records.messages import (
    ATTEMPT_RESULT_LABELS,
    format_year_part_name,
)

MAX_PROGRAMME_CHOICE_COUNT = 500


class ValueMeaningsForm(forms.Form):
    """The calendar, the pass mark, the meaning of each status and letter grade, and the programmes to study.

    `meanings` lists the statuses, then the letter grades. The `result-INDEX` and `points-INDEX` fields refer to it.
    """

    regular = forms.MultipleChoiceField(
        label=_("Regular terms"),
        widget=forms.CheckboxSelectMultiple,
        help_text=_("Leave summer terms unticked: their results count toward the next regular term."),
        error_messages={"required": _("Tick at least one regular term.")},
    )
    last_term = forms.ChoiceField(
        label=_("Last complete term"), required=False, help_text=_("Later records are not used for outcomes.")
    )
    year_starts = forms.TypedChoiceField(
        label=_("Month in which the first term of the year begins"),
        coerce=int,
        help_text=_("Used to place dates in terms, and for ages."),
    )
    pass_mark = NumberField(label=_("Pass mark"), required=False, min_value=0, help_text=_("The lowest passing grade."))
    programmes = forms.MultipleChoiceField(
        label=_("Programmes to study"),
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )
    patterns = forms.CharField(
        label=_("Or every programme whose code begins with"),
        required=False,
        help_text=_("Such as 14, or Ing* for names. Separate several with semicolons."),
    )
    institution_wide = forms.BooleanField(label=_("Moving to another programme is not leaving"), required=False)

    def __init__(self, data: Any, mapping: Mapping, data_check: DataCheck | None) -> None:
        self.mapping = mapping
        self.programme_counts = data_check.programme_counts[:MAX_PROGRAMME_CHOICE_COUNT] if data_check else []
        programme_codes = [programme.value for programme in self.programme_counts]
        initial = get_values_by_key(mapping) | {
            "regular": [part.name for part in mapping.parts if part.is_regular],
            "patterns": "; ".join(name for name in mapping.programmes if name not in programme_codes),
        }
        super().__init__(data, initial=initial)
        automatic_label = (
            _("Automatic")
            if mapping.last_term or not data_check
            else _("%(term)s (found in the files)") % {"term": data_check.last_term}
        )
        terms = dict.fromkeys(
            [term.value for term in reversed(data_check.term_counts if data_check else [])] + [mapping.last_term]
        )
        self._set_choices("regular", [(part.name, format_year_part_name(part.name)) for part in mapping.parts])
        self._set_choices("last_term", [("", automatic_label), *((term, term) for term in terms if term)])
        self._set_choices("year_starts", [(month, _format_month_name(month)) for month in range(-5, 11)])
        programme_choices = [
            (programme.value, f"{programme.value} ({format_number(programme.count)})")
            for programme in self.programme_counts
        ]
        self._set_choices("programmes", programme_choices)
        self.has_courses = bool(mapping.get_headers(FileKind.ACADEMIC, "course"))
        self.meanings = [*mapping.statuses, *mapping.letters] if self.has_courses else []
        for index, meaning in enumerate(self.meanings):
            self._add_meaning_fields(index, meaning)

    def _set_choices(self, field_name: str, choices: list) -> None:
        self.fields[field_name].choices = choices  # type: ignore[attr-defined]

    def _add_meaning_fields(self, index: int, meaning: ValueMeaning) -> None:
        self.fields[f"result-{index}"] = forms.ChoiceField(
            label=meaning.value,
            choices=[("", _("By the pass mark")), *ATTEMPT_RESULT_LABELS.items()],
            initial=meaning.result,
            required=False,
        )
        if index >= len(self.mapping.statuses):
            field = self.fields[f"points-{index}"] = NumberField(initial=meaning.points, required=False, min_value=0)
            field.widget.attrs["aria-label"] = _("Points of %(grade)s") % {"grade": meaning.value}

    @property
    def status_fields(self) -> list[forms.BoundField]:
        return [self[f"result-{index}"] for index in range(len(self.meanings))][: len(self.mapping.statuses)]

    @property
    def letter_grade_fields(self) -> list[tuple[forms.BoundField, forms.BoundField]]:
        """The (result, points) fields of each letter grade."""
        indices = range(len(self.mapping.statuses), len(self.meanings))
        return [(self[f"result-{index}"], self[f"points-{index}"]) for index in indices]

    def to_mapping(self) -> Mapping:
        cleaned_data = self.cleaned_data
        selected_programmes = cleaned_data["programmes"] + [
            name.strip() for name in cleaned_data["patterns"].split(";") if name.strip()
        ]
        mapping = replace(
            self.mapping,
            parts=[replace(part, is_regular=part.name in cleaned_data["regular"]) for part in self.mapping.parts],
            last_term=cleaned_data["last_term"] or None,
            year_starts=cleaned_data["year_starts"],
            programmes=selected_programmes,
            institution_wide=cleaned_data["institution_wide"],
        )
        if not self.has_courses:
            return mapping
        meanings, status_count = list(map(self._build_meaning, range(len(self.meanings)))), len(mapping.statuses)
        return replace(
            mapping,
            pass_mark=cleaned_data["pass_mark"],
            statuses=meanings[:status_count],
            letters=meanings[status_count:],
        )

    def _build_meaning(self, index: int) -> ValueMeaning:
        result, points = self.cleaned_data[f"result-{index}"], self.cleaned_data.get(f"points-{index}")
        return ValueMeaning(self.meanings[index].value, CourseResult(result) if result else None, points)


def _format_month_name(month: int) -> str:
    """Return the name of `month`. Values of 0 and below are months of the previous year: 0 is December."""
    return str(MONTHS[month]) if month > 0 else _("%(month)s of the year before") % {"month": MONTHS[month + 12]}


class DataCheckDecisionsForm(forms.Form):
    """Decisions on first-term students, transfer students and each gap in the records.

    A field is present only if `data_check` found that case or `mapping` already holds a decision on it.
    """

    first_term_is_new = forms.BooleanField(
        label=_("Everyone in the export's first term was a new student"),
        required=False,
        help_text=_("Otherwise they are left out, since they may have started earlier."),
    )
    without_transfers = forms.BooleanField(label=_("Leave out transfer students"), required=False)

    def __init__(self, data: Any, mapping: Mapping, data_check: DataCheck) -> None:
        super().__init__(data, initial=get_values_by_key(mapping))
        self.mapping = mapping
        has_unknown_entries = any(count.value == "entry_unknown" for count in data_check.exclusion_counts)
        if not has_unknown_entries and not mapping.first_term_is_new:
            del self.fields["first_term_is_new"]
        if not data_check.transfer_count and not mapping.without_transfers:
            del self.fields["without_transfers"]
        self.gap_decisions = dict.fromkeys(data_check.gaps, "") | dict.fromkeys(mapping.suspended_terms, "suspended")
        self.gap_decisions |= dict.fromkeys(mapping.complete_terms, "complete")
        choices = [
            ("", _("Records are missing: leave out the cohorts affected")),
            ("suspended", _("Classes were suspended: do not count the term")),
            ("complete", _("The records are complete: those students did leave")),
        ]
        for term, decision in sorted(self.gap_decisions.items()):
            label = _("What happened in %(term)s?") % {"term": term}
            self.fields[f"hole-{term}"] = forms.ChoiceField(
                label=label, choices=choices, initial=decision, required=False
            )

    def to_mapping(self) -> Mapping:
        cleaned_data = self.cleaned_data
        return replace(
            self.mapping,
            first_term_is_new=cleaned_data.get("first_term_is_new", False),
            without_transfers=cleaned_data.get("without_transfers", False),
            suspended_terms=[term for term in self.gap_decisions if cleaned_data[f"hole-{term}"] == "suspended"],
            complete_terms=[term for term in self.gap_decisions if cleaned_data[f"hole-{term}"] == "complete"],
        )
