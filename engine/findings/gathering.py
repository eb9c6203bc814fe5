"""Compute all the findings of a finished study."""

import pandas as pd

from engine.core import get_identifier_columns
from engine.findings.error_rates import ErrorRateCalculator, partition_demographic_columns
from engine.findings.factors import rank_factors
from engine.findings.findings import Findings
from engine.findings.groups import select_headline_groups
from engine.findings.reliability import (
    HeldOutRisks,
    compute_calibration_points,
    compute_gains_curve,
    select_default_gains_point,
)
from engine.messages import ProgressCallback, discard_progress
from engine.studies import FinishedStudy, apply_model_steps

MAX_GROUPING_COLUMN_COUNT = 80
# Below this recall, students are flagged by risk instead of by predicted class. A rare positive class is seldom
# predicted, so every group would otherwise have a miss rate near 100%.
MIN_POSITIVE_RECALL = 0.25


def gather_findings(finished: FinishedStudy, progress: ProgressCallback = discard_progress) -> Findings:
    """Compute a study's findings from its fitted models and held-out predictions, without refitting.

    Parameters
    ----------
    finished : FinishedStudy
        The result of `run_study`.
    progress : callable, optional
        Called with the fraction complete and None. It may raise to stop the computation.

    Returns
    -------
    Findings
        The headline groups, factors, calibration, gains curve and error rates.
    """
    result, scores = finished.result, finished.result.scores
    table = apply_model_steps(result.model, finished.table)
    risks = HeldOutRisks.from_predictions(finished.held_out)
    gains_curve = compute_gains_curve(risks)
    has_usable_recall = (scores.per_class[0].tp_rate or 0) >= MIN_POSITIVE_RECALL
    flagged_percent = None if has_usable_recall else select_default_gains_point(gains_curve).percent
    calculator = ErrorRateCalculator(finished.held_out, risks, flagged_percent)
    errors_by_column = (calculator.compute_column_rates(column) for column in _select_grouping_columns(finished, table))
    has_signal = scores.ranks_better_than_chance
    return Findings(
        groups=select_headline_groups(result.model.tree, table, finished.y_true) if has_signal else [],
        factors=rank_factors(finished, table, progress),
        calibration=compute_calibration_points(risks),
        gains_curve=gains_curve,
        overall_errors=calculator.compute_overall_rates(),
        errors_by_column=[column_rates for column_rates in errors_by_column if len(column_rates.groups) > 1],
        flagged_percent=flagged_percent,
    )


def _select_grouping_columns(study: FinishedStudy, table: pd.DataFrame) -> list[pd.Series]:
    """Return the columns by which to break down the error rates, demographic columns first.

    Columns excluded from the tree are included: omitting sex from a model does not equalize its errors by sex.
    """
    settings = study.result.settings
    columns = dict(study.table.items()) | dict(table.items())
    excluded_names = {settings.outcome, settings.student, *get_identifier_columns(study.table)}
    demographic_names, other_names = partition_demographic_columns(
        [name for name in columns if name not in excluded_names]
    )
    other_names.sort(key=lambda name: name not in settings.left_out)
    return [columns[name] for name in [*demographic_names, *other_names][:MAX_GROUPING_COLUMN_COUNT]]
