from dataclasses import replace

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from engine import compare_methods
from engine.comparison.problem import build_study_problem
from engine.comparison.result import REFERENCE_METHOD_KEY, WINDOWS_PART_KEY, ComparisonOptions
from engine.comparison.runner import ComparisonPart, assemble_comparison, list_comparison_parts, run_comparison_part
from engine.core.serialization import from_json, to_json
from engine.evaluation.validation import Validation
from engine.learners.registry import COMPARISON_LEARNERS, LearnerSpec
from engine.messages import InputError
from engine.studies.design import build_study_design
from engine.studies.settings import SearchSettings, Settings
from engine.study import execute_study_design
from tests.studies.factories import simulate_students


def build_design(table=None, **settings):
    settings = {"learner": "c45", "validation": Validation(folds=2), **settings}
    return build_study_design(simulate_students() if table is None else table, Settings("outcome", **settings))


def run_comparison_parts(problem, **options):
    options = ComparisonOptions(**options)
    return assemble_comparison(
        problem,
        options,
        [run_comparison_part(problem, key, options) for key in list_comparison_parts(problem, options)],
    )


@pytest.mark.parametrize("key", COMPARISON_LEARNERS)
def test_every_method_runs_with_weights_and_round_trips_through_json(key):
    part = run_comparison_part(
        build_study_problem(build_design()), key, ComparisonOptions(miss_cost=2, balanced=True), thread_count=1
    )
    assert part.trial.auc.value > 0.6
    assert part.trial.size.value >= 1
    assert (part.network is not None) == (COMPARISON_LEARNERS[key].size_unit == "arcs")
    assert from_json(ComparisonPart, to_json(part)) == part


@pytest.mark.parametrize("settings", [{}, {"search": SearchSettings("forward")}, {"validation": Validation("split")}])
def test_the_reference_method_reproduces_the_study_scores(settings):
    study = execute_study_design(study_design := build_design(**settings))
    reference_trial = run_comparison_part(
        build_study_problem(study_design, [model.attributes for model in study.fold_models]),
        REFERENCE_METHOD_KEY,
        ComparisonOptions(),
    ).trial
    assert (reference_trial.auc.value, reference_trial.auc.interval) == (
        study.result.scores.weighted_auc,
        study.result.scores.auc_interval,
    )
    assert reference_trial.accuracy.value == study.result.scores.accuracy


def test_the_same_learner_ties_and_a_stump_is_significantly_worse():
    result = run_comparison_parts(
        build_study_problem(build_design(simulate_students(900))), methods=["stump", "c45-error-based", "logistic"]
    )
    entries = {entry.trial.key: entry for entry in result.entries}
    assert list(entries) == ["logistic", REFERENCE_METHOD_KEY, "c45-error-based", "stump"]
    assert entries[REFERENCE_METHOD_KEY].trial.block_aucs == entries["c45-error-based"].trial.block_aucs
    assert entries["stump"].auc_gap.is_significant
    assert result.auc_anova.is_significant


def test_no_method_beats_chance_on_a_shuffled_outcome():
    table = simulate_students(300).drop(columns="cohort")
    table["outcome"] = table["outcome"].sample(frac=1, random_state=0).to_numpy()
    result = compare_methods(table, "outcome", methods=["neighbours", "id3", "bag-e"], balanced=True)
    assert set(result.auc_by_method) == {REFERENCE_METHOD_KEY, "neighbours", "id3"}
    assert all(entry.trial.auc.interval.low < 0.5 for entry in result.entries)


def test_a_failing_method_does_not_stop_the_others(monkeypatch):
    monkeypatch.setitem(COMPARISON_LEARNERS, "stump", LearnerSpec(DecisionTreeClassifier))
    result = run_comparison_parts(build_study_problem(build_design()), methods=["stump", "tan"])
    assert set(result.auc_by_method) == {REFERENCE_METHOD_KEY, "tan"}
    assert [(failure.key, failure.reason.code) for failure in result.failures] == [
        ("stump", "comparisons.method_crashed")
    ]


def test_a_slow_method_is_fitted_on_a_sample_and_flagged(monkeypatch):
    monkeypatch.setitem(COMPARISON_LEARNERS, "neighbours", replace(COMPARISON_LEARNERS["neighbours"], max_row_count=50))
    trial = run_comparison_part(build_study_problem(build_design()), "neighbours", ComparisonOptions()).trial
    assert (trial.is_sampled, trial.size.value) == (True, 50)


def test_an_unknown_method_is_refused():
    with pytest.raises(InputError, match="unknown_methods"):
        run_comparison_parts(build_study_problem(build_design()), methods=["magic"])


def test_a_single_split_is_partitioned_into_blocks_grouped_by_student():
    table = simulate_students().assign(student=lambda frame: frame.index // 2)
    problem = build_study_problem(build_design(table, student="student", validation=Validation("split")))
    blocks, test_student_codes = problem.assign_blocks(problem.folds), problem.student_codes[problem.folds[0].test]
    assert blocks.max() == 9
    assert len(set(zip(test_student_codes, blocks, strict=True))) == len(set(test_student_codes))


@pytest.mark.parametrize("has_drift", [False, True])
def test_dropping_the_oldest_cohort_helps_only_under_concept_drift(has_drift):
    table = simulate_students(3000)
    if has_drift:
        table["grade"] = np.where(table["cohort"] == "2015-1", 14 - table["grade"], table["grade"])
    windows = run_comparison_part(
        build_study_problem(build_design(table, learner="readable")), WINDOWS_PART_KEY, ComparisonOptions()
    ).window_comparison
    assert ([window.first_period for window in windows.windows], windows.first_test_period) == (
        ["2015-1", "2016-1"],
        "2017-1",
    )
    assert windows.best_improving_window == (windows.windows[1] if has_drift else None)
