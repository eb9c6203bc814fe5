"""Forms for creating an account and for setting its password."""

from typing import Any

from django import forms
from django.contrib.auth.forms import BaseUserCreationForm, PasswordChangeForm, SetPasswordForm
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from retention.accounts.models import User


class PasswordHelpTextMixin(forms.BaseForm):
    """Replaces Django's HTML list of password rules with one sentence of help text."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        for name, field in self.fields.items():
            if name.endswith("password1"):
                field.help_text = _("At least 10 characters, not only digits, and not a common password.")
            elif name.endswith("password2"):
                field.help_text = ""


class ResetPasswordForm(PasswordHelpTextMixin, SetPasswordForm):
    pass


class ChangePasswordForm(PasswordHelpTextMixin, PasswordChangeForm):
    pass


class AccountCreationForm(PasswordHelpTextMixin, BaseUserCreationForm):
    """A new account's name, e-mail address and password. A non-empty `invited_email` fixes the address."""

    class Meta:
        model = User
        fields = ["name", "email"]

    def __init__(self, *args: Any, invited_email: str = "", **options: Any) -> None:
        super().__init__(*args, initial={"email": invited_email}, **options)
        self.fields["email"].disabled = bool(invited_email)
        self.fields["email"].widget.attrs.pop("autofocus", None)


class EmailForm(forms.Form):
    email = forms.EmailField(label=_("E-mail address"))

    def clean_email(self) -> str:
        return self.cleaned_data["email"].lower()


def get_lockout_username(request: HttpRequest, credentials: dict[str, str] | None) -> str:
    """Return the normalized address under which django-axes counts failed sign-ins, ignoring case and padding."""
    return User.normalize_username((credentials or request.POST).get("username", "")).strip().lower()
