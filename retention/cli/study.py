"""`retention study`: run a study on a table file and print the result."""

import argparse
import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from django.conf import settings

from engine.core import to_field_arguments
from engine.evaluation import Validation
from engine.learners import STUDY_LEARNERS, resolve_learner_key
from engine.messages import build_message
from engine.search import SEARCH_METHODS
from engine.studies import SearchSettings, Settings, StudyRecipe, TableOrigin
from engine.study import run_study
from engine.tables import (
    ReadOptions,
    list_cell_warnings,
    match_column_names,
    read,
    read_codebook,
    require_unambiguous_table,
)
from engine.trees import PRUNING_METHODS
from retention.core.messages import format_message
from retention.reports.presenters.documents import render_study_pdf
from retention.studies.context import StudyContext
from retention.studies.presenters.sentences import describe_leaking_columns
from retention.studies.presenters.text_output import build_study_json, format_study_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", type=Path, metavar="TABLE", help="a file with one row per student")
    parser.add_argument("--outcome", required=True, metavar="COLUMN", help="the column to explain")
    parser.add_argument(
        "--learner", default="readable", metavar="NAME", help=f"{', '.join(STUDY_LEARNERS)}; default: readable"
    )
    parser.add_argument(
        "--search",
        choices=SEARCH_METHODS,
        metavar="METHOD",
        help=f"find the best attributes: {', '.join(SEARCH_METHODS)}",
    )
    parser.add_argument("--pdf", type=Path, metavar="FILE", help="also write the report")
    parser.add_argument("--json", action="store_true", help="print the main figures as JSON")
    parser.add_argument("--codebook", type=Path, metavar="FILE", help="column, code and label for coded categories")

    advanced_group = parser.add_argument_group("advanced")
    repeatable_column_options: dict[str, Any] = {"action": "append", "default": [], "metavar": "COLUMN"}
    advanced_group.add_argument(
        "--leave-out", **repeatable_column_options, help="keep a column from the tree; may be repeated"
    )
    advanced_group.add_argument(
        "--put-back", **repeatable_column_options, help="use a column that was taken for a leak or for the cohort"
    )
    advanced_group.add_argument(
        "--pruning", choices=PRUNING_METHODS, metavar="METHOD", help=f"for c45: {', '.join(PRUNING_METHODS)}"
    )
    advanced_group.add_argument("--folds", type=int, default=Validation.folds, metavar="N", help="default: %(default)s")
    advanced_group.add_argument("--seed", type=int, default=Settings.seed, metavar="N", help="default: %(default)s")

    read_options_group = parser.add_argument_group("where the file is ambiguous")
    read_options_group.add_argument("--sheet", metavar="NAME")
    read_options_group.add_argument("--header-line", type=int, metavar="N")
    read_options_group.add_argument("--separator", metavar="CHARACTER")
    read_options_group.add_argument("--decimal", choices=[".", ","], metavar="MARK")
    read_options_group.add_argument("--day-first", action=argparse.BooleanOptionalAction)


def run(arguments: argparse.Namespace) -> None:
    study_settings = Settings(
        outcome=arguments.outcome,
        learner=resolve_learner_key(arguments.learner),
        options={"pruning": arguments.pruning} if arguments.pruning else {},
        left_out=arguments.leave_out,
        put_back=arguments.put_back,
        validation=Validation(folds=arguments.folds),
        search=SearchSettings(arguments.search) if arguments.search else None,
        seed=arguments.seed,
    )
    study_context, notices = _run_study_from_arguments(arguments, study_settings)
    if arguments.pdf:
        arguments.pdf.write_bytes(render_study_pdf(study_context))
    for notice in notices:
        print(notice, file=sys.stderr)
    print(json.dumps(build_study_json(study_context), indent=2) if arguments.json else format_study_text(study_context))


def _run_study_from_arguments(
    arguments: argparse.Namespace, study_settings: Settings
) -> tuple[StudyContext, list[str]]:
    """Read the table and run the study. Return it with formatted notices about the file and excluded columns."""
    read_option_values = {
        name: getattr(arguments, name) for name in ("sheet", "header_line", "separator", "decimal", "day_first")
    }
    read_options = ReadOptions(**to_field_arguments(ReadOptions, read_option_values))
    read_result = read(arguments.table, read_options, arguments.codebook and read_codebook(arguments.codebook))
    table = require_unambiguous_table(read_result)
    study_settings = _resolve_column_names(study_settings, list(table))
    finished_study = run_study(table, study_settings, thread_count=settings.THREADS)
    file_names = [path.name for path in (arguments.table, arguments.codebook) if path]
    recipe = StudyRecipe(TableOrigin(build_message("core.text", text=arguments.table.name), file_names=file_names))
    name = format_message(build_message("studies.title", outcome=study_settings.outcome))
    study_context = StudyContext(name, finished_study.result, recipe, lambda: finished_study)
    read_notices = [*read_result.report.notices, *list_cell_warnings(read_result.report)]
    notices = [format_message(notice) for notice in read_notices]
    if any(column.reason.code == "studies.cohort_column" for column in finished_study.result.excluded_columns):
        notices.append(format_message(build_message("studies.cohort_left_out")))
    if leakage_warning := describe_leaking_columns(study_context):
        notices.append(f"{leakage_warning} {format_message(build_message('studies.put_back_option'))}")
    return study_context, notices


def _resolve_column_names(study_settings: Settings, headers: list[str]) -> Settings:
    """Return `study_settings` with each column name replaced by its match in `headers`, ignoring case and accents."""

    def resolve_header(name: str) -> str:
        return match_column_names([name], headers).get(name, name)

    return replace(
        study_settings,
        outcome=resolve_header(study_settings.outcome),
        left_out=[resolve_header(name) for name in study_settings.left_out],
        put_back=[resolve_header(name) for name in study_settings.put_back],
    )
