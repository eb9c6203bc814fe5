from urllib.parse import urlencode

import pandas as pd
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from engine.tables.steps import Drop
from retention.datasets.models import Dataset
from retention.datasets.selectors import load_prepared_table
from tests.datasets.factories import create_ready_dataset, simulate_dataset_students


@pytest.fixture
def dataset(programme_fixture):
    frame = simulate_dataset_students(40).assign(born=pd.Timestamp("2000-05-01"), entry=2019.0)
    frame.loc[0, "grade"] = None
    return create_ready_dataset(programme_fixture, frame)


def post_step(programme_fixture, dataset, step_name, column, fields):
    url = reverse("datasets:add_step", args=[dataset.pk, step_name]) + "?" + urlencode({"column": column})
    response = programme_fixture.create_client().post(url, fields)
    programme_fixture.run_jobs()
    return response


@pytest.mark.parametrize(
    ("step_name", "column", "fields", "expected_text"),
    [
        ("filter", "region", {"test": "among", "values": [1]}, "Keep the rows whose “region” is among: North"),
        ("filter", "grade", {"low": "7,5"}, "Keep the rows whose “grade” is at least 7.5"),
        ("filter", "born", {"high": "31/12/2000"}, "Keep the rows whose “born” is at most 2000-12-31"),
        ("regroup", "region", {"name_0": "north"}, "In “region”, rename East → North"),
        ("regroup", "age", {"name_0": ""}, "Treat the numbers of “age” as categories"),
        ("rare", "region", {"fewest": 15, "label": "Rest"}, "with under 15 students as “Rest”"),
        ("bin", "grade", {"method": "width", "count": 4, "cuts": "7,5; 6"}, "Cut “grade” at 6; 7.5"),
        ("missing", "grade", {"treatment": "constant", "value": "0"}, "Fill the empty cells of “grade” with 0"),
        ("missing", "grade", {"treatment": "drop"}, "Drop the rows whose “grade” is empty"),
        ("age", "born", {"at_column": "entry", "name": "age"}, "Add “age (2)”: the years from “born” to “entry”"),
        ("drop", "", {"columns": ["age", "born"]}, "Drop age and born"),
    ],
)
def test_each_step_is_added_described_and_charted(programme_fixture, dataset, step_name, column, fields, expected_text):
    post_step(programme_fixture, dataset, step_name, column, fields)
    page = programme_fixture.create_client().get(reverse("datasets:steps", args=[dataset.pk])).text
    assert expected_text in page
    assert page.count("data-chart=") == 2


def test_a_lookup_adds_its_column_and_undoing_removes_it(programme_fixture, dataset):
    post_step(
        programme_fixture,
        dataset,
        "lookup",
        "region",
        {"file": SimpleUploadedFile("a.csv", b"zona;idx\nNORTH;0,5\nSouth;0,75\n")},
    )
    assert set(load_prepared_table(Dataset.objects.get())["idx"].dropna()) == {0.5, 0.75}
    programme_fixture.create_client().post(reverse("datasets:undo_step", args=[dataset.pk, 0, 1]))
    programme_fixture.run_jobs()
    assert Dataset.objects.get().profiles == dataset.profiles


def test_a_double_click_undoes_one_step(programme_fixture):
    dataset = create_ready_dataset(
        programme_fixture, simulate_dataset_students(20), steps=[Drop(["age"]), Drop(["grade"])]
    )
    for _ in range(2):
        programme_fixture.create_client().post(reverse("datasets:undo_step", args=[dataset.pk, 0, 2]))
    assert Dataset.objects.get().steps == [Drop(["grade"])]


@pytest.mark.parametrize(
    ("step_name", "column", "fields", "expected_error"),
    [
        ("filter", "grade", {"low": "99"}, "would leave no row"),
        ("bin", "grade", {"method": "width", "count": 4, "cuts": "six"}, "Write a number"),
        ("age", "born", {"name": "age"}, "either a column or a date"),
        ("lookup", "region", {"file": SimpleUploadedFile("a.csv", b"a;b\nx;1\ny;2\n")}, "No column of this file holds"),
    ],
)
def test_an_invalid_step_is_rejected_with_its_cause(
    programme_fixture, dataset, step_name, column, fields, expected_error
):
    assert expected_error in post_step(programme_fixture, dataset, step_name, column, fields).text
    assert not Dataset.objects.get().steps
