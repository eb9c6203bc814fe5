from unittest.mock import patch

import pytest
from django.db import models
from django.db.migrations.state import ModelState

from engine.core.serialization import StoredFormatError
from engine.messages import build_message
from retention.core.messages import format_message
from retention.jobs.models import Job
from retention.studies.models import Study
from retention.studies.services import start_study
from tests.datasets.factories import create_ready_dataset
from tests.studies.factories import build_fast_settings, simulate_students

TITLE = build_message("core.text", text="A job")


@pytest.fixture
def job(programme_fixture):
    return Job.objects.create(programme=programme_fixture.programme, title=TITLE)


@pytest.fixture
def study(programme_fixture):
    return start_study(
        create_ready_dataset(programme_fixture, simulate_students()), programme_fixture.analyst, build_fast_settings()
    )


def test_queries_accept_documents_and_stored_keys(job):
    jobs = Job.objects.filter(pk=job.pk)
    assert jobs.values_list("title", "error").get() == ({"code": "core.text", "params": {"text": "A job"}}, None)
    jobs.update(error=build_message("jobs.too_long"))
    assert jobs.get(error__code="jobs.too_long", title=TITLE).error == build_message("jobs.too_long")
    job.error = TITLE
    Job.objects.bulk_update([job], ["error"])
    assert jobs.defer("error").get().error == TITLE


def test_document_is_decoded_once_and_only_when_read(job):
    with patch("retention.core.models.from_json") as decode:
        loaded_job = Job.objects.get(pk=job.pk)
        loaded_job.save()
        assert decode.call_count == 0
        assert loaded_job.title is loaded_job.title
        assert decode.call_count == 1


def test_assignment_and_refresh_replace_the_decoded_document(job):
    assert job.title == TITLE
    job.title = build_message("jobs.resumed")
    assert job.title.code == "jobs.resumed"
    job.refresh_from_db()
    assert job.title == TITLE


def test_saving_a_row_keeps_a_document_that_cannot_be_decoded(job):
    Job.objects.update(title={"code": "core.text", "added_later": 1})
    Job.objects.get().save()
    assert Job.objects.values_list("title", flat=True).get() == {"code": "core.text", "added_later": 1}
    with pytest.raises(StoredFormatError):
        str(Job.objects.get().title)


def test_migrations_see_a_plain_json_field():
    assert type(ModelState.from_model(Job).fields["title"]) is models.JSONField


@pytest.mark.parametrize(
    ("language", "expected_text"), [("en", "later release (format 2)"), ("es", "posterior (formato 2)")]
)
def test_page_names_a_newer_format(programme_fixture, study, language, expected_text):
    Study.objects.update(settings={"outcome": "outcome", "format": 2})
    response = programme_fixture.create_client(language=language).get(
        f"/programmes/{programme_fixture.programme.pk}/studies/"
    )
    assert response.status_code == 409
    assert expected_text in response.text


def test_job_error_names_an_unknown_key(study, run_jobs):
    Study.objects.update(settings={"outcome": "outcome", "added_later": 1})
    run_jobs()
    assert "does not know (“added_later”)" in format_message(Job.objects.get(pk=study.job_id).error)
