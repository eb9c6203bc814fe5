"""Views for programmes, their members and invitations, and the access log."""

from uuid import UUID

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import redirect_to_login
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from engine.messages import InputError
from retention.accounts.forms import AccountCreationForm
from retention.accounts.models import User
from retention.accounts.selectors import get_current_user
from retention.accounts.services import create_account
from retention.core.messages import format_message
from retention.core.navigation import get_link_url
from retention.programmes.access import get_authorized_object
from retention.programmes.forms import DeletionConfirmationForm, InvitationForm, MemberRoleForm, ProgrammeForm
from retention.programmes.models import Invitation, MemberRole, Membership, Programme
from retention.programmes.selectors import select_pending_invitations
from retention.programmes.services import (
    accept_invitation,
    create_programme,
    delete_invitation,
    delete_programme,
    hash_token,
    rename_programme,
    send_invitation,
    set_member_role,
)


def list_programmes(request: HttpRequest) -> HttpResponse:
    """List the user's programmes. A POST creates a programme."""
    user = get_current_user(request)
    form = ProgrammeForm(request.POST or None)
    if form.is_valid():
        return redirect(create_programme(user, form.cleaned_data["name"]))
    memberships = user.memberships.select_related("programme").order_by("programme__name")
    return render(request, "programmes/list.html", {"form": form, "memberships": memberships})


def redirect_to_programme_home(request: HttpRequest, pk: UUID) -> HttpResponse:
    get_authorized_object(request, Programme, pk, MemberRole.VIEWER)
    return redirect(get_link_url("programme_home", pk))


def edit_programme(request: HttpRequest, pk: UUID) -> HttpResponse:
    programme = get_authorized_object(request, Programme, pk, MemberRole.OWNER)
    form = ProgrammeForm(request.POST or None, initial={"name": programme.name})
    if form.is_valid():
        rename_programme(programme, form.cleaned_data["name"])
        messages.success(request, _("The programme was renamed."))
        return redirect("programmes:edit", pk)
    return render(request, "programmes/edit.html", {"form": form})


def confirm_programme_deletion(request: HttpRequest, pk: UUID) -> HttpResponse:
    programme = get_authorized_object(request, Programme, pk, MemberRole.OWNER)
    form = DeletionConfirmationForm(request.POST or None)
    if form.is_valid():
        delete_programme(programme)
        messages.success(request, _("The programme and all its data were deleted."))
        return redirect("programmes:list")
    return render(request, "programmes/delete.html", {"form": form})


def show_access_log(request: HttpRequest, pk: UUID) -> HttpResponse:
    programme = get_authorized_object(request, Programme, pk, MemberRole.OWNER)
    page = Paginator(programme.access_entries.order_by("-created_at"), 50).get_page(request.GET.get("page"))
    return render(request, "programmes/access_log.html", {"page": page})


def list_members(request: HttpRequest, pk: UUID) -> HttpResponse:
    """List the members and the pending invitations. A POST creates an invitation and shows its link."""
    programme = get_authorized_object(request, Programme, pk, MemberRole.OWNER)
    form = InvitationForm(request.POST or None)
    link_context = {}
    if form.is_valid():
        email = form.cleaned_data["email"]
        link, is_email_sent = send_invitation(request, programme, email, form.cleaned_data["role"])
        link_context = {"link": link, "email": email, "is_email_sent": is_email_sent}
        form = InvitationForm()
    context = {
        "form": form,
        "role_choices": MemberRole.choices,
        "memberships": programme.memberships.select_related("user").order_by("-role", "user__name"),
        "invitations": select_pending_invitations().filter(programme=programme).order_by("email"),
    }
    return render(request, "programmes/members.html", context | link_context)


@require_POST
def update_member(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Change the role of the membership `pk`, or delete it if the POST data has a "remove" key."""
    membership = get_authorized_object(request, Membership, pk, MemberRole.OWNER)
    form = MemberRoleForm(request.POST)
    try:
        if "remove" in request.POST:
            set_member_role(membership, None)
        elif form.is_valid():
            set_member_role(membership, form.cleaned_data["role"])
    except InputError as error:
        messages.error(request, format_message(error.message))
    else:
        messages.success(request, _("The members were updated."))
        if membership.user == request.user:
            return redirect("programmes:list")
    return redirect("programmes:members", membership.programme_id)


@require_POST
def revoke_invitation(request: HttpRequest, pk: UUID) -> HttpResponse:
    invitation = get_authorized_object(request, Invitation, pk, MemberRole.OWNER)
    delete_invitation(invitation)
    return redirect("programmes:members", invitation.programme_id)


@login_not_required
def join_programme(request: HttpRequest, token: str) -> HttpResponse:
    """Show the invitation for `token`, and accept it on POST.

    If the invited address has an account, the user must be signed in to it. Otherwise the form creates the account.
    """
    invitation = select_pending_invitations().filter(token_hash=hash_token(token)).first()
    if invitation is None:
        return render(request, "accounts/expired_link.html", status=410)
    user = User.objects.filter(email=invitation.email).first()
    if user and user != request.user:
        messages.info(request, _("Sign in as %(email)s to accept the invitation.") % {"email": user.email})
        return redirect_to_login(request.path)
    form = None if user else AccountCreationForm(request.POST or None, invited_email=invitation.email)
    if form and form.is_valid():
        user = create_account(request, form)
    if user and request.method == "POST":
        accept_invitation(invitation, user)
        return redirect(invitation.programme)
    return render(request, "programmes/join.html", {"invitation": invitation, "form": form})
