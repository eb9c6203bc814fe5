"""The stages of a study: settings, design, fitting and assembly. `engine.study` runs them in order."""

from engine.studies.assembly import assemble_study
from engine.studies.columns import format_cohort_name, infer_number_domain, is_cohort_header, rank_cohorts
from engine.studies.design import StudyDesign, build_study_design
from engine.studies.fitting import FittedPart, PartFitter
from engine.studies.log_messages import build_design_log_messages
from engine.studies.outcome import find_outcome_error, propose_outcome_column
from engine.studies.results import (
    NUMBER_DOMAINS,
    FinishedStudy,
    NumberDomain,
    StudyHeadline,
    StudyModel,
    StudyResult,
    apply_model_steps,
)
from engine.studies.settings import (
    MAX_SEED,
    ExcludedRows,
    SearchSettings,
    Settings,
    StudyRecipe,
    TableOrigin,
    is_excluded_as_leak,
)

__all__ = [
    "MAX_SEED",
    "NUMBER_DOMAINS",
    "ExcludedRows",
    "FinishedStudy",
    "FittedPart",
    "NumberDomain",
    "PartFitter",
    "SearchSettings",
    "Settings",
    "StudyDesign",
    "StudyHeadline",
    "StudyModel",
    "StudyRecipe",
    "StudyResult",
    "TableOrigin",
    "apply_model_steps",
    "assemble_study",
    "build_design_log_messages",
    "build_study_design",
    "find_outcome_error",
    "format_cohort_name",
    "infer_number_domain",
    "is_cohort_header",
    "is_excluded_as_leak",
    "propose_outcome_column",
    "rank_cohorts",
]
