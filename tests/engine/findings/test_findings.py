from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from engine.core.serialization import from_json, to_json
from engine.evaluation.validation import HeldOutPredictions, Validation
from engine.findings.binning import bin_column
from engine.findings.correlated_features import find_correlated_features
from engine.findings.error_rates import ErrorRateCalculator
from engine.findings.findings import Findings
from engine.findings.gathering import gather_findings
from engine.findings.reliability import (
    HeldOutRisks,
    compute_calibration_points,
    compute_gains_curve,
    determine_verdict,
    is_calibrated,
    list_cautions,
)
from engine.studies.settings import Settings
from engine.study import run_study
from engine.trees.conditions import conditions
from tests.studies.factories import simulate_students


def run_five_fold_study(frame, **settings):
    return run_study(frame, Settings("outcome", **{"validation": Validation(folds=5), **settings}), thread_count=1)


def build_held_out_predictions(risk, is_positive):
    row_indices = np.arange(len(risk))
    return HeldOutPredictions(
        row_indices, row_indices * 0, np.where(is_positive, 0, 1), np.column_stack([risk, 1 - risk])
    )


def evaluate_condition(frame, condition):
    column = frame[condition.attribute]
    if condition.categories is not None:
        return column.isin(condition.categories) | (column.isna() & condition.blank)
    low, high = (-np.inf if condition.above is None else condition.above), condition.up_to
    is_in_range = (column > low) & (column <= (np.inf if high is None else high)) & condition.known
    return is_in_range | (column.isna() & condition.blank)


@pytest.fixture(scope="module")
def fitted_study():
    frame = simulate_students(1500)
    return run_five_fold_study(frame.assign(grade_in_100=10 * frame["grade"]), left_out=["sex"])


@pytest.fixture(scope="module")
def findings(fitted_study):
    return gather_findings(fitted_study)


def test_informative_factors_are_significant_in_every_fold_and_noise_is_not(findings):
    significant_factors = {factor.attribute: factor for factor in findings.factors if factor.is_significant}
    assert list(significant_factors) == ["grade", "failed"]
    assert [factor.improved_fold_count for factor in significant_factors.values()] == [5, 5]


def test_a_rescaled_copy_is_reported_as_correlated(findings):
    correlated_features = {
        factor.attribute: [correlated_feature.attribute for correlated_feature in factor.twins]
        for factor in findings.factors
        if factor.twins
    }
    assert correlated_features == {"grade": ["grade_in_100"]}


def test_nested_categories_are_correlated_but_high_cardinality_alone_is_not():
    rng = np.random.default_rng(0)
    canton = rng.integers(0, 12, 300)
    table = pd.DataFrame({"province": canton // 3, "canton": canton, "street": rng.integers(0, 190, 300)})
    correlated_features = find_correlated_features(table.astype(str), ["province"], ["canton", "street"])
    assert [correlated_feature.attribute for correlated_feature in correlated_features["province"]] == ["canton"]


def test_errors_are_given_for_a_column_left_out_of_the_tree_and_never_by_student(findings):
    names = [grouping.column for grouping in findings.errors_by_column]
    assert names[:2] == ["sex", "school"]
    assert not {"student", "outcome"} & set(names)


def test_overall_errors_agree_with_the_study_scores(fitted_study, findings):
    scores, errors = fitted_study.result.scores, findings.overall_errors
    assert errors.wrong.value == pytest.approx(1 - scores.accuracy)
    assert errors.missed.value == pytest.approx(1 - scores.per_class[0].tp_rate)
    assert errors.false_alarms.value == pytest.approx(scores.per_class[0].fp_rate)


def test_findings_are_deterministic_and_round_trip_through_json(fitted_study, findings):
    assert from_json(Findings, to_json(gather_findings(fitted_study))) == findings


@pytest.mark.parametrize("learner", ["readable", "c45", "id3"])
def test_a_headline_counts_exactly_the_students_who_meet_its_conditions(learner):
    frame = simulate_students(800)
    frame.loc[::7, "grade"] = np.nan
    fitted_study = run_five_fold_study(frame, learner=learner)
    groups = gather_findings(fitted_study).groups
    assert groups[0].positive_rate.value > (frame["outcome"] == "leaves").mean() > groups[-1].positive_rate.value
    for group in groups:
        path = conditions(fitted_study.result.model.tree, group.node)
        matching_rows = frame[np.logical_and.reduce([evaluate_condition(frame, condition) for condition in path])]
        assert group.class_counts == [(matching_rows["outcome"] == name).sum() for name in fitted_study.result.classes]


@pytest.mark.parametrize("learner", ["readable", "c45"])
def test_an_outcome_that_is_noise_gets_no_group_no_factor_and_the_chance_verdict(learner):
    frame = simulate_students(600)
    fitted_study = run_five_fold_study(frame.assign(outcome=simulate_students(600, seed=9)["outcome"]), learner=learner)
    findings = gather_findings(fitted_study)
    assert determine_verdict(fitted_study.result.scores) == "chance"
    assert not findings.groups
    assert not any(factor.is_significant for factor in findings.factors)


def test_a_rare_outcome_gets_the_ranks_only_verdict_and_flags_students_by_risk():
    frame = simulate_students(3000)
    is_leaver = np.random.default_rng(3).random(3000) < np.where(frame["grade"] < 6, 0.2, 0.01)
    fitted_study = run_five_fold_study(frame.assign(outcome=np.where(is_leaver, "leaves", "continues")))
    findings = gather_findings(fitted_study)
    assert determine_verdict(fitted_study.result.scores) == "ranks_only"
    assert findings.flagged_percent == round(100 * is_leaver.mean())
    assert findings.overall_errors.missed.value < 0.9
    assert findings.groups[0].positive_rate.value > 0.15


def test_a_small_study_gets_the_few_students_caution(fitted_study):
    assert list_cautions(fitted_study.result) == []
    assert list_cautions(run_five_fold_study(simulate_students(50)).result) == ["few_students"]


COLUMN_STRATEGY = st.one_of(
    st.lists(st.one_of(st.none(), st.integers(0, 30).map(float)), min_size=10, max_size=150).map(
        lambda values: pd.Series(values, dtype=float)
    ),
    st.lists(st.sampled_from([*"aaaabbcdef", None]), min_size=10, max_size=150).map(
        lambda values: pd.Series(values, dtype="category")
    ),
)


@given(COLUMN_STRATEGY)
def test_every_value_is_in_a_matching_bin_of_at_least_ten(column):
    bins, codes = bin_column(column)
    assert np.bincount(codes, minlength=len(bins)).min() >= 10
    for value, code in zip(column, codes, strict=True):
        value_bin = bins[code]
        if pd.isna(value):
            assert value_bin.includes_missing or value_bin.includes_rare
        elif isinstance(value, str) or not value_bin.has_values:
            assert value_bin.category == value or value_bin.includes_rare
        else:
            assert (value_bin.low is None or value_bin.low <= value) and (
                value_bin.high is None or value <= value_bin.high
            )


@pytest.mark.parametrize(("scale", "decimals"), [(10, 2), (0.001, 6)])
def test_bin_edges_use_the_minimum_distinguishing_precision(scale, decimals):
    bins = bin_column(pd.Series(scale * np.random.default_rng(0).random(600))).bins
    assert len(bins) >= 6
    assert all(value_bin.high == round(value_bin.high, decimals) for value_bin in bins[:-1])


def test_the_gains_curve_counts_positives_by_risk_and_interpolates_ties():
    rng = np.random.default_rng(0)
    risk = rng.random(1000)
    is_positive = rng.random(1000) < risk
    is_positive_by_risk = is_positive[np.argsort(-risk)]
    curve = compute_gains_curve(HeldOutRisks.from_predictions(build_held_out_predictions(risk, is_positive)))
    assert [point.true_positive_count for point in curve] == [
        is_positive_by_risk[: 10 * percent].sum() for percent in range(101)
    ]
    tied_curve = compute_gains_curve(
        HeldOutRisks.from_predictions(build_held_out_predictions(np.full(200, 0.5), np.arange(200) < 40))
    )
    assert [(point.contacted_count, point.true_positive_count) for point in tied_curve[:3]] == [
        (0, 0),
        (10, 2),
        (20, 4),
    ]


def test_calibration_detects_overconfident_risks():
    rng = np.random.default_rng(0)
    risk = rng.random(400)
    is_positive = rng.random(400) < risk
    assert is_calibrated(
        compute_calibration_points(HeldOutRisks.from_predictions(build_held_out_predictions(risk, is_positive)))
    )
    assert not is_calibrated(
        compute_calibration_points(HeldOutRisks.from_predictions(build_held_out_predictions(risk.round(), is_positive)))
    )


def compute_group_error_rates(column, predictions):
    return (
        ErrorRateCalculator(predictions, HeldOutRisks.from_predictions(predictions), None)
        .compute_column_rates(pd.Series(column, name="group"))
        .groups
    )


def test_an_elevated_miss_rate_is_flagged_and_small_group_rates_are_omitted():
    group = np.repeat(["a", "b", "c"], [200, 200, 24])
    is_positive = np.arange(424) % 2 == 0
    risk = np.where(is_positive & ((group != "b") | (np.arange(424) % 4 == 0)), 0.9, 0.1)
    group_a, group_b, group_c = compute_group_error_rates(group, build_held_out_predictions(risk, is_positive))
    expected = binomtest(50, 100).proportion_ci(method="wilson")
    assert (group_b.missed.interval.low, group_b.missed.interval.high) == pytest.approx(tuple(expected))
    assert (group_a.elevated_rate_names, group_b.elevated_rate_names) == ([], ["wrong", "missed"])
    assert (group_c.wrong.value, group_c.missed, group_c.false_alarms) == (0, None, None)


def test_predicting_students_several_times_neither_adds_students_nor_narrows_intervals():
    rng = np.random.default_rng(0)
    single_predictions = build_held_out_predictions(rng.random(200), rng.random(200) < 0.4)
    repeated_predictions = replace(
        single_predictions,
        **{name: np.concatenate([values, values]) for name, values in vars(single_predictions).items()},
    )
    group = np.repeat(["a", "b"], 100)
    assert compute_group_error_rates(group, repeated_predictions) == compute_group_error_rates(
        group, single_predictions
    )
    assert compute_gains_curve(HeldOutRisks.from_predictions(repeated_predictions)) == compute_gains_curve(
        HeldOutRisks.from_predictions(single_predictions)
    )
