"""Student records: read a registrar's exports and derive outcomes and attributes at a checkpoint.

The pipeline is `read_records` (exports to `Records`), `follow` (to `CohortData`) and `derive` (to `DerivedTable`).

An *absolute* term is a `Calendar` term number. A *relative* term is counted from the student's entry term, which is 1.
Terms are absolute unless stated otherwise, and `NEVER` stands for an event that has not occurred.
"""

from engine.records.calendar import NEVER, compute_earliest_terms, compute_latest_terms
from engine.records.cohorts import (
    POOLED_GROUP,
    STATE_ENROLLED,
    STATE_GRADUATED,
    STATE_NOT_ENROLLED,
    STATE_OTHER_PROGRAMME,
    CohortCurve,
    CohortSplit,
    build_cohort_splits,
    compute_cohort_curves,
    compute_student_states,
    pool_small_cohort_groups,
)
from engine.records.coverage import detect_coverage
from engine.records.curriculum import Curriculum, StudyPlan
from engine.records.data_check import DataCheck, build_data_check, collect_data_check_notes
from engine.records.derived import (
    COHORT_COLUMN,
    OUTCOME_COLUMN,
    STUDENT_COLUMN,
    DerivedTable,
    build_checkpoint_attributes,
    build_lookup_steps,
    derive,
)
from engine.records.histories import ProgrammeSummary, StudentHistories, follow
from engine.records.ingest.file_kinds import is_incremental_export, is_possible_lookup_table, propose_file_kinds
from engine.records.ingest.loading import load_records, propose_and_load_records, read_records
from engine.records.ingest.proposal import MappingProposal, filter_valid_assignments
from engine.records.ingest.roles import propose_column_assignments
from engine.records.mapping import (
    REQUIRED_ROLES,
    ColumnAssignment,
    CourseResult,
    FileKind,
    Mapping,
    PlanCourse,
    ValueMeaning,
    parse_column_assignments,
)
from engine.records.outcomes import (
    StudentOutcomes,
    compute_outcomes,
    describe_exclusion,
    describe_outcome_classes,
    require_study_students,
)
from engine.records.questions import MAX_HORIZON_TERMS, OutcomeBands, Question, Topic, resolve_outcome_bands
from engine.records.schema import Records
from engine.records.sources import (
    ExportSource,
    SourcesByKind,
    count_cell_values,
    has_same_headers,
    normalize_code,
    read_export_source,
    stack_sources,
)

__all__ = [
    "COHORT_COLUMN",
    "MAX_HORIZON_TERMS",
    "NEVER",
    "OUTCOME_COLUMN",
    "POOLED_GROUP",
    "REQUIRED_ROLES",
    "STATE_ENROLLED",
    "STATE_GRADUATED",
    "STATE_NOT_ENROLLED",
    "STATE_OTHER_PROGRAMME",
    "STUDENT_COLUMN",
    "CohortCurve",
    "CohortSplit",
    "ColumnAssignment",
    "CourseResult",
    "Curriculum",
    "DataCheck",
    "DerivedTable",
    "ExportSource",
    "FileKind",
    "Mapping",
    "MappingProposal",
    "OutcomeBands",
    "PlanCourse",
    "ProgrammeSummary",
    "Question",
    "Records",
    "SourcesByKind",
    "StudentHistories",
    "StudentOutcomes",
    "StudyPlan",
    "Topic",
    "ValueMeaning",
    "build_checkpoint_attributes",
    "build_cohort_splits",
    "build_data_check",
    "build_lookup_steps",
    "collect_data_check_notes",
    "compute_cohort_curves",
    "compute_earliest_terms",
    "compute_latest_terms",
    "compute_outcomes",
    "compute_student_states",
    "count_cell_values",
    "derive",
    "describe_exclusion",
    "describe_outcome_classes",
    "detect_coverage",
    "filter_valid_assignments",
    "follow",
    "has_same_headers",
    "is_incremental_export",
    "is_possible_lookup_table",
    "load_records",
    "normalize_code",
    "parse_column_assignments",
    "pool_small_cohort_groups",
    "propose_and_load_records",
    "propose_column_assignments",
    "propose_file_kinds",
    "read_export_source",
    "read_records",
    "require_study_students",
    "resolve_outcome_bands",
    "stack_sources",
]
