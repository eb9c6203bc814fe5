"""The form that edits the plan of study and the graduation rule."""

from dataclasses import replace
from math import ceil
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from engine.core import get_values_by_key, to_field_arguments
from engine.records import (
    DataCheck,
    FileKind,
    Mapping,
    PlanCourse,
)
from retention.core.formatting import format_number
from retention.core.forms import NumberField

# Besides the plan's courses, the form offers those among this many with the most students.
MAX_UNPLANNED_COURSE_COUNT = 200

MAX_PLAN_TERM_COUNT = 40


class CurriculumPlanForm(forms.Form):
    """The programme's length and graduation rule, and the term of each course in the plan.

    The `semester-INDEX` and `required-INDEX` fields refer to `course_titles`. They are omitted if the plan comes from
    an uploaded file.
    """

    plan_terms = forms.IntegerField(
        label=_("Length of the programme, in terms"), required=False, min_value=1, max_value=MAX_PLAN_TERM_COUNT
    )
    year_credits = NumberField(
        label=_("Credits of one year"),
        required=False,
        min_value=1,
        help_text=_("With no plan, a year is passed on earning this many credits."),
    )
    final_course = forms.ChoiceField(label=_("Passing this course is graduating"), required=False)
    total_credits = NumberField(label=_("Or else, earning this many credits"), required=False, min_value=1)

    def __init__(self, data: Any, mapping: Mapping, data_check: DataCheck) -> None:
        super().__init__(data, initial=get_values_by_key(mapping))
        self.mapping, self.terms_per_year = mapping, data_check.programme_summary.terms_per_year
        self.is_plan_uploaded = bool(mapping.get_headers(FileKind.PLAN, "course")) and mapping.plan is None
        self.planned_courses = {entry.course: entry for entry in data_check.plan_courses}
        courses_by_enrolment = sorted(data_check.course_counts, key=lambda course: -course.student_count)
        self.course_titles = {code: code for code in self.planned_courses} | {
            course.code: course.title
            for rank, course in enumerate(courses_by_enrolment)
            if rank < MAX_UNPLANNED_COURSE_COUNT
            or course.code in self.planned_courses
            or course.code == mapping.final_course
        }
        programme_summary = data_check.programme_summary
        self.fields["plan_terms"].widget.attrs["placeholder"] = programme_summary.plan_terms
        self.fields["year_credits"].widget.attrs["placeholder"] = format_number(programme_summary.year_credits)
        self.fields["final_course"].choices = [("", "—"), *sorted(self.course_titles.items())]  # type: ignore[attr-defined]
        is_hidden_by_field = {
            "final_course": data_check.has_degrees or not self.course_titles,
            "total_credits": data_check.has_degrees,
            "year_credits": self.is_plan_uploaded and data_check.course_counts,
        }
        self.general_field_names = [name for name in self.fields if not is_hidden_by_field.get(name)]
        for index, code in enumerate([] if self.is_plan_uploaded else self.course_titles):
            self._add_course_fields(index, self.course_titles[code], self.planned_courses.get(code))

    def _add_course_fields(self, index: int, title: str, entry: PlanCourse | None) -> None:
        self.fields[f"semester-{index}"] = forms.IntegerField(
            label=title, required=False, min_value=1, max_value=MAX_PLAN_TERM_COUNT, initial=entry and entry.semester
        )
        required_field = self.fields[f"required-{index}"] = forms.BooleanField(
            required=False, initial=not entry or entry.is_required
        )
        required_field.widget.attrs["aria-label"] = _("%(course)s is required") % {"course": title}

    @property
    def general_fields(self) -> list[forms.BoundField]:
        """The applicable fields that do not belong to a single course."""
        return [self[name] for name in self.general_field_names]

    @property
    def course_fields(self) -> list[tuple[forms.BoundField, forms.BoundField]]:
        """The (semester, required) fields of each course, starting with the courses in the plan."""
        indices = range(0 if self.is_plan_uploaded else len(self.course_titles))
        return [(self[f"semester-{index}"], self[f"required-{index}"]) for index in indices]

    @property
    def course_titles_by_term(self) -> list[tuple[int, list[str]]]:
        titles_by_term: dict[int, list[str]] = {}
        for code, entry in self.planned_courses.items():
            titles_by_term.setdefault(entry.semester, []).append(self.course_titles[code])
        return sorted(titles_by_term.items())

    def to_mapping(self) -> Mapping:
        """Return the mapping with the submitted values.

        `plan` is replaced only if a course field changed. The `propose` button clears it, so that it is proposed
        again.
        """
        cleaned_data = self.cleaned_data
        general_values: dict[str, Any] = {name: cleaned_data[name] or None for name in self.general_field_names}
        mapping = replace(self.mapping, **to_field_arguments(Mapping, general_values))
        if "propose" in self.data:
            return replace(mapping, plan=None)
        changed_course_fields = set(self.changed_data) - set(self.base_fields)
        if not changed_course_fields:
            return mapping
        credits = {code: entry.credits for code, entry in self.planned_courses.items()}
        plan = []
        for index, code in enumerate(self.course_titles):
            if semester := cleaned_data[f"semester-{index}"]:
                year = ceil(semester / self.terms_per_year)
                plan.append(PlanCourse(code, semester, year, credits.get(code), cleaned_data[f"required-{index}"]))
        return replace(mapping, plan=sorted(plan, key=lambda entry: entry.semester) or None)
