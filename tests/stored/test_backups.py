"""Backup and restore. With `DATABASE_URL` set, the data moves from SQLite to Postgres and back."""

import gzip
import json
from pathlib import Path

import pytest

from tests.installation import Installation

BACKUP_PATH = Path(__file__).with_name("0.1.0.backup")


def read_backup_lines(backup):
    return [json.loads(line) for line in gzip.open(backup)]


def count_backup_rows(backup):
    """Count the data lines. Header lines, which are dicts, are excluded because migrations may merge tables."""
    return sum(isinstance(line, list) for line in read_backup_lines(backup))


def assert_command_succeeds(installation, *arguments):
    process = installation.run_command(*arguments)
    assert process.returncode == 0, process.stderr


def test_restore_is_atomic_and_requires_an_empty_installation(tmp_path):
    truncated_backup, first_backup, second_backup = (tmp_path / name for name in ("cut", "first", "second"))
    truncated_backup.write_bytes(BACKUP_PATH.read_bytes()[:-100])
    with (
        Installation.from_environment(tmp_path / "server") as configured_installation,
        Installation(tmp_path / "laptop") as embedded_installation,
    ):
        assert "not a complete backup" in configured_installation.run_command("restore", truncated_backup).stderr
        assert_command_succeeds(configured_installation, "restore", BACKUP_PATH)
        assert "already holds data" in configured_installation.run_command("restore", BACKUP_PATH).stderr
        assert_command_succeeds(configured_installation, "backup", first_backup)
        assert_command_succeeds(embedded_installation, "restore", first_backup)
        assert_command_succeeds(embedded_installation, "backup", second_backup)
    assert read_backup_lines(first_backup) == read_backup_lines(second_backup)
    assert count_backup_rows(first_backup) >= count_backup_rows(BACKUP_PATH)
    assert first_backup.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("content", "expected_text"),
    [
        (b"student\tgrade\n", "not a complete backup"),
        (gzip.compress(b"12\n"), "not a complete backup"),
        (gzip.compress(b'{"retention": 1, "migrations": [["studies", "9999_later"]]}\n'), "later release"),
    ],
    ids=["a table", "other JSON", "a later release"],
)
def test_any_other_file_is_refused_with_its_cause(tmp_path, content, expected_text):
    (tmp_path / "file").write_bytes(content)
    process = Installation(tmp_path).run_command("restore", tmp_path / "file")
    assert process.returncode
    assert expected_text in process.stderr
    assert "Traceback" not in process.stderr
