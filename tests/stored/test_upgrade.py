"""Installations written by earlier releases lose nothing and keep working. With DATABASE_URL set, on Postgres."""

import json
import lzma
import os
from copy import deepcopy
from pathlib import Path

import pytest

from tests.installation import Installation
from tests.shared_data import SHARED_DIRECTORY, needs_shared
from tests.stored.schema_changes import BackupContents, FieldChange, find_field_differences, read_backup

BACKUPS = sorted(Path(__file__).parent.glob("*.backup"))
# The first backup has finished jobs only, apart from one whose task exists only in the tests.
FULL_BACKUPS = [path for path in BACKUPS if path.stem != "0.1.0"]
CHECKS_MODULE = "module('tests.stored.checks')"
PAGE_SUFFIXES = ("/steps/", "/check/", "/tree/", "/students/", "/summary/", "/advice/", "/methods/")


def restore_backup(installation, backup):
    process = installation.run_command("restore", backup)
    assert process.returncode == 0, process.stderr


def create_installation(directory):
    """Return an installation without Redis, since these tests run its jobs in the console process."""
    return Installation(directory, os.environ.get("DATABASE_URL", ""))


def assert_api_responses(installation, calls):
    assert calls
    for call in calls:
        expected = [pytest.approx(probabilities) for probabilities in call["probabilities"]]
        assert installation.evaluate_expression(f"{CHECKS_MODULE}.call_api({call!r})") == expected, call["path"]


def assert_pages_open(installation, email, suffixes):
    urls, failures = installation.evaluate_expression(f"{CHECKS_MODULE}.open_pages({email!r})")
    assert failures == {}
    assert [suffix for suffix in suffixes if not any(url.endswith(suffix) for url in urls)] == []


def assert_documents_round_trip(installation):
    labels, differences = installation.evaluate_expression(
        "module('tests.stored.documents').find_round_trip_differences()"
    )
    assert differences == []
    assert "studies.Study.result" in labels


@pytest.fixture(scope="module", params=BACKUPS, ids=lambda path: path.stem)
def backup(request):
    return request.param


@pytest.fixture(scope="module")
def restored_installation(backup, tmp_path_factory):
    """The restored `backup`. It is backed up again, as migrated.backup, before any test changes it."""
    with create_installation(tmp_path_factory.mktemp("restored")) as installation:
        restore_backup(installation, backup)
        installation.run_command("backup", installation.directory / "migrated.backup").check_returncode()
        yield installation


def test_migration_preserves_every_field(backup, restored_installation):
    migrated_backup = read_backup(restored_installation.directory / "migrated.backup")
    assert find_field_differences(read_backup(backup), migrated_backup) == []


def test_documents_keep_their_keys_and_values_in_a_round_trip(restored_installation):
    assert_documents_round_trip(restored_installation)


def test_every_page_opens(restored_installation):
    assert_pages_open(restored_installation, "owner@example.org", PAGE_SUFFIXES)


def test_api_responses_are_unchanged(backup, restored_installation):
    answers = json.loads(backup.with_suffix(".json").read_text())
    calls = answers.get("calls") or restored_installation.evaluate_expression(
        f"{CHECKS_MODULE}.convert_answers_to_calls({answers!r})"
    )
    assert_api_responses(restored_installation, calls)


@pytest.mark.parametrize("path", FULL_BACKUPS, ids=lambda path: path.stem)
def test_unfinished_jobs_run_to_completion(path, tmp_path):
    with create_installation(tmp_path) as installation:
        restore_backup(installation, path)
        unfinished_jobs = installation.evaluate_expression(f"{CHECKS_MODULE}.get_unfinished_jobs()")
        states = {state for state, _ in unfinished_jobs.values()}
        assert states == {"queued", "running", "failed", "cancelled"}
        installation.evaluate_expression(f"{CHECKS_MODULE}.run_all_jobs()")
        assert installation.evaluate_expression(f"{CHECKS_MODULE}.get_unfinished_jobs()") == {}
        assert installation.evaluate_expression(f"{CHECKS_MODULE}.find_rows_without_results()") == []


@needs_shared
@pytest.mark.parametrize("name", ["advice", "records", "studies"])
def test_released_database_opens_after_migration(name, tmp_path):
    source = SHARED_DIRECTORY / "installations" / f"{name}.sqlite3.xz"
    expected = json.loads(source.with_name(f"{name}.json").read_text("utf-8"))
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "retention.sqlite3").write_bytes(lzma.decompress(source.read_bytes()))
    with Installation(tmp_path) as installation:
        installation.evaluate_expression("module('retention.core.database').migrate_database()")
        assert_documents_round_trip(installation)
        assert_pages_open(installation, expected["email"], ["/summary/", "/tree/"])
        assert_api_responses(installation, expected["calls"])
        # The failed jobs had invalid input, so a retry must end with the same error.
        jobs = installation.evaluate_expression(f"{CHECKS_MODULE}.get_unfinished_jobs()")
        installation.evaluate_expression(f"{CHECKS_MODULE}.run_all_jobs()")
        failed_jobs = {pk: job for pk, job in jobs.items() if job[0] == "failed"}
        assert installation.evaluate_expression(f"{CHECKS_MODULE}.get_unfinished_jobs()") == failed_jobs


def test_field_comparison_accepts_only_declared_changes():
    original = BackupContents({"a.0001"}, {"a.A.id", "a.A.size"}, {"a.A": {1: {"id": 1, "size": 2}}})
    migrated = BackupContents(
        {"a.0001", "a.0002"},
        {"a.A.id", "a.A.b_id", "a.B.id", "a.B.bits"},
        {"a.A": {1: {"id": 1, "b_id": 7}}, "a.B": {7: {"id": 7, "bits": 16}}},
    )
    changes = [
        FieldChange("a.0002", None, "a.A.b_id"),
        FieldChange("a.0002", None, "a.B.id"),
        FieldChange("a.0002", "a.A.size", "a.B.bits", lambda value, row: 8 * value, foreign_key="b_id"),
    ]
    assert find_field_differences(original, migrated, changes) == []
    assert find_field_differences(migrated, migrated, changes) == []
    assert find_field_differences(original, migrated, changes[1:]) == ["a.A.b_id: added or removed"]
    corrupted = deepcopy(migrated)
    corrupted.tables["a.B"][7]["bits"] = 2
    assert find_field_differences(original, corrupted, changes) == ["a.B.bits of row 1: expected 16, got 2"]
    corrupted.tables["a.A"].clear()
    assert find_field_differences(original, corrupted, changes) == ["a.A: rows added or removed"]
