"""Deleting a row deletes its jobs, downloads and files, and those of the rows that depend on it."""

import pytest
from django.core.files.base import ContentFile
from django.urls import reverse

from engine.comparison.result import ComparisonOptions
from engine.tables.io.writing import to_tsv
from retention.advising.services import start_adviser_training
from retention.comparisons.services import start_comparison
from retention.core.database import purge_deleted_rows
from retention.datasets.services import start_dataset_download
from retention.jobs import tasks
from retention.jobs.context import JobCancelled, JobContext
from retention.students.services import create_student_file, start_spreadsheet_download
from tests.advising.factories import create_trained_adviser
from tests.studies.factories import create_finished_study, simulate_students


def post_deletion(programme_fixture, app, instance):
    response = programme_fixture.create_client().post(
        reverse(f"{app}:delete", args=[instance.pk]), {"understood": "on"}
    )
    assert response.status_code == 302


def get_ids(manager):
    return set(manager.values_list("pk", flat=True))


def add_student_file_with_download(programme_fixture, study):
    student_file = create_student_file(
        study, programme_fixture.analyst, ContentFile(to_tsv(simulate_students(20)), "new.tsv")
    )
    programme_fixture.run_jobs()
    start_spreadsheet_download(study, programme_fixture.analyst, "New students", str(student_file.pk), "", 0)
    programme_fixture.run_jobs()
    return student_file


def test_deleting_a_study_deletes_the_jobs_and_downloads_of_its_dependents_only(programme_fixture):
    programme, other_study = programme_fixture.programme, create_finished_study(programme_fixture)
    add_student_file_with_download(programme_fixture, other_study)
    expected = get_ids(programme.jobs), get_ids(programme.downloads)
    study = create_finished_study(programme_fixture)
    add_student_file_with_download(programme_fixture, study)
    start_spreadsheet_download(study, programme_fixture.analyst, "Past students", "past", "", 0)
    start_comparison(study, programme_fixture.analyst, ComparisonOptions(["k2"]))
    programme_fixture.create_client().post(reverse("reports:study", args=[study.pk]), {"language": "en"})
    programme_fixture.create_client().post(
        reverse("reports:programme", args=[programme.pk]), {"language": "en", "studies": [study.pk]}
    )
    assert programme.downloads.filter(kind="pdf").count() == 2

    post_deletion(programme_fixture, "studies", study)
    assert (get_ids(programme.jobs), get_ids(programme.downloads)) == expected


def test_deleting_a_student_file_deletes_its_jobs_and_files(programme_fixture, django_capture_on_commit_callbacks):
    programme, study = programme_fixture.programme, create_finished_study(programme_fixture)
    expected = get_ids(programme.jobs), get_ids(programme.files)
    student_file = add_student_file_with_download(programme_fixture, study)
    with django_capture_on_commit_callbacks() as callbacks:
        post_deletion(programme_fixture, "students", student_file)
    assert (get_ids(programme.jobs), get_ids(programme.files)) == expected
    assert purge_deleted_rows in callbacks


def test_deleting_a_dataset_stops_a_running_job_and_leaves_nothing(programme_fixture):
    study = create_finished_study(programme_fixture)
    add_student_file_with_download(programme_fixture, study)
    download = start_dataset_download(study.dataset, programme_fixture.analyst, "tsv")
    job_context = JobContext(tasks._claim_part(str(download.job.parts.get().pk)))
    post_deletion(programme_fixture, "datasets", study.dataset)
    job_context.send_heartbeat()
    with pytest.raises(JobCancelled):
        job_context.report_progress(0.5)
    programme = programme_fixture.programme
    assert not any(rows.exists() for rows in (programme.jobs, programme.downloads, programme.files))


def test_deleting_exports_deletes_the_jobs_of_their_adviser(programme_fixture):
    adviser = create_trained_adviser(programme_fixture)
    # The second job replaces the first, to which no row refers afterwards.
    for _ in range(2):
        start_adviser_training(adviser.exports, programme_fixture.analyst)
    assert programme_fixture.programme.jobs.count() == 2
    post_deletion(programme_fixture, "records", adviser.exports)
    assert not programme_fixture.programme.jobs.exists()
    assert not programme_fixture.programme.files.exists()
