"""Infer the meaning of statuses, letter grades and transfer flags, and the pass mark."""

import re

import numpy as np
import pandas as pd

from engine.records.mapping import CourseResult, ValueMeaning
from engine.tables import normalize_text

# Patterns are tried in order, so "no aprobado" is FAILED and "aprobado por convalidación" is VALIDATED.
_RESULT_PATTERNS = {
    CourseResult.VALIDATED: r"convalid|validad|validat|equipar|equival|reconoc|homolog|revalid|dispens|aproveit"
    r"|transfer|exempt|exent|isent|waive|creditad[oa] por|adaptad|^(cv|conv|eq|rec|tr|t|disp|cumpriu)$",
    CourseResult.WITHDRAWN: r"retir|withdr|drop|tranc|cancel|anulad|baja|desist|renunci|abandon|exclu"
    r"|^(w[a-z]?|r[ijm]|ret|it)$",
    CourseResult.ABSENT: r"ausen|absen|no (se )?present|no show|falta|inasist|frequencia|nao comparec|sin derecho"
    r"|faltou|^(np|nsp|aus|abs|sd|rf|repf|sr)$",
    CourseResult.IN_PROGRESS: r"en curso|em curso|cursando|progres|andamento|pendiente|pending|incomplet|inconclus"
    r"|matriculad|inscrit|enrolled|registered|^(i|ip|in|inc|ec|matr)$",
    CourseResult.NO_RESULT: r"audit|oyente|ouvinte|no grade|sin (nota|calificar)|sem nota|^(aud?|ng|nr)$",
    CourseResult.FAILED: r"reprob|reprov|desaprob|\b(no|nao|not) (aprob|aprov|pass|acredit|apt|supera)|fail|suspens"
    r"|perdi|pierde|aplazad|insuficien|unsatisf|no credit"
    r"|^(f|r|u|u/f|nc|na|nap|rep|rp|re|rn|pe|mi|ii|libre|no|nao|false|falso|n|0)$",
    CourseResult.PASSED: r"aprob|aprov|aprueba|pass|acreditad|promo|superad|satisf|ganad|complet|conclu|sobresaliente"
    r"|notable|honor|suficien|eximid|^(a|p|s|s/p|cr|ap|apr|apt[oa]|credit|ok|ss|ms|mm|si|sim|yes|y|true|verdadero|1)$",
}

# The meaning of a one-letter status whose rows have no grade.
_RESULT_BY_UNGRADED_CODE = {"r": CourseResult.WITHDRAWN, "a": CourseResult.ABSENT, "c": CourseResult.VALIDATED}

_LETTER_POINTS = {"a": 4.0, "b": 3.0, "c": 2.0, "d": 1.0, "e": 0.0, "f": 0.0}
MIN_PASSING_LETTER_POINTS = 0.7

# The maximum grade of each common scale, mapped to its pass marks with the most common first.
_PASS_MARKS_BY_SCALE_MAX = {
    4.5: [1.0, 2.0],
    5: [3.0],
    7: [4.0],
    10: [6.0, 5.0, 7.0, 4.0],
    12: [3.0],
    20: [11.0, 10.0],
    100: [60.0, 70.0, 50.0, 51.0],
}


def parse_course_result(text: str) -> CourseResult | None:
    """Return the result that a Spanish, English or Portuguese status `text` denotes, or None."""
    normalized_text = normalize_text(text).replace("_", " ").strip(" .")
    return next((result for result, pattern in _RESULT_PATTERNS.items() if re.search(pattern, normalized_text)), None)


def is_letter_scale(values: list[str]) -> bool:
    """Return True if `values` include at least two of the grades A to D."""
    return len({normalize_text(value).rstrip("+-") for value in values} & set("abcd")) >= 2


def propose_letter_meanings(
    letters: list[str], points_by_letter: dict[str, float], uses_letter_grades: bool
) -> list[ValueMeaning]:
    """Return a meaning for each non-numeric grade in `letters`, by descending points.

    `points_by_letter` is the user's scale, keyed by normalized letter. If `uses_letter_grades`, A to F default to 4 to
    0 points. A letter with points gets no result: it is compared with the pass mark like a numeric grade.
    """

    def build_meaning(letter: str) -> ValueMeaning:
        points = points_by_letter.get(
            normalize_text(letter), _parse_letter_points(letter) if uses_letter_grades else None
        )
        return ValueMeaning(letter, parse_course_result(letter) if points is None else None, points)

    return sorted(
        map(build_meaning, letters),
        key=lambda letter_meaning: 1 if letter_meaning.points is None else -letter_meaning.points,
    )


def _parse_letter_points(letter: str) -> float | None:
    """Return the points of a grade such as "B+" on the 4-point scale, or None for other text."""
    letter_match = re.fullmatch(r"([a-f])([+-]?)", normalize_text(letter).replace("−", "-"))
    if not letter_match:
        return None
    points = _LETTER_POINTS[letter_match[1]]
    return points and min(4.0, round(points + {"+": 0.3, "-": -0.3, "": 0}[letter_match[2]], 1))


def propose_status_meanings(statuses: pd.Series, grades: np.ndarray, pass_mark: float | None) -> list[ValueMeaning]:
    """Return a meaning for each distinct value in `statuses`.

    An unambiguous word determines the result. Short codes are checked against the `grades` of their rows, because "R"
    may mean reprobado (failed) or retirado (withdrawn).
    """
    grade_flags = pd.DataFrame(
        {"graded": ~np.isnan(grades), "nonzero": grades > 0, "passing": grades >= (pass_mark or np.inf)}
    )
    rates_by_status = grade_flags.groupby(statuses.array, observed=True).mean()
    is_mostly_graded = grade_flags["graded"].mean() > 0.5

    def infer_result(status: str) -> CourseResult | None:
        default_result = parse_course_result(status)
        graded_rate, nonzero_rate, pass_rate = rates_by_status.loc[status]
        if (
            default_result == CourseResult.IN_PROGRESS
            and nonzero_rate > 0.5
            and len(status) > 3
            and "incom" not in normalize_text(status)
        ):
            return None
        if (
            len(status) > 2
            or not is_mostly_graded
            or default_result not in (None, CourseResult.PASSED, CourseResult.FAILED)
        ):
            return default_result
        if graded_rate < 0.1:
            return _RESULT_BY_UNGRADED_CODE.get(normalize_text(status), default_result)
        if pass_mark is None or default_result is None:
            return default_result
        return None if (default_result == CourseResult.PASSED) != (pass_rate > graded_rate / 2) else default_result

    return [ValueMeaning(status, infer_result(status)) for status in rates_by_status.index]


def infer_scale_maximum(grades: np.ndarray) -> float:
    """Return the maximum of the smallest common scale that contains 97% of `grades`, or infinity.

    The quantile ignores a few sentinel codes such as 99 and typing errors such as 85 for 8.5.
    """
    present_grades = grades[~np.isnan(grades)]
    high_quantile = np.quantile(present_grades, 0.97) if len(present_grades) else 0
    return next((scale_maximum for scale_maximum in _PASS_MARKS_BY_SCALE_MAX if high_quantile <= scale_maximum), np.inf)


def infer_pass_mark_from_results(grades: np.ndarray, results: np.ndarray) -> float | None:
    """Return the threshold on `grades` that best separates passed from failed `results`.

    Ties go to the lowest threshold. Return None unless both results occur with a grade.
    """
    has_grade = ~np.isnan(grades)
    passed_grades, failed_grades = (
        np.sort(grades[has_grade & (results == result)]) for result in (CourseResult.PASSED, CourseResult.FAILED)
    )
    if not len(passed_grades) or not len(failed_grades):
        return None
    candidate_marks = np.unique(passed_grades)
    error_counts = (
        np.searchsorted(passed_grades, candidate_marks)
        + len(failed_grades)
        - np.searchsorted(failed_grades, candidate_marks)
    )
    return float(candidate_marks[error_counts.argmin()])


def infer_pass_mark_from_distribution(grades: np.ndarray) -> float | None:
    """Return the scale's pass mark just above which `grades` bunch, or else its most common pass mark.

    Return None if there are no grades or the scale is unknown.
    """
    scale_maximum = infer_scale_maximum(grades)
    if np.isnan(grades).all() or scale_maximum not in _PASS_MARKS_BY_SCALE_MAX:
        return None
    bin_width = scale_maximum / 20

    def compute_bunching_ratio(mark: float) -> float:
        count_above = ((grades >= mark) & (grades < mark + bin_width)).sum()
        count_below = ((grades >= mark - bin_width) & (grades < mark)).sum()
        return (count_above + 10) / (count_below + 10)

    candidate_marks = _PASS_MARKS_BY_SCALE_MAX[scale_maximum]
    default_mark, best_mark = candidate_marks[0], max(candidate_marks, key=compute_bunching_ratio)
    return best_mark if compute_bunching_ratio(best_mark) > 1.5 * compute_bunching_ratio(default_mark) else default_mark


def is_transfer_value(value: str) -> bool:
    """Return True if `value`, a cell of the transfer column, marks a student from another institution."""
    normalized_value = normalize_text(value)
    if re.match(r"(no|non|not|nao|sin|sem)\b", normalized_value):
        return False
    return bool(re.search(r"transf|traslad|^(yes|y|si|sim|s|true|verdadero|verdadeiro|1|x|t|tr)$", normalized_value))
