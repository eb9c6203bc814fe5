"""Views for monitoring, cancelling and retrying jobs, and the health endpoint."""

from uuid import UUID

from django.contrib.auth.decorators import login_not_required
from django.core.cache import cache
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from retention.jobs.health import check_health
from retention.jobs.models import Job
from retention.jobs.services import cancel_job, retry_job
from retention.programmes.access import get_authorized_object
from retention.programmes.models import MemberRole, Programme


def list_jobs(request: HttpRequest, pk: UUID) -> HttpResponse:
    programme = get_authorized_object(request, Programme, pk, MemberRole.ANALYST)
    jobs = programme.jobs.select_related("user").order_by("-created_at")
    return render(request, "jobs/list.html", {"page": Paginator(jobs, 50).get_page(request.GET.get("page"))})


def show_job(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Show the job, or redirect to its result if it is done and the query has no "log" parameter."""
    job = get_authorized_object(request, Job, pk, MemberRole.VIEWER)
    if job.is_done and job.result_url and "log" not in request.GET:
        return redirect(job.result_url)
    return render(request, "jobs/detail.html", {"job": job})


def poll_job(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Return the progress fragment of an active job. Once the job has ended, make htmx reload the page."""
    job = get_authorized_object(request, Job, pk, MemberRole.VIEWER)
    return render(request, "jobs/progress.html", {"job": job}) if job.is_active else HttpResponseClientRefresh()


@require_POST
def handle_job_cancellation(request: HttpRequest, pk: UUID) -> HttpResponse:
    cancel_job(get_authorized_object(request, Job, pk, MemberRole.ANALYST))
    return HttpResponseClientRefresh()


@require_POST
def handle_job_retry(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Retry the job. A viewer may retry only a job that they started."""
    job = get_authorized_object(request, Job, pk, MemberRole.VIEWER)
    if job.user != request.user:
        get_authorized_object(request, Job, pk, MemberRole.ANALYST)
    retry_job(job)
    return HttpResponseClientRefresh()


@login_not_required
def report_health(request: HttpRequest) -> JsonResponse:
    """Return all health checks as JSON, with status 503 if one fails. "of" parameters select those that count."""
    # Cached, because querying the workers takes most of a second and this view needs no authentication.
    checks = cache.get_or_set("health", check_health, timeout=1) or {}
    is_healthy = all(checks.get(name) for name in request.GET.getlist("of") or checks)
    return JsonResponse(checks, status=200 if is_healthy else 503)
