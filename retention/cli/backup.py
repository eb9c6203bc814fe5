"""`retention backup`: write the database to a backup file."""

import argparse
from pathlib import Path

from django.utils.translation import gettext as _

from retention.core.backups import write_backup
from retention.core.database import connect_to_database


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="the file to write; it holds student records, unencrypted")


def run(arguments: argparse.Namespace) -> None:
    connect_to_database()
    write_backup(arguments.file)
    print(_("Everything was saved to %(file)s. It holds student records: keep it safe.") % {"file": arguments.file})
