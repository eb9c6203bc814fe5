from importlib import import_module

from django.db import connection
from django.db.migrations.loader import MigrationLoader

from engine import read_table
from engine.tables.joining import JoinOptions, join_student_tables
from retention.datasets.models import Description, SourceTableSummary
from tests.datasets.factories import create_ready_dataset

MIGRATION_NAME = "0006_store_renamed_columns"


def test_renamed_columns_are_recovered_from_the_notices_of_stored_joins(programme_fixture):
    migration = import_module(f"retention.datasets.migrations.{MIGRATION_NAME}")
    apps = MigrationLoader(connection).project_state(("datasets", MIGRATION_NAME)).apps
    first_table = read_table(b"carne\tsede\n123\tSur\n123\tSur\n456\tNorte\n", kinds={"carne": "identifier"})
    _, report = join_student_tables(first_table, read_table(b"carne\tsede\n123\tEste\n456\tNorte\n"), JoinOptions())
    joined_dataset, other_dataset = create_ready_dataset(programme_fixture), create_ready_dataset(programme_fixture)
    descriptions = Description.objects.filter(dataset=joined_dataset)
    descriptions.update(source=SourceTableSummary(join_report=report))

    migration.remove_renamed_columns(apps, None)
    assert descriptions.get().source.join_report.renamed_columns == {}
    migration.add_renamed_columns(apps, None)
    assert descriptions.get().source.join_report.renamed_columns == {"sede": "sede (2)"}
    assert Description.objects.get(dataset=other_dataset).source == other_dataset.description.source
