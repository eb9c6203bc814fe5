"""Detection of leakage: columns that reveal the outcome because they were recorded after it was known."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from engine.core import ColumnKind, Key, get_column_kind
from engine.messages import Message, build_message
from engine.tables.inference.distinct_values import DistinctValues
from engine.tables.inference.header_words import build_word_set, extract_keywords
from engine.tables.inference.text import split_words

_EXIT_WORDS = build_word_set(
    "graduacion graduado graduada graduo graduarse graduation graduated graduate grad egreso egresado egresada egresso"
    " titulado titulada titularse formatura formado conclusao concluinte colacao completion finalizacion desercion"
    " desertor deserto deserta abandono abandona dropout dropped baja retiro retirado withdrawal evasao evadido evadiu"
    " desligamento cancelamento salida saida exit leaving retained"
)
_EXIT_QUALIFIER_WORDS = build_word_set(
    "fecha date data dt fec ano anio year yr ciclo term periodo semestre semester motivo causa razon reason tipo type"
    " forma modalidad estado status situacion situacao es is has se flag ind out edad age tiempo time to hasta para"
    " gpa grau definitiva definitivo carrera curso universidad codigo cod code semestres ciclos terms years anos"
    " for within promedio nota n si no yes 4 5 6 8"
)
# Without a qualifier, these words may name the programme or a previous qualification.
_DEGREE_WORDS = build_word_set("degree titulo titulacion grado diploma diplomado tesis thesis defensa")
_DEGREE_AWARD_WORDS = build_word_set("fecha date data ciclo term periodo awarded conferred obtenido otorgado modalidad")
_STUDIES_WORDS = build_word_set("estudios studies")
_DURATION_WORDS = build_word_set("duracion duration time tiempo")
_STATUS_WORDS = build_word_set("estado status estatus situacion situacao condicion condicao standing vinculo")
_ACTIVE_WORDS = build_word_set("activo active ativo enrolled matriculado")
_LATEST_WORDS = build_word_set("actual current atual final ultimo ultima last latest hoy today vigente currently still")
_ENROLMENT_WORDS = build_word_set(
    "matricula matriculado enrolled enrolment enrollment academico academica academic estudiante student alumno aluno"
    " cursado attended inscrito inscripcion registrado carrera"
)
_TIME_WORDS = build_word_set("ciclo term periodo semestre semester ano anio year fecha date data matricula")
_TOTAL_WORDS = build_word_set("total totales totais acumulados acumulado final finales")
_CREDIT_WORDS = build_word_set("creditos credits semestres semesters ciclos terms promedio gpa")
_EARNED_WORDS = build_word_set("aprobados earned aprovados cursados obtenidos ganados matriculados enrolled completed")
_EXIT_STATUS_WORDS = build_word_set(
    "graduado graduada graduated egresado egresada titulado titulada formado concluido desertor desercion abandono"
    " dropout retirado retirada withdrawn baja evadido desligado jubilado inactivo inactive inativo"
)
_LEAKAGE_WORDS = (
    _EXIT_WORDS
    | _EXIT_QUALIFIER_WORDS
    | _DEGREE_WORDS
    | _STATUS_WORDS
    | _LATEST_WORDS
    | _ENROLMENT_WORDS
    | _TOTAL_WORDS
    | _CREDIT_WORDS
)

_MIN_BASELINE_ERROR_COUNT = 15  # with fewer baseline errors, a column can predict perfectly by chance
_MAX_CLASS_COUNT_FOR_CLASS_CHECKS = 5  # with more classes, a legitimate column may separate one of them
_ERROR_REDUCTION_THRESHOLD = 0.98
_STATUS_ERROR_REDUCTION_THRESHOLD = 0.6


@dataclass(frozen=True)
class ExcludedColumn:
    """A column that studies exclude, for `reason`, until the user includes it again."""

    column: Annotated[str, Key("column")]
    reason: Annotated[Message, Key("reason")]


def find_leaks_by_name(columns: Iterable[str]) -> list[ExcludedColumn]:
    """Return the `columns` whose header names a fact that is known only after the outcome."""
    return [
        ExcludedColumn(name, build_message("tables.leak_by_name")) for name in columns if _is_post_outcome_header(name)
    ]


def find_leaks(frame: pd.DataFrame, outcome: str | pd.Series) -> list[ExcludedColumn]:
    """Return the columns of `frame` that leak the outcome through their header, values or missingness.

    `outcome` is a column name, or a series with one value per row. Rows with a missing outcome are ignored. Identifier
    columns are skipped, because no estimator uses them.
    """
    names = [name for name in frame if get_column_kind(frame, name) != ColumnKind.IDENTIFIER]
    if isinstance(outcome, str):
        names, outcome = [name for name in names if name != outcome], frame[outcome]
    y_true = DistinctValues.from_column(outcome).codes.astype(np.intp)
    labelled_rows, y_true = (frame, y_true) if (y_true >= 0).all() else (frame[y_true >= 0], y_true[y_true >= 0])
    reasons = {name: _find_leak_reason(labelled_rows, name, y_true) for name in names}
    return [ExcludedColumn(name, reason) for name, reason in reasons.items() if reason]


def _is_post_outcome_header(header: str) -> bool:
    """Return True if `header` names a post-outcome fact, such as "graduation date".

    Every keyword must belong to one pattern, so that "high school graduation year" and "last term's average" are not
    flagged.
    """
    header_words = set(extract_keywords(header, _LEAKAGE_WORDS))
    # Each pattern is (subject words, qualifier words, optional words). The first two must both occur.
    patterns = [
        (_EXIT_WORDS, _EXIT_WORDS, _EXIT_QUALIFIER_WORDS | _LATEST_WORDS | _ENROLMENT_WORDS),
        (_DEGREE_WORDS, _DEGREE_AWARD_WORDS, frozenset()),
        (frozenset({"titulacion"}), _TIME_WORDS - {"matricula"}, frozenset()),
        (_DEGREE_WORDS | _STUDIES_WORDS, _DURATION_WORDS, frozenset({"to", "hasta", "carrera"})),
        (_STATUS_WORDS | _ACTIVE_WORDS, _LATEST_WORDS, _ENROLMENT_WORDS),
        (_TIME_WORDS, _LATEST_WORDS, _ENROLMENT_WORDS),
        (_CREDIT_WORDS, _TOTAL_WORDS, _EARNED_WORDS),
    ]
    return any(
        header_words & subject_words
        and header_words & qualifier_words
        and header_words <= subject_words | qualifier_words | optional_words
        for subject_words, qualifier_words, optional_words in patterns
    )


def _find_leak_reason(frame: pd.DataFrame, name: str, y_true: np.ndarray) -> Message | None:
    """Return the reason why column `name` leaks the class indices `y_true`, or None if it does not."""
    column, kind = frame[name], get_column_kind(frame, name)
    header_words = set(extract_keywords(name, _LEAKAGE_WORDS))
    is_status_column = (
        bool(header_words & (_STATUS_WORDS | _ACTIVE_WORDS))
        and header_words <= _STATUS_WORDS | _ACTIVE_WORDS | _ENROLMENT_WORDS
    )
    if _is_post_outcome_header(name) or (
        is_status_column and kind == ColumnKind.CATEGORY and _has_exit_statuses(column)
    ):
        return build_message("tables.leak_by_name")
    class_counts = np.bincount(y_true)
    if len(y_true) - class_counts.max(initial=0) < _MIN_BASELINE_ERROR_COUNT or len(class_counts) > 50:
        return None
    if len(class_counts) <= _MAX_CLASS_COUNT_FOR_CLASS_CHECKS and _is_missingness_predictive(
        _build_contingency_table(column.notna().to_numpy(np.intp), y_true, 2)
    ):
        return build_message("tables.leak_by_emptiness")
    contingency_table = (
        _count_classes_by_category(column, y_true)
        if kind == ColumnKind.CATEGORY
        else _count_classes_by_range(column, y_true)
    )
    is_class_indicator = (
        kind == ColumnKind.CATEGORY
        and len(class_counts) <= _MAX_CLASS_COUNT_FOR_CLASS_CHECKS
        and _is_class_indicator(contingency_table)
    )
    threshold = _STATUS_ERROR_REDUCTION_THRESHOLD if is_status_column else _ERROR_REDUCTION_THRESHOLD
    if is_class_indicator or _compute_error_reduction(contingency_table) >= threshold:
        return build_message("tables.leak_by_values")
    return None


def _has_exit_statuses(column: pd.Series) -> bool:
    """Return True if one of the first 50 distinct values has a word such as "graduated" or "dropout"."""
    return any(
        _EXIT_STATUS_WORDS.intersection(split_words(text)) for text in DistinctValues.from_column(column).texts[:50]
    )


def _build_contingency_table(group_indices: np.ndarray, y_true: np.ndarray, group_count: int) -> np.ndarray:
    """Return the row counts by group and class, with shape `(group_count, class_count)`."""
    class_count = y_true.max() + 1
    counts = np.bincount(group_indices * class_count + y_true, minlength=group_count * class_count)
    return counts.reshape(group_count, class_count)


def _count_classes_by_category(column: pd.Series, y_true: np.ndarray) -> np.ndarray:
    """Return the contingency table of category by class, with missing values as one more category.

    Categories with under 4 rows are pooled, because each would trivially predict its own rows.
    """
    distinct = DistinctValues.from_column(column)
    counts = _build_contingency_table(distinct.codes.astype(np.intp) + 1, y_true, len(distinct.texts) + 1)
    is_rare = counts.sum(axis=1) < 4
    return np.vstack([counts[~is_rare], counts[is_rare].sum(axis=0)])


def _count_classes_by_range(column: pd.Series, y_true: np.ndarray) -> np.ndarray:
    """Return the contingency table of value range by class, for a number or date column.

    A decision tree chooses at most as many ranges as there are classes. Missing values form one more group.
    """
    ranks, values = pd.factorize(column, sort=True)
    counts = _build_contingency_table(ranks + 1, y_true, len(values) + 1)
    value_indices, class_indices = np.nonzero(counts[1:])
    if not len(value_indices):
        return counts
    tree = DecisionTreeClassifier(max_leaf_nodes=counts.shape[1], random_state=0)
    tree.fit(value_indices[:, None], class_indices, sample_weight=counts[1:][value_indices, class_indices])
    leaf_indices = np.append(0, tree.apply(np.arange(len(values))[:, None]) + 1)
    return _build_contingency_table(leaf_indices[ranks + 1], y_true, leaf_indices.max() + 1)


def _compute_error_reduction(contingency_table: np.ndarray) -> float:
    """Return the fraction of the majority-class baseline's errors that predicting by group avoids."""
    row_count = contingency_table.sum()
    error_count = row_count - contingency_table.max(axis=1).sum()
    baseline_error_count = row_count - contingency_table.sum(axis=0).max()
    return float(1 - error_count / baseline_error_count)


def _is_class_indicator(contingency_table: np.ndarray) -> bool:
    """Return True if some categories separate one class from the rest, as "graduated" does in a status column."""
    for counts_in_class in contingency_table.T:
        binary_table = np.column_stack([counts_in_class, contingency_table.sum(axis=1) - counts_in_class])
        if (
            binary_table.sum(axis=0).min() >= _MIN_BASELINE_ERROR_COUNT
            and _compute_error_reduction(binary_table) >= 0.99
        ):
            return True
    return False


def _is_missingness_predictive(contingency_table: np.ndarray) -> bool:
    """Return True if a column is often filled in some classes and almost never in others, like a degree date.

    Row 0 of `contingency_table` counts the missing cells by class, and row 1 the filled cells.
    """
    class_counts = contingency_table.sum(axis=0)
    filled_fractions = contingency_table[1] / class_counts
    is_rarely_filled, is_often_filled = filled_fractions <= 0.01, filled_fractions >= 0.4
    return bool(
        class_counts[is_rarely_filled].sum() >= _MIN_BASELINE_ERROR_COUNT
        and contingency_table[1][is_often_filled].sum() >= _MIN_BASELINE_ERROR_COUNT
    )
