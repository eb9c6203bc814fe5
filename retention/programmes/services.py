"""Create, rename and delete programmes, and manage their members and invitations."""

import hashlib
import secrets
from datetime import timedelta

from django.db import transaction
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from engine.messages import InputError
from retention.accounts.models import User
from retention.accounts.selectors import build_absolute_url
from retention.accounts.services import send_link_email
from retention.core.database import purge_deleted_rows
from retention.programmes.models import Invitation, MemberRole, Membership, Programme

INVITATION_EXPIRY_PERIOD = timedelta(days=7)


@transaction.atomic
def create_programme(owner: User, name: str, *, is_simulated: bool = False) -> Programme:
    programme = Programme.objects.create(name=name, is_simulated=is_simulated)
    programme.memberships.create(user=owner, role=MemberRole.OWNER)
    return programme


def rename_programme(programme: Programme, name: str) -> None:
    Programme.objects.filter(pk=programme.pk).update(name=name)


def delete_programme(programme: Programme) -> None:
    """Delete `programme` with all its data, and erase the rows from SQLite's write-ahead log."""
    programme.delete()
    purge_deleted_rows()


def hash_token(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


@transaction.atomic
def create_invitation(programme: Programme, email: str, role: MemberRole) -> str:
    """Create an invitation, replacing any earlier one for `email`. Return its token, which is not stored."""
    token = secrets.token_urlsafe()
    programme.invitations.filter(email=email).delete()
    expires_at = timezone.now() + INVITATION_EXPIRY_PERIOD
    programme.invitations.create(email=email, role=role, token_hash=hash_token(token), expires_at=expires_at)
    return token


def send_invitation(request: HttpRequest, programme: Programme, email: str, role: MemberRole) -> tuple[str, bool]:
    """Create an invitation. Return its link, and whether the link was sent by e-mail."""
    token = create_invitation(programme, email, role)
    link = build_absolute_url(request, reverse("programmes:join", args=[token]))
    template = _("You are invited to %(programme)s. Open this link within a week. It works once.")
    return link, send_link_email(email, _("An invitation to Retention"), template % {"programme": programme}, link)


def delete_invitation(invitation: Invitation) -> None:
    invitation.delete()


@transaction.atomic
def accept_invitation(invitation: Invitation, user: User) -> None:
    """Delete `invitation` and add `user` to its programme. An existing member's role is unchanged.

    Do nothing if another request has already deleted the invitation.
    """
    deleted_count = Invitation.objects.filter(pk=invitation.pk).delete()[0]
    if deleted_count:
        invitation.programme.memberships.get_or_create(user=user, defaults={"role": invitation.role})


@transaction.atomic
def set_member_role(membership: Membership, role: MemberRole | None) -> None:
    """Set the role of `membership`, or delete it if `role` is None. Raise `InputError` if no owner would remain."""
    memberships = membership.programme.memberships
    owners = list(memberships.select_for_update().filter(role=MemberRole.OWNER))
    if owners == [membership] and role != MemberRole.OWNER:
        raise InputError("programmes.last_owner")
    if role is None:
        membership.delete()
    else:
        memberships.filter(pk=membership.pk).update(role=role)
