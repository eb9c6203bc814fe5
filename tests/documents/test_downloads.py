from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone, translation

from engine.tables.steps import Bin
from retention.datasets.services import add_preparation_step, start_dataset_download
from retention.documents.models import DownloadKind
from retention.students.services import start_spreadsheet_download
from tests.datasets.factories import create_ready_dataset
from tests.studies.factories import create_finished_study

URL_NAMES = {
    DownloadKind.PDF: ["documents:detail", "documents:download"],
    DownloadKind.DATASET: ["datasets:written", "datasets:written_file"],
    DownloadKind.STUDENT_LIST: ["students:spreadsheet"],
}


@pytest.fixture
def downloads(programme_fixture):
    """One finished download of each kind, by kind."""
    study = create_finished_study(programme_fixture)
    start_dataset_download(study.dataset, programme_fixture.analyst, "tsv")
    start_spreadsheet_download(study, programme_fixture.analyst, "Past students", "past", "", 0)
    programme_fixture.create_client().post(reverse("reports:study", args=[study.pk]), {"language": "en"})
    programme_fixture.run_jobs()
    return {download.kind: download for download in programme_fixture.programme.downloads.all()}


def test_a_url_serves_only_downloads_of_its_own_kind(programme_fixture, downloads):
    client = programme_fixture.create_client()
    for kind in DownloadKind:
        for url_kind, url_names in URL_NAMES.items():
            for url_name in url_names:
                response = client.get(reverse(url_name, args=[downloads[kind].pk]))
                assert response.status_code == (200 if kind == url_kind else 404), (kind, url_name)


def test_starting_a_download_deletes_the_expired_ones_and_their_files(programme_fixture, downloads):
    programme = programme_fixture.programme
    dataset = programme.datasets.get()
    for day_count, expected_kinds in [(2, {"pdf", "dataset"}), (8, {"dataset"})]:
        programme.downloads.update(created_at=timezone.now() - timedelta(days=day_count))
        start_dataset_download(dataset, programme_fixture.analyst, "xlsx").job.delete()
        assert set(programme.downloads.values_list("kind", flat=True)) == expected_kinds
        assert {kind for kind, row in downloads.items() if programme.files.filter(pk=row.file_id)} == expected_kinds


def test_a_dataset_download_is_reused_until_the_dataset_changes(programme_fixture):
    dataset = create_ready_dataset(programme_fixture)
    download = start_dataset_download(dataset, programme_fixture.analyst, "tsv")
    assert start_dataset_download(dataset, programme_fixture.analyst, "tsv") == download
    assert start_dataset_download(dataset, programme_fixture.analyst, "xlsx") != download
    with translation.override("es"):
        assert start_dataset_download(dataset, programme_fixture.analyst, "tsv") != download
    add_preparation_step(dataset, programme_fixture.analyst, Bin("grade"))
    assert not programme_fixture.programme.downloads.exists()
    assert list(programme_fixture.programme.jobs.all()) == [dataset.job]
