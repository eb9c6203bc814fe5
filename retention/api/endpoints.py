"""The operations of `/api/v1`. Their docstrings are public: django-ninja copies them into the OpenAPI document."""

from uuid import UUID

from django.http import HttpRequest
from django.utils.translation import gettext as _
from ninja import NinjaAPI, Router

from engine.messages import InputError
from retention.api import schemas
from retention.api.authentication import ProgrammeToken, TokenRateThrottle, get_request_token
from retention.api.errors import register_exception_handlers
from retention.api.presenters import build_advice_response, build_classification_response, build_study_detail_response
from retention.api.selectors import find_finished_study, list_finished_studies
from retention.programmes.access import create_access_entry
from retention.programmes.models import AccessAction
from retention.studies.models import Study

api = NinjaAPI(
    title="Retention",
    version="1",
    description="Course advice, and classification by a permanence study. A token opens one programme. "
    "Sentences follow the Accept-Language header: es (the default) or en.",
    urls_namespace="api",
    default_router=Router(by_alias=True),
    auth=ProgrammeToken(),
    throttle=TokenRateThrottle(),
    # Disabled because the Swagger page loads its scripts from a third-party host.
    docs_url=None,
)
register_exception_handlers(api)

ERROR_RESPONSES = {frozenset({400, 401, 404, 409, 422, 429}): schemas.Error}


@api.post(
    "/advice",
    response={200: schemas.Advice, **ERROR_RESPONSES},
    url_name="advice",
    operation_id="advise",
    summary="Advise",
)
def advise_on_courses(request: HttpRequest, payload: schemas.AdviceRequest) -> schemas.Advice:
    """The chance of passing each of a set of courses next term, with the reasons."""
    _log_api_access(request, _("Course advice"))
    return build_advice_response(get_request_token(request).programme, payload)


@api.post(
    "/suggestion",
    response={200: schemas.Advice, **ERROR_RESPONSES},
    url_name="suggestion",
    operation_id="suggest",
    summary="Suggest",
)
def suggest_courses(request: HttpRequest, payload: schemas.SuggestionRequest) -> schemas.Advice:
    """Advice on the set of courses that should advance the student furthest within a load."""
    _log_api_access(request, _("Course advice"))
    return build_advice_response(get_request_token(request).programme, payload)


@api.get(
    "/studies", response={200: list[schemas.Study], **ERROR_RESPONSES}, url_name="studies", operation_id="list_studies"
)
def list_studies(request: HttpRequest) -> list[schemas.Study]:
    """The programme's finished studies, the newest first."""
    studies = list_finished_studies(get_request_token(request).programme)
    return [schemas.Study(id=study.pk, name=str(study)) for study in studies]


@api.get(
    "/studies/{id}",
    response={200: schemas.StudyDetail, **ERROR_RESPONSES},
    url_name="study",
    operation_id="describe_study",
)
def describe_study(request: HttpRequest, id: UUID) -> schemas.StudyDetail:
    """A study's classes, and the attributes to send for classification."""
    return build_study_detail_response(_require_finished_study(request, id))


@api.post(
    "/studies/{id}/classification",
    response={200: schemas.Classifications, **ERROR_RESPONSES},
    url_name="classification",
    operation_id="classify",
    summary="Classify",
)
def classify_student_batch(
    request: HttpRequest, id: UUID, payload: schemas.ClassificationRequest
) -> schemas.Classifications:
    """Each student's class and its probabilities, with the path through the tree."""
    study = _require_finished_study(request, id)
    _log_api_access(request, str(study))
    return build_classification_response(study, payload)


@api.api_operation(
    ["GET", "POST", "PUT", "PATCH", "DELETE"], "/{path:rest}", url_name="unknown", include_in_schema=False
)
def reject_unknown_path(request: HttpRequest, rest: str) -> None:
    """Return a JSON 404 error, instead of the site's HTML page, for any path that no operation matches."""
    raise InputError("api.unknown_path")


def _require_finished_study(request: HttpRequest, study_id: UUID) -> Study:
    """Return the finished study `study_id` of the token's programme, or raise `InputError`."""
    if study := find_finished_study(get_request_token(request).programme, study_id):
        return study
    raise InputError("api.unknown_study")


def _log_api_access(request: HttpRequest, subject: str) -> None:
    """Add an entry for `subject` to the programme's access log, under the token's name."""
    token = get_request_token(request)
    create_access_entry(token.programme, f"API: {token}", AccessAction.VIEWED, subject)
