from contextlib import suppress

from django.core.files.base import ContentFile

from engine.tables.io.writing import to_tsv
from retention.jobs.models import JobState
from retention.jobs.registry import register_task
from retention.programmes.models import AccessEntry
from retention.students.services import create_student_file
from tests.jobs import tasks
from tests.studies.factories import create_finished_study, simulate_students

EXPIRED_TIMEOUTS = {"quick": -1, "long": -1}


@register_task("tests.suppress_exceptions", keys=[])
def suppress_exceptions(job_context):
    with suppress(Exception):
        job_context.report_progress(0.5)


@register_task("tests.save_deleted_row", keys=[])
def save_deleted_row(job_context):
    entry = AccessEntry.objects.create(programme=job_context.job.programme)
    AccessEntry.objects.filter(pk=entry.pk).delete()
    with job_context.finish_atomically():
        entry.save()


def assert_failed(job, code):
    job.refresh_from_db()
    assert (job.state, job.error.code) == (JobState.FAILED, code)


def test_saving_a_deleted_row_fails_the_job_with_data_gone(run_jobs, caplog):
    job = tasks.start_test_job(save_deleted_row)
    run_jobs()
    assert_failed(job, "jobs.data_gone")
    assert caplog.records[-1].exc_info[0] is AccessEntry.NotUpdated
    assert not AccessEntry.objects.exists()


def test_an_exception_handler_in_a_task_does_not_catch_a_timeout(run_jobs, settings):
    settings.JOB_TIMEOUT_SECONDS = EXPIRED_TIMEOUTS
    job = tasks.start_test_job(suppress_exceptions)
    run_jobs()
    assert_failed(job, "jobs.too_long")


def test_a_timeout_is_not_stored_as_the_error_of_an_uploaded_file(programme_fixture, settings):
    student_file = create_student_file(
        create_finished_study(programme_fixture),
        programme_fixture.analyst,
        ContentFile(to_tsv(simulate_students(20)), "new.tsv"),
    )
    settings.JOB_TIMEOUT_SECONDS = EXPIRED_TIMEOUTS
    programme_fixture.run_jobs()
    assert_failed(student_file.job, "jobs.too_long")
    assert "stopped at its time limit" in programme_fixture.create_client().get(student_file.get_absolute_url()).text
