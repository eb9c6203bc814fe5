"""Test that held-out rows influence no fitted step, search or tree, and that results do not depend on threads."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from engine.evaluation.validation import Validation
from engine.studies.design import build_study_design
from engine.studies.fitting import PartFitter
from engine.studies.results import predict_class_probabilities
from engine.studies.settings import SearchSettings, Settings
from engine.study import run_study
from engine.tables.steps import Bin, Fill, GroupRare
from tests.studies.factories import build_fast_settings, simulate_students

STEPS = [Fill("grade", typical=True), Bin("noise"), GroupRare("school", "other", min_row_count=52)]


@pytest.mark.parametrize("learner", ["readable", "c45", "id3"])
def test_held_out_rows_do_not_affect_the_steps_search_or_tree(learner):
    table = simulate_students().assign(grade=lambda frame: frame["grade"].mask(frame.index % 7 == 0))
    design = build_study_design(table, build_fast_settings(learner=learner, search=SearchSettings("forward")), STEPS)
    test_indices = design.folds[0].test
    modified_table, y_true = design.table.copy(), design.y_true.copy()
    modified_table.loc[test_indices, ["grade", "noise", "failed"]] += 0.37
    modified_table.loc[test_indices, "school"] = "public"
    y_true[test_indices] = 1 - y_true[test_indices]
    modified_design = replace(design, table=modified_table, y_true=y_true)
    assert PartFitter(modified_design).fit(1) == PartFitter(design).fit(1)
    assert PartFitter(modified_design).fit(0) != PartFitter(design).fit(0)


@pytest.mark.parametrize("learner", ["readable", "c45", "id3"])
def test_shared_encoding_does_not_leak_held_out_values_into_thresholds(learner):
    design = build_study_design(simulate_students(), build_fast_settings(learner=learner))
    modified_table = design.table.copy()
    modified_table.loc[design.folds[0].test, ["grade", "noise", "failed"]] += 0.013
    modified_design = replace(design, table=modified_table)
    assert PartFitter(modified_design).fit(1) == PartFitter(design).fit(1)


def test_a_search_over_noise_reports_chance_although_its_selection_score_is_higher():
    reported_scores, selection_scores = [], []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.integers(0, 3, (120, 12))).add_prefix("x").astype("category")
        table["outcome"] = rng.permutation(["a", "b"] * 60)
        search = SearchSettings("forward", scoring="accuracy")
        result = run_study(table, build_fast_settings(learner="c45", search=search, seed=seed), thread_count=1).result
        reported_scores.append(result.scores.accuracy)
        selection_scores.append(result.search.selection_score)
    # The tolerance is three standard errors of the mean of 720 Bernoulli(0.5) trials.
    assert np.mean(reported_scores) == pytest.approx(0.5, abs=0.056)
    assert np.mean(selection_scores) > 0.58


def test_the_same_seed_gives_the_same_study_on_any_number_of_threads():
    serial_study, parallel_study, reseeded_study = (
        run_study(
            simulate_students(),
            build_fast_settings(search=SearchSettings(), seed=seed),
            STEPS,
            thread_count=thread_count,
        )
        for seed, thread_count in [(1, 1), (1, 3), (2, 1)]
    )
    assert (serial_study.result, serial_study.fold_models) == (parallel_study.result, parallel_study.fold_models)
    assert serial_study.result.scores != reseeded_study.result.scores


def test_a_search_keeps_required_features_and_reports_the_all_feature_scores():
    baseline_result = run_study(simulate_students(), build_fast_settings(left_out=["sex"]), thread_count=1).result
    result = run_study(
        simulate_students(),
        build_fast_settings(left_out=["sex"], search=SearchSettings(keep=["noise"])),
        thread_count=1,
    ).result
    fold_counts = {
        selection_count.attribute: selection_count.fold_count for selection_count in result.search.selection_counts
    }
    assert (fold_counts["noise"], fold_counts["grade"], "sex" in fold_counts) == (3, 3, False)
    assert (result.search.all_attributes_scores, result.search.all_attributes_leaf_count) == (
        baseline_result.scores,
        baseline_result.leaf_count,
    )


@pytest.mark.parametrize(
    ("method", "prediction_count"), [("cross-validation", 240), ("split", 60), ("repeated", 120), ("cohorts", None)]
)
def test_each_held_out_prediction_comes_from_its_fold_model(method, prediction_count):
    validation = Validation(method, folds=3, test_share=0.25, repeats=2)
    fitted_study = run_study(
        simulate_students(), Settings("outcome", "c45", validation=validation), STEPS, thread_count=1
    )
    held_out = fitted_study.held_out
    assert len(held_out.rows) == (prediction_count or (simulate_students()["cohort"] == "2017-1").sum())
    for fold_index, model in enumerate(fitted_study.fold_models):
        is_in_fold = held_out.folds == fold_index
        expected = predict_class_probabilities(model, fitted_study.table.iloc[held_out.rows[is_in_fold]])
        np.testing.assert_array_equal(held_out.probabilities[is_in_fold], expected)
        assert model.tree.counts[0].sum() == 240 - is_in_fold.sum()


def test_a_singleton_class_keeps_its_index_in_every_fold():
    table = simulate_students().assign(outcome=lambda frame: ["died", *frame["outcome"].iloc[1:]])
    result = run_study(table, build_fast_settings(), thread_count=1).result
    assert result.scores.per_class[result.classes.index("died")].tp_rate == 0
    assert result.scores.accuracy > result.scores.baseline


def test_a_callback_that_raises_stops_the_study():
    def raise_interrupt(fraction_complete, log_message):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_study(simulate_students(), build_fast_settings(), progress=raise_interrupt)
