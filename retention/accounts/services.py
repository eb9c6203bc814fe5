"""Create accounts and send one-time links by e-mail."""

import logging

from django.conf import settings
from django.contrib import auth
from django.core.mail import send_mail
from django.http import HttpRequest
from django.utils.translation import gettext as _

from retention.accounts.forms import AccountCreationForm
from retention.accounts.models import User
from retention.accounts.selectors import build_absolute_url, build_password_reset_path

logger = logging.getLogger(__name__)


def create_account(request: HttpRequest, form: AccountCreationForm) -> User:
    """Save the account in the validated `form`, and sign it in on `request`."""
    user = form.save()
    auth.login(request, user, backend="django.contrib.auth.backends.ModelBackend")
    return user


def send_link_email(email: str, subject: str, text: str, link: str) -> bool:
    """Send `text` and `link` to `email`. Return False if no mail server is configured or sending fails."""
    if not settings.SENDS_MAIL:
        return False
    try:
        send_mail(subject, f"{text}\n\n{link}\n", None, [email])
    except OSError:
        logger.exception("The mail server refused a message")
        return False
    return True


def send_password_reset_email(request: HttpRequest, user: User) -> tuple[str, bool]:
    """Return a new password reset link for `user`, and whether it was sent by e-mail."""
    link = build_absolute_url(request, build_password_reset_path(user))
    text = _("Open this link within a day to choose a new password. It works once.")
    return link, send_link_email(user.email, _("Your Retention password"), text, link)
