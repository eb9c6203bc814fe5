"""Gaps in the exports are detected, and never cause students to be labelled as leavers."""

import pandas as pd
import pytest

from engine.messages import InputError
from engine.records.mapping import ColumnAssignment, FileKind
from tests.engine.records.factories import (
    assert_no_mislabelled_students,
    build_cohort_data,
    build_exports,
    build_student_table,
    compute_labels_by_student,
    count_exclusions,
    get_complete_cohort_data,
    get_note_parameters,
    parse_rows,
)


def drop_export_rows(condition, kind="academic", files=None):
    files = files or build_exports()
    return files | {kind: files[kind].query(f"not ({condition})")}


def test_a_partly_exported_last_term_is_not_used():
    cohort_data = build_cohort_data(drop_export_rows("ciclo == '2024-2' and carné.str[-1] > '2'"))
    assert get_note_parameters(cohort_data)["partial_last_term"]["term"] == "2024-2"
    assert_no_mislabelled_students(cohort_data)


def test_a_last_term_with_no_grades_yet_is_not_used():
    files = build_exports()
    files["academic"].loc[files["academic"]["ciclo"] == "2024-2", ["nota", "estado"]] = None
    assert_no_mislabelled_students(build_cohort_data(files))


@pytest.mark.parametrize(
    "removal_query",
    ["ciclo == '2018-2'", "ciclo == '2018-2' and carné.str[-1] > '1'", "'2018' < ciclo < '2020'", "ciclo < '2015-2'"],
)
def test_cohorts_whose_horizon_overlaps_missing_terms_are_excluded(removal_query):
    cohort_data = build_cohort_data(drop_export_rows(removal_query))
    assert count_exclusions(cohort_data).keys() & {"gap", "before_records"}
    assert_no_mislabelled_students(cohort_data)


def test_a_suspended_term_is_not_counted():
    def shift_terms(terms):
        shifted_terms = (terms.str[:4].astype(int) + 1).astype("str") + terms.str[4:]
        return terms.where(terms < "2019", shifted_terms)

    files = build_exports()
    for kind, column in {"academic": "ciclo", "admission": "ciclo_ingreso", "degrees": "ciclo_graduación"}.items():
        files[kind][column] = shift_terms(files[kind][column])
    cohort_data = build_cohort_data(files, suspended_terms=["2019-1", "2019-2"])
    assert compute_labels_by_student(cohort_data, "graduation") == compute_labels_by_student(
        get_complete_cohort_data(), "graduation"
    )


@pytest.mark.parametrize(
    "removal_query",
    [
        "ciclo_graduación > '2021'",
        "ciclo_graduación < '2020'",
        "ciclo_graduación == '2024-2'",
        "'2019' < ciclo_graduación < '2021'",
    ],
)
def test_incomplete_degree_records_mislabel_no_student(removal_query):
    cohort_data = build_cohort_data(drop_export_rows(removal_query, "degrees"))
    assert_no_mislabelled_students(cohort_data)
    assert (
        compute_labels_by_student(cohort_data, checkpoint=6).items()
        <= compute_labels_by_student(get_complete_cohort_data(), checkpoint=6).items()
    )


def test_cohorts_of_a_missing_plan_are_excluded():
    cohort_data = build_cohort_data(
        drop_export_rows("vigente_desde < '2018'", "plan", build_exports("academic", "admission", "degrees", "plan"))
    )
    assert count_exclusions(cohort_data, "year-1")["other_plan"] > 100
    assert {
        label for student, label in compute_labels_by_student(cohort_data, "year-1").items() if student < "S00150"
    } == set()


def test_a_plan_with_a_mistyped_course_raises_an_error_naming_the_course():
    files = build_exports()
    files["plan"] = files["plan"].replace("MA1002", "MA102")
    with pytest.raises(InputError, match=r"other_plan.*MA102"):
        build_student_table(build_cohort_data(files), "year-1")


def build_pooled_exports(institution_header):
    """Return the exports of two institutions, the second ending in 2019. `institution_header` may be None."""
    first, second = build_exports("academic", "admission", "degrees"), drop_export_rows("ciclo > '2020'")
    second = drop_export_rows(
        "ciclo_ingreso > '2020'", "admission", drop_export_rows("ciclo_graduación > '2020'", "degrees", second)
    )
    files = {kind: pd.concat([first[kind], second[kind].assign(carné="T" + second[kind]["carné"])]) for kind in first}
    if institution_header:
        files["admission"][institution_header] = files["admission"]["carné"].str[0]
    return files


@pytest.mark.parametrize(
    ("header", "expected_note"), [("sede", "different_ends"), ("grupo", "pooled"), (None, "mass_exit")]
)
def test_institutions_whose_records_end_in_different_years_are_detected(header, expected_note):
    cohort_data = build_cohort_data(build_pooled_exports(header))
    assert expected_note in get_note_parameters(cohort_data)
    for topic in ("continues", "graduation"):
        student_labels = {
            (student.removeprefix("T"), label)
            for student, label in compute_labels_by_student(cohort_data, topic).items()
        }
        assert student_labels
        assert student_labels <= set(compute_labels_by_student(get_complete_cohort_data(), topic).items())


def test_a_term_that_lacks_only_the_selected_programme_is_a_gap():
    files = build_exports("academic", "admission", "degrees")
    files["academic"]["carrera"] = files["academic"]["carné"].str[-1].isin(list("0123")).map({True: "A", False: "B"})
    cohort_data = build_cohort_data(
        drop_export_rows("carrera == 'A' and ciclo in ('2022-1', '2022-2')", files=files),
        programmes=["A"],
        columns=[ColumnAssignment(FileKind.ACADEMIC, "campus", [])],
    )
    assert_no_mislabelled_students(cohort_data, ["continues", "graduation"])


def build_academic_export(enrolment_spans):
    """Return an academic export from each student's (first term, last term, programme). Term 0 is 2010-1."""
    lines = [
        f"{student} {2010 + term // 2}-{term % 2 + 1} {programme}"
        for student, (first_term, last_term, programme) in enumerate(enrolment_spans)
        for term in range(first_term, last_term + 1)
    ]
    return parse_rows("student term programme", *lines)


def build_steady_enrolment_spans(programmes, intake_size, last_term=19):
    """Return spans for `intake_size` entrants per term. One in eight leaves after term 1, and one after term 2."""
    return [
        (
            first_term,
            min(first_term + min(student_index % 8, 2) ** 2 + (student_index % 8 > 1), last_term),
            programmes[student_index % len(programmes)],
        )
        for first_term in range(last_term + 1)
        for student_index in range(intake_size)
    ]


def test_a_small_institution_is_detected_by_its_programmes_ending_together():
    enrolment_spans = build_steady_enrolment_spans("AB", 160) + build_steady_enrolment_spans("XYZ", 10, last_term=11)
    cohort_data = build_cohort_data({"academic": build_academic_export(enrolment_spans)}, plan_terms=6)
    assert get_note_parameters(cohort_data)["mass_exit"]["term"] == "2016-1"
    truncated_students = {
        str(student)
        for student, (first, _, programme) in enumerate(enrolment_spans)
        if programme in "XYZ" and first > 8
    }
    assert compute_labels_by_student(cohort_data) and not truncated_students & set(
        compute_labels_by_student(cohort_data)
    )


def test_high_attrition_with_stable_intake_is_not_a_gap():
    enrolment_spans = [
        (first, 9 if first <= 9 < last and student % 3 == 0 else last, programme)
        for student, (first, last, programme) in enumerate(build_steady_enrolment_spans("A", 48))
    ]
    assert count_exclusions(
        build_cohort_data({"academic": build_academic_export(enrolment_spans)}, plan_terms=6)
    ).keys() == {"entry_unknown", "too_recent"}


def test_a_column_of_last_terms_is_not_detected_as_a_campus():
    academic = build_academic_export(build_steady_enrolment_spans("A", 48))
    last_terms = academic.groupby("student")["term"].transform("max")
    # One early leaver returned for a summer term, which the column records as the next regular term.
    last_terms[academic["student"] == "48"] = "2016-1"
    baseline_cohort_data = build_cohort_data({"academic": academic}, plan_terms=6)
    cohort_data = build_cohort_data({"academic": academic.assign(x=last_terms)}, plan_terms=6)
    assert compute_labels_by_student(cohort_data) == compute_labels_by_student(baseline_cohort_data)


def test_a_cohort_finishing_together_is_not_a_gap():
    academic = build_academic_export([(0, 3, "A")] * 30 + [(2, 5, "A")] * 10 + [(4, 7, "A")] * 10)
    academic = academic.assign(course="C" + academic.groupby("student").cumcount().astype("str"), grade=8)
    plan = parse_rows("course semester", "C0 1", "C1 2", "C2 3", "C3 4")
    cohort_data = build_cohort_data({"academic": academic, "plan": plan}, first_term_is_new=True, pass_mark=6)
    assert list(compute_labels_by_student(cohort_data, "graduation").values()) == ["on-time"] * 40


def test_a_year_without_degrees_is_not_a_gap_if_no_graduation_was_due():
    enrolment_spans = [(first, first + 3, "A") for first in (0, 2, 4, 8, 10) for _ in range(15)]
    academic = build_academic_export(enrolment_spans)
    files = {"academic": academic, "degrees": academic.drop_duplicates("student", keep="last")}
    cohort_data = build_cohort_data(files, first_term_is_new=True)
    assert list(compute_labels_by_student(cohort_data, "graduation").values()) == ["on-time"] * 60
