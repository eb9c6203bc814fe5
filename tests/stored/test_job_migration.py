"""The values that the migrations derive for released jobs and downloads, beyond those of the declared field changes."""

from pathlib import Path

import pytest

from tests.stored.schema_changes import read_backup
from tests.stored.test_upgrade import create_installation, restore_backup

BACKUP = Path(__file__).with_name("0.1.0-full.backup")
# By the task of a job's first part.
EXPECTED_OWNER_MODELS = {
    "advising.backtest": {"advising.Adviser"},
    "advising.train": {"advising.Adviser"},
    "advising.write_backtest_pdf": {"records.Exports"},
    "comparisons.plan": {"comparisons.Comparison"},
    "datasets.build": {"datasets.Dataset"},
    "datasets.write_download": {"datasets.Dataset"},
    "records.answer": {"records.Exports"},
    "records.examine": {"records.Exports"},
    # The backup's example is still queued, so it has no exports yet.
    "records.load_example": {None},
    "reports.write_programme_pdf": {"programmes.Programme"},
    "reports.write_study_pdf": {"studies.Study"},
    "students.classify_file": {"students.StudentFile"},
    "students.write_spreadsheet": {"studies.Study", "students.StudentFile"},
    "studies.run": {"studies.Study"},
}


@pytest.fixture(scope="module")
def migrated_tables(tmp_path_factory):
    """The tables of `BACKUP` after the migrations."""
    with create_installation(tmp_path_factory.mktemp("jobs")) as installation:
        restore_backup(installation, BACKUP)
        installation.run_command("backup", installation.directory / "migrated.backup").check_returncode()
    return read_backup(installation.directory / "migrated.backup").tables


def test_each_released_job_has_an_owner_of_the_model_that_its_task_works_on(migrated_tables):
    models_by_id = {pk: model for model, rows in migrated_tables.items() for pk, row in rows.items() if "id" in row}
    owner_models = {}
    for part in migrated_tables["jobs.Part"].values():
        if part["stage"] == 0:
            owner_id = migrated_tables["jobs.Job"][part["job_id"]]["owner_id"]
            owner_models.setdefault(part["task_name"], set()).add(owner_id and models_by_id[owner_id])
    assert owner_models == EXPECTED_OWNER_MODELS


def test_each_released_download_keeps_its_kind_and_language(migrated_tables):
    released_tables = read_backup(BACKUP).tables
    arguments = {part["job_id"]: part["arguments"] for part in released_tables["jobs.Part"].values()}
    expected = {
        pk: ("dataset", row["extension"], row["language"]) for pk, row in released_tables["datasets.Download"].items()
    }
    for model, kind, extension in [("documents.Pdf", "pdf", "pdf"), ("students.Spreadsheet", "student_list", "xlsx")]:
        expected |= {
            pk: (kind, extension, arguments[row["job_id"]]["language"]) for pk, row in released_tables[model].items()
        }
    actual = {
        pk: (row["kind"], row["extension"], row["language"])
        for pk, row in migrated_tables["documents.Download"].items()
    }
    assert actual == expected
