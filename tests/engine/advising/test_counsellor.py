from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.advising.advice import Outlook
from engine.advising.counsellor import Counsellor, solve_knapsack
from engine.advising.offerings import CoursePerformanceTable
from engine.advising.transcript import Transcript
from engine.messages import InputError
from tests.engine.advising import factories


@pytest.fixture
def counsellor():
    return factories.get_trained_counsellor()


def get_course_advice(counsellor, student, course, **options):
    return counsellor.advise(counsellor.position(student), [course], **options).courses[0]


def get_message_codes(messages):
    return [getattr(message, "text", message).code.rpartition(".")[2] for message in messages]


def build_counsellor_from_frames(counsellor, **frames):
    return Counsellor(factories.load_transcript_from_frames(**frames), counsellor.model)


def test_a_strong_student_gets_a_higher_probability_and_grade_with_reasons(counsellor):
    strong_advice, weak_advice = (get_course_advice(counsellor, student, "MA2") for student in ("STRONG", "WEAK"))
    assert (strong_advice.outlook, weak_advice.outlook) == (Outlook.LIKELY, Outlook.DIFFICULT)
    assert strong_advice.expected_grade > 7 > 6 > weak_advice.expected_grade
    assert set(get_message_codes(strong_advice.reasons)) == {"hard_course", "strong_base", "above_class", "good_term"}
    assert set(get_message_codes(weak_advice.reasons)) == {"hard_course", "weak_base", "below_class", "bad_term"}


def test_expected_credits_are_weighted_by_pass_probability(counsellor):
    advice = counsellor.advise(counsellor.position("WEAK"), ["MA1", "HU2", "ma-1", "Ethics"])
    first, second = advice.courses
    assert (advice.term, advice.credits) == ("2022-1", 6)
    assert advice.expected_credits == pytest.approx(4 * first.chance + 2 * second.chance)


def test_pass_probability_decreases_with_load(counsellor):
    heavy_load_advice = counsellor.advise(counsellor.position("WEAK"), ["PR2", "MA1", "MA2", "HU2", "PR3"]).courses[0]
    assert heavy_load_advice.chance < get_course_advice(counsellor, "WEAK", "PR2").chance
    assert "heavy_load" in get_message_codes(heavy_load_advice.reasons)


def test_an_alternative_course_has_the_probability_it_would_have_if_selected(counsellor):
    student_progress = counsellor.position("WEAK")
    assert counsellor.advise(student_progress, ["MA1"], ["PR2"]).alternative_courses[0].chance == pytest.approx(
        counsellor.advise(student_progress, ["MA1", "PR2"]).courses[1].chance
    )


def test_error_cost_changes_the_outlook_but_not_the_probability(counsellor):
    low_cost_advice, high_cost_advice = (
        get_course_advice(counsellor, "STRONG", "MA2", cost=cost) for cost in (1, 10_000)
    )
    assert low_cost_advice.chance == high_cost_advice.chance
    assert (low_cost_advice.outlook, high_cost_advice.outlook) == (Outlook.LIKELY, Outlook.UNCERTAIN)


def test_a_missing_prerequisite_warns_and_does_not_block(counsellor):
    course = get_course_advice(counsellor, "WEAK", "MA2")
    assert [(warning.code, warning.params) for warning in course.warnings] == [
        ("advising.prerequisites_missing", {"courses": ["Calculus I"]})
    ]
    assert 0 < course.chance < 1


def test_a_prerequisite_from_before_the_export_is_unknown_not_failed(counsellor):
    assert get_message_codes(get_course_advice(counsellor, "SENIOR", "MA3").warnings) == ["prerequisites_unknown"]
    assert counsellor.list_candidate_courses(counsellor.position("SENIOR")) == ["MA3", "ST4", "PR4", "TH9"]
    assert counsellor.suggest(counsellor.position("SENIOR"), 20) == ["MA3", "PR4"]


def test_a_new_course_or_student_has_insufficient_data(counsellor):
    new_course_advice = get_course_advice(counsellor, "STRONG", "TH9")
    new_student_advice = get_course_advice(counsellor, None, "MA1")
    assert new_course_advice.outlook == new_student_advice.outlook == Outlook.INSUFFICIENT_DATA
    assert new_course_advice.expected_grade is new_student_advice.expected_grade is None
    assert (get_message_codes(new_course_advice.reasons)[0], get_message_codes(new_student_advice.reasons)[0]) == (
        "new_course",
        "no_history",
    )
    assert new_student_advice.chance == pytest.approx(
        (factories.simulate_grades().query("course == 'MA1'")["grade"] >= 6).mean(), abs=0.02
    )


def test_an_unknown_student_or_course_is_refused(counsellor):
    with pytest.raises(InputError, match="unknown_student"):
        counsellor.position("S9999")
    with pytest.raises(InputError, match=r"courses=\['XX1'\]"):
        get_course_advice(counsellor, " weak ", "XX1")


def test_a_suggestion_respects_load_and_prerequisites_and_prefers_blocking_courses(counsellor):
    assert counsellor.suggest(counsellor.position("STRONG"), 10) == ["MA2", "PR2", "HU2"]
    assert counsellor.suggest(counsellor.position("STRONG"), 4) == ["MA2"], "MA2 has more dependants than PR2"
    assert set(counsellor.suggest(counsellor.position("WEAK"), 50)) == {"MA1", "PR2", "HU2", "HU3"}
    assert counsellor.suggest(counsellor.position(None), 10) == ["MA1", "PR1", "HU1"]
    assert counsellor.suggest(counsellor.position("WEAK"), 1) == []


@given(st.lists(st.tuples(st.floats(0.1, 9), st.integers(0, 12)), max_size=7), st.integers(1, 30))
def test_solve_knapsack_matches_brute_force(items, half_credits):
    values = np.array([value for value, _ in items])
    credits = np.array([size / 2 for _, size in items])
    load = half_credits / 2
    subsets = (
        list(selected_indices)
        for size in range(len(items) + 1)
        for selected_indices in combinations(range(len(items)), size)
    )
    selected_indices = solve_knapsack(values, credits, load)
    assert credits[selected_indices].sum() <= load
    assert values[selected_indices].sum() == pytest.approx(
        max(values[subset].sum() for subset in subsets if credits[subset].sum() <= load)
    )


def test_grades_alone_suggest_what_students_usually_take_next(counsellor):
    grades_only_counsellor = build_counsellor_from_frames(counsellor, academic=factories.simulate_grades())
    assert set(grades_only_counsellor.suggest(grades_only_counsellor.position("STRONG"), 2)) == {"MA2", "PR2"}
    assert set(grades_only_counsellor.suggest(grades_only_counsellor.position(None), 3)) == {"MA1", "PR1", "HU1"}
    assert grades_only_counsellor.list_candidate_courses(grades_only_counsellor.position("WEAK"))[0] == "MA1"


def test_a_term_in_progress_is_neither_failed_nor_advised_on(counsellor):
    tables = factories.build_export_tables()
    current_enrolments = pd.DataFrame({"student": ["STRONG"], "term": "2022-1", "course": "MA2", "grade": np.nan})
    updated_counsellor = build_counsellor_from_frames(
        counsellor, **tables | {"academic": pd.concat([tables["academic"], current_enrolments])}
    )
    assert updated_counsellor.advise(updated_counsellor.position("STRONG"), []).term == "2022-2"
    assert "MA2" not in updated_counsellor.list_candidate_courses(updated_counsellor.position("STRONG"))
    assert get_message_codes(get_course_advice(updated_counsellor, "STRONG", "MA3").warnings) == [
        "prerequisites_in_progress"
    ]


def test_a_stored_transcript_gives_the_same_advice(counsellor):
    restored_counsellor = Counsellor(Transcript.from_bytes(counsellor.transcript.to_bytes()), counsellor.model)
    assert get_course_advice(restored_counsellor, "WEAK", "MA2") == get_course_advice(counsellor, "WEAK", "MA2")


def test_terms_below_the_minimum_group_size_are_excluded_from_term_and_total_performance(counsellor):
    terms = factories.simulate_grades().query("course == 'MA3'").groupby("term")["grade"]
    large_term_sizes = terms.size()[terms.size() >= 15]
    performance_table = CoursePerformanceTable(counsellor.transcript, min_group_size=15)
    assert len(large_term_sizes) < terms.ngroups
    assert {
        term: performance.difficulty for term, performance in performance_table.compute_term_performance("MA3").items()
    } == pytest.approx(terms.mean()[large_term_sizes.index].to_dict())
    assert performance_table.performance_by_course["MA3"].attempt_count == large_term_sizes.sum()


def test_the_expected_grade_is_a_pass_exactly_where_passing_is_likelier(counsellor):
    progress_records = [counsellor.position(student) for student in counsellor.transcript.student_ids[::4]]
    courses = [
        course
        for student_progress in progress_records
        for course in counsellor.advise(
            student_progress, [], counsellor.list_candidate_courses(student_progress)
        ).alternative_courses
    ]
    estimated_courses = [course for course in courses if course.outlook != Outlook.INSUFFICIENT_DATA]
    assert {(course.chance >= 0.5, course.expected_grade >= 6) for course in estimated_courses} == {
        (True, True),
        (False, False),
    }
