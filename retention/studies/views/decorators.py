"""Access checks shared by every view of a study."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from uuid import UUID

from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import render

from retention.programmes.access import get_authorized_object
from retention.programmes.models import MemberRole
from retention.studies.models import Study
from retention.studies.selectors import load_study_context

type StudyViewFunction = Callable[..., HttpResponseBase]


def get_authorized_study(request: HttpRequest, pk: UUID, role: MemberRole) -> Study:
    """Return the study `pk` if the user has at least `role` in its programme, with its large fields deferred."""
    return get_authorized_object(
        request, Study.objects.select_related("programme", "job").defer("recipe", "findings"), pk, role
    )


def require_finished_study(role: MemberRole) -> Callable[[StudyViewFunction], StudyViewFunction]:
    """Return a decorator that checks `role` and calls `view(request, study, study_context, **url_arguments)`.

    If the study is not finished, the status of its job is rendered instead.
    """

    def decorator(view: StudyViewFunction) -> StudyViewFunction:
        @wraps(view)
        def wrapper(request: HttpRequest, pk: UUID, **url_arguments: Any) -> HttpResponseBase:
            study = get_authorized_study(request, pk, role)
            if not study.is_finished:
                return render(request, "studies/unfinished.html", {"study": study, "job": study.job})
            return view(request, study, load_study_context(study), **url_arguments)

        return wrapper

    return decorator
