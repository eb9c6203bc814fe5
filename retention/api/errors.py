"""Exception handlers that return every API error as an `Error` body, with a stable code and a translated text."""

import math
from collections.abc import Callable
from functools import wraps

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed, JsonResponse
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, Throttled, ValidationError

from engine.messages import InputError, Message, build_message
from retention.api.schemas import Error, Problem
from retention.core.messages import format_message

MAX_FIELD_ERROR_COUNT = 20
# Any other `InputError` has status 422.
_HTTP_STATUS_BY_CODE = {
    "advising.unknown_student": 404,
    "api.unknown_study": 404,
    "api.unknown_path": 404,
    "api.no_adviser": 409,
}


def register_exception_handlers(api: NinjaAPI) -> None:
    api.exception_handler(InputError)(_handle_input_error)
    api.exception_handler(ValidationError)(_handle_validation_error)
    api.exception_handler(HttpError)(_handle_http_error)
    api.exception_handler(AuthenticationError)(_handle_authentication_error)
    api.exception_handler(Throttled)(_handle_throttled_request)


def convert_method_error_to_json(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Wrap `view` so that its 405 response has an `Error` body.

    django-ninja returns that response as plain text, without calling any exception handler.
    """

    @wraps(view)
    def wrapper(request: HttpRequest, **url_kwargs: str) -> HttpResponse:
        response = view(request, **url_kwargs)
        if not isinstance(response, HttpResponseNotAllowed):
            return response
        error_message = build_message("api.wrong_method", allowed=response["Allow"])
        return _build_error_response(405, error_message, None, Allow=response["Allow"])

    return wrapper


def _build_error_response(
    status: int, error_message: Message, field_errors: list[Problem] | None = None, **headers: str
) -> HttpResponse:
    body = Error(code=error_message.code, text=format_message(error_message), problems=field_errors or [])
    return JsonResponse(body.model_dump(), status=status, headers=headers)


def _handle_input_error(request: HttpRequest, error: InputError) -> HttpResponse:
    return _build_error_response(_HTTP_STATUS_BY_CODE.get(error.message.code, 422), error.message)


def _handle_validation_error(request: HttpRequest, error: ValidationError) -> HttpResponse:
    # `loc` is ("body", argument name, *field path) or ("path", parameter name). Report the field path if there is
    # one, otherwise the first element.
    field_errors = [
        Problem(field=".".join(map(str, error_detail["loc"][2:] or error_detail["loc"][:1])), text=error_detail["msg"])
        for error_detail in error.errors[:MAX_FIELD_ERROR_COUNT]
    ]
    error_message = build_message("api.bad_fields", fields=[field_error.field for field_error in field_errors])
    return _build_error_response(422, error_message, field_errors)


def _handle_http_error(request: HttpRequest, error: HttpError) -> HttpResponse:
    """Handle a body that is not valid JSON or is too large."""
    error_message = build_message("api.bad_body", megabytes=settings.DATA_UPLOAD_MAX_MEMORY_SIZE / 1024**2)
    return _build_error_response(error.status_code, error_message)


def _handle_authentication_error(request: HttpRequest, error: AuthenticationError) -> HttpResponse:
    return _build_error_response(401, build_message("api.bad_token"), None, **{"WWW-Authenticate": "Bearer"})


def _handle_throttled_request(request: HttpRequest, error: Throttled) -> HttpResponse:
    retry_after_seconds = math.ceil(error.wait or 1)
    error_message = build_message("api.too_fast", limit=settings.API_REQUESTS_PER_MINUTE, seconds=retry_after_seconds)
    return _build_error_response(429, error_message, None, **{"Retry-After": str(retry_after_seconds)})
