"""`retention backtest`: score course advice on the last term of the exports."""

import argparse
import json
import sys

from django.utils.translation import gettext as _

from engine.advising import AdviceMethod, BacktestScores, run_last_term_backtest, transcript_of
from engine.core import to_json
from engine.records import FileKind, detect_coverage
from retention.cli.exports import add_export_arguments, load_records_from_arguments
from retention.core.formatting import format_number, format_percent
from retention.core.messages import format_message


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_export_arguments(
        parser, [FileKind.ACADEMIC, FileKind.PLAN, FileKind.EQUIVALENCES, FileKind.PREREQUISITES, FileKind.SCALE]
    )
    parser.add_argument(
        "--method", choices=[method.value for method in AdviceMethod], default=AdviceMethod.FOREST.value
    )
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")


def run(arguments: argparse.Namespace) -> None:
    records = load_records_from_arguments(arguments)
    scores = run_last_term_backtest(transcript_of(records), AdviceMethod(arguments.method))
    for note in [*records.notes, *detect_coverage(records).notes]:
        print(format_message(note), file=sys.stderr)
    print(json.dumps(to_json(scores)) if arguments.json else "\n".join(_format_score_lines(scores)))


def _format_score_lines(scores: BacktestScores) -> list[str]:
    lines = [
        _("Trained on earlier terms, tested on %(rows)s enrolments of %(term)s.")
        % {"rows": format_number(scores.enrolment_count), "term": scores.term},
        _("AUC for failing: %(auc)s") % {"auc": format_number(scores.auc, 3)},
        _("Accuracy: %(accuracy)s, against %(baseline)s for “everyone passes”")
        % {"accuracy": format_percent(scores.accuracy, 1), "baseline": format_percent(scores.baseline_accuracy, 1)},
    ]
    if scores.grade_errors:
        lines.append(
            _("Mean absolute error of the grade: %(error)s") % {"error": format_number(scores.grade_errors.both, 2)}
        )
    return lines
