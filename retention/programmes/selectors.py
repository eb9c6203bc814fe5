"""Queries on invitations."""

from django.db.models import QuerySet
from django.utils import timezone

from retention.programmes.models import Invitation


def select_pending_invitations() -> QuerySet[Invitation]:
    """Return the unexpired invitations of all programmes. Accepting an invitation deletes it."""
    return Invitation.objects.filter(expires_at__gt=timezone.now())
