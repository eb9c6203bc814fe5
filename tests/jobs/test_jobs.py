from datetime import timedelta
from unittest import mock

import pytest
from django.urls import reverse

from engine.messages import build_message
from retention.core.logs import RedactingFormatter
from retention.jobs import context, dispatch, recovery, services, tasks
from retention.jobs.context import JobCancelled, JobContext
from retention.jobs.models import Job, JobState, LogLine
from retention.studies.services import start_study
from tests.datasets.factories import create_ready_dataset
from tests.jobs import tasks as jobs_tasks
from tests.studies.factories import build_fast_settings, create_finished_study


def refresh_job_state(job):
    job.refresh_from_db()
    return job.state


def claim_part(job):
    return JobContext(tasks._claim_part(str(job.parts.get().pk)))


def test_branch_results_are_merged_in_index_order_and_not_completion_order(db):
    job = jobs_tasks.start_test_job(jobs_tasks.split_word, word="tree")
    while part := dispatch.select_ready_parts().last():
        tasks.execute_job_part(str(part.pk))
    assert (refresh_job_state(job), jobs_tasks.get_completion_markers(job.pk)) == (JobState.DONE, ["tree"])


def test_a_failed_branch_fails_the_job_with_its_reason_and_a_retry_button(programme_fixture):
    job = jobs_tasks.start_test_job(jobs_tasks.split_word, programme=programme_fixture.programme, word="a!b")
    programme_fixture.run_jobs()
    page = programme_fixture.create_client().get(job.get_absolute_url()).text
    assert "No shouting." in page
    assert reverse("jobs:retry", args=[job.pk]) in page
    assert jobs_tasks.get_completion_markers(job.pk) == []


def test_a_viewer_is_not_shown_a_reason_that_may_quote_a_record(programme_fixture):
    job = jobs_tasks.start_test_job(jobs_tasks.split_word, programme=programme_fixture.programme, word="!")
    programme_fixture.run_jobs()
    assert "No shouting." not in programme_fixture.create_client("viewer").get(job.get_absolute_url()).text


def test_a_crash_exposes_no_data_in_the_page_or_the_log(programme_fixture, caplog):
    student_id = "B7" + "1234"
    job = jobs_tasks.start_test_job(
        jobs_tasks.raise_key_error, programme=programme_fixture.programme, secret=student_id
    )
    caplog.handler.setFormatter(RedactingFormatter())
    tasks.execute_job_part(str(job.parts.get().pk))
    page = programme_fixture.create_client().get(job.get_absolute_url()).text
    assert "fault in the program" in page
    assert "KeyError" in RedactingFormatter().formatException(caplog.records[0].exc_info)
    assert student_id not in page + RedactingFormatter().formatException(caplog.records[0].exc_info)
    assert "Traceback" not in page


def test_a_cancelled_job_stops_at_its_next_report_and_can_be_retried(programme_fixture):
    job = jobs_tasks.start_test_job(jobs_tasks.record_completion, programme=programme_fixture.programme)
    job_context = claim_part(job)
    programme_fixture.create_client().post(reverse("jobs:cancel", args=[job.pk]))
    job_context.send_heartbeat()
    with pytest.raises(JobCancelled):
        job_context.report_progress(0.5)
    assert refresh_job_state(job) == JobState.CANCELLED

    programme_fixture.create_client().post(reverse("jobs:retry", args=[job.pk]))
    programme_fixture.run_jobs()
    assert (refresh_job_state(job), jobs_tasks.get_completion_markers(job.pk)) == (JobState.DONE, ["done"])


def test_a_log_line_added_during_a_flush_is_saved_once(db):
    job = jobs_tasks.start_test_job(jobs_tasks.record_completion)
    job_context = claim_part(job)
    messages = [build_message("core.text", text=text) for text in ("first", "second")]

    def flush_and_build_line(**fields):
        """Simulate a switch to the heartbeat thread after `add_log_message` has looked up its buffer."""
        job_context.send_heartbeat()
        return LogLine(**fields)

    with mock.patch.object(context, "LogLine", side_effect=flush_and_build_line, objects=LogLine.objects):
        for message in messages:
            job_context.add_log_message(message)
    job_context.flush_log()
    assert [line.message for line in job.log_lines] == messages


def test_a_worker_whose_part_was_requeued_cannot_save(run_jobs):
    job = jobs_tasks.start_test_job(jobs_tasks.record_completion)
    stale_job_context = claim_part(job)
    recovery.recover_stalled_parts(heartbeat_timeout=timedelta(0))
    run_jobs()
    with pytest.raises(JobCancelled):
        jobs_tasks.record_completion.function(stale_job_context)
    assert jobs_tasks.get_completion_markers(job.pk) == ["done"]


def test_a_job_fails_after_the_maximum_number_of_attempts(db):
    job = jobs_tasks.start_test_job(jobs_tasks.record_completion)
    for _ in range(recovery.MAX_ATTEMPT_COUNT):
        claim_part(job)
        recovery.recover_stalled_parts(heartbeat_timeout=timedelta(0))
    assert (refresh_job_state(job), job.error.code) == (JobState.FAILED, "jobs.worker_lost")


def test_a_job_fails_at_its_timeout(run_jobs, settings, tmp_path):
    settings.JOB_TIMEOUT_SECONDS = {"quick": 0, "long": 0}
    job = jobs_tasks.start_test_job(jobs_tasks.wait_for_signal_file, signal_file=str(tmp_path / "never"))
    run_jobs()
    assert (refresh_job_state(job), job.error.code) == (JobState.FAILED, "jobs.too_long")


def test_a_finished_job_stays_finished(run_jobs):
    job = jobs_tasks.start_test_job(jobs_tasks.record_completion)
    run_jobs()
    services.cancel_job(job)
    services.retry_job(job)
    assert refresh_job_state(job) == JobState.DONE


def test_a_running_job_does_not_recreate_rows_of_a_deleted_programme(db):
    job = jobs_tasks.start_test_job(jobs_tasks.record_completion)
    job_context = claim_part(job)
    Job.objects.get().programme.delete()
    with pytest.raises(JobCancelled):
        jobs_tasks.record_completion.function(job_context)
    assert not Job.objects.exists()


@pytest.mark.parametrize(
    "deletion_log_code", ["studies.reading", "studies.finished"], ids=["before reading", "before saving"]
)
def test_deleting_the_dataset_of_a_running_study_removes_only_that_study(
    programme_fixture, monkeypatch, deletion_log_code
):
    other_study, dataset = create_finished_study(programme_fixture), create_ready_dataset(programme_fixture)
    expected_files = set(programme_fixture.programme.files.exclude(pk=dataset.table_id))
    job = start_study(dataset, programme_fixture.analyst, build_fast_settings()).job
    add_log_message = JobContext.add_log_message

    def delete_dataset_and_log(job_context, log_message):
        if log_message.code == deletion_log_code:
            programme_fixture.create_client().post(reverse("datasets:delete", args=[dataset.pk]), {"understood": "on"})
        add_log_message(job_context, log_message)

    monkeypatch.setattr(JobContext, "add_log_message", delete_dataset_and_log)
    programme_fixture.run_jobs()
    assert not Job.objects.filter(pk=job.pk).exists()
    assert list(programme_fixture.programme.studies.all()) == [other_study]
    assert set(programme_fixture.programme.files.all()) == expected_files
