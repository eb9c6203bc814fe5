"""Propose, validate and encode a study's outcome column.

The heuristics recognize headers and class names in Spanish, English and Portuguese.
"""

import re
from collections.abc import Sequence

import pandas as pd

from engine.core import ColumnKind, ColumnLabel, get_identifier_columns, infer_feature_kind
from engine.messages import InputError
from engine.tables import ColumnProfile, split_words, to_categorical

MIN_STUDY_STUDENT_COUNT = 10
MAX_CLASS_COUNT = 50
# A numeric column with more distinct values than this is a measurement, not a set of class codes.
MAX_NUMERIC_CLASS_COUNT = 10

_ATTRITION_PATTERN = re.compile(
    r"\b(drop|leav|left\b|withdr|attrition|dismiss|fail|deser|abandon|retir|baja\b|expuls|reprob|desaprob|suspens"
    r"|inactiv|evad|evas|desist|deslig|reprov|jubilad|cancelad|inativ)"
)
_AT_RISK_PATTERN = re.compile(r"\b(late\b|delay|risk|tard|rezag|atras|retras|demora|riesgo|risco)")
_SUCCESS_PATTERN = re.compile(
    r"\b(continu|graduat|graduad|graduo|gradua\b|finish|complet|retain|retention|persist|return|pass|success|on time"
    r"|timely|egres|titul|permane|reten|aprob|aprue|termin|exito|a tiempo|formad|conclu|aprov)"
)
_NEGATIVE_WORDS = {"no", "not", "non", "nao", "n", "sin", "sem", "never", "0", "false", "falso"}
_AFFIRMATIVE_WORDS = {"yes", "si", "sim", "s", "y", "1", "true", "verdadero", "verdadeiro"}

_OUTCOME_WORDS = {"outcome", "target", "class", "clase", "classe", "resultado", "result", "objetivo", "desenlace"}
_STATUS_WORDS = {"status", "estado", "estatus", "situacion", "situacao", "condicion"}
_MAX_TYPICAL_CLASS_COUNT = 6


def propose_outcome_column(profiles: Sequence[ColumnProfile], row_count: int) -> str | None:
    """Return the name of the most likely outcome column, or None if no column qualifies.

    Ties go to the last column, which is the conventional position of an outcome.
    """
    candidates = [
        profile
        for profile in profiles
        if not find_outcome_error(profile.name, profile.kind, row_count - profile.missing_count, profile.distinct_count)
    ]
    return max(reversed(candidates), key=_score_outcome_candidate).name if candidates else None


def _score_outcome_candidate(profile: ColumnProfile) -> int:
    """Score how strongly the header and class names in `profile` suggest an outcome."""
    header_words = set(split_words(profile.name))
    has_few_classes = profile.distinct_count <= _MAX_TYPICAL_CLASS_COUNT
    severities = [score_class_severity(bar.label, profile.name) for bar in profile.bars] if has_few_classes else []
    severity_sign_count = any(severity > 0 for severity in severities) + any(severity < 0 for severity in severities)
    has_outcome_header = bool(header_words) and header_words <= _OUTCOME_WORDS
    has_event_header = has_few_classes and score_class_severity(profile.name, "") != 0
    return (
        4 * has_outcome_header
        + 3 * has_event_header
        + 2 * severity_sign_count
        + has_few_classes
        + (bool(severity_sign_count) and bool(header_words & _STATUS_WORDS))
    )


def find_outcome_error(column: str, kind: ColumnKind, non_missing_count: int, distinct_count: int) -> InputError | None:
    """Return the error that prevents `column` from being an outcome, or None.

    The arguments are all in a column profile, so forms can run this check without loading the table.
    """
    if kind == ColumnKind.IDENTIFIER:
        return InputError("studies.identifier_outcome", column=column)
    if kind == ColumnKind.DATE:
        return InputError("studies.date_outcome", column=column)
    if non_missing_count < MIN_STUDY_STUDENT_COUNT:
        return InputError("studies.too_few_rows", column=column, rows=non_missing_count, fewest=MIN_STUDY_STUDENT_COUNT)
    if distinct_count == 1:
        return InputError("studies.one_class", column=column)
    if kind == ColumnKind.NUMBER and distinct_count > MAX_NUMERIC_CLASS_COUNT:
        return InputError("studies.numeric_outcome", column=column, values=distinct_count)
    if distinct_count > (max_class_count := min(MAX_CLASS_COUNT, non_missing_count // 2)):
        return InputError("studies.too_many_classes", column=column, classes=distinct_count, most=max_class_count)
    return None


def encode_outcome(frame: pd.DataFrame, outcome: str, labels: Sequence[ColumnLabel]) -> pd.Series:
    """Return column `outcome` as a categorical of the classes that occur, positive class first.

    Missing values stay missing. Raise `InputError` if the column is not in `frame` or cannot be an outcome.
    """
    if outcome not in frame:
        raise InputError("studies.unknown_outcome", column=outcome, columns=list(frame.columns))
    column = frame[outcome]
    kind = ColumnKind.IDENTIFIER if outcome in get_identifier_columns(frame) else infer_feature_kind(column)
    if error := find_outcome_error(outcome, kind, int(column.count()), int(column.nunique())):
        raise error
    classes = to_categorical(column).cat.remove_unused_categories()
    class_counts = classes.value_counts()
    if (class_counts > 1).sum() < 2:
        raise InputError("studies.nearly_one_class", column=outcome)
    labelled_classes = [value.value for label in labels if label.column == outcome for value in label.values]
    class_order = [
        name for name in dict.fromkeys([*labelled_classes, *sorted(class_counts.index)]) if name in class_counts
    ]
    class_order = order_classes(class_order, class_counts[class_order].tolist(), outcome)
    return classes.cat.set_categories(class_order, ordered=False)


def order_classes(classes: Sequence[str], class_counts: Sequence[int], outcome: str) -> list[str]:
    """Return the positive class, followed by the others in ascending order of severity.

    Leaving and graduating thus get the same two colours in every study.
    """
    positive_class = propose_positive_class(classes, class_counts, outcome)
    return sorted(classes, key=lambda name: (name != positive_class, score_class_severity(name, outcome)))


def propose_positive_class(classes: Sequence[str], class_counts: Sequence[int], outcome: str = "") -> str:
    """Return the class with the highest severity score.

    Ties go to the largest `class_counts` entry if that score is positive, and otherwise to the smallest. `outcome` is
    the column's header.
    """
    severities = [score_class_severity(name, outcome) for name in classes]
    severest_indices = [index for index, severity in enumerate(severities) if severity == max(severities)]
    select_by_count = max if max(severities) > 0 else min
    return classes[select_by_count(severest_indices, key=lambda index: class_counts[index])]


def score_class_severity(name: str, outcome: str) -> int:
    """Return a positive score if `name` suggests attrition or delay, a negative one for success, and otherwise 0."""
    name_words = split_words(name)
    # A bare yes or no takes its meaning from the `outcome` header: "deserted: yes", "graduated: no".
    if len(name_words) == 1 and name_words[0] in _AFFIRMATIVE_WORDS | _NEGATIVE_WORDS:
        return _score_word_severity(split_words(outcome)) * (1 if name_words[0] in _AFFIRMATIVE_WORDS else -1)
    return _score_word_severity(name_words)


def _score_word_severity(name_words: list[str]) -> int:
    text = " ".join(name_words)
    sign = -1 if name_words and name_words[0] in _NEGATIVE_WORDS else 1
    if _ATTRITION_PATTERN.search(text):
        return 3 * sign
    if _AT_RISK_PATTERN.search(text):
        return sign
    return -2 * sign if _SUCCESS_PATTERN.search(text) else 0
