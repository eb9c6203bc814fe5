"""Middleware for cache headers, unreadable stored data and duplicate form submissions."""

import hashlib
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils import timezone
from django.utils.deprecation import MiddlewareMixin

from engine.core import StoredFormatError
from retention.core.errors import render_unreadable_data
from retention.core.http import HtmxRequest
from retention.core.messages import format_message
from retention.core.models import Submission

type RequestHandler = Callable[[HttpRequest], HttpResponse]

DUPLICATE_SUBMISSION_WINDOW = timedelta(seconds=30)
# The entry of `request.META` that holds the key of the `Submission` that the request created.
_SUBMISSION_META_KEY = "retention.submission"


def disable_caching(get_response: RequestHandler) -> RequestHandler:
    """Default `Cache-Control` to `no-store`, because pages may show students and faculty share computers."""

    def add_cache_header(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.setdefault("Cache-Control", "no-store")
        return response

    return add_cache_header


class StoredFormatErrorMiddleware(MiddlewareMixin):
    """Shows the cause of a `StoredFormatError` instead of the server error page."""

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if isinstance(exception, StoredFormatError):
            return render_unreadable_data(format_message(exception.message))
        return None


class DuplicateSubmissionMiddleware(MiddlewareMixin):
    """Runs a form's view once when a double click or a reload repeats the POST.

    Within `DUPLICATE_SUBMISSION_WINDOW`, a duplicate waits for the first request and gets the same redirect. If the
    first response is not a redirect, the duplicate is processed normally.
    """

    def process_view(self, request: HtmxRequest, *view_arguments: Any) -> HttpResponse | None:
        if not _is_form_submission(request):
            return None
        key = _hash_submission(request)
        while True:
            Submission.objects.filter(created_at__lt=timezone.now() - DUPLICATE_SUBMISSION_WINDOW).delete()
            submission, is_first = Submission.objects.get_or_create(key=key)
            if is_first:
                request.META[_SUBMISSION_META_KEY] = key
                return None
            if submission.location:
                return HttpResponseRedirect(submission.location)
            time.sleep(0.1)

    def process_response(self, request: HtmxRequest, response: HttpResponse) -> HttpResponse:
        if key := request.META.get(_SUBMISSION_META_KEY):
            submission = Submission.objects.filter(key=key)
            if isinstance(response, HttpResponseRedirect):
                submission.update(location=response.url)
            else:
                submission.delete()
        return response


def _is_form_submission(request: HtmxRequest) -> bool:
    return (
        request.method == "POST"
        and request.user.is_authenticated
        and not request.htmx
        and "csrfmiddlewaretoken" in request.POST
    )


def _hash_submission(request: HtmxRequest) -> str:
    # The CSRF token differs on each rendering, so the same values from a reloaded form get a different hash.
    files = [(file.name, file.size) for _, field_files in request.FILES.lists() for file in field_files]
    submitted_values = (request.user.pk, request.get_full_path(), list(request.POST.lists()), files)
    return hashlib.sha256(repr(submitted_values).encode()).hexdigest()
