"""Read course results, entries and degrees from the academic, admission and degree files."""

import numpy as np
import pandas as pd

from engine.records.calendar import (
    NEVER,
    Calendar,
    compute_earliest_terms,
    compute_latest_terms,
    locate_term_cells,
    parse_term_cells,
    shift_date_codes,
)
from engine.records.curriculum import Curriculum
from engine.records.ingest.value_meanings import infer_scale_maximum, is_transfer_value
from engine.records.mapping import CourseResult, FileKind, ValueMeaning
from engine.records.sources import CodeIndex, MappedFile, map_categories
from engine.tables import is_missing_marker, normalize_text

_RESULT_CATEGORIES = pd.Index([result.value for result in CourseResult], dtype="str")
_RESULT_INDEX = {result: result_index for result_index, result in enumerate(CourseResult)}
_PASSED_INDICES = [_RESULT_INDEX[CourseResult.PASSED], _RESULT_INDEX[CourseResult.VALIDATED]]
_FAILED_INDICES = [_RESULT_INDEX[CourseResult.FAILED], _RESULT_INDEX[CourseResult.ABSENT]]
_UNKNOWN_RESULT = -1

# The maximum time from an admission date to the start of the student's first term.
MAX_ADMISSION_LEAD_MONTHS = 3


def read_results(file: MappedFile, rows: pd.DataFrame, course_codes: CodeIndex, curriculum: Curriculum) -> pd.DataFrame:
    """Return `rows` with the course, credit, grade and result columns of `Records.results` added.

    `rows` has the student, term, programme and campus of every row of the academic `file`.
    """
    recorded_courses = course_codes.encode_column(file.get_cells("course"))
    current_code_indices = course_codes.codes.get_indexer(
        [curriculum.resolve_current_code(code) for code in course_codes.codes]
    )
    grades, result_indices = _read_grades_and_results(file)
    is_passed = np.isin(result_indices, _PASSED_INDICES)
    credits, earned_credits = _read_credits(file, "credits"), _read_credits(file, "credits_earned")
    if file.has_role("course"):
        file.report_rows("records.no_course", recorded_courses.isna())
        credits = _fill_credits_from_plan(
            _fill_credits_from_classmates(credits, is_passed, [recorded_courses, rows["moment"]]),
            recorded_courses,
            curriculum,
        )
        earned_credits = np.where(np.isnan(earned_credits), credits * is_passed, earned_credits)
    return rows.assign(
        course=pd.Categorical.from_codes(
            np.append(current_code_indices, -1)[recorded_courses.codes], course_codes.codes
        ),
        course_taken=recorded_courses,
        credits=credits,
        credits_earned=earned_credits,
        grade=grades,
        result=pd.Categorical.from_codes(result_indices, _RESULT_CATEGORIES),
        passed=is_passed,
        failed=np.isin(result_indices, _FAILED_INDICES),
    )


def select_best_sittings(file: MappedFile, results: pd.DataFrame) -> pd.DataFrame:
    """Keep the best of `results` for each student, term and course, sorted by student and time.

    The best sitting has the best `CourseResult`, then the highest grade. Dropped rows are reported. Distinct rows
    without a course are all kept.
    """
    key_columns = ["student", "moment", "course_taken"]
    results = file.drop_superseded_rows(results, key_columns)
    course_indices = results["course_taken"].cat.codes.to_numpy()
    sort_keys = [
        -results["grade"].fillna(-1),
        results["result"].cat.codes,
        course_indices,
        results["moment"],
        results["student"],
    ]
    results = results.iloc[np.lexsort(sort_keys)]
    is_repeat = results.duplicated(key_columns).to_numpy()
    if not is_repeat.any():
        return results.reset_index(drop=True)
    has_duplicate_key = results.duplicated(key_columns, keep=False).to_numpy()
    is_exact_duplicate = np.zeros(len(results), dtype=bool)
    is_exact_duplicate[has_duplicate_key] = (
        file.source.frame.iloc[results["row"][has_duplicate_key]].duplicated().to_numpy()
    )
    is_worse_sitting = is_repeat & ~is_exact_duplicate & results["course_taken"].notna().to_numpy()
    file.report_row_indices("records.duplicate_rows", results["row"][is_exact_duplicate])
    file.report_row_indices("records.several_sittings", results["row"][is_worse_sitting])
    return results[~is_exact_duplicate & ~is_worse_sitting].reset_index(drop=True)


def _read_grades_and_results(file: MappedFile) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's numeric grade (or NaN) and `CourseResult` index. A status overrides the grade."""
    mapping, grade_cells, grades = file.mapping, file.get_cells("grade"), file.parse_numbers("grade")
    is_off_scale = (grades < 0) | (grades > _compute_max_valid_grade(grades))
    grades[is_off_scale] = np.nan
    points_by_letter = {
        normalize_text(meaning.value): meaning.points for meaning in mapping.letters if meaning.points is not None
    }
    grades = np.where(
        np.isnan(grades),
        map_categories(grade_cells, lambda value: points_by_letter.get(normalize_text(value), np.nan), np.nan),
        grades,
    )

    letter_results = _map_cells_to_results(grade_cells, mapping.letters)
    status_results = _map_cells_to_results(file.get_cells("status"), mapping.statuses)
    has_value = _build_non_missing_mask(grade_cells)
    file.report_rows(
        "records.unreadable_grades", has_value & np.isnan(grades) & (letter_results == _UNKNOWN_RESULT), "grade"
    )
    if not file.has_role("course"):
        return grades, np.full(len(grades), _RESULT_INDEX[CourseResult.NO_RESULT])

    pass_mark = np.nan if mapping.pass_mark is None else mapping.pass_mark
    is_missing = ~has_value & file.get_cells("status").isna().to_numpy()
    grade_results = np.select(
        [letter_results != _UNKNOWN_RESULT, grades >= pass_mark - 1e-9, grades < pass_mark, is_missing],
        [
            letter_results,
            _RESULT_INDEX[CourseResult.PASSED],
            _RESULT_INDEX[CourseResult.FAILED],
            _RESULT_INDEX[CourseResult.IN_PROGRESS],
        ],
        _RESULT_INDEX[CourseResult.NO_RESULT],
    )
    results = np.where(status_results == _UNKNOWN_RESULT, grade_results, status_results)
    pass_fail_indices = [_RESULT_INDEX[CourseResult.PASSED], _RESULT_INDEX[CourseResult.FAILED]]
    file.report_rows(
        "records.status_overrides",
        np.isin(grade_results, pass_fail_indices) & np.isin(results, pass_fail_indices) & (results != grade_results),
    )
    has_unknown_status = (
        (results == _RESULT_INDEX[CourseResult.NO_RESULT]) & (status_results == _UNKNOWN_RESULT) & ~has_value
    )
    file.report_rows("records.unknown_statuses", has_unknown_status, "status")
    # Registrars use 0 as a placeholder for a withdrawn, validated or unfinished course, so it is not a grade.
    grades[(grades == 0) & ~np.isin(results, _FAILED_INDICES)] = np.nan
    return grades, results


def _compute_max_valid_grade(grades: np.ndarray) -> float:
    """Return a limit that admits honours grades above the scale but not a code such as 99 on a scale of 10."""
    return 2.1 * infer_scale_maximum(grades)


def _map_cells_to_results(cells: pd.Series, meanings: list[ValueMeaning]) -> np.ndarray:
    """Return the `CourseResult` index that `meanings` gives each cell, or `_UNKNOWN_RESULT`."""
    result_index_by_value = {
        normalize_text(meaning.value): _RESULT_INDEX[meaning.result] for meaning in meanings if meaning.result
    }
    return map_categories(
        cells, lambda value: result_index_by_value.get(normalize_text(value), _UNKNOWN_RESULT), _UNKNOWN_RESULT
    )


def _read_credits(file: MappedFile, role: str) -> np.ndarray:
    credits = file.parse_numbers(role)
    credits[credits < 0] = np.nan
    has_value = _build_non_missing_mask(file.get_cells(role))
    file.report_rows("records.unreadable_credits", has_value & np.isnan(credits), role)
    return credits


def _fill_credits_from_classmates(credits: np.ndarray, is_passed: np.ndarray, class_keys: list) -> np.ndarray:
    """Fill the zero or missing `credits` of unpassed rows with the minimum among passes with equal `class_keys`.

    Some exports record credits only for the students who passed.
    """
    class_credits = pd.Series(credits).where(is_passed).groupby(class_keys, observed=True).transform("min")
    return np.where(is_passed | (credits > 0), credits, np.fmax(credits, class_credits))


def _fill_credits_from_plan(
    credits: np.ndarray, recorded_courses: pd.Categorical, curriculum: Curriculum
) -> np.ndarray:
    """Fill missing `credits` with the course's credits in the plan, or with 1."""
    credits_by_course = {
        plan_course.course: plan_course.credits
        for plan in curriculum.plans
        for plan_course in plan.courses
        if plan_course.credits
    }
    default_credits = map_categories(
        pd.Series(recorded_courses),
        lambda code: credits_by_course.get(code) or credits_by_course.get(curriculum.resolve_current_code(code), 1.0),
        1.0,
    )
    return np.where(np.isnan(credits), default_credits, credits)


def read_entries(
    file: MappedFile, rows: pd.DataFrame, results: pd.DataFrame, calendar: Calendar, student_count: int
) -> pd.DataFrame:
    """Return the entries in the admission or academic `file`, one per student and programme.

    `rows` has the student, programme and campus of every row of `file`. The columns are those of `Records.entries`.
    """
    first_record_terms = compute_earliest_terms(results["student"], results["term"], student_count + 1)[rows["student"]]
    cells = file.get_cells("entry_term")
    if file.kind == FileKind.ACADEMIC and cells.cat.categories.str.fullmatch(r"\d\d?").all():
        entry_terms = _derive_entry_from_relative_terms(file, results)
    else:
        entry_terms = _read_entry_terms(file, first_record_terms, calendar)
    entries = rows.assign(
        term=entry_terms, transfer=map_categories(file.get_cells("transfer"), is_transfer_value, False)
    )
    entries = entries.loc[entries["student"] >= 0, ["student", "term", "programme", "campus", "transfer", "row"]]
    if file.kind == FileKind.ACADEMIC:
        entries = entries[entries["term"] < NEVER].assign(row=-1)
    else:
        entries = file.drop_superseded_rows(entries, ["student", "programme"])
    entries = entries.sort_values(["student", "term"], kind="stable")
    is_duplicate = entries.duplicated(["student", "programme"])
    if file.kind == FileKind.ADMISSION:
        file.report_row_indices("records.repeated_students", entries["row"][is_duplicate])
    return entries[~is_duplicate].reset_index(drop=True)


def _read_entry_terms(file: MappedFile, first_record_terms: np.ndarray, calendar: Calendar) -> np.ndarray:
    """Return the absolute entry term of each row, or `NEVER`.

    The row's item of `first_record_terms` is used instead if it starts within `MAX_ADMISSION_LEAD_MONTHS` of an entry
    date, or falls within an entry year.
    """
    cells = file.get_cells("entry_term")
    codes = parse_term_cells(cells, file.source.options.day_first)
    terms = locate_term_cells(cells, codes, calendar)["term"].to_numpy()
    file.report_rows("records.unreadable_entry", _build_non_missing_mask(cells) & (terms == NEVER), "entry_term")
    shifted_codes = shift_date_codes(codes, MAX_ADMISSION_LEAD_MONTHS)
    shifted_terms = locate_term_cells(cells, shifted_codes, calendar)["term"].to_numpy()
    # A bare year does not identify the term, so the student's first record in that year determines it.
    is_year_only_code = [bool(code and not code.part and not code.month) for code in codes]
    is_year_only = np.append(is_year_only_code, False)[cells.cat.codes]
    last_possible_terms = np.where(is_year_only, terms + calendar.terms_per_year - 1, shifted_terms)
    return np.where(
        (terms < first_record_terms) & (first_record_terms <= last_possible_terms), first_record_terms, terms
    )


def _derive_entry_from_relative_terms(file: MappedFile, results: pd.DataFrame) -> np.ndarray:
    """Return each row's absolute entry term from a column of relative terms, or `NEVER`.

    Only a student's first record in each programme is used, because registrars pause the count during a break.
    """
    relative_terms = file.parse_numbers("entry_term")
    first_results = results[relative_terms[results["row"]] >= 1].drop_duplicates(["student", "programme"])
    entry_terms = np.full(len(relative_terms), NEVER)
    entry_terms[first_results["row"]] = first_results["term"] - relative_terms[first_results["row"]] + 1
    return entry_terms


def read_degrees(
    file: MappedFile, rows: pd.DataFrame, results: pd.DataFrame, calendar: Calendar, student_count: int
) -> pd.DataFrame:
    """Return the student, term and programme of each degree in `file`.

    A degree without a readable term is dated to the student's last record, or dropped if there is none.
    """
    is_degrees_file = file.kind == FileKind.DEGREES
    role = "term" if is_degrees_file else "degree_term"
    cells = file.get_cells(role)
    codes = parse_term_cells(cells, file.source.options.day_first)
    terms = locate_term_cells(cells, codes, calendar)["term"].to_numpy()
    # A missing term means no degree in a list of all students, but an undated degree in a list of graduates
    # (a degree file with under 10% of its terms missing).
    has_degree = (
        _build_non_missing_mask(cells) | (not file.has_role(role) or cells.isna().mean() < 0.1)
        if is_degrees_file
        else terms < NEVER
    )
    is_undated = has_degree & (terms == NEVER)
    file.report_rows("records.undated_degrees", is_undated, role)
    last_record_terms = compute_latest_terms(results["student"], results["term"], student_count + 1)[rows["student"]]
    degrees = rows.assign(term=np.where(is_undated, last_record_terms, terms))[has_degree & (rows["student"] >= 0)]
    return degrees.loc[degrees["term"] > -NEVER, ["student", "term", "programme"]].drop_duplicates(ignore_index=True)


def _build_non_missing_mask(cells: pd.Series) -> np.ndarray:
    return map_categories(cells, lambda value: not is_missing_marker(value), False)


def fill_missing_programmes(frame: pd.DataFrame, reference_frame: pd.DataFrame) -> pd.DataFrame:
    """Fill the missing programmes of `frame` from the same student's rows in `reference_frame`.

    Use the latest programme up to the row's term, or else the first one after it.
    """
    reference_rows = reference_frame.loc[reference_frame["programme"].notna(), ["student", "term", "programme"]]
    is_missing = frame["programme"].isna().to_numpy()
    if reference_rows.empty or not is_missing.any():
        return frame
    dtypes = {"student": int, "term": int}
    missing_rows = frame.loc[is_missing, ["student", "term"]].astype(dtypes).reset_index().sort_values("term")
    reference_rows = reference_rows.astype(dtypes).sort_values("term", kind="stable")
    backward_matches = pd.merge_asof(missing_rows, reference_rows, on="term", by="student")
    forward_matches = pd.merge_asof(missing_rows, reference_rows, on="term", by="student", direction="forward")
    fill_values = backward_matches["programme"].fillna(forward_matches["programme"]).set_axis(backward_matches["index"])
    return frame.assign(programme=frame["programme"].fillna(fill_values))
