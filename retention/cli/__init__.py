"""The entry point of `retention` and `manage.py`.

Each command is a module with the functions `add_arguments` and `run`. Django and the command's module are imported only
when a command runs, which keeps `--help` fast.
"""

import argparse
import atexit
import gc
import io
import locale
import os
import secrets
import sys
from importlib import import_module
from pathlib import Path

from engine.messages import InputError

# Help texts by command name. File commands need no database.
FILE_COMMANDS = {
    "study": "build and score a tree from a table",
    "prepare": "turn the registrar's exports into a table with one row per student",
    "backtest": "score course advice on the last term",
}
INSTALLATION_COMMANDS = {
    "serve": "run the application",
    "worker": "run background jobs from Redis",
    "backup": "write everything that is stored to one file",
    "restore": "load a backup into an empty installation",
    "reset-password": "print a one-time link that sets an account's password",
}
COMMANDS = INSTALLATION_COMMANDS | FILE_COMMANDS


def main() -> None:
    """Run the command in `sys.argv`. A name that is not in `COMMANDS` is passed to Django's management commands."""
    # Windows encodes redirected output as cp1252, which lacks characters such as ≥.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    global_parser = _build_global_parser()
    global_options, command_argv = global_parser.parse_known_args()
    if global_options.data_dir:
        os.environ["RETENTION_DATA_DIR"] = str(global_options.data_dir.expanduser().resolve())
    os.environ["DJANGO_SETTINGS_MODULE"] = "retention.settings"
    if not command_argv or command_argv[0].startswith("-"):
        _print_help(global_parser)
    elif command_argv[0] in COMMANDS:
        _run_command(command_argv[0], command_argv[1:], global_parser, global_options)
    else:
        from django.core.management import execute_from_command_line

        from retention.core.database import create_data_directory

        # Django's system checks open the database.
        create_data_directory()
        execute_from_command_line([sys.argv[0], *command_argv])


def _build_global_parser() -> argparse.ArgumentParser:
    global_parser = argparse.ArgumentParser(prog="retention", add_help=False, allow_abbrev=False)
    global_parser.add_argument(
        "--data-dir", type=Path, metavar="DIR", help="where an embedded installation keeps its data"
    )
    global_parser.add_argument(
        "--language", choices=["es", "en"], default=_detect_system_language(), help="default: the system's"
    )
    return global_parser


def _detect_system_language() -> str:
    locale_name = os.environ.get("LANG") or locale.getlocale()[0] or ""
    return "es" if locale_name.lower().startswith(("es", "spanish")) else "en"


def _print_help(global_parser: argparse.ArgumentParser) -> None:
    parser = argparse.ArgumentParser(
        prog="retention", parents=[global_parser], epilog="Django's own commands, such as migrate and check, work too."
    )
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND")
    for command_name, summary in COMMANDS.items():
        subparsers.add_parser(command_name, help=summary)
    parser.print_help()


def _run_command(
    command_name: str,
    command_argv: list[str],
    global_parser: argparse.ArgumentParser,
    global_options: argparse.Namespace,
) -> None:
    """Set up Django and run the command. Exit with a one-line message on `InputError` or `OSError`."""
    import django
    from django.utils import translation

    from retention.core.messages import format_message

    if command_name in FILE_COMMANDS:
        # Garbage collection during the library imports and at exit takes a seventh of a short run.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        # File commands sign nothing, and loading the stored key would create the data directory.
        os.environ["SECRET_KEY"] = secrets.token_urlsafe()
    # Imports create no garbage worth collecting, and searching them for it slows every start.
    gc.disable()
    django.setup()
    translation.activate(global_options.language)
    command_module = import_module(f"retention.cli.{command_name.replace('-', '_')}")
    gc.freeze()
    gc.enable()
    parser = argparse.ArgumentParser(
        prog=f"retention {command_name}", description=COMMANDS[command_name], parents=[global_parser]
    )
    command_module.add_arguments(parser)
    try:
        command_module.run(parser.parse_args(command_argv, global_options))
    except InputError as error:
        sys.exit(format_message(error.message))
    except OSError as error:
        sys.exit(f"{error.filename}: {error.strerror}" if error.filename else str(error))
