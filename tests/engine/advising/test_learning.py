from dataclasses import replace

import numpy as np
import pytest

from engine.advising.backtest import run_last_term_backtest
from engine.advising.features import PUBLISHED_FEATURES
from engine.advising.learning import AdviceMethod, PassModel, convert_to_forest, fit_extra_trees, train
from engine.advising.table import training_table
from engine.evaluation.metrics import compute_auc
from engine.messages import InputError
from tests.engine.advising import factories


@pytest.fixture(autouse=True)
def limited_tree_count():
    with factories.limit_tree_count():
        yield


@pytest.fixture(scope="module")
def enrolment_table():
    return training_table(factories.get_trained_counsellor().transcript)


def test_the_exported_forest_predicts_as_scikit_learn_does(enrolment_table):
    estimator = fit_extra_trees(
        enrolment_table.select_rows(enrolment_table.term < enrolment_table.term[-1]),
        list(enrolment_table.features),
        seed=0,
    )
    expected = estimator.predict(enrolment_table.features.drop(columns="course"))
    assert convert_to_forest(estimator).predict_proba(enrolment_table.features)[:, 0] == pytest.approx(
        expected, abs=1e-9
    )


@pytest.mark.parametrize("method", AdviceMethod)
def test_every_method_is_calibrated_and_predicts_the_same_after_serialization(enrolment_table, method):
    model = train(enrolment_table, method)
    probabilities = PassModel.from_bytes(model.to_bytes()).predict_pass_probabilities(enrolment_table.features)
    assert probabilities.tolist() == model.predict_pass_probabilities(enrolment_table.features).tolist()
    assert compute_auc(enrolment_table.is_passed, probabilities) > 0.75
    assert probabilities.mean() == pytest.approx(enrolment_table.is_passed.mean(), abs=0.04)


def test_the_c45_method_uses_only_the_published_features(enrolment_table):
    (tree,) = train(enrolment_table, AdviceMethod.C45).forest.trees
    assert [feature.name for feature in tree.features] == PUBLISHED_FEATURES


def test_bag_e_keeps_the_trees_of_years_that_did_not_change(enrolment_table):
    previous_model = train(enrolment_table.select_rows(enrolment_table.year == 2020), AdviceMethod.BAG_E)
    trees = train(enrolment_table, AdviceMethod.BAG_E, previous_model=previous_model).forest.trees
    assert len(trees) == 2
    assert trees[0] is previous_model.forest.trees[0]


def test_a_heavier_load_never_raises_the_probability_despite_confounding(enrolment_table):
    confounded_features = enrolment_table.features.assign(load=np.where(enrolment_table.is_passed, 14.0, 6.0))
    model = train(replace(enrolment_table, features=confounded_features))
    assert (
        model.predict_pass_probabilities(confounded_features.assign(load=14.0))
        <= model.predict_pass_probabilities(confounded_features.assign(load=6.0))
    ).all()


def test_random_labels_give_about_the_base_rate(enrolment_table):
    shuffled_table = replace(
        enrolment_table,
        is_passed=np.random.default_rng(0).permutation(enrolment_table.is_passed),
        grade=enrolment_table.grade * np.nan,
    )
    probabilities = train(shuffled_table).predict_pass_probabilities(enrolment_table.features)
    assert np.abs(probabilities - enrolment_table.is_passed.mean()).mean() < 0.05


def test_grades_that_all_pass_are_refused_with_the_counts(enrolment_table):
    with pytest.raises(InputError, match=r"too_few_rows .*failed=0"):
        train(replace(enrolment_table, is_passed=np.ones(len(enrolment_table), dtype=bool)))


def test_the_back_test_scores_each_later_term_on_students_with_a_history():
    grades = factories.simulate_grades()
    returning_student_grades = grades[grades["term"] > grades.groupby("student")["term"].transform("min")]
    scores = factories.get_c45_backtest()
    expected_row_counts = returning_student_grades["term"].value_counts().drop("2020-2").to_dict()
    assert {term_scores.term: term_scores.enrolment_count for term_scores in scores.term_scores} == expected_row_counts
    assert scores.last_term_scores.baseline_accuracy == pytest.approx(
        (returning_student_grades.query("term == '2021-2'")["grade"] >= 6).mean()
    )
    assert scores.last_term_scores == run_last_term_backtest(
        factories.get_trained_counsellor().transcript, AdviceMethod.C45
    )
    assert (
        sum(calibration_bin.row_count for calibration_bin in scores.calibration_bins)
        == scores.overall_scores.enrolment_count
    )
    assert scores.overall_scores.grade_errors.both < scores.overall_scores.grade_errors.course_mean
    assert scores.rates_by_cost[0].accuracy == pytest.approx(scores.overall_scores.accuracy)
    assert scores.rates_by_cost[-1].warned_failure_rate > scores.rates_by_cost[0].warned_failure_rate


def test_the_back_test_does_not_learn_from_the_term_that_it_scores():
    grades = factories.simulate_grades()
    grades.loc[grades["term"] == "2021-2", "grade"] = 12 - grades["grade"].clip(lower=2.1)
    assert run_last_term_backtest(factories.load_transcript_from_frames(academic=grades)).auc < 0.2


def test_results_without_grades_are_enough():
    grades = factories.simulate_grades()
    statuses = grades.assign(status=np.where(grades.pop("grade") >= 6, "passed", "failed"))
    scores = run_last_term_backtest(factories.load_transcript_from_frames(academic=statuses))
    assert scores.auc > 0.75
    assert scores.grade_errors is None


@pytest.mark.parametrize(("first_term", "expected_code"), [("2021-2", "one_term"), ("2021-1", "two_terms")])
def test_too_few_terms_are_named_as_the_cause(first_term, expected_code):
    with pytest.raises(InputError, match=expected_code):
        run_last_term_backtest(
            factories.load_transcript_from_frames(academic=factories.simulate_grades().query("term >= @first_term"))
        )
