from django import forms
from django.conf import settings
from django.http import QueryDict
from django.utils.translation import get_language
from django.utils.translation import gettext_lazy as _

from retention.studies.models import Study

# Each study adds at least 12 pages to the programme report.
MAX_REPORT_STUDY_COUNT = 30


class ReportForm(forms.Form):
    """The language of a PDF report. If it is empty, the report uses the active language."""

    language = forms.ChoiceField(
        label=_("Language of the report"),
        choices=settings.LANGUAGES,
        initial=get_language,
        widget=forms.RadioSelect,
        required=False,
    )


class ProgrammeReportForm(ReportForm):
    """The language and studies of a programme report. `studies` may be empty only if `has_cohorts` is True."""

    studies = forms.MultipleChoiceField(
        label=_("Studies to include"), widget=forms.CheckboxSelectMultiple, required=False
    )

    def __init__(self, data: QueryDict | None, studies: list[Study], has_cohorts: bool) -> None:
        choices = [(str(study.pk), str(study)) for study in studies]
        super().__init__(data, initial={"studies": [pk for pk, _name in choices[-MAX_REPORT_STUDY_COUNT:]]})
        self.fields["studies"].choices = choices  # type: ignore[attr-defined]
        self.has_cohorts = has_cohorts

    def clean_studies(self) -> list[str]:
        study_ids = self.cleaned_data["studies"]
        if len(study_ids) > MAX_REPORT_STUDY_COUNT:
            error_template = _("A report holds at most %(most)s studies; tick fewer.")
            raise forms.ValidationError(error_template, params={"most": MAX_REPORT_STUDY_COUNT})
        if not study_ids and not self.has_cohorts:
            raise forms.ValidationError(_("The report would be empty; tick at least one study."))
        return study_ids
