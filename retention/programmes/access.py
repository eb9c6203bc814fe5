"""Authorize access to a programme's data, and log access to student rows.

Every view of a programme's data starts by calling `get_authorized_object`.
"""

from datetime import timedelta
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404
from django.utils import timezone

from retention.accounts.selectors import get_current_user
from retention.programmes.models import AccessAction, AccessEntry, MemberRole, Membership, Programme

# Repeated views within this period, such as the pages of one list, are logged once.
REPEATED_VIEW_WINDOW = timedelta(minutes=10)


def get_authorized_object[M: Model](
    request: HttpRequest, model_or_queryset: type[M] | QuerySet[M], pk: object, min_role: MemberRole
) -> M:
    """Return the object `pk` if the user has at least `min_role` in the object's `programme`.

    Raise `Http404` if the object is missing or the user is not a member, so that its existence is not revealed. Raise
    `PermissionDenied` if the user's role is lower. On success, set `request.programme` and `request.role`.
    """
    instance = get_object_or_404(model_or_queryset, pk=pk)
    programme = instance.programme  # type: ignore[attr-defined]
    membership = Membership.objects.filter(programme=programme, user=get_current_user(request)).first()
    if membership is None:
        raise Http404
    if membership.role < min_role:
        raise PermissionDenied
    vars(request).update(programme=programme, role=MemberRole(membership.role))
    return instance


def has_role(request: HttpRequest, min_role: MemberRole) -> bool:
    """Return True if the role that `get_authorized_object` stored on `request` is at least `min_role`."""
    return getattr(request, "role", 0) >= min_role


def should_suppress_small_groups(request: HttpRequest) -> bool:
    """Return True for a viewer, who must not see figures about small groups of students."""
    return not has_role(request, MemberRole.ANALYST)


def build_access_context(request: HttpRequest) -> dict[str, Any]:
    """Return the programme and the role flags of `request`. This is a template context processor."""
    return {
        "programme": getattr(request, "programme", None),
        "is_analyst": has_role(request, MemberRole.ANALYST),
        "is_owner": has_role(request, MemberRole.OWNER),
        "suppress_small_groups": should_suppress_small_groups(request),
    }


def log_access(request: HttpRequest, action: AccessAction, subject: str) -> None:
    """Log the user's `action` in the programme that `get_authorized_object` stored on `request`.

    `subject` names a dataset, study or list, and must not identify a student.
    """
    user = get_current_user(request)
    create_access_entry(vars(request)["programme"], f"{user.name} <{user.email}>", action, subject)


def create_access_entry(programme: Programme, actor: str, action: AccessAction, subject: str) -> None:
    """Add an entry to the access log, unless it repeats a `VIEWED` entry within `REPEATED_VIEW_WINDOW`."""
    entry_fields = {"programme": programme, "actor": actor[:500], "action": action, "subject": str(subject)[:500]}
    recent_entries = AccessEntry.objects.filter(created_at__gt=timezone.now() - REPEATED_VIEW_WINDOW, **entry_fields)
    if action != AccessAction.VIEWED or not recent_entries.exists():
        AccessEntry.objects.create(**entry_fields)
