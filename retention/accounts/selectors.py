"""Read the current user, and build and verify the one-time links that need no mail server."""

from django.conf import settings
from django.contrib.auth.tokens import default_token_generator
from django.core import signing
from django.http import HttpRequest
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from retention.accounts.models import User

FIRST_ACCOUNT_SALT = "first account"


def get_current_user(request: HttpRequest) -> User:
    """Return `request.user` as a `User`. The request must be authenticated."""
    assert isinstance(request.user, User)
    return request.user


def build_first_account_path() -> str:
    """Return the signed URL path at which the first account is created."""
    return reverse("accounts:first", args=[signing.dumps(FIRST_ACCOUNT_SALT, salt=FIRST_ACCOUNT_SALT)])


def can_create_first_account(token: str) -> bool:
    """Return True if `token` has a valid, unexpired signature and no account exists."""
    try:
        signing.loads(token, salt=FIRST_ACCOUNT_SALT, max_age=settings.PASSWORD_RESET_TIMEOUT)
    except signing.BadSignature:
        return False
    return not User.objects.exists()


def build_password_reset_path(user: User) -> str:
    """Return the one-time URL path at which `user` sets a new password."""
    uid = urlsafe_base64_encode(str(user.pk).encode())
    return reverse("accounts:reset", args=[uid, default_token_generator.make_token(user)])


def build_absolute_url(request: HttpRequest, path: str) -> str:
    """Return `path` as a URL under `settings.PUBLIC_URL`, or under the request's host if that is empty."""
    return settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)
