"""Queries for API tokens and for the studies that a token may read."""

from uuid import UUID

from retention.api.models import Token
from retention.programmes.models import Programme
from retention.programmes.services import hash_token
from retention.studies.models import Study, StudyQuerySet


def find_token(secret: str) -> Token | None:
    """Return the token whose hash matches `secret`, or None if it is unknown or revoked."""
    return Token.objects.select_related("programme").filter(secret_hash=hash_token(secret)).first()


def list_finished_studies(programme: Programme) -> StudyQuerySet:
    """Return the finished studies of `programme`, newest first, with their large fields deferred."""
    return programme.studies.filter_finished().defer("findings", "recipe").order_by("-created_at")


def find_finished_study(programme: Programme, study_id: UUID) -> Study | None:
    """Return the study `study_id`, or None unless it is finished and belongs to `programme`."""
    return programme.studies.filter_finished().defer("findings").filter(pk=study_id).first()
