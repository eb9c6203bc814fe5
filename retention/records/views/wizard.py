"""The steps of the export wizard: columns, meanings, data check, plan and questions."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from engine.core import from_json, to_json
from engine.records import FileKind, Question, Topic
from retention.datasets.forms.uploads import ReadOptionsForm
from retention.programmes.access import get_authorized_object, log_access
from retention.programmes.models import AccessAction, MemberRole
from retention.records.charts import build_term_enrolment_chart
from retention.records.forms.columns import ColumnRolesForm
from retention.records.forms.meanings import DataCheckDecisionsForm, ValueMeaningsForm
from retention.records.forms.plan import CurriculumPlanForm
from retention.records.forms.questions import QuestionForm
from retention.records.forms.uploads import ExportUploadForm
from retention.records.messages import (
    EXCLUSION_REASON_LABELS,
    format_export_version_name,
)
from retention.records.models import ConfirmedStep, Exports
from retention.records.presenters import build_question_previews
from retention.records.services import (
    confirm_export_mapping,
    start_dataset_derivation,
    update_file_kinds_and_mapping,
)

type ExportStepView = Callable[[HttpRequest, Exports], HttpResponse]

# Errors that the user corrects on the meanings page. Any other error leads to the columns page.
_MEANINGS_PAGE_ERROR_CODES = {"records.pass_mark_off_scale", "records.unknown_programme", "records.no_programme_column"}


def require_export_step(
    is_available: Callable[[Exports], object],
) -> Callable[[ExportStepView], Callable[[HttpRequest, UUID], HttpResponse]]:
    """Return a decorator that authorizes an analyst and passes the `Exports` to the view instead of `pk`.

    While the check job is active, or if `is_available(exports)` is false, it redirects to the current step.
    """

    def decorator(view: ExportStepView) -> Callable[[HttpRequest, UUID], HttpResponse]:
        @wraps(view)
        def wrapper(request: HttpRequest, pk: UUID) -> HttpResponse:
            queryset = Exports.objects.select_related("job", "programme")
            exports = get_authorized_object(request, queryset, pk, MemberRole.ANALYST)
            if _has_active_job(exports) or not is_available(exports):
                return redirect(exports)
            return view(request, exports)

        return wrapper

    return decorator


def _has_active_job(exports: Exports) -> bool:
    return bool(exports.job and exports.job.is_active)


def redirect_to_current_step(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Redirect to the first step that needs the user, or show the check job if it has no result yet.

    If every step is confirmed, the target is the data check or, with `?then=questions`, the questions.
    """
    exports = get_authorized_object(request, Exports, pk, MemberRole.ANALYST)
    if _has_active_job(exports) or not (exports.histories_id or exports.error):
        return render(request, "records/progress.html", {"exports": exports, "job": exports.job})
    if exports.confirmed_step == ConfirmedStep.NOTHING or (
        exports.error and exports.error.code not in _MEANINGS_PAGE_ERROR_CODES
    ):
        return redirect("records:columns", pk)
    if exports.confirmed_step == ConfirmedStep.COLUMNS or exports.error:
        return redirect("records:meanings", pk)
    return redirect("records:questions" if request.GET.get("then") == "questions" else "records:check", pk)


@require_export_step(lambda exports: True)
def confirm_columns(request: HttpRequest, exports: Exports) -> HttpResponse:
    files = list(exports.files.select_related("file"))
    form = ColumnRolesForm(request.POST or None, files, exports.mapping)
    if form.is_valid():
        update_file_kinds_and_mapping(exports, request.user, form.to_mapping(), form.find_changed_kinds())
        return redirect(exports)
    log_access(request, AccessAction.VIEWED, format_export_version_name(exports.version))
    read_options_forms = [(file, ReadOptionsForm(file)) for file in files]
    context = {
        "exports": exports,
        "form": form,
        "upload_form": ExportUploadForm(),
        "read_options_forms": read_options_forms,
        "has_unused_files": any(file.kind == "" for file in files),
        "has_unreadable_files": any(file.error and file.kind != "" for file in files),
    }
    return render(request, "records/columns.html", context)


@require_export_step(lambda exports: exports.confirmed_step >= ConfirmedStep.COLUMNS and exports.mapping.parts)
def confirm_meanings(request: HttpRequest, exports: Exports) -> HttpResponse:
    data_check = exports.data_check
    form = ValueMeaningsForm(request.POST or None, exports.mapping, data_check)
    if form.is_valid():
        confirm_export_mapping(exports, request.user, form.to_mapping(), ConfirmedStep.MEANINGS)
        return redirect(exports)
    return render(request, "records/meanings.html", {"exports": exports, "form": form, "data_check": data_check})


@require_export_step(lambda exports: exports.is_ready)
def show_data_check(request: HttpRequest, exports: Exports) -> HttpResponse:
    data_check = exports.data_check
    assert data_check
    form = DataCheckDecisionsForm(request.POST if request.method == "POST" else None, exports.mapping, data_check)
    if form.is_valid():
        confirm_export_mapping(exports, request.user, form.to_mapping())
        return redirect(exports)
    log_access(request, AccessAction.VIEWED, format_export_version_name(exports.version))
    context = {
        "exports": exports,
        "data_check": data_check,
        "form": form,
        "chart": build_term_enrolment_chart(data_check),
        "exclusion_rows": [
            (EXCLUSION_REASON_LABELS[count.value], count.count) for count in data_check.exclusion_counts
        ],
        "needs_plan": not exports.mapping.get_headers(FileKind.PLAN, "course") and not exports.asked_questions,
    }
    return render(request, "records/data_check.html", context)


@require_export_step(lambda exports: exports.confirmed_step == ConfirmedStep.MEANINGS and exports.data_check)
def edit_plan(request: HttpRequest, exports: Exports) -> HttpResponse:
    assert exports.data_check
    form = CurriculumPlanForm(request.POST if request.method == "POST" else None, exports.mapping, exports.data_check)
    if form.is_valid():
        confirm_export_mapping(exports, request.user, form.to_mapping())
        return redirect(f"{exports.get_absolute_url()}?then=questions")
    course_fields, planned_count = form.course_fields, len(form.planned_courses)
    context = {
        "exports": exports,
        "form": form,
        "planned_course_fields": course_fields[:planned_count],
        "unplanned_course_fields": course_fields[planned_count:],
    }
    return render(request, "records/plan.html", context)


@require_export_step(lambda exports: exports.is_ready)
def choose_question(request: HttpRequest, exports: Exports) -> HttpResponse:
    """Preview the question of every topic and, on POST, start the derivation job.

    The submit button selects the action: `all` studies every topic, `table` derives only the selected topic's
    dataset, and any other studies the selected topic.
    """
    assert exports.data_check
    data = request.POST or request.GET
    # Drafts are kept in the session, so that changes to one question persist while the user views the others.
    drafts_key = f"questions {exports.pk}"
    drafts = from_json(list[Question], request.session.get(drafts_key, []))
    questions = exports.questions_by_topic | {draft.topic: draft for draft in drafts}
    question = questions[Topic(data["topic"]) if data.get("topic") in questions else Topic.CONTINUES]
    form = QuestionForm(data if "checkpoint" in data else None, exports.data_check.programme_summary, question)
    if form.is_valid():
        question = form.to_question()
    # All topics share one checkpoint.
    questions = {
        topic: replace(draft, checkpoint=question.checkpoint)
        for topic, draft in (questions | {question.topic: question}).items()
    }
    if form.is_valid():
        request.session[drafts_key] = to_json(list(questions.values()), list[Question])
    previews = build_question_previews(exports, questions)
    if request.method == "POST" and form.is_valid():
        selected_questions = [preview.question for preview in previews.values()] if "all" in data else [question]
        if "all" in data or not previews[question.topic].error:
            job = start_dataset_derivation(exports, request.user, selected_questions, with_studies="table" not in data)
            return redirect(job)
    context = {
        "exports": exports,
        "form": form,
        "previews": previews.values(),
        "selected_preview": previews[question.topic],
        "answerable_count": sum(not preview.error for preview in previews.values()),
    }
    return render(request, "records/questions.html", context)


@require_POST
@require_export_step(lambda exports: exports.is_ready)
def rerun_questions(request: HttpRequest, exports: Exports) -> HttpResponse:
    """Start a study of every topic with its last submitted question."""
    return redirect(start_dataset_derivation(exports, request.user, list(exports.questions_by_topic.values())))
