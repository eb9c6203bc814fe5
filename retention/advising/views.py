"""Views for course advice, the curriculum map and the back-test."""

from collections.abc import Callable
from functools import wraps
from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django.views.decorators.vary import vary_on_headers
from django_htmx.http import HttpResponseClientRedirect

from engine.messages import InputError
from retention.advising.forms import AdviserSettingsForm
from retention.advising.models import Adviser
from retention.advising.presenters.backtest import (
    format_backtest_headline,
    format_reliability_warning,
    summarize_backtest,
)
from retention.advising.presenters.charts import build_failure_rate_chart, build_mean_grade_chart
from retention.advising.presenters.curriculum import (
    build_course_links,
    build_curriculum_graph,
    build_map_legend,
    build_plan_choices,
    describe_top_bottleneck,
    list_curriculum_courses,
    rank_bottleneck_courses,
)
from retention.advising.presenters.students import (
    build_course_history,
    build_term_plan,
    build_unit_notes,
    list_course_options,
    search_student_summaries,
    summarize_student,
)
from retention.advising.selectors import (
    find_adviser,
    find_trained_adviser,
    hash_student_id,
    index_student_ids_by_hash,
    load_counsellor,
    load_course_performance,
)
from retention.advising.services import start_adviser_training, start_backtest_pdf, update_adviser_settings
from retention.core.graphs import render_graph_svg
from retention.core.http import HtmxRequest
from retention.core.messages import format_message
from retention.programmes.access import get_authorized_object, has_role, log_access, should_suppress_small_groups
from retention.programmes.models import AccessAction, MemberRole, Programme
from retention.records.selectors import find_latest_ready_exports

type AdviserView = Callable[..., HttpResponse]


def require_trained_adviser(role: MemberRole) -> Callable[[AdviserView], AdviserView]:
    """Return a decorator that checks `role` on programme `pk` and calls the view with its `Adviser`.

    If the programme has no trained adviser, the view redirects to `advising:home`.
    """

    def decorator(view: AdviserView) -> AdviserView:
        @wraps(view)
        def wrapper(request: HtmxRequest, pk: UUID) -> HttpResponse:
            if adviser := find_trained_adviser(get_authorized_object(request, Programme, pk, role)):
                return view(request, adviser)
            return _redirect_full_page(request, "advising:home", pk)

        return wrapper

    return decorator


def _redirect_full_page(request: HtmxRequest, url_name: str, programme_id: UUID) -> HttpResponse:
    """Return a redirect that replaces the whole page, also for an htmx request."""
    response = redirect(url_name, programme_id)
    return HttpResponseClientRedirect(response.url) if request.htmx else response


def show_advising_home(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Show the advice home page, or the setup page if no adviser is trained. Only analysts see students."""
    programme = get_authorized_object(request, Programme, pk, MemberRole.VIEWER)
    adviser = find_adviser(programme)
    if not (adviser and adviser.is_ready):
        setup_context = {"job": adviser and adviser.job, "exports": find_latest_ready_exports(programme)}
        return render(request, "advising/setup.html", setup_context)
    counsellor = load_counsellor(adviser)
    reliability = (
        format_backtest_headline(adviser.backtest) if adviser.backtest else format_reliability_warning(adviser)
    )
    context = {
        "adviser": adviser,
        "next_term": counsellor.catalog.format_term(counsellor.catalog.next_term),
        "last_term": counsellor.catalog.format_term(counsellor.catalog.last_term),
        "notes": counsellor.catalog.notes,
        "reliability_text": reliability,
    }
    if has_role(request, MemberRole.ANALYST):
        log_access(request, AccessAction.VIEWED, _("Course advice"))
        context["students"] = search_student_summaries(counsellor, "")
    return render(request, "advising/home.html", context)


@require_POST
def handle_training_request(request: HttpRequest, pk: UUID) -> HttpResponse:
    programme = get_authorized_object(request, Programme, pk, MemberRole.ANALYST)
    if exports := find_latest_ready_exports(programme):
        start_adviser_training(exports, request.user)
    return redirect("advising:home", pk)


def edit_adviser_settings(request: HttpRequest, pk: UUID) -> HttpResponse:
    programme = get_authorized_object(request, Programme, pk, MemberRole.ANALYST)
    if (adviser := find_adviser(programme)) is None:
        return redirect("advising:home", pk)
    form = AdviserSettingsForm(request.POST or None, initial={"cost": adviser.cost, "method": adviser.method})
    if not form.is_valid():
        return render(request, "advising/settings.html", {"form": form})
    update_adviser_settings(adviser, request.user, cost=form.cleaned_data["cost"], method=form.cleaned_data["method"])
    messages.success(request, _("The adviser's settings were saved."))
    return redirect(adviser)


@require_trained_adviser(MemberRole.VIEWER)
def show_backtest(request: HttpRequest, adviser: Adviser) -> HttpResponse:
    summary = summarize_backtest(adviser.backtest, adviser.cost) if adviser.backtest else None
    return render(request, "advising/backtest.html", {"job": adviser.backtest_job, "summary": summary})


@require_POST
@require_trained_adviser(MemberRole.VIEWER)
def request_backtest_pdf(request: HttpRequest, adviser: Adviser) -> HttpResponse:
    if not adviser.backtest:
        return redirect("advising:backtest", adviser.programme_id)
    return redirect(start_backtest_pdf(adviser, request.user))


@require_trained_adviser(MemberRole.ANALYST)
def show_student_search(request: HtmxRequest, adviser: Adviser) -> HttpResponse:
    """List the students whose id contains the search text. A submitted exact id redirects to that student.

    The search text is sent in the POST body, so that student ids stay out of URLs.
    """
    counsellor, search_text = load_counsellor(adviser), request.POST.get("student", "").strip()
    if not request.htmx and (student_index := counsellor.transcript.find_student(search_text)) is not None:
        id_hash = hash_student_id(counsellor.transcript.student_ids[student_index])
        return redirect(reverse("advising:student", args=[adviser.programme_id], query={"record": id_hash}))
    log_access(request, AccessAction.VIEWED, _("Course advice"))
    template_name = "advising/student_search_form.html#matches" if request.htmx else "advising/student_search.html"
    context = {"search_text": search_text, "students": search_student_summaries(counsellor, search_text)}
    return render(request, template_name, context)


@vary_on_headers("HX-Request")
@require_trained_adviser(MemberRole.ANALYST)
def show_student_advice(request: HtmxRequest, adviser: Adviser) -> HttpResponse:
    """Show advice for the student whose id hash is `?record=`, or for a new student with `?new`.

    An htmx request gets only the planner partial.
    """
    counsellor = load_counsellor(adviser)
    student_id = index_student_ids_by_hash(counsellor.transcript).get(request.GET.get("record", ""))
    if student_id is None and "new" not in request.GET:
        return _redirect_full_page(request, "advising:students", adviser.programme_id)
    log_access(request, AccessAction.VIEWED, _("Course advice"))
    progress = counsellor.position(student_id)
    context = {
        "student": summarize_student(counsellor, progress),
        "term_plan": build_term_plan(counsellor, progress, request.GET, adviser.cost),
    }
    if request.htmx:
        return render(request, "advising/student_advice.html#planner", context)
    context |= {
        "attempts_by_term": build_course_history(progress),
        "course_options": list_course_options(counsellor),
        "unit_notes": build_unit_notes(counsellor),
        "reliability_warning": format_reliability_warning(adviser),
    }
    return render(request, "advising/student_advice.html", context)


@require_trained_adviser(MemberRole.VIEWER)
def show_curriculum_map(request: HttpRequest, adviser: Adviser) -> HttpResponse:
    """Show the prerequisite graph and the bottleneck ranking of the study plan with index `?plan=`."""
    catalog = load_counsellor(adviser).catalog
    plan_choices = build_plan_choices(catalog, request.GET.get("plan", ""))
    selected_plan = next((choice.plan for choice in plan_choices if choice.is_selected), None)
    performance_table = load_course_performance(adviser, should_suppress_small_groups(request))
    courses = list_curriculum_courses(catalog, selected_plan, performance_table, adviser.programme_id)
    context = {
        "plan_choices": plan_choices,
        "notes": catalog.notes,
        "headline": describe_top_bottleneck(courses),
        "courses": rank_bottleneck_courses(courses),
        "has_prerequisites": bool(catalog.curriculum.prerequisites),
        "legend_entries": build_map_legend(),
    }
    if graph := build_curriculum_graph(catalog, courses):
        try:
            context["svg"] = render_graph_svg(graph)
        except InputError as error:
            context["graph_error"] = format_message(error.message)
    return render(request, "advising/curriculum_map.html", context)


@require_trained_adviser(MemberRole.VIEWER)
def show_course(request: HttpRequest, adviser: Adviser) -> HttpResponse:
    """Show the results by term of the course `?code=`. An old equivalent code shows the current course."""
    catalog = load_counsellor(adviser).catalog
    if request.GET.get("code") not in catalog.index_by_code:
        raise Http404
    curriculum = catalog.curriculum
    code = curriculum.resolve_current_code(request.GET["code"])
    performance_table = load_course_performance(adviser, should_suppress_small_groups(request))
    performance_by_term = performance_table.compute_term_performance(code)
    prerequisite_codes = curriculum.prerequisites.get(code, [])
    dependant_codes = sorted(catalog.dependants_by_course.get(code, []))
    equivalent_codes = sorted(curriculum.find_equivalent_codes(code) - {code})
    context = {
        "course_title": curriculum.format_course_title(code),
        "overall_performance": performance_table.performance_by_course.get(code),
        "performance_by_term": performance_by_term,
        "failure_rate_chart": build_failure_rate_chart(performance_by_term),
        "mean_grade_chart": build_mean_grade_chart(performance_by_term, catalog.pass_mark),
        "prerequisite_links": build_course_links(catalog, prerequisite_codes, adviser.programme_id),
        "dependant_links": build_course_links(catalog, dependant_codes, adviser.programme_id),
        "equivalent_titles": list(map(curriculum.format_course_title, equivalent_codes)),
    }
    return render(request, "advising/course.html", context)
