"""Background tasks for course advice.

Training and the back-test are separate tasks, so that advice is available long before the back-test finishes.
"""

from typing import Any

from django.urls import reverse

from engine.advising import AdviceMethod, run_backtest, train, training_table, transcript_of
from engine.messages import build_message
from retention.advising.models import Adviser
from retention.advising.presenters.backtest import build_backtest_document
from retention.advising.selectors import load_pass_model, load_transcript
from retention.documents.services import write_pdf
from retention.jobs.context import JobContext
from retention.jobs.models import JobQueue
from retention.jobs.registry import register_task
from retention.jobs.services import cancel_job, start_job
from retention.records.models import Exports
from retention.records.selectors import find_latest_ready_exports, load_export_records
from retention.storage.files import delete_unreferenced_files, save_file_bytes


@register_task("advising.train", keys=["pk"])
def train_adviser(job_context: JobContext, adviser_id: str) -> None:
    """Train the adviser on the programme's latest ready exports, store the model and queue its back-test."""
    adviser = Adviser.objects.get(pk=adviser_id)
    exports = find_latest_ready_exports(adviser.programme) or adviser.exports
    job_context.report_progress(0.02, build_message("advising.reading"))
    transcript = transcript_of(load_export_records(exports))
    enrolment_table = training_table(
        transcript, lambda fraction, _: job_context.report_progress(0.15 + 0.25 * fraction)
    )
    job_context.add_log_message(build_message("advising.learning", rows=len(enrolment_table)))
    # Only Bag-E reuses members of the previous model.
    previous_model = load_pass_model(adviser) if adviser.is_ready and adviser.method == AdviceMethod.BAG_E else None
    model = train(
        enrolment_table,
        AdviceMethod(adviser.method),
        previous_model=previous_model,
        progress=lambda fraction, _: job_context.report_progress(0.4 + fraction / 2),
    )
    contents_by_field = {"transcript": transcript.to_bytes(), "model": model.to_bytes()}
    with job_context.finish_atomically():
        _replace_adviser_model(Adviser.objects.get(pk=adviser_id), exports, contents_by_field, job_context.job.user)


def _replace_adviser_model(adviser: Adviser, exports: Exports, contents_by_field: dict[str, bytes], user: Any) -> None:
    """Store `contents_by_field` in the file fields of `adviser`, delete the old files and restart the back-test."""
    programme = adviser.programme
    if adviser.backtest_job:
        cancel_job(adviser.backtest_job)
    backtest_job = start_job(
        programme,
        user,
        title=build_message("advising.backtest_job"),
        owner=adviser,
        task=run_adviser_backtest,
        arguments={"pk": str(adviser.pk)},
        queue=JobQueue.LONG,
        result_url=reverse("advising:backtest", args=[programme.pk]),
    )
    stored_files = {
        field_name: save_file_bytes(programme, field_name, content) for field_name, content in contents_by_field.items()
    }
    Adviser.objects.filter(pk=adviser.pk).update(
        exports=exports, backtest=None, backtest_job=backtest_job, **stored_files
    )
    delete_unreferenced_files(programme)


@register_task("advising.backtest", keys=["pk"])
def run_adviser_backtest(job_context: JobContext, adviser_id: str) -> None:
    """Back-test the method of the adviser's stored model on each past term, and store the result."""
    adviser = Adviser.objects.get(pk=adviser_id)
    method = load_pass_model(adviser).metadata.method
    backtest_result = run_backtest(load_transcript(adviser), method, job_context.report_progress)
    with job_context.finish_atomically():
        # The filter on `model` discards the result if the adviser was retrained in the meantime.
        Adviser.objects.filter(pk=adviser_id, model=adviser.model_id).update(backtest=backtest_result)


@register_task("advising.write_backtest_pdf", keys=["pk", "adviser"])
def write_backtest_pdf(job_context: JobContext, download_id: str, adviser_id: str) -> None:
    write_pdf(job_context, download_id, lambda: build_backtest_document(Adviser.objects.get(pk=adviser_id)))
