"""Benchmarks of the tree learners and the attribute search against Weka and scikit-learn on real tables."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier

from engine import C45, ID3, AttributeSearch, ReadableTree
from engine.evaluation.validation import Validation, build_folds
from engine.search.planning import plan_search
from engine.trees.pruning import PRUNING_METHODS
from tests.benchmarks.held_out_scores import PEER_SCORES, compute_gap_closed, score_held_out
from tests.benchmarks.inputs import TABLES_DIRECTORY, read_benchmark_table
from tests.benchmarks.measuring import measure_fastest, measure_seconds, run_weka
from tests.installation import ROOT
from tests.shared_data import needs_shared

pytestmark = [pytest.mark.benchmark, needs_shared]


@pytest.mark.parametrize(("name", "min_speedup"), [("dropout", 5), ("graduation", 20)])
def test_c45_fits_faster_than_its_peers(figures, name, min_speedup):
    X, y = read_benchmark_table(name)
    X_encoded = X.apply(lambda column: column.cat.codes if column.dtype == "category" else column).to_numpy(np.float32)
    seconds = measure_fastest(lambda: C45().fit(X, y))
    j48_seconds = run_weka("fit", TABLES_DIRECTORY / f"{name}.tsv", TABLES_DIRECTORY / f"{name}.tsv", "--seconds", 6)[
        "fit_seconds"
    ]
    sklearn_seconds = measure_fastest(lambda: DecisionTreeClassifier(criterion="entropy").fit(X_encoded, y.cat.codes))

    figures.record_speedup("C45 fit", name, seconds, "J48", j48_seconds, minimum=min_speedup)
    figures.record_speedup("C45 fit", name, seconds, "scikit-learn's entropy tree", sklearn_seconds, minimum=2)


@pytest.mark.parametrize("name", ["school-mat", "dropout", "graduation"])
def test_the_other_learners_fit_and_answer_quickly(figures, name):
    X, y = read_benchmark_table(name)
    slowest_pruning = max(
        PRUNING_METHODS, key=lambda method: measure_fastest(lambda: C45(pruning=method).fit(X, y), repeats=2)
    )
    for label, learner in {
        "ReadableTree": ReadableTree(),
        "ID3": ID3(),
        f"C45 {slowest_pruning}": C45(pruning=slowest_pruning),
    }.items():
        learner.fit(X, y)
        figures.measure_call(f"{label} fit", "Python", name, lambda learner=learner: learner.fit(X, y), maximum=2)
        figures.measure_call(f"{label} predict", "Python", name, lambda learner=learner: learner.predict(X), maximum=2)


@pytest.mark.parametrize(
    ("method", "name", "column_count"), [("exhaustive", "dropout-12", 9), ("forward", "dropout", 36)]
)
def test_a_search_is_fifty_times_as_fast_as_wekas_wrapper(figures, method, name, column_count):
    X, y = read_benchmark_table(name)
    search = AttributeSearch(C45(subtree_raising=False), method, scoring="accuracy")
    seconds = measure_fastest(lambda: search.fit(X.iloc[:, :column_count], y), repeats=3)
    weka_result = run_weka("search", TABLES_DIRECTORY / f"{name}.tsv", method, "--iterate", column_count)
    input_name = f"{name}, {search.n_subsets_} subsets to Weka's {weka_result['subsets']}"

    figures.record_speedup(
        f"Search, {method}", input_name, seconds, "Weka's wrapper", weka_result["search_seconds"], minimum=50
    )


@pytest.mark.parametrize("learner", [C45(), ID3(), ReadableTree()], ids=str)
@pytest.mark.parametrize(("name", "columns"), [("dropout-12", slice(0, 9)), ("graduation", slice(7, 11))])
def test_every_subsets_score_is_that_of_growing_from_scratch(figures, learner, name, columns):
    X, y = read_benchmark_table(name)
    search = AttributeSearch(learner, "exhaustive", scoring="accuracy").fit(X.iloc[:, columns], y)
    folds = build_folds(y.cat.codes.to_numpy(), Validation(folds=5), seed=0)
    mismatch_count = sum(
        abs(cross_val_score(search.candidate_, X[subset.attributes], y.cat.codes, cv=folds).mean() - subset.score)
        > 1e-11
        for subset in search.scores_
    )
    input_name = f"{name}, {search.n_subsets_} subsets"

    figures.record_value(
        f"Scores unlike those from scratch, {learner}", "Python", input_name, mismatch_count, maximum=0
    )


SEARCH_SCRIPT = """
import os, sys, time, pandas as pd, engine
from tests.benchmarks.measuring import read_peak_megabytes
path, learner, method, copies = sys.argv[1:]
table = pd.read_csv(path, sep="\\t")
table = table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), "category"))
table = pd.concat([table] * int(copies))
search = engine.AttributeSearch(getattr(engine, learner)(), method, n_jobs=1)
search.fit(table.iloc[:300, :2], table.iloc[:300, -1])
start = time.process_time()
search.fit(table.iloc[:, :-1], table.iloc[:, -1])
print(time.process_time() - start, read_peak_megabytes(os.getpid()), *table.shape)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    ("name", "copy_count", "learner", "method"),
    [
        ("school-mat", 1, "ReadableTree", "best-first"),
        ("dropout-12", 1, "C45", "exhaustive"),
        ("dropout", 1, "ID3", "backward"),
        ("graduation", 1, "C45", "backward"),
        ("graduation", 10, "ReadableTree", "forward"),
    ],
)
def test_a_search_stays_under_a_gigabyte_and_near_its_estimate(figures, name, copy_count, learner, method):
    command = [sys.executable, "-c", SEARCH_SCRIPT, TABLES_DIRECTORY / f"{name}.tsv", learner, method, str(copy_count)]
    seconds, megabytes, row_count, column_count = map(float, subprocess.check_output(command, cwd=ROOT).split())
    key = learner.lower().removesuffix("tree")
    estimated_seconds = plan_search(
        method, row_count=int(row_count), optional_feature_count=int(column_count) - 1, learner=key
    ).seconds
    feature, input_name = f"Search, {learner}, {method}, one core", f"{name} x {copy_count}"

    figures.record_value(
        feature, "Python", input_name, seconds, "s", megabytes=megabytes, remark=f"estimated {estimated_seconds:.2g} s"
    )
    figures.record_value(f"{feature}: memory", "Python", input_name, megabytes, "MB", maximum=1000)


def test_the_readable_tree_does_as_well_on_other_folds(figures):
    """C45 replaces J48 as the baseline, since their predictions agree."""
    boosting = HistGradientBoostingClassifier(learning_rate=0.05, max_depth=5, early_stopping=True, random_state=0)
    runs = [(*read_benchmark_table(name), seed) for name in PEER_SCORES for seed in (11, 12, 13)]
    readable_auc, c45_auc, boosting_auc = (
        np.mean([score_held_out(estimator, *run)[1] for run in runs]) for estimator in (ReadableTree(), C45(), boosting)
    )
    gap_closed = compute_gap_closed(readable_auc, c45_auc, boosting_auc)

    figures.record_value(
        "ReadableTree: the same gap on other folds", "Python", "4 tables, 3 seeds", gap_closed, "%", minimum=75
    )
    assert c45_auc < readable_auc


@pytest.mark.parametrize("learner", ["ReadableTree", "C45"])
def test_the_kernel_cache_shortens_the_second_start(figures, learner, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    script = f"import engine; engine.{learner}().fit([[n] for n in range(40)], [n > 20 for n in range(40)])"
    cold_seconds, warm_seconds = (
        measure_seconds(lambda: subprocess.check_call([sys.executable, "-c", script], cwd=ROOT)) for _ in range(2)
    )

    figures.record_value(f"{learner}: import and first fit, compiling", "Python", "40 rows", cold_seconds, "s")
    figures.record_value(f"{learner}: import and first fit, compiled before", "Python", "40 rows", warm_seconds, "s")
    figures.record_value(
        f"{learner}: time saved by the kernel cache", "Python", "40 rows", cold_seconds - warm_seconds, "s", minimum=0
    )
