from typing import Any

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.urls import reverse
from django_htmx.http import HttpResponseClientRedirect


class SignInRequiredMiddleware(LoginRequiredMiddleware):
    """Redirects anonymous requests to the sign-in page, with a full page load for htmx requests."""

    def handle_no_permission(self, request: Any, view_func: Any) -> Any:
        if request.htmx:
            # htmx would follow a plain redirect and swap the sign-in page into the target element.
            return HttpResponseClientRedirect(reverse("accounts:sign_in"))
        return super().handle_no_permission(request, view_func)
