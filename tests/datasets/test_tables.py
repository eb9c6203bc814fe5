import pandas as pd

from engine.core.labels import ColumnLabel
from engine.messages import build_message
from engine.tables.steps import Drop, Filter
from retention.datasets.models import Dataset, DatasetOrigin
from retention.datasets.selectors import load_prepared_table, load_source_table
from retention.datasets.tables import create_derived_dataset
from retention.storage.files import load_frame
from tests.datasets.factories import create_ready_dataset, simulate_dataset_students

TITLE = build_message("core.text", text="Continues or not")


def test_the_table_is_stored_before_the_steps_are_applied(programme_fixture):
    steps = [Filter("region", "among", ["North"]), Drop(["age"])]
    dataset = Dataset.objects.get(pk=create_ready_dataset(programme_fixture, steps=steps).pk)
    pd.testing.assert_frame_equal(load_source_table(dataset), simulate_dataset_students())
    assert load_source_table(dataset).attrs["identifiers"] == ["student"]
    assert load_prepared_table(dataset).shape == (dataset.row_count, dataset.column_count)
    assert dataset.row_count == (simulate_dataset_students()["region"] == "North").sum()
    assert "age" not in [profile.name for profile in dataset.profiles]


def test_a_derived_dataset_flags_leakage_in_uploaded_columns_but_not_in_derived_columns(programme_fixture):
    frame = simulate_dataset_students().assign(**{"fecha de graduación": 1.0, "total credits": 2.0})
    origin = DatasetOrigin(TITLE, outcome_column="outcome", labels=[ColumnLabel("total credits", TITLE)])
    dataset = create_derived_dataset(
        programme_fixture.programme,
        programme_fixture.analyst,
        frame,
        origin,
        current_table=simulate_dataset_students(20),
    )
    assert [leak.column for leak in dataset.suspected_leaks] == ["fecha de graduación"]
    assert len(load_frame(dataset.current_table)) == 20


def test_a_new_derived_version_keeps_the_steps(programme_fixture):
    first_version = create_ready_dataset(programme_fixture, steps=[Drop(["age"])])
    second_version = create_derived_dataset(
        programme_fixture.programme,
        programme_fixture.analyst,
        simulate_dataset_students(),
        DatasetOrigin(TITLE),
        previous_version=first_version,
    )
    assert (str(second_version), second_version.steps) == ("Continues or not (v2)", first_version.steps)
