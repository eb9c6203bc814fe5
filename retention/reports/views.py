"""Views that show a report's form on GET, and queue its PDF on POST."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from retention.programmes.access import get_authorized_object
from retention.programmes.models import MemberRole, Programme
from retention.records.selectors import find_latest_ready_exports
from retention.reports.forms import ProgrammeReportForm, ReportForm
from retention.reports.selectors import list_reportable_studies
from retention.reports.services import start_programme_report, start_study_report
from retention.studies.context import StudyContext
from retention.studies.models import Study
from retention.studies.views.decorators import require_finished_study


@require_finished_study(MemberRole.VIEWER)
def request_study_report(request: HttpRequest, study: Study, study_context: StudyContext) -> HttpResponse:
    form = ReportForm(request.POST if request.method == "POST" else None)
    if not form.is_valid():
        return render(request, "reports/study.html", {"study": study, "study_context": study_context, "form": form})
    return redirect(start_study_report(study, request.user, form.cleaned_data["language"]))


def request_programme_report(request: HttpRequest, pk: UUID) -> HttpResponse:
    programme = get_authorized_object(request, Programme, pk, MemberRole.VIEWER)
    studies = list(list_reportable_studies(programme))
    has_cohorts = find_latest_ready_exports(programme) is not None
    form = ProgrammeReportForm(request.POST if request.method == "POST" else None, studies, has_cohorts)
    if not form.is_valid():
        return render(request, "reports/programme.html", {"form": form, "studies": studies, "has_cohorts": has_cohorts})
    download = start_programme_report(
        programme, request.user, form.cleaned_data["studies"], form.cleaned_data["language"]
    )
    return redirect(download)
