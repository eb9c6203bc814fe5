"""Figures that do not depend on timing. Each must meet its target and equal its value in docs/figures.md."""

import json
import shutil

import numpy as np
import pytest
from sklearn.model_selection import cross_val_score

from engine import C45, AttributeSearch, ReadableTree, read_table
from engine.studies.settings import SearchSettings, Settings
from engine.study import run_study
from tests.benchmarks.held_out_scores import PEER_SCORES, compute_gap_closed, score_held_out
from tests.benchmarks.inputs import (
    TABLES_DIRECTORY,
    build_backtest_arguments,
    read_benchmark_table,
    read_features_and_labels,
)
from tests.benchmarks.measuring import run_retention
from tests.benchmarks.weka_folds import fit_weka_learners, load_weka_driver
from tests.shared_data import SHARED_DIRECTORY, needs_shared

pytestmark = [pytest.mark.accuracy, needs_shared]
# Without ../shared the skip reason must be that of `needs_shared`, the only one that CI accepts.
needs_java = pytest.mark.skipif(SHARED_DIRECTORY.is_dir() and not shutil.which("java"), reason="Java is not installed")


@needs_java
def test_c45_predicts_what_j48_predicts(figures, tmp_path):
    write_arffs, arff_pairs, c45_results = load_weka_driver()["write_arffs"], [], {}
    for path in sorted([*TABLES_DIRECTORY.glob("*.tsv"), *(SHARED_DIRECTORY / "data" / "uci").glob("*.tsv")]):
        (X, y), (header, *lines) = read_features_and_labels(path), path.read_text("utf-8").splitlines()
        is_test = np.random.default_rng(0).permutation(len(y)) % 4 == 0
        (directory := tmp_path / path.stem).mkdir()
        for part, rows in (("train", ~is_test), ("test", is_test)):
            (directory / part).write_text("\n".join([header, *(lines[row] for row in np.flatnonzero(rows))]), "utf-8")
        arff_pair, _, classes = write_arffs([directory / "train", directory / "test"], set(), directory)
        arff_pairs.append(arff_pair)
        model = C45().fit(X[~is_test], y[~is_test])
        c45_results[path.stem] = [classes.index(label) for label in model.predict(X[is_test])], model.n_leaves_

    agreement, has_equal_leaf_count = {}, {}
    j48_results = fit_weka_learners(["weka.classifiers.trees.J48"], arff_pairs)
    for (name, (predictions, leaf_count)), j48_result in zip(c45_results.items(), j48_results, strict=True):
        agreement[name] = np.mean(np.equal(predictions, j48_result["predictions"]))
        has_equal_leaf_count[name] = leaf_count == j48_result["leaf_count"]

    input_name, worst_table = f"{len(agreement)} tables", min(agreement, key=agreement.get)
    mismatched_tables = ", ".join(name for name, is_equal in has_equal_leaf_count.items() if not is_equal)
    figures.record_value(
        "C45 agrees with J48, at worst",
        "Python",
        input_name,
        100 * agreement[worst_table],
        "%",
        minimum=99,
        remark=worst_table,
    )
    equal_percentage = 100 * np.mean(list(has_equal_leaf_count.values()))
    figures.record_value(
        "C45 has J48's number of leaves",
        "Python",
        input_name,
        equal_percentage,
        "%",
        minimum=90,
        remark=mismatched_tables,
    )


def test_c45_has_the_reference_leaf_counts_on_the_dropout_table(figures):
    X, y = read_benchmark_table("dropout")
    for subtree_raising, expected in {True: 913, False: 1007}.items():
        leaf_count = C45(subtree_raising=subtree_raising).fit(X, y).n_leaves_
        figures.record_count(
            f"C45 leaves, subtree_raising={subtree_raising}", "Python", "dropout", leaf_count, expected
        )


def test_the_readable_tree_closes_most_of_the_gap_to_boosting(figures):
    accuracy, auc = np.mean(
        [score_held_out(ReadableTree(), *read_benchmark_table(name), seed=1) for name in PEER_SCORES], axis=0
    )
    j48_accuracy, j48_auc, boosting_auc = np.mean(list(PEER_SCORES.values()), axis=0)
    gap_closed, accuracy_difference = compute_gap_closed(auc, j48_auc, boosting_auc), 100 * (accuracy - j48_accuracy)

    figures.record_value(
        "ReadableTree: AUC gap from J48 to boosting closed", "Python", "4 tables", gap_closed, "%", minimum=75
    )
    figures.record_value(
        "ReadableTree: accuracy over J48's", "Python", "4 tables", accuracy_difference, "points", minimum=-0.5
    )


def test_a_nested_search_on_noise_scores_at_chance(figures):
    X, _ = read_benchmark_table("dropout")
    y = np.random.default_rng(0).permutation(len(X)) % 2
    accuracy = 100 * cross_val_score(AttributeSearch(C45(), "forward", scoring="accuracy"), X, y).mean()

    figures.record_value("Nested search on noise: accuracy", "Python", "dropout", accuracy, "%", minimum=48, maximum=52)


@pytest.mark.parametrize("learner", ["readable", "c45"])
def test_a_searched_study_of_noise_reports_chance(figures, learner):
    table = read_table(TABLES_DIRECTORY / "school-mat.tsv").iloc[:394, :-1]
    results = [
        run_study(
            table.assign(coin=np.random.default_rng(seed).permutation(["heads", "tails"] * 197)),
            Settings("coin", learner, search=SearchSettings("forward", scoring="accuracy")),
        ).result
        for seed in range(5)
    ]
    remark = f"the search's own score: {np.mean([result.search.selection_score for result in results]):.3f}"
    reported_accuracy = np.mean([result.scores.accuracy for result in results])
    feature, input_name = f"Reported accuracy of a search over noise, {learner}", "school-mat, 5 coin-toss outcomes"
    figures.record_value(feature, "Python", input_name, reported_accuracy, minimum=0.46, maximum=0.54, remark=remark)


@pytest.mark.parametrize(
    ("method", "min_auc", "remark"),
    [("forest", 0.88, ""), ("c45", 0.796, "J48: 0.796"), ("bagging", 0.838, "bagged J48: 0.838")],
)
def test_advice_auc_in_the_last_term_of_real_grades(figures, method, min_auc, remark):
    _, _, output = run_retention(*build_backtest_arguments(method))
    scores = json.loads(output)

    assert scores["rows"] == 1782
    figures.record_value(f"Advice AUC, {method}", "command", "courses", scores["auc"], minimum=min_auc, remark=remark)
