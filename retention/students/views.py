"""The views that list students. In each list, `?q=` filters by identifier and `?download` returns a spreadsheet.

These views show student rows, so they require the analyst role and write to the access log.
"""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from retention.core.http import HtmxRequest
from retention.datasets.forms.uploads import ReadOptionsForm
from retention.datasets.presenters import render_table_file
from retention.documents.models import DownloadKind
from retention.documents.selectors import get_authorized_download
from retention.programmes.access import get_authorized_object, log_access
from retention.programmes.models import AccessAction, MemberRole
from retention.storage.files import build_attachment_response, build_file_response
from retention.students.forms import StudentFileUploadForm
from retention.students.models import StudentFile
from retention.students.presenters import GroupMemberList, RankedStudentList, build_mismatch_context
from retention.students.selectors import (
    ScoredRoster,
    get_download_study,
    get_roster_or_404,
    get_scored_current_roster,
    load_scored_file_roster,
    search_students,
)
from retention.students.services import (
    create_student_file,
    delete_student_file,
    reload_student_file,
    start_spreadsheet_download,
)
from retention.studies.classification import get_input_schema
from retention.studies.context import StudyContext
from retention.studies.forms.explorer import parse_explorer_query
from retention.studies.models import Study
from retention.studies.presenters.tree_text import build_caution_context, build_visible_tree_formatter
from retention.studies.selectors import get_visible_tree, load_study_context
from retention.studies.views.decorators import require_finished_study
from retention.studies.views.explorer import render_classification_page

# This many rows take about one second to write. A longer list is written by a job.
MAX_SYNCHRONOUS_DOWNLOAD_ROWS = 5000

STUDENTS_PER_PAGE = 50
STUDENTS_PER_PANEL = 10


@require_finished_study(MemberRole.ANALYST)
def list_current_students(request: HtmxRequest, study: Study, study_context: StudyContext) -> HttpResponse:
    """List the study's current students by risk, or show the upload form if it has none."""
    if current_roster := get_scored_current_roster(study_context):
        return _render_ranking_page(request, study, study_context, current_roster, _("Current students"))
    return _render_upload_page(request, study, study_context, StudentFileUploadForm(), has_no_current_students=True)


@require_finished_study(MemberRole.ANALYST)
def upload_student_file(request: HtmxRequest, study: Study, study_context: StudyContext) -> HttpResponse:
    form = StudentFileUploadForm(request.POST, request.FILES) if request.method == "POST" else StudentFileUploadForm()
    if form.is_valid():
        student_file = create_student_file(study, request.user, form.cleaned_data["file"])
        log_access(request, AccessAction.UPLOADED, f"{study}: {student_file}")
        return redirect(student_file)
    return _render_upload_page(request, study, study_context, form)


def show_student_file(request: HtmxRequest, pk: UUID) -> HttpResponse:
    """Show an uploaded file's ranking, job or error. A POST reads the file again with new options."""
    student_file = _get_authorized_student_file(request, pk)
    form_data = request.POST if request.method == "POST" else None
    form = ReadOptionsForm(student_file, form_data)
    if form.is_valid():
        reload_student_file(student_file, request.user, form.to_read_options())
        return redirect(student_file)
    study, context = student_file.study, {"student_file": student_file, "read_options_form": form}
    if student_file.is_ready:
        return _render_ranking_page(
            request, study, load_study_context(study), load_scored_file_roster(student_file), str(student_file), context
        )
    return render(request, "students/file_status.html", _build_navigation_context(study) | context)


@require_POST
def handle_student_file_deletion(request: HtmxRequest, pk: UUID) -> HttpResponse:
    student_file = _get_authorized_student_file(request, pk)
    log_access(request, AccessAction.DELETED, f"{student_file.study}: {student_file}")
    delete_student_file(student_file)
    messages.success(request, _("The file and its list were deleted."))
    return redirect("students:list", student_file.study_id)


def show_spreadsheet_download(request: HtmxRequest, pk: UUID) -> HttpResponseBase:
    """Show the status of a spreadsheet's job, or return the finished file for `?download`."""
    download = get_authorized_download(request, pk, DownloadKind.STUDENT_LIST)
    if download.file and "download" in request.GET:
        log_access(request, AccessAction.DOWNLOADED, download.name)
        return build_file_response(download.file)
    return render(request, "students/spreadsheet.html", {"study": get_download_study(download), "download": download})


@require_finished_study(MemberRole.ANALYST)
def list_group_members(request: HtmxRequest, study: Study, study_context: StudyContext, node: int) -> HttpResponse:
    """List the training students who reach `node`. `?panel` returns a short fragment for the explorer."""
    if node >= study_context.result.model.tree.n_nodes:
        raise Http404
    return _render_group_page(request, study, study_context, node)


@require_POST
@require_finished_study(MemberRole.ANALYST)
def show_student_search_results(request: HtmxRequest, study: Study, study_context: StudyContext) -> HttpResponse:
    """Render the students who match the posted `q`, as a fragment for the classification page."""
    if not (query := request.POST.get("q", "").strip()):
        return HttpResponse()
    log_access(request, AccessAction.VIEWED, str(study))
    matches = search_students(study, study_context, query)
    return render(request, "students/search_results.html", {"study": study, "matches": matches})


@require_finished_study(MemberRole.ANALYST)
def show_record_classification(
    request: HtmxRequest, study: Study, study_context: StudyContext, roster: str, row: int
) -> HttpResponse:
    """Show the classification page filled in from row index `row` of the roster whose key is `roster`."""
    student_roster = get_roster_or_404(study, study_context, roster)
    if row >= len(student_roster.table):
        raise Http404
    log_access(request, AccessAction.VIEWED, str(study))
    record = student_roster.table.iloc[row].to_dict()
    student_name = " · ".join(student_roster.format_identifiers(row))
    return render_classification_page(request, study, study_context, record, student_name)


def _get_authorized_student_file(request: HtmxRequest, pk: UUID) -> StudentFile:
    queryset = StudentFile.objects.select_related("study__programme", "job", "file")
    return get_authorized_object(request, queryset.defer("study__recipe", "study__findings"), pk, MemberRole.ANALYST)


def _build_navigation_context(study: Study) -> dict[str, Any]:
    return {"study": study, "student_files": study.student_files.select_related("file").order_by("-created_at")}


def _render_upload_page(
    request: HttpRequest,
    study: Study,
    study_context: StudyContext,
    form: StudentFileUploadForm,
    has_no_current_students: bool = False,
) -> HttpResponse:
    required_columns = [
        study_context.labels.format_column(column_spec.name)
        for column_spec in get_input_schema(study_context).required_columns
    ]
    context = {"form": form, "required_columns": required_columns, "has_no_current_students": has_no_current_students}
    return render(request, "students/upload.html", _build_navigation_context(study) | context)


def _render_ranking_page(
    request: HttpRequest,
    study: Study,
    study_context: StudyContext,
    scored_roster: ScoredRoster,
    list_name: str,
    extra_context: dict[str, Any] | None = None,
) -> HttpResponse:
    """Render or download `scored_roster` by descending risk. `?node=` keeps the students who reach that node."""
    formatter = build_visible_tree_formatter(study_context)
    query = request.GET.get("q", "").strip()
    requested_node = parse_explorer_query(request.GET).get("node") or 0
    node = get_visible_tree(study_context, suppress_small_groups=False).locate_node(requested_node)
    ranking = RankedStudentList(study_context, scored_roster, query, node)
    if "download" in request.GET:
        return _download_student_list(request, study, ranking, f"{study} - {list_name}", query, node)
    log_access(request, AccessAction.VIEWED, f"{study}: {list_name}")
    context = {
        "query": query,
        "node": node,
        "group_description": formatter.describe_group(node),
        "positive_class_name": formatter.class_names[0],
        "ranking": ranking,
        "mismatch": build_mismatch_context(scored_roster.classified_students.mismatch, study_context.labels),
        "page": Paginator(ranking, STUDENTS_PER_PAGE).get_page(request.GET.get("page")),
        **_build_navigation_context(study),
        **build_caution_context(study_context),
        **(extra_context or {}),
    }
    return render(request, "students/list.html", context)


def _render_group_page(request: HttpRequest, study: Study, study_context: StudyContext, node: int) -> HttpResponse:
    query, is_panel = request.GET.get("q", "").strip(), "panel" in request.GET
    members = GroupMemberList(study_context, node, query)
    list_name = _("Group %(number)s") % {"number": node}
    if "download" in request.GET:
        return _download_student_list(request, study, members, f"{study} - {list_name}", query, node)
    log_access(request, AccessAction.VIEWED, str(study))
    page = Paginator(members, STUDENTS_PER_PANEL if is_panel else STUDENTS_PER_PAGE).get_page(request.GET.get("page"))
    context = {
        "query": query,
        "node": node,
        "group_description": build_visible_tree_formatter(study_context).describe_group(node),
        "members": members,
        "page": page,
        "study": study,
        "outcome_label": study_context.outcome_label,
    }
    template = "students/group_panel.html" if is_panel else "students/group.html"
    return render(request, template, context)


def _download_student_list(
    request: HttpRequest,
    study: Study,
    student_list: RankedStudentList | GroupMemberList,
    name: str,
    query: str,
    node: int,
) -> HttpResponse:
    """Return `student_list` as a workbook, or redirect to a job that writes it if it is too long."""
    if len(student_list) > MAX_SYNCHRONOUS_DOWNLOAD_ROWS:
        return redirect(start_spreadsheet_download(study, request.user, name, student_list.roster.key, query, node))
    log_access(request, AccessAction.DOWNLOADED, name)
    return build_attachment_response(render_table_file(student_list.to_frame(), "xlsx"), f"{name}.xlsx")
