import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.advising.course_statistics import CourseStatistics
from engine.advising.features import EnrolmentBatch, compute_enrolment_features
from engine.advising.table import build_enrolment_table, training_table
from engine.advising.transcript import COURSE_RESULTS, Transcript
from engine.records.mapping import Mapping
from tests.engine.advising import factories

SCALE_20_MAPPING = Mapping(pass_mark=10.5)


def build_academic_frame(rows, *extra_columns):
    return pd.DataFrame(rows, columns=["student", "term", "course", "credits", "grade", *extra_columns])


def compute_next_term_features(transcript, student, course):
    catalog = transcript.catalog
    enrolments = EnrolmentBatch(
        *(np.array([value]) for value in (transcript.find_student(student), catalog.index_by_code[course], 4, -1))
    )
    columns = compute_enrolment_features(
        CourseStatistics(catalog, transcript.rows, catalog.next_term), transcript.rows, enrolments
    )
    return {name: values[0] for name, values in columns.items()}


def test_difficulty_is_the_credit_weighted_mean_of_a_course_and_its_chain_of_equivalents():
    rows = [(f"N{n}", "2020-2", "NEW", 4, grade) for n, grade in enumerate([12, 10, 14])]
    rows += [("O1", "2020-1", "OLD", 2, 13), ("O2", "2020-1", "OLD", 2, 14), ("O3", "2019-2", "OLDEST", 2, 10)]
    chain = pd.DataFrame({"old": ["OLDEST", "OLD"], "new": ["OLD", "NEW"]})
    transcript = factories.load_transcript_from_frames(
        SCALE_20_MAPPING, academic=build_academic_frame(rows), equivalences=chain
    )
    assert compute_next_term_features(transcript, "N0", "NEW")["difficulty"] == pytest.approx(12.11, abs=0.005)


@pytest.fixture(scope="module")
def published_example():
    student_results = [
        ("C1", 4, 12),
        ("C2", 4, 15),
        ("D2", 2, 9),
        ("D2", 2, 13),
        ("OLD", 4, 10),
        ("C3", 4, 16),
        ("FREE", 4, 11),
    ]
    rows = [
        ("ANA", "2020-1" if grade == 9 else "2020-2", code, credits, grade) for code, credits, grade in student_results
    ]
    # BEN's grade in each course is chosen so that the course's mean equals the published difficulty.
    for code, difficulty in {"C1": 10.88, "C2": 10.83, "D2": 10.08, "C3": 10.87, "FREE": 11.53}.items():
        course_results = [
            (credits, grade)
            for taken_code, credits, grade in student_results
            if {"OLD": "D2"}.get(taken_code, taken_code) == code
        ]
        weight = sum(credits for credits, _ in course_results)
        points = sum(credits * grade for credits, grade in course_results)
        rows.append(("BEN", "2020-2", code, weight, round(2 * difficulty - points / weight, 2)))
    return factories.load_transcript_from_frames(
        SCALE_20_MAPPING,
        academic=build_academic_frame([*rows, ("BEN", "2020-1", "GOAL", 4, 12)]),
        equivalences=pd.DataFrame({"old": ["OLD"], "new": ["D2"]}),
        prerequisites=pd.DataFrame({"course": ["GOAL", "C1", "C1", "C2"], "requires": ["C1", "C2", "D2", "C3"]}),
    )


def test_the_four_potentials_have_their_published_values(published_example):
    features = compute_next_term_features(published_example, "ANA", "GOAL")
    potentials = [features[f"potential_{variant}"] for variant in ("n1", "n2", "nt", "ppa")]
    assert potentials == pytest.approx([1.10, 1.14, 1.21, 1.17], abs=0.005)


def test_potential_counts_attempts_at_the_course_itself(published_example):
    features = compute_next_term_features(published_example, "ANA", "FREE")
    assert (features["attempt"], features["potential_n1"]) == (2, pytest.approx(11 / 11.53))


def test_potential_falls_back_to_all_courses_without_prerequisite_grades():
    rows = [("ANA", "2020-1", "A", 4, 15), ("BEN", "2020-1", "A", 4, 5), ("BEN", "2020-2", "B", 4, 12)]
    features = compute_next_term_features(
        factories.load_transcript_from_frames(SCALE_20_MAPPING, academic=build_academic_frame(rows)), "ANA", "B"
    )
    assert features["potential_n1"] == features["potential_nt"] == features["potential_ppa"] == pytest.approx(1.5)


def test_ease_corrects_for_selection_of_strong_students():
    grades = {("WEAK", "ALL"): 8, ("STRONG", "ALL"): 18, ("STRONG", "FEW"): 15}
    rows = [
        (f"{student_group}{n}", term, code, 4, grade)
        for (student_group, code), grade in grades.items()
        for n in range(30)
        for term in ("2020-1", "2020-2")
    ]
    transcript = factories.load_transcript_from_frames(SCALE_20_MAPPING, academic=build_academic_frame(rows))
    common_course_features, selective_course_features = (
        compute_next_term_features(transcript, "WEAK0", code) for code in ("ALL", "FEW")
    )
    assert selective_course_features["difficulty"] > common_course_features["difficulty"]
    assert selective_course_features["ease_by_grade"] < common_course_features["ease_by_grade"]


@settings(max_examples=12)
@given(seed=st.integers(0, 1000), terms_back=st.integers(0, 2))
def test_features_depend_only_on_earlier_terms(seed, terms_back):
    full_transcript, rng = factories.get_trained_counsellor().transcript, np.random.default_rng(seed)
    term = full_transcript.catalog.last_term - terms_back
    rows = full_transcript.rows.select_rows(
        (full_transcript.rows.term <= term) | (rng.random(len(full_transcript.rows)) < 0.5)
    )
    is_current_or_later = rows.term >= term
    rows.grade[is_current_or_later] = rng.uniform(0, 10, is_current_or_later.sum())
    rows.result[is_current_or_later] = rng.choice(
        [COURSE_RESULTS.index(result) for result in ("passed", "failed", "withdrawn")], is_current_or_later.sum()
    )
    rows.credits[is_current_or_later] = rng.integers(0, 5, is_current_or_later.sum())
    modified_transcript = Transcript(
        full_transcript.catalog,
        rows,
        full_transcript.student_ids,
        full_transcript.may_have_prior_studies,
        full_transcript.is_new_entrant,
    )
    before, after = (
        table.select_rows(table.term == term)
        for table in map(build_enrolment_table, (full_transcript, modified_transcript))
    )
    assert (before.is_passed != after.is_passed).any()
    pd.testing.assert_frame_equal(before.features, after.features)


@pytest.mark.parametrize("failed_course_credits", [0, None])
def test_credits_recorded_only_on_passing_do_not_leak_the_result(failed_course_credits):
    grades = factories.simulate_grades()
    credits = grades["course"].map({code: credits for code, _, _, credits, _ in factories.PLAN})
    enrolled_features, earned_features = (
        training_table(factories.load_transcript_from_frames(academic=grades.assign(credits=column))).features
        for column in (credits, credits.where(grades["grade"] >= 6, failed_course_credits))
    )
    pd.testing.assert_frame_equal(enrolled_features[["credits", "load"]], earned_features[["credits", "load"]])
    assert earned_features["difficulty"].to_numpy() == pytest.approx(
        enrolled_features["difficulty"].to_numpy(), abs=0.05
    )


def test_inference_features_equal_training_features():
    tables, full_transcript = factories.build_export_tables(), factories.get_trained_counsellor().transcript
    earlier_transcript = factories.load_transcript_from_frames(
        **tables | {"academic": tables["academic"].query("term < '2021-2'")}
    )
    table = build_enrolment_table(full_transcript)
    row = table.features.iloc[-1].drop(["course", "load"])
    inference_features = compute_next_term_features(
        earlier_transcript, full_transcript.student_ids[table.student[-1]], table.features["course"].iloc[-1]
    )
    assert {name: inference_features[name] for name in row.index} == pytest.approx(row.to_dict(), abs=1e-4)


def test_training_leaves_out_first_terms_summers_validations_and_retired_courses():
    rows = [
        ("ANA", "2020-1", "FIRST", 4, 12, "passed"),
        ("ANA", "2020-2", "OLD", 4, 12, "passed"),
        ("ANA", "2020-2", "RETIRED", 4, 12, "passed"),
        ("ANA", "2020-2", "BROUGHT", 4, None, "validated"),
        ("ANA", "2020-3", "SUMMER", 4, 12, "passed"),
        ("ANA", "2021-1", "ELECTIVE", 4, None, "withdrawn"),
        *[(f"S{n}", term, "FIRST", 4, 8, "failed") for n, term in enumerate(["2020-1", "2020-2", "2021-1"] * 4)],
    ]
    plans = [("2019-1", "OLD"), ("2019-1", "RETIRED"), ("2019-1", "FIRST"), ("2021-1", "NEW"), ("2021-1", "FIRST")]
    transcript = factories.load_transcript_from_frames(
        SCALE_20_MAPPING,
        academic=build_academic_frame(rows, "status"),
        plan=pd.DataFrame(plans, columns=["valid_from", "course"]).assign(semester=[2, 2, 1, 3, 1]),
        equivalences=pd.DataFrame({"old": ["OLD"], "new": ["NEW"]}),
    )
    table = training_table(transcript)
    assert table.features["course"].tolist() == ["NEW", "ELECTIVE"]
    assert table.is_passed.tolist() == [True, False]
    assert table.features["load"].tolist() == [8, 4]
    assert table.features["semester"].tolist() == [2, 0], "semester must come from the plan in force in that term"
