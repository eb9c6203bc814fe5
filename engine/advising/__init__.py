"""Course advice: predict whether a student will pass each course next term, and suggest a set of courses."""

from engine.advising.advice import (
    DEFAULT_WRONG_PASS_COST,
    WRONG_PASS_COSTS,
    Advice,
    CourseAdvice,
    Outlook,
    compute_pass_threshold,
)
from engine.advising.backtest import BacktestResult, BacktestScores, run_backtest, run_last_term_backtest
from engine.advising.catalog import CourseCatalog
from engine.advising.counsellor import Counsellor
from engine.advising.learning import (
    MAX_TRAINING_ENROLMENTS,
    AdviceMethod,
    PassModel,
    build_published_tree,
    has_enough_training_data,
    train,
)
from engine.advising.offerings import CoursePerformance, CoursePerformanceTable
from engine.advising.student_progress import StudentProgress
from engine.advising.table import EnrolmentTable, training_table
from engine.advising.transcript import Transcript, transcript_of

__all__ = [
    "DEFAULT_WRONG_PASS_COST",
    "MAX_TRAINING_ENROLMENTS",
    "WRONG_PASS_COSTS",
    "Advice",
    "AdviceMethod",
    "BacktestResult",
    "BacktestScores",
    "Counsellor",
    "CourseAdvice",
    "CourseCatalog",
    "CoursePerformance",
    "CoursePerformanceTable",
    "EnrolmentTable",
    "Outlook",
    "PassModel",
    "StudentProgress",
    "Transcript",
    "build_published_tree",
    "compute_pass_threshold",
    "has_enough_training_data",
    "run_backtest",
    "run_last_term_backtest",
    "train",
    "training_table",
    "transcript_of",
]
