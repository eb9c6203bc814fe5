from django import forms
from django.utils.translation import gettext_lazy as _

from retention.accounts.forms import EmailForm
from retention.programmes.models import MemberRole, Programme


class ProgrammeForm(forms.ModelForm):
    class Meta:
        model = Programme
        fields = ["name"]
        labels = {"name": _("Name of the programme")}


class MemberRoleForm(forms.Form):
    role = forms.TypedChoiceField(
        label=_("Role"),
        choices=MemberRole.choices,
        coerce=lambda value: MemberRole(int(value)),
        initial=MemberRole.VIEWER,
    )


class InvitationForm(EmailForm, MemberRoleForm):
    field_order = ["email", "role"]


class DeletionConfirmationForm(forms.Form):
    understood = forms.BooleanField(label=_("I understand that this cannot be undone"))
