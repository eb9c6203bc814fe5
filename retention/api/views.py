"""Views for managing a programme's API tokens."""

from uuid import UUID

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from retention.accounts.selectors import build_absolute_url
from retention.api.forms import TokenForm
from retention.api.models import Token
from retention.api.services import create_api_token, delete_api_token
from retention.programmes.access import get_authorized_object
from retention.programmes.models import MemberRole, Programme


def show_api_tokens(request: HttpRequest, pk: UUID) -> HttpResponse:
    """List the programme's tokens. A POST creates one, and only its response shows the secret."""
    programme = get_authorized_object(request, Programme, pk, MemberRole.OWNER)
    form = TokenForm(request.POST or None)
    secret = create_api_token(programme, request.user, form.cleaned_data["name"]) if form.is_valid() else ""
    context = {
        "form": TokenForm() if secret else form,
        "secret": secret,
        "tokens": programme.tokens.select_related("user").order_by("-created_at"),
        "advice_url": build_absolute_url(request, reverse("api:advice")),
    }
    return render(request, "api/tokens.html", context)


@require_POST
def revoke_api_token(request: HttpRequest, pk: UUID) -> HttpResponse:
    token = get_authorized_object(request, Token, pk, MemberRole.OWNER)
    delete_api_token(token)
    messages.success(request, _("The token was revoked, and no longer works."))
    return redirect("api:tokens", token.programme_id)


@login_not_required
def redirect_to_openapi_document(request: HttpRequest) -> HttpResponse:
    return redirect("api:openapi-json")
