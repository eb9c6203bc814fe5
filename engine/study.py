"""Run a whole study in one process.

To distribute a study over workers, call `build_study_design`, then `PartFitter.fit` for each part, then
`assemble_study`. The result is identical.
"""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from engine.core import ColumnLabel, run_in_parallel
from engine.messages import ProgressCallback, discard_progress
from engine.studies import FinishedStudy, PartFitter, Settings, StudyDesign, assemble_study, build_study_design
from engine.tables import ExcludedColumn, PreparationStep


def run_study(
    table: pd.DataFrame,
    settings: Settings,
    steps: Sequence[PreparationStep] = (),
    labels: Sequence[ColumnLabel] = (),
    suspected_leaks: Sequence[ExcludedColumn] = (),
    progress: ProgressCallback = discard_progress,
    thread_count: int | None = None,
) -> FinishedStudy:
    """Fit a decision tree for one outcome and score it on held-out students.

    Parameters
    ----------
    table : DataFrame
        The students, usually one per row. Rows with the same student identifier are held out together.
    settings : Settings
        The outcome column, learner, validation method and attribute search.
    steps : sequence of PreparationStep, default=()
        Preparation steps. Those that learn from data are fitted on each training set separately.
    labels : sequence of ColumnLabel, default=()
        Display names of the columns derived from registrar exports. These columns are exempt from leakage detection.
    suspected_leaks : sequence of ExcludedColumn, default=()
        Columns already suspected of leaking the outcome. They are excluded unless named in `settings.put_back`.
    progress : callable, optional
        Called with the fraction complete and a log message or None. It may raise to stop the study.
    thread_count : int, optional
        Number of parts to fit in parallel. Defaults to every core, and does not affect the result.

    Returns
    -------
    FinishedStudy
        The aggregate result, the rows studied and the held-out predictions.

    Raises
    ------
    InputError
        If `table` and `settings` do not allow a study.
    """
    design = build_study_design(table, settings, steps, labels, suspected_leaks)
    return execute_study_design(design, progress, thread_count)


def execute_study_design(
    design: StudyDesign, progress: ProgressCallback = discard_progress, thread_count: int | None = None
) -> FinishedStudy:
    """Fit every part of `design` on up to `thread_count` threads and assemble the study."""
    fitter = PartFitter(design)
    tasks = [partial(fitter.fit, part_index, thread_count=1) for part_index in range(len(design.training_sets))]
    return assemble_study(design, run_in_parallel(tasks, progress, thread_count))
