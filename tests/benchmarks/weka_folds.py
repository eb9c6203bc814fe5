"""Held-out accuracy of the engine's and Weka's learners on identical folds of the UCI data sets."""

import json
import re
import runpy
import subprocess
import warnings
from pathlib import Path

import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold

from tests.shared_data import SHARED_DIRECTORY


def iter_uci_folds(n_folds=5, seed=1):
    """Yield (name, training table, test table) for each fold of each data set. The class is the last column."""
    for path in sorted((SHARED_DIRECTORY / "data" / "uci").glob("*.tsv")):
        table = pd.read_csv(path, sep="\t", keep_default_na=False, na_values=[""])
        with warnings.catch_warnings(action="ignore"):  # Some classes have fewer than n_folds rows.
            folds = list(StratifiedKFold(n_folds, shuffle=True, random_state=seed).split(table, table.iloc[:, -1]))
        yield from ((path.stem, table.iloc[train], table.iloc[test]) for train, test in folds)


def compute_accuracies(learner, folds):
    def count_correct(train, test):
        estimator = clone(learner).fit(train.iloc[:, :-1], train.iloc[:, -1])
        return (estimator.predict(test.iloc[:, :-1]) == test.iloc[:, -1]).sum()

    return _compute_accuracy_by_dataset(folds, [count_correct(train, test) for _, train, test in folds])


def compute_weka_accuracies(learners, folds, directory):
    """Return the accuracy per data set for each of `learners`."""
    weka_driver = load_weka_driver()
    arff_pairs = [
        _write_arff_files(weka_driver, directory / str(fold_index), train, test)
        for fold_index, (_, train, test) in enumerate(folds)
    ]
    results = iter(fit_weka_learners(learners, arff_pairs))
    return {
        learner: _compute_accuracy_by_dataset(folds, [next(results)["correct_count"] for _ in folds])
        for learner in learners
    }


def load_weka_driver():
    """Return the namespace of ../shared/peers/weka.py."""
    return runpy.run_path(str(SHARED_DIRECTORY / "peers" / "weka.py"))


def fit_weka_learners(learners, arff_pairs):
    """Fit each of `learners` on each (train, test) pair of ARFF paths, and return the results in that order.

    A result has `correct_count`, `predictions` (class indices) and `leaf_count` (J48 only). All fits share one JVM,
    since starting one takes seconds.
    """
    lines = "\n".join("\t".join([*pair, *learner.split()]) for learner in learners for pair in arff_pairs)
    java = ["java", "--add-opens=java.base/java.lang=ALL-UNNAMED", "-cp", load_weka_driver()["classpath"]()]
    source = Path(__file__).with_name("WekaFolds.java")
    output = subprocess.run([*java, source], input=lines, stdout=subprocess.PIPE, text=True, check=True).stdout
    return [json.loads(result) for result in re.findall(r"^result (.*)", output, re.MULTILINE)]


def _write_arff_files(weka_driver, directory, *tables):
    directory.mkdir()
    paths = [directory / "train.tsv", directory / "test.tsv"]
    for path, table in zip(paths, tables, strict=True):
        table.to_csv(path, sep="\t", index=False)
    return weka_driver["write_arffs"](paths, set(), directory)[0]


def _compute_accuracy_by_dataset(folds, correct_counts):
    counts = pd.DataFrame({"correct": correct_counts, "rows": [len(test) for _, _, test in folds]})
    totals = counts.groupby([name for name, _, _ in folds]).sum()
    return 100 * totals["correct"] / totals["rows"]
