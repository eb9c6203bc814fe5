"""The request type that views receive, and helpers for views that redirect."""

from django.contrib import messages
from django.forms import BaseForm
from django.http import HttpRequest
from django_htmx.middleware import HtmxDetails


class HtmxRequest(HttpRequest):
    """A request that has passed through `HtmxMiddleware`. For type annotations only."""

    htmx: HtmxDetails


def add_form_error_messages(request: HttpRequest, form: BaseForm) -> None:
    """Show the first error of each field of `form` as a message on the next page."""
    for field_errors in form.errors.values():
        messages.error(request, str(field_errors[0]))
