"""Error pages. Each states the cause and the next step, and shows no traceback or request data."""

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.translation import get_language
from django.utils.translation import gettext as _


def render_bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    explanation = _(
        "It was too large, or it was sent to an address that this installation does not use. Go back and retry."
    )
    return _render_error_page(400, _("The request could not be read"), explanation)


def render_forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    explanation = _("Ask the programme's owner to change your role.")
    return _render_error_page(403, _("Your role does not allow this"), explanation)


def render_csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    return _render_error_page(403, _("The form has expired"), _("Go back, reload the page and send it again."))


def render_not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    explanation = _("It may have been deleted, or it belongs to a programme of which you are not a member.")
    return _render_error_page(404, _("This page does not exist"), explanation)


def render_unreadable_data(reason: str) -> HttpResponse:
    return _render_error_page(409, _("The stored data cannot be read"), reason)


def render_server_error(request: HttpRequest) -> HttpResponse:
    explanation = _("Your saved work is safe. Try again; if it happens again, tell whoever runs this installation.")
    return _render_error_page(500, _("Something went wrong on our side"), explanation)


def _render_error_page(status: int, title: str, explanation: str) -> HttpResponse:
    # Rendered without the request, so that it works when the database is down.
    context = {"title": title, "explanation": explanation, "LANGUAGE_CODE": get_language()}
    return HttpResponse(render_to_string("core/error.html", context), status=status)
