"""`retention prepare`: derive a table with one row per student from the registrar's exports."""

import argparse
import json
from pathlib import Path

from engine.core import from_json
from engine.messages import InputError, build_message
from engine.records import (
    FileKind,
    Question,
    Topic,
    build_lookup_steps,
    collect_data_check_notes,
    derive,
    describe_exclusion,
    follow,
)
from engine.tables import PreparationStep, to_tsv, to_xlsx
from retention.cli.exports import (
    add_export_arguments,
    decimal_number,
    load_records_from_arguments,
    read_export_argument,
)
from retention.core.messages import format_message

# Each is both an argparse destination and a stored key of `Mapping`.
_MAPPING_ARGUMENT_NAMES = [
    "plan_terms",
    "year_credits",
    "final_course",
    "total_credits",
    "suspended_terms",
    "first_term_is_new",
    "without_transfers",
    "institution_wide",
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_export_arguments(parser, [file_kind for file_kind in FileKind if file_kind != FileKind.PREREQUISITES])
    add_option = parser.add_argument
    add_option("--lookup", action="append", default=[], type=Path, metavar="F", help="a table of districts, say")
    add_option("--steps", type=Path, metavar="F", help="preparation steps, as a JSON list")
    add_option("--question", required=True, choices=[topic.value for topic in Topic])
    add_option("--checkpoint", required=True, type=int, metavar="N", help="0 is admission, N the end of term N")
    add_option("--horizon", type=int, metavar="N", help="how many terms to follow each student for")
    add_option("--on-time", type=int, metavar="N", help="the last term that counts as on time")
    add_option("--finished-only", action="store_true", help="leave out those who did not finish")
    add_option("--plan-terms", type=int, metavar="N", help="the programme's length")
    add_option("--year-credits", type=decimal_number, metavar="N", help="the credits of one year")
    add_option("--final-course", metavar="CODE", help="with no degrees file, passing this course is graduating")
    add_option("--total-credits", type=decimal_number, metavar="N", help="or else earning this many credits")
    add_option(
        "--suspended", action="append", default=[], dest="suspended_terms", metavar="TERM", help="had no classes"
    )
    add_option("--first-term-is-new", action="store_true", help="those in the export's first term entered in it")
    add_option("--without-transfers", action="store_true", help="leave out transfer students")
    add_option("--institution-wide", action="store_true", help="moving to another programme is not leaving")
    add_option("--put-back", action="append", default=[], metavar="COLUMN", help="write a left-out column, or `cohort`")
    add_option("--out", required=True, type=Path, metavar="TABLE", help="a TSV, or a workbook if it ends in .xlsx")


def run(arguments: argparse.Namespace) -> None:
    _require_distinct_output_path(arguments)
    steps = _read_steps(arguments.steps) if arguments.steps else []
    mapping_values = {name: getattr(arguments, name) for name in _MAPPING_ARGUMENT_NAMES}
    cohort_data = follow(load_records_from_arguments(arguments, **mapping_values))
    question = Question(
        Topic(arguments.question), arguments.checkpoint, arguments.horizon, arguments.on_time, arguments.finished_only
    )
    derived_table = derive(cohort_data, question)
    for name in arguments.put_back:
        if name not in derived_table.table:
            raise InputError("records.nothing_to_put_back", column=name)
    lookup_sources = [read_export_argument(path, arguments) for path in arguments.lookup]
    join_steps, unmatched_notes = build_lookup_steps(derived_table.table, lookup_sources)
    table = derived_table.build_training_table(arguments.put_back, join_steps + steps)
    arguments.out.write_bytes(to_xlsx(table) if arguments.out.suffix.lower() == ".xlsx" else to_tsv(table))

    excluded_leaks = [leak for leak in derived_table.leaks if leak.column not in table]
    for note in [
        *collect_data_check_notes(cohort_data),
        *unmatched_notes,
        *derived_table.outcomes.notes,
        *(build_message("records.column_left_out", column=leak.column, reason=leak.reason) for leak in excluded_leaks),
        *map(describe_exclusion, derived_table.outcomes.funnel),
    ]:
        print(format_message(note))
    print(format_message(build_message("records.written", count=len(table), file=str(arguments.out))))


def _read_steps(path: Path) -> list[PreparationStep]:
    """Read the JSON list of preparation steps at `path`. Raise `InputError` if it is invalid."""
    try:
        return from_json(list[PreparationStep], json.loads(path.read_bytes()))
    except ValueError as error:
        raise InputError("records.bad_steps", file=path.name) from error


def _require_distinct_output_path(arguments: argparse.Namespace) -> None:
    """Raise `InputError` if `--out` would overwrite an export or a lookup table."""
    input_paths = [path.resolve() for file_kind in FileKind if (path := getattr(arguments, file_kind, None))]
    if arguments.out.resolve() in input_paths + [path.resolve() for path in arguments.lookup]:
        raise InputError("records.out_is_input", file=str(arguments.out))
