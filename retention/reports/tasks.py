"""Background tasks that render the study and programme reports as PDFs."""

from retention.comparisons.presenters.report import build_study_comparison_blocks
from retention.documents.blocks import PdfDocument
from retention.documents.services import write_pdf
from retention.jobs.context import JobContext
from retention.jobs.registry import register_task
from retention.programmes.models import Programme
from retention.reports.presenters.documents import build_programme_document, build_study_document
from retention.reports.selectors import list_reportable_studies
from retention.studies.models import Study
from retention.studies.selectors import load_study_context


@register_task("reports.write_study_pdf", keys=["pk", "study"])
def write_study_pdf(job_context: JobContext, download_id: str, study_id: str) -> None:
    write_pdf(job_context, download_id, lambda: _build_study_report(study_id))


@register_task("reports.write_programme_pdf", keys=["pk", "programme", "studies"])
def write_programme_pdf(job_context: JobContext, download_id: str, programme_id: str, study_ids: list[str]) -> None:
    write_pdf(job_context, download_id, lambda: _build_programme_report(programme_id, study_ids))


def _build_study_report(study_id: str) -> PdfDocument:
    study = Study.objects.get(pk=study_id)
    return build_study_document(load_study_context(study), build_study_comparison_blocks(study))


def _build_programme_report(programme_id: str, study_ids: list[str]) -> PdfDocument:
    programme = Programme.objects.get(pk=programme_id)
    return build_programme_document(programme, list(list_reportable_studies(programme).filter(pk__in=study_ids)))
