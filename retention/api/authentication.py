"""Bearer token authentication and rate limiting for the API."""

import time

from django.conf import settings
from django.core.cache import cache
from django.http import HttpRequest
from ninja.security import HttpBearer
from ninja.throttling import BaseThrottle

from retention.api.models import Token
from retention.api.selectors import find_token
from retention.api.services import record_token_use

_THROTTLE_WINDOW_SECONDS = 60


def get_request_token(request: HttpRequest) -> Token:
    """Return the token that django-ninja stored in `request.auth`."""
    return vars(request)["auth"]


class ProgrammeToken(HttpBearer):
    """Bearer authentication against `Token`. The class name is the security scheme's name in the OpenAPI document."""

    def authenticate(self, request: HttpRequest, token: str) -> Token | None:
        if stored_token := find_token(token.strip()):
            record_token_use(stored_token)
        return stored_token


class TokenRateThrottle(BaseThrottle):
    """A limit of `API_REQUESTS_PER_MINUTE` requests per token in each clock minute.

    The counters are in Django's cache, because django-ninja's throttles keep their state on an instance that all
    threads share.
    """

    def allow_request(self, request: HttpRequest) -> bool:
        cache_key = f"api:{get_request_token(request).pk}:{int(time.time() // _THROTTLE_WINDOW_SECONDS)}"
        cache.add(cache_key, 0, 2 * _THROTTLE_WINDOW_SECONDS)
        return cache.incr(cache_key) <= settings.API_REQUESTS_PER_MINUTE

    def wait(self) -> float:
        """Return the number of seconds until the next window starts."""
        return _THROTTLE_WINDOW_SECONDS - time.time() % _THROTTLE_WINDOW_SECONDS
