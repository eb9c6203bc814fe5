"""`retention restore`: load a backup into an empty installation."""

import argparse
from pathlib import Path

from django.utils.translation import gettext as _

from retention.core.backups import restore_backup
from retention.core.database import connect_to_database


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="a file that `retention backup` wrote")


def run(arguments: argparse.Namespace) -> None:
    connect_to_database()
    restore_backup(arguments.file)
    print(_("%(file)s was restored. Sign in with the same accounts as before.") % {"file": arguments.file})
