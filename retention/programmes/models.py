"""Programmes, their members and invitations, and the access log."""

from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from retention.accounts.models import User
from retention.core.models import UUIDModel


class MemberRole(models.IntegerChoices):
    """A member's role. Each role has all the permissions of the roles with lower values."""

    VIEWER = 1, _("Viewer")
    ANALYST = 2, _("Analyst")
    OWNER = 3, _("Owner")


class AccessAction(models.TextChoices):
    UPLOADED = "uploaded", pgettext_lazy("access log", "Uploaded")
    VIEWED = "viewed", pgettext_lazy("access log", "Viewed")
    DOWNLOADED = "downloaded", pgettext_lazy("access log", "Downloaded")
    DELETED = "deleted", pgettext_lazy("access log", "Deleted")


class Programme(UUIDModel):
    """A degree programme: the unit that owns all data and to which access is granted."""

    name = models.CharField(_("name"), max_length=200)
    is_simulated = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("programmes:home", args=[self.pk])

    @property
    def programme(self) -> Programme:
        """The programme itself, so that `get_authorized_object` treats it like the rows that it owns."""
        return self


class Membership(UUIDModel):
    programme = models.ForeignKey(Programme, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.PositiveSmallIntegerField(_("role"), choices=MemberRole)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["programme", "user"], name="one_role_per_member")]


class Invitation(UUIDModel):
    """A single-use offer of `role` to the address `email`. Only the hash of its token is stored."""

    programme = models.ForeignKey(Programme, models.CASCADE, related_name="invitations")
    email = models.EmailField()
    role = models.PositiveSmallIntegerField(choices=MemberRole)
    token_hash = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()


class AccessEntry(UUIDModel):
    """An entry in the log of access to student rows. `subject` names a dataset, study or list, never a student."""

    programme = models.ForeignKey(Programme, models.CASCADE, related_name="access_entries")
    # Not a foreign key, so that the entry remains after the account is deleted.
    actor = models.CharField(max_length=500)
    action = models.CharField(max_length=20, choices=AccessAction)
    subject = models.CharField(max_length=500)

    class Meta:
        indexes = [models.Index(fields=["programme", "-created_at"])]
