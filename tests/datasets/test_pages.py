import io

import openpyxl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from engine import read_table
from engine.core.labels import ColumnLabel, ValueLabel
from engine.messages import build_message
from engine.tables.steps import Drop
from retention.datasets import selectors
from retention.datasets.models import Dataset, DatasetOrigin, UploadSlot
from retention.datasets.selectors import load_source_table
from retention.jobs.models import Job
from retention.storage.models import Chunk
from tests.datasets.factories import create_ready_dataset, simulate_dataset_students
from tests.engine.tables.test_example_files import EXAMPLE_FILES_DIRECTORY
from tests.studies.factories import create_finished_study


def build_uploaded_file(content, name="tabla.tsv"):
    """Return the example file named `content` or, if it is not a file name, a file `name` with that text."""
    if content.endswith((".tsv", ".csv", ".xlsx")):
        return SimpleUploadedFile(content, (EXAMPLE_FILES_DIRECTORY / content).read_bytes())
    return SimpleUploadedFile(name, content.encode())


class DatasetPages:
    """A test client for the dataset pages. `dataset` is the most recently created dataset."""

    def __init__(self, programme_fixture):
        self.programme_fixture, self.client = programme_fixture, programme_fixture.create_client()

    @property
    def dataset(self):
        return Dataset.objects.latest("created_at")

    def post_and_run_jobs(self, view_name, instance, **fields):
        """Post `fields` to the view for `instance`, run the queued jobs and return the preview's HTML."""
        assert self.client.post(reverse(f"datasets:{view_name}", args=[instance.pk]), fields).status_code == 302
        self.programme_fixture.run_jobs()
        return self.client.get(self.dataset.get_absolute_url()).text

    def upload_table(self, first_content, **extra_fields):
        return self.post_and_run_jobs(
            "upload", self.programme_fixture.programme, first=build_uploaded_file(first_content), **extra_fields
        )

    def get_column_kinds(self):
        return {profile.name: profile.kind for profile in self.dataset.profiles}


@pytest.fixture
def dataset_pages(programme_fixture):
    return DatasetPages(programme_fixture)


def test_the_preview_shows_the_detected_layout(dataset_pages):
    page = dataset_pages.upload_table("excel-spanish.csv")
    for expected_text in (
        "16 rows and 6 columns",
        "Line of the header: 1",
        "Separator: semicolon",
        "Decimal mark: comma",
    ):
        assert expected_text in page
    expected_table = read_table(EXAMPLE_FILES_DIRECTORY / "clean.tsv")
    assert load_source_table(dataset_pages.dataset).astype(str).equals(expected_table.astype(str))
    access_entries = dataset_pages.programme_fixture.programme.access_entries.all()
    assert {entry.action for entry in access_entries} == {"uploaded", "viewed"}


def test_an_unreadable_file_is_kept_explained_and_can_be_replaced(dataset_pages):
    assert "Line 11 has more cells" in dataset_pages.upload_table("extra-cell.tsv")
    assert not dataset_pages.dataset.is_ready
    assert dataset_pages.dataset.uploads.get().file.size == (EXAMPLE_FILES_DIRECTORY / "extra-cell.tsv").stat().st_size
    page = dataset_pages.post_and_run_jobs(
        "put_file", dataset_pages.dataset, slot=UploadSlot.FIRST, file=build_uploaded_file("clean.tsv")
    )
    assert "16 rows" in page
    assert not dataset_pages.programme_fixture.programme.files.filter(name="extra-cell.tsv").exists()


def test_an_ambiguous_file_is_not_ready_until_the_decimal_mark_is_set(dataset_pages):
    page = dataset_pages.upload_table("ingreso\tsede\n1.234\tSur\n2.500\tSur\n")
    assert "could have decimals or be in the thousands" in page
    assert not dataset_pages.dataset.is_ready
    dataset_pages.post_and_run_jobs("reading", dataset_pages.dataset.uploads.get(), **{"1-decimal": ","})
    assert load_source_table(dataset_pages.dataset)["ingreso"].tolist() == [1234, 2500]


def test_merged_spellings_are_shown_and_can_be_unmerged_and_merged_again(dataset_pages):
    assert "Limon → <strong>Limón" in dataset_pages.upload_table("typed.tsv")
    assert "Spellings kept apart" in dataset_pages.post_and_run_jobs("spellings", dataset_pages.dataset, part="región")
    assert load_source_table(dataset_pages.dataset)["región"].nunique() == 6
    dataset_pages.post_and_run_jobs("spellings", dataset_pages.dataset, merge="región")
    assert load_source_table(dataset_pages.dataset)["región"].nunique() == 4


def test_column_kinds_can_be_set_in_bulk_and_reset(dataset_pages):
    dataset_pages.upload_table("a1\ta2\tb\n1\t2\t3\n4\t5\t6\n")
    dataset_pages.post_and_run_jobs("kinds", dataset_pages.dataset, kind="category", every="on", text="A")
    assert dataset_pages.get_column_kinds() == {"a1": "category", "a2": "category", "b": "number"}
    dataset_pages.post_and_run_jobs("kinds", dataset_pages.dataset, kind="", column=["a2"])
    assert dataset_pages.get_column_kinds() == {"a1": "category", "a2": "number", "b": "number"}


def test_two_files_are_joined_and_the_unmatched_are_named(dataset_pages):
    page = dataset_pages.upload_table(
        "clean.tsv", second=build_uploaded_file("carne\tbeca\n1201\t3\n1202\t4\n9999\t5\n", "notas.tsv")
    )
    assert "14 students are only in clean.tsv" in page
    assert "1 student is only in notas.tsv" in page
    assert dataset_pages.dataset.row_count == 2
    dataset_pages.post_and_run_jobs("kinds", dataset_pages.dataset, kind="identifier", column=["beca (2)"])
    kinds = dataset_pages.get_column_kinds()
    assert (kinds["beca"], kinds["beca (2)"]) == ("category", "identifier")
    dataset_pages.post_and_run_jobs("join", dataset_pages.dataset, keep_unmatched="on")
    assert dataset_pages.dataset.row_count == 17


def test_a_table_with_a_row_per_term_suggests_the_export_upload(dataset_pages):
    term_rows = "carné\tciclo\n" + "".join(f"B{400 + row // 4}\t2015-{row % 4}\n" for row in range(60))
    assert "60 rows for 15 students" in dataset_pages.upload_table(term_rows)
    page = dataset_pages.upload_table("clean.tsv", second=build_uploaded_file(term_rows))
    assert "upload it as a registrar&#x27;s export" in page


def test_a_new_version_inherits_kinds_and_codebook_without_changing_the_previous_version(dataset_pages):
    dataset_pages.upload_table(
        "via\tn\n1\t2\n2\t5\n", codebook=build_uploaded_file("column\tcode\tlabel\nvia\t1\tExamen\nvia\t2\tTraslado\n")
    )
    dataset_pages.post_and_run_jobs("kinds", dataset_pages.dataset, kind="category", column=["n"])
    previous_version = dataset_pages.dataset
    dataset_pages.post_and_run_jobs("version", previous_version, first=build_uploaded_file("VIA;N\n2;7\n"))
    assert load_source_table(dataset_pages.dataset).to_numpy().tolist() == [["Traslado", "7"]]
    assert (dataset_pages.dataset.version, len(load_source_table(previous_version))) == (2, 2)
    dataset_pages.post_and_run_jobs("remove_file", dataset_pages.dataset.uploads.get(slot=UploadSlot.CODEBOOK))
    assert dataset_pages.dataset.codebook is None


def test_a_change_made_while_a_job_is_queued_is_not_lost(dataset_pages):
    dataset_pages.upload_table("a\tb\n1\t2\n4\t5\n")
    dataset_pages.client.post(
        reverse("datasets:kinds", args=[dataset_pages.dataset.pk]), {"kind": "category", "column": "a"}
    )
    dataset_pages.post_and_run_jobs("kinds", dataset_pages.dataset, kind="category", column="b")
    assert set(dataset_pages.get_column_kinds().values()) == {"category"}


def test_a_download_has_the_prepared_table_under_its_readable_names(programme_fixture):
    name = build_message("core.text", text="Región")
    labels = [ColumnLabel("region", name, [ValueLabel("North", build_message("core.text", text="Norte"))])]
    dataset = create_ready_dataset(programme_fixture, steps=[Drop(["age"])], origin=DatasetOrigin(name, labels=labels))
    response = programme_fixture.create_client().get(reverse("datasets:download", args=[dataset.pk]))
    rows = list(openpyxl.load_workbook(io.BytesIO(response.content)).active.values)
    assert rows[0] == ("student", "grade", "Región", "scholarship", "outcome")
    assert {row[2] for row in rows[1:]} == {"Norte", "South", "East"}


def test_a_large_download_is_written_by_a_job(programme_fixture, monkeypatch):
    monkeypatch.setitem(selectors._MAX_SYNCHRONOUS_CELL_COUNTS, "tsv", 10)
    dataset, client = create_ready_dataset(programme_fixture), programme_fixture.create_client(language="es")
    client.get(reverse("datasets:download", args=[dataset.pk]), {"as": "tsv"})
    programme_fixture.run_jobs()
    content = client.get(
        reverse("datasets:written_file", args=[programme_fixture.programme.downloads.get().pk])
    ).getvalue()
    assert read_table(content).equals(simulate_dataset_students())
    assert programme_fixture.programme.access_entries.get().action == "downloaded"


def test_deletion_lists_the_dependents_and_removes_all_rows(programme_fixture):
    study = create_finished_study(programme_fixture)
    url = reverse("datasets:delete", args=[study.dataset_id])
    assert "its studies (1)" in programme_fixture.create_client().get(url).text
    programme_fixture.create_client().post(url, {"understood": "on"})
    assert not any(
        rows.exists() for rows in (Dataset.objects, programme_fixture.programme.studies, Job.objects, Chunk.objects)
    )


def test_the_list_query_count_is_independent_of_the_dataset_count(programme_fixture):
    client, query_counts = programme_fixture.create_client(), []
    for _ in range(2):
        create_ready_dataset(programme_fixture, simulate_dataset_students(20))
        with CaptureQueriesContext(connection) as queries:
            client.get(reverse("datasets:list", args=[programme_fixture.programme.pk]))
        query_counts.append(len(queries))
    assert query_counts[0] == query_counts[1]
