"""Background tasks that check exports, derive datasets from them and load the simulated example."""

import io

from engine.core import from_json, to_json
from engine.records import (
    Question,
)
from engine.simulation import build_simulated_files
from retention.jobs.context import JobContext
from retention.jobs.models import Job
from retention.jobs.registry import register_task
from retention.records.derivation import derive_question_datasets
from retention.records.export_check import check_export_version
from retention.records.models import Exports
from retention.records.versions import create_export_version


@register_task("records.examine", keys=["pk", "is_trusted"])
def run_export_check(job_context: JobContext, exports_id: str, is_trusted: bool) -> None:
    check_export_version(job_context, Exports.objects.get(pk=exports_id), is_trusted)


@register_task("records.answer", keys=["pk", "questions", "with_studies"])
def run_dataset_derivation(job_context: JobContext, exports_id: str, questions: list[dict], with_studies: bool) -> None:
    exports = Exports.objects.get(pk=exports_id)
    derive_question_datasets(job_context, exports, from_json(list[Question], questions), with_studies)


@register_task("records.load_example", keys=[])
def load_example_programme(job_context: JobContext) -> None:
    """Store simulated exports in the job's programme, then queue their check and a study of every topic."""
    files = [(f"{kind}.tsv", io.BytesIO(content)) for kind, content in build_simulated_files().items()]
    with job_context.finish_atomically():
        exports = create_export_version(job_context.job.programme, job_context.job.user, files)
        exports.job = job_context.job
        exports.save()
        Job.objects.filter(pk=job_context.job.pk).update(owner_id=exports.pk)
        exports_id, questions = str(exports.pk), to_json(list(exports.questions_by_topic.values()), list[Question])
        job_context.enqueue_branches(
            run_export_check,
            [{"pk": exports_id, "is_trusted": True}],
            run_dataset_derivation,
            {"pk": exports_id, "questions": questions, "with_studies": True},
        )
