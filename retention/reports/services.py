"""Functions that queue the PDF reports."""

from typing import Any

from engine.messages import build_message
from retention.documents.models import Download
from retention.documents.services import start_pdf
from retention.programmes.models import Programme
from retention.reports.tasks import write_programme_pdf, write_study_pdf
from retention.studies.models import Study


def start_study_report(study: Study, user: Any, language: str) -> Download:
    """Queue the report of `study` in `language`, or in the active language if that is empty."""
    return start_pdf(
        study.programme,
        user,
        owner=study,
        title=build_message("reports.job", name=str(study)),
        task=write_study_pdf,
        arguments={"study": str(study.pk)},
        filename=str(study),
        language=language,
        back_url=study.get_absolute_url(),
    )


def start_programme_report(programme: Programme, user: Any, study_ids: list[str], language: str) -> Download:
    """Queue the report of `programme`, with the studies `study_ids`. `language` is as in `start_study_report`."""
    return start_pdf(
        programme,
        user,
        owner=programme,
        title=build_message("reports.job", name=programme.name),
        task=write_programme_pdf,
        arguments={"programme": str(programme.pk), "studies": study_ids},
        filename=programme.name,
        language=language,
    )
