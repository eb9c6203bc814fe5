"""The command-line options for the registrar's exports, shared by the commands that read them."""

import argparse
from pathlib import Path
from typing import Any

from engine.core import to_field_arguments
from engine.messages import InputError
from engine.records import (
    ExportSource,
    FileKind,
    Mapping,
    MappingProposal,
    Records,
    parse_column_assignments,
    propose_and_load_records,
    read_export_source,
)
from engine.tables import ReadOptions


def decimal_number(text: str) -> float:
    """Parse `text` with a decimal comma or point. The name is a noun because argparse prints it as the type."""
    return float(text.replace(",", "."))


def add_export_arguments(parser: argparse.ArgumentParser, file_kinds: list[FileKind]) -> None:
    """Add a file option for each of `file_kinds`, and the options that control how the files are interpreted."""
    for file_kind in file_kinds:
        parser.add_argument(f"--{file_kind}", type=Path, metavar="F", required=file_kind == FileKind.ACADEMIC)
    parser.add_argument(
        "--column",
        action="append",
        default=[],
        metavar="FILE.ROLE=HEADER",
        help="for a header that is not recognised, such as academic.course=abbrev+number",
    )
    parser.add_argument("--programme", action="append", default=[], metavar="P", help="a name, or a code's start")
    parser.add_argument("--pass-mark", type=decimal_number, metavar="X", help="the lowest passing grade")
    parser.add_argument("--regular-terms", metavar="1,2", help="the terms of a year that are not summers")
    parser.add_argument("--last-term", metavar="TERM", help="the last term whose records are complete")
    parser.add_argument("--decimal", choices=[",", "."], help="the decimal mark, where 1.234 could mean two things")
    parser.add_argument(
        "--day-first", action=argparse.BooleanOptionalAction, help="where 01/02/2020 could mean two things"
    )


def load_records_from_arguments(arguments: argparse.Namespace, **mapping_values: Any) -> Records:
    """Load the exports named in `arguments`. `mapping_values` are additional `Mapping` fields, by stored key."""
    mapping = Mapping(
        columns=parse_column_assignments(arguments.column),
        programmes=arguments.programme,
        pass_mark=arguments.pass_mark,
        last_term=arguments.last_term,
        **to_field_arguments(Mapping, mapping_values),
    )
    sources = {
        file_kind: read_export_argument(path, arguments)
        for file_kind in FileKind
        if (path := getattr(arguments, file_kind, None))
    }
    for column in mapping.columns:
        if column.file_kind not in sources:
            raise InputError("records.column_without_file", file=column.file_kind, role=column.role)
    regular_terms = arguments.regular_terms.replace(",", " ").split() if arguments.regular_terms else None
    records, _ = propose_and_load_records(
        sources, mapping, regular_terms=regular_terms, on_proposal=_require_known_pass_mark
    )
    return records


def _require_known_pass_mark(proposal: MappingProposal) -> None:
    """Raise `InputError` for a guessed pass mark, since a command cannot ask the user to confirm it."""
    if proposal.is_pass_mark_guessed:
        raise InputError("records.pass_mark_needed", guess=proposal.mapping.pass_mark)


def read_export_argument(path: Path, arguments: argparse.Namespace) -> ExportSource:
    """Read the export at `path` with the read options in `arguments`. An `InputError` names the file."""
    try:
        return read_export_source(path, options=ReadOptions(decimal=arguments.decimal, day_first=arguments.day_first))
    except InputError as error:
        raise InputError("records.in_file", name=path.name, problem=error.message) from error
