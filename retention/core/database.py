"""Open, migrate and maintain the database."""

from django.conf import settings
from django.core.management import call_command
from django.db import OperationalError, connection

from engine.messages import InputError


def create_data_directory() -> None:
    """Create the directory of the SQLite file. Does nothing on Postgres."""
    if connection.vendor == "sqlite":
        settings.DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)


def connect_to_database() -> None:
    """Open the database connection. Raise `InputError` with the driver's reason if that fails."""
    create_data_directory()
    try:
        connection.ensure_connection()
    except OperationalError as error:
        raise InputError("core.no_database", reason=str(error).splitlines()[0]) from error


def migrate_database() -> None:
    connect_to_database()
    call_command("migrate", verbosity=0, skip_checks=True)


def purge_deleted_rows() -> None:
    """Truncate SQLite's write-ahead log, which retains deleted rows after `secure_delete` has zeroed them.

    Do nothing on Postgres or inside a transaction.
    """
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
