"""Write operations on comparisons."""

from typing import Any

from django.db import transaction
from django.urls import reverse

from engine.comparison import ComparisonOptions
from engine.core import to_json
from engine.messages import build_message
from retention.advising.models import Adviser
from retention.comparisons.models import Comparison
from retention.comparisons.selectors import list_uncompared_studies
from retention.comparisons.tasks import plan_comparison_parts
from retention.jobs.models import JobQueue
from retention.jobs.services import start_job
from retention.programmes.models import Programme
from retention.studies.models import Study


@transaction.atomic
def start_comparison(subject: Study | Adviser, user: Any, options: ComparisonOptions) -> Comparison:
    """Return the comparison of `subject`, after queueing a job for it unless one is already active."""
    if isinstance(subject, Study):
        subject_filter: dict[str, Any] = {"study": subject}
        study_name = build_message("core.text", text=subject.name) if subject.name else subject.title
        title = build_message("comparisons.study_title", study=study_name)
        result_url = reverse("comparisons:study", args=[subject.pk])
    else:
        subject_filter = {"adviser": subject}
        title = build_message("comparisons.adviser_title")
        result_url = reverse("comparisons:adviser", args=[subject.programme_id])
    comparison, _ = Comparison.objects.select_for_update().get_or_create(programme=subject.programme, **subject_filter)
    if not (comparison.job and comparison.job.is_active):
        arguments = {"pk": str(comparison.pk), "options": to_json(options)}
        comparison.job = start_job(
            subject.programme,
            user,
            title=title,
            owner=comparison,
            task=plan_comparison_parts,
            arguments=arguments,
            queue=JobQueue.LONG,
            result_url=result_url,
        )
        comparison.save(update_fields=["job"])
    return comparison


def start_missing_comparisons(programme: Programme, user: Any) -> None:
    """Start a comparison with default options for each finished study of `programme` that has no result."""
    for study in list_uncompared_studies(programme):
        start_comparison(study, user, ComparisonOptions())
