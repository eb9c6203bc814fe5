from retention.programmes.models import Programme
from retention.studies.models import StudyQuerySet


def list_reportable_studies(programme: Programme) -> StudyQuerySet:
    """Return the finished studies of `programme`, newest first, with their large fields deferred."""
    return programme.studies.filter_finished().defer("recipe", "findings").order_by("-created_at")
