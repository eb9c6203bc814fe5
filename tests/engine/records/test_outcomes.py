"""Outcome classes, exclusions and attributes under each source of milestones."""

import pandas as pd
import pytest

from engine.messages import InputError
from engine.records.histories import follow
from engine.records.ingest.loading import read_records
from engine.records.outcomes import compute_outcomes
from engine.records.questions import Question, Topic, resolve_outcome_bands
from engine.simulation.programme import COURSES
from tests.engine.records.factories import (
    build_cohort_data,
    build_exports,
    build_student_table,
    compute_labels_by_student,
    count_exclusions,
    get_complete_cohort_data,
    get_note_parameters,
    parse_rows,
)
from tests.records.factories import COHORT_DIRECTORY, COHORT_FILES

EXPECTED_LABELS = pd.read_csv(COHORT_DIRECTORY / "expected.tsv", sep="\t", dtype="str", index_col="student").drop(
    columns="case"
)


@pytest.fixture(scope="module")
def example_cohort_data():
    return follow(read_records(**COHORT_FILES))


@pytest.mark.parametrize("column", EXPECTED_LABELS)
def test_the_worked_example_is_reproduced(example_cohort_data, column):
    topic, *_, checkpoint = column.split()
    assert (
        compute_labels_by_student(example_cohort_data, topic, int(checkpoint))
        == EXPECTED_LABELS[column][EXPECTED_LABELS[column] != "left out"].to_dict()
    )


def test_default_horizons_follow_the_calendar():
    def compute_horizons(terms_per_year, plan_terms):
        topics = map(Topic, ["continues", "graduation", "year-1", "year-2", "year-3"])
        return [resolve_outcome_bands(Question(topic, 1), terms_per_year, plan_terms).horizon for topic in topics]

    assert compute_horizons(2, 8) == [5, 12, 4, 6, 9]
    assert compute_horizons(2, 9) == [5, 14, 4, 6, 9]
    assert compute_horizons(3, 12) == [7, 18, 6, 9, 14]


def test_attributes_are_those_of_the_terms_up_to_the_checkpoint(example_cohort_data):
    student_row = build_student_table(example_cohort_data, checkpoint=4, horizon=5).loc["006"]
    progress_columns = ["credits_attempted", "terms_skipped", "average", "last_average", "average_change"]
    assert student_row[progress_columns].tolist() == [8, 2, 7.5, 7, -1]
    summer_student_rows = [build_student_table(example_cohort_data, checkpoint=term).loc["003"] for term in (2, 3)]
    assert [(row["result MA1"], row["attempts MA1"], row["courses_repeated"]) for row in summer_student_rows] == [
        ("failed", 1, 0),
        ("passed", 2, 1),
    ]
    validated_student_row = build_student_table(example_cohort_data, checkpoint=1).loc["004"]
    course_columns = ["result MA1", "result QU1", "credits_attempted", "credits_earned"]
    assert validated_student_row[course_columns].tolist() == ["validated", "passed", 4, 8]


def test_a_failed_course_with_no_credits_still_counts_as_attempted():
    academic = parse_rows("student term course credits grade", "a 2020-1 X 4 9", "b 2020-1 X 0 3", "c 2020-1 X _ 2")
    results = build_cohort_data({"academic": academic}, pass_mark=6).records.results
    assert results[["credits", "credits_earned"]].to_numpy().tolist() == [[4, 4], [4, 0], [4, 0]]


def test_everyone_is_in_the_study_or_counted_under_one_reason():
    for topic in Topic:
        question_outcomes = compute_outcomes(
            get_complete_cohort_data().histories, Question(topic, 2, finished_only=True)
        )
        assert (
            question_outcomes.is_in_study.sum() + sum(exclusion.count for exclusion in question_outcomes.funnel) == 450
        )
        assert sum(question_outcomes.student_counts_by_duration) == question_outcomes.is_in_study.sum()
        assert question_outcomes.is_current.any()
        assert not (question_outcomes.is_current & question_outcomes.is_in_study).any()


def test_a_status_overrides_the_grade_an_absence_fails_and_the_best_sitting_counts():
    academic = parse_rows(
        "student term course grade status",
        *["a 2020-1 X 4 Passed", "a 2020-1 Y _ Absent", "a 2020-1 Z 3 Failed", "a 2020-1 Z 8 Passed"],
        *["a 2020-1 W 9 Passed", "a 2020-1 W 9 Passed", "a 2020-2 Y 7..5 _", "a soon Y 7 _"],
    )
    cohort_data = build_cohort_data({"academic": academic}, pass_mark=6)
    results = cohort_data.records.results[:4].set_index("course")
    assert results["passed"].to_dict() == {"W": True, "X": True, "Y": False, "Z": True}
    assert results["failed"]["Y"]
    assert {code: params["lines"] for code, params in get_note_parameters(cohort_data).items()} == {
        "status_overrides": [2],
        "several_sittings": [4],
        "duplicate_rows": [7],
        "unreadable_grades": [8],
        "unreadable_terms": [9],
    }


def test_moving_to_another_programme_is_leaving_unless_outcomes_are_institution_wide():
    programmes_by_student = {"stays": "AAAAA", "moves": "ABBBB", "comes": "BAAAA", "other": "BBBBB"}
    terms = ["2015-1", "2015-2", "2016-1", "2016-2", "2017-1"]
    lines = [
        f"{name} {term} {code}"
        for name, codes in programmes_by_student.items()
        for term, code in zip(terms, codes, strict=True)
    ]
    files = {
        "academic": parse_rows("student term programme", *lines),
        "degrees": parse_rows("student term programme", "moves 2016-2 B", "comes 2017-1 A"),
    }
    options = {"programmes": ["A"], "first_term_is_new": True, "plan_terms": 4}
    cohort_data = build_cohort_data(files, **options)
    assert compute_labels_by_student(cohort_data) == {"stays": "continues", "moves": "leaves", "comes": "continues"}
    assert build_student_table(cohort_data)["cohort"]["comes"] == "2015-2"
    assert compute_outcomes(cohort_data.histories, Question(Topic.CONTINUES)).programme_change_count == 1
    assert compute_labels_by_student(cohort_data, "graduation", horizon=4) == {
        "stays": "not-finished",
        "moves": "not-finished",
        "comes": "on-time",
    }
    assert (
        compute_labels_by_student(build_cohort_data(files, institution_wide=True, **options), "graduation", horizon=4)[
            "moves"
        ]
        == "on-time"
    )


def test_only_the_courses_passed_or_validated_in_the_programme_count():
    academic = parse_rows(
        "student term programme course status",
        *["before 2015-1 B X Passed", "before 2015-2 A Y Passed", "before 2016-2 A X Passed"],
        *["validated 2015-1 B X Passed", "validated 2015-2 A X Validated", "validated 2015-2 A Y Passed"],
        *["after 2015-1 A X Passed", "after 2015-2 B Y Passed", "before 2017-1 A Z Passed"],
    )
    files = {"academic": academic, "plan": parse_rows("course year", "X 1", "Y 1")}
    cohort_data = build_cohort_data(files, programmes=["A"], first_term_is_new=True)
    assert compute_labels_by_student(cohort_data, "year-1") == {
        "before": "late",
        "validated": "on-time",
        "after": "not-finished",
    }


def test_a_later_plan_counts_only_for_those_who_moved_to_it():
    plan = parse_rows("course year valid_from", "X 1 2010-1", "OLD 1 2010-1", "X 1 2015-2", "NEW 2 2015-2")
    academic = parse_rows(
        "student term course status",
        *["stays 2015-1 X Failed", "stays 2015-2 X Passed", "stays 2016-1 OLD Passed"],
        *["moves 2015-1 X Failed", "moves 2015-2 X Passed", "moves 2016-2 NEW Passed"],
    )
    cohort_data = build_cohort_data({"academic": academic, "plan": plan}, first_term_is_new=True)
    assert compute_labels_by_student(cohort_data, "year-1") == {"stays": "late", "moves": "on-time"}


def test_a_last_term_of_electives_is_part_of_the_length_of_the_plan():
    plan = build_exports()["plan"]
    plan["obligatorio"] = (plan["semestre"] < 8).map({True: "Sí", False: "No"})
    assert build_cohort_data(build_exports() | {"plan": plan}).histories.programme_summary.plan_terms == 8


def test_degrees_that_come_late_do_not_lengthen_a_proposed_plan():
    files = build_exports("academic", "admission", "degrees", "equivalences")
    terms = files["degrees"]["ciclo_graduación"]
    files["degrees"]["ciclo_graduación"] = (terms.str[:4].astype(int) + 1).astype("str") + terms.str[4:]
    assert build_cohort_data(files).histories.programme_summary.plan_terms == 8


def test_the_last_courses_are_proposed_as_required_when_few_students_reach_them():
    files = build_exports("academic", "admission", "equivalences")
    academic = files["academic"]
    terms = academic.groupby("carné")["ciclo"].rank(method="dense")
    files["academic"] = academic[(academic["carné"].str[-1] < "3") | (terms <= 3)]
    proposed_plan = build_cohort_data(files).histories.programme_summary.proposed_plan
    assert {course.course for course in proposed_plan if course.is_required} == {course.code for course in COURSES}


def test_a_transcript_alone_gives_the_same_outcomes_except_for_its_first_cohort():
    cohort_data = build_cohort_data(build_exports("academic", "equivalences"))
    is_first_cohort = (get_complete_cohort_data().histories.students["cohort"] == "2012-1") & (
        get_complete_cohort_data().student_entries.exclusion_reasons == ""
    )
    assert count_exclusions(cohort_data)["entry_unknown"] == is_first_cohort.sum()
    for topic in Topic:
        assert (
            compute_labels_by_student(cohort_data, topic).items()
            < compute_labels_by_student(get_complete_cohort_data(), topic).items()
        )
    assert compute_labels_by_student(
        build_cohort_data(build_exports("academic", "equivalences"), first_term_is_new=True)
    ) == compute_labels_by_student(get_complete_cohort_data())


def test_transfers_are_counted_and_can_be_excluded():
    is_transfer = get_complete_cohort_data().student_entries.is_transfer & (
        get_complete_cohort_data().student_entries.exclusion_reasons == ""
    )
    assert (
        count_exclusions(build_cohort_data(build_exports(), without_transfers=True))["transfer"]
        == is_transfer.sum()
        > 0
    )


def build_term_totals_export():
    academic = build_exports()["academic"]
    earned_credits = academic["créditos"] * academic["estado"].isin(["Aprobado", "Convalidado"])
    totals = academic.assign(earned=earned_credits).groupby(["carné", "ciclo"], as_index=False)
    return totals.agg(
        créditos_matriculados=("créditos", "sum"), créditos_aprobados=("earned", "sum"), promedio=("nota", "mean")
    ).round(1)


def test_continues_is_rejected_without_degree_data_if_graduates_resemble_leavers():
    cohort_data = build_cohort_data({"academic": build_term_totals_export()})
    assert (
        compute_labels_by_student(cohort_data).items() < compute_labels_by_student(get_complete_cohort_data()).items()
    )
    with pytest.raises(InputError, match="graduates_look_gone"):
        compute_labels_by_student(cohort_data, checkpoint=4)
    with pytest.raises(InputError, match="needs_degrees"):
        compute_labels_by_student(cohort_data, "graduation")


def test_credits_or_a_final_course_replace_plan_and_degrees():
    plan = build_exports()["plan"].query("vigente_desde == '2018-1'")
    credit_cohort_data = build_cohort_data(
        {"academic": build_term_totals_export()}, total_credits=plan["créditos"].sum(), year_credits=34, plan_terms=8
    )
    assert (
        compute_labels_by_student(credit_cohort_data, "graduation").items()
        < compute_labels_by_student(get_complete_cohort_data(), "graduation").items()
    )
    on_time_students = [
        {name for name, label in compute_labels_by_student(cohort_data, "year-1").items() if label == "on-time"}
        for cohort_data in (credit_cohort_data, get_complete_cohort_data())
    ]
    assert on_time_students[0] and on_time_students[0] < on_time_students[1]
    course_cohort_data = build_cohort_data(build_exports("academic"), final_course="ii 0801")
    assert course_cohort_data.histories.programme_summary.find_milestone_rule(Topic.GRADUATION).description.params == {
        "course": "II0801"
    }


def test_a_year_milestone_is_rejected_if_courses_have_no_results():
    files = build_exports("academic", "plan")
    with pytest.raises(InputError, match="needs_courses_or_credits"):
        compute_labels_by_student(
            build_cohort_data(files | {"academic": files["academic"].drop(columns=["nota", "estado"])}), "year-1"
        )


def test_a_plan_proposed_from_a_short_transcript_does_not_define_graduation():
    academic = build_exports()["academic"].query("ciclo < '2015'")
    with pytest.raises(InputError, match="needs_degrees"):
        compute_labels_by_student(build_cohort_data({"academic": academic}), "graduation")
