"""Write operations on API tokens."""

import secrets
from typing import Any

from django.utils import timezone

from retention.api.models import Token
from retention.programmes.models import Programme
from retention.programmes.services import hash_token


def create_api_token(programme: Programme, user: Any, name: str) -> str:
    """Create a token and return its secret. Only the secret's hash and last four characters are stored."""
    secret = f"ret_{secrets.token_urlsafe()}"
    programme.tokens.create(user=user, name=name, secret_hash=hash_token(secret), secret_suffix=secret[-4:])
    return secret


def record_token_use(token: Token) -> None:
    """Set `last_used_on` to today, with at most one write per day."""
    today = timezone.localdate()
    if token.last_used_on != today:
        Token.objects.filter(pk=token.pk).update(last_used_on=today)


def delete_api_token(token: Token) -> None:
    token.delete()
