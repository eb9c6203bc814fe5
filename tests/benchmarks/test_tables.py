"""Benchmarks of reading and writing files, and of the dataset pages."""

import gzip

import numpy as np
import pandas as pd
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from engine import read_table
from engine.tables.io.writing import to_excel_tsv, to_xlsx
from retention.datasets.models import Dataset
from tests.benchmarks.measuring import measure_seconds
from tests.shared_data import SHARED_DIRECTORY, needs_shared

pytestmark = [pytest.mark.benchmark, needs_shared]
DATA_DIRECTORY = SHARED_DIRECTORY / "data"


@pytest.fixture(scope="module")
def term_file_content():
    return gzip.decompress((DATA_DIRECTORY / "midfield/term.tsv.gz").read_bytes())


def build_wide_csv():
    random = np.random.default_rng(0)
    columns = (
        random.integers(0, 100, 1000) / 10 if column_index % 2 else random.choice(["Sí", "No"], 1000)
        for column_index in range(2000)
    )
    return (
        pd.DataFrame({f"c{column_index}": cells for column_index, cells in enumerate(columns)})
        .to_csv(index=False)
        .encode()
    )


def test_reading_the_term_file(figures, term_file_content, tmp_path):
    (path := tmp_path / "term.tsv").write_bytes(term_file_content)
    name = "MIDFIELD term, 639,915 rows"
    assert read_table(path).shape == (639_915, 13)
    seconds = figures.measure_call("Read a table", "Python", name, lambda: read_table(path), repeats=3, maximum=3)
    figures.record_speedup(
        "Read a table", name, seconds, "pandas.read_csv", measure_seconds(lambda: pd.read_csv(path, sep="\t"))
    )


def test_reading_ten_times_the_term_file(figures, term_file_content, tmp_path):
    header, _, rows = term_file_content.partition(b"\n")
    with gzip.open(path := tmp_path / "terms.tsv.gz", "wb", compresslevel=1) as file:
        file.write(header + b"\n")
        file.writelines(rows.replace(b"MCID3", b"MCID%d" % copy) for copy in range(10))
    baseline_seconds = measure_seconds(lambda: read_table(DATA_DIRECTORY / "midfield/term.tsv.gz"))
    seconds = figures.measure_call(
        "Read a table", "Python", "10 x MIDFIELD term, gzipped", lambda: read_table(path), repeats=1
    )
    figures.record_value(
        "Read a table: time at ten times the rows",
        "Python",
        "MIDFIELD term",
        seconds / baseline_seconds,
        "x",
        maximum=12,
    )


def test_writing_and_reading_workbooks(figures):
    table, name, results = read_table(DATA_DIRECTORY / "midfield/student.tsv.gz"), "MIDFIELD student, 97,555 rows", []
    figures.measure_call("Write TSV", "Python", name, lambda: to_excel_tsv(table), repeats=1)
    figures.measure_call("Write xlsx", "Python", name, lambda: results.append(to_xlsx(table)), repeats=1)
    figures.measure_call("Read xlsx", "Python", name, lambda: results.append(read_table(results[0])), repeats=1)
    figures.record_count("Read xlsx: rows", "Python", name, len(results[1]), len(table))
    assert results[1].shape == table.shape


@pytest.mark.parametrize(
    ("name", "load_content", "column"),
    [
        ("dropout, 4,424 rows", (DATA_DIRECTORY / "dropout/data.csv").read_bytes, "Course"),
        ("MIDFIELD student, 97,555 rows", (DATA_DIRECTORY / "midfield/student.tsv.gz").read_bytes, "race"),
        ("simulated, 2,000 columns", build_wide_csv, "c0"),
    ],
)
def test_the_dataset_pages(figures, programme_fixture, name, load_content, column):
    client, file = programme_fixture.create_client(language="es"), SimpleUploadedFile("table.csv", load_content())

    def submit_form(url, fields):
        page = client.post(url, fields).url
        programme_fixture.run_jobs()
        assert client.get(page).status_code == 200

    upload_url = reverse("datasets:upload", args=[programme_fixture.programme.pk])
    figures.measure_call("Upload to preview", "page", name, lambda: submit_form(upload_url, {"first": file}), repeats=1)
    dataset = Dataset.objects.get(is_ready=True)
    figures.measure_call("Preview", "page", name, lambda: client.get(dataset.get_absolute_url()), maximum=0.3)
    step_url = reverse("datasets:add_step", args=[dataset.pk, "filter"], query={"column": column})
    figures.measure_call("A step's form", "page", name, lambda: client.get(step_url), maximum=0.3)
    figures.measure_call(
        "Add a step", "page", name, lambda: submit_form(step_url, {"test": "among", "values": 0}), repeats=1
    )
