"""Write and restore backups.

A backup is gzipped JSON lines: a header with the format version and the applied migrations, then for each model an
object with its field names and an array per row. Writing and restoring both use the historical models at those
migrations, so any later release can restore the backup, on SQLite or Postgres.
"""

import base64
import gzip
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.apps.registry import Apps
from django.conf import settings
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

from engine.messages import InputError
from retention.core.database import migrate_database

BACKUP_FORMAT_VERSION = 1
# Small, because a `Chunk` row can hold 4 MiB.
FETCH_BATCH_ROW_COUNT = 16

type MigrationKeys = list[tuple[str, str]]


def write_backup(path: Path) -> None:
    """Write a backup to `path`. This is safe while the application runs.

    An existing file is replaced only when the new one is complete. Raise `InputError` if there are no accounts.
    """
    applied_migrations = MigrationExecutor(connection).loader.applied_migrations
    migrations = sorted(key for key in applied_migrations if _is_project_app(key[0]))
    if not _has_accounts():
        raise InputError("core.nothing_stored")
    temporary_path = path.with_name(f"{path.name}.partial")
    temporary_path.touch(mode=0o600)
    try:
        with _open_snapshot(), gzip.open(temporary_path, "wt", compresslevel=1, encoding="utf-8") as file:
            app_registry = _load_historical_apps(migrations, connection.settings_dict["NAME"])
            for line in _iter_backup_lines(migrations, app_registry):
                print(json.dumps(line, default=_encode_json_value), file=file)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def restore_backup(path: Path) -> None:
    """Insert the rows of the backup at `path` in one transaction, then apply the remaining migrations.

    Raise `InputError` if the database has accounts, or if the file is not a complete backup or is from a later release.
    """
    if _has_accounts():
        raise InputError("core.not_empty")
    try:
        with gzip.open(path, "rt", encoding="utf-8") as file:
            lines = map(json.loads, file)
            header = next(lines, None)
            if not isinstance(header, dict) or "retention" not in header:
                raise InputError("core.not_a_backup", file=path.name)
            if header["retention"] > BACKUP_FORMAT_VERSION:
                raise InputError("core.newer_backup", file=path.name)
            migrations = [(app, name) for app, name in header["migrations"]]
            app_registry = _load_historical_apps(migrations, path.name)
            _migrate_to(migrations)
            _insert_rows(lines, app_registry)
    except (gzip.BadGzipFile, zlib.error, EOFError, UnicodeError, json.JSONDecodeError) as error:
        raise InputError("core.not_a_backup", file=path.name) from error
    migrate_database()


def _is_project_app(app_label: str) -> bool:
    return app_label in settings.OWN_APPS


def _list_project_models(app_registry: Apps) -> list[Any]:
    return [
        model for model in app_registry.get_models(include_auto_created=True) if _is_project_app(model._meta.app_label)
    ]


def _has_accounts() -> bool:
    if "accounts_user" not in connection.introspection.table_names():
        return False
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM accounts_user LIMIT 1")
        return cursor.fetchone() is not None


def _load_historical_apps(migrations: MigrationKeys, source_name: object) -> Apps:
    """Return the model registry at `migrations`. Raise `InputError`, naming `source_name`, if one is unknown."""
    loader = MigrationExecutor(connection).loader
    if not set(migrations) <= set(loader.graph.nodes):
        raise InputError("core.newer_backup", file=str(source_name))
    return loader.project_state(migrations).apps


def _migrate_to(migrations: MigrationKeys) -> None:
    """Migrate each project app to its last entry in `migrations`, or to zero if it has none."""
    executor = MigrationExecutor(connection)
    targets: dict[str, Any] = dict.fromkeys(filter(_is_project_app, executor.loader.migrated_apps))
    executor.migrate(list((targets | dict(migrations)).items()))


@contextmanager
def _open_snapshot() -> Iterator[None]:
    """Open a read transaction that sees a consistent state of all tables and blocks no writer."""
    if connection.vendor == "sqlite":
        connection.transaction_mode = "DEFERRED"  # type: ignore[attr-defined]
    with transaction.atomic():
        if connection.vendor == "postgresql":
            connection.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        yield


def _iter_backup_lines(migrations: MigrationKeys, app_registry: Apps) -> Iterator[Any]:
    yield {"retention": BACKUP_FORMAT_VERSION, "migrations": migrations}
    for model in _list_project_models(app_registry):
        fields = [field.attname for field in model._meta.concrete_fields]
        yield {"model": model._meta.label, "fields": fields}
        yield from model._base_manager.order_by("pk").values_list(*fields).iterator(FETCH_BATCH_ROW_COUNT)


def _encode_json_value(value: Any) -> str:
    """Return binary `value` as base64, and any other value that JSON cannot encode as its `str`."""
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


@transaction.atomic
def _insert_rows(lines: Iterator[Any], app_registry: Apps) -> None:
    """Insert the rows in `lines`, the decoded lines after the header, and reset the primary key sequences."""
    for line in lines:
        if isinstance(line, dict):
            model = app_registry.get_model(line["model"])
            fields = [model._meta.get_field(name) for name in line["fields"]]
        else:
            row = model(**{field.attname: field.to_python(value) for field, value in zip(fields, line, strict=True)})
            row.save_base(raw=True, force_insert=True)
    for statement in connection.ops.sequence_reset_sql(no_style(), _list_project_models(app_registry)):
        connection.cursor().execute(statement)
