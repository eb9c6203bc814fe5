"""Real input files, shared by the benchmarks and the accuracy tests."""

import pandas as pd

from tests.shared_data import SHARED_DIRECTORY

TABLES_DIRECTORY = SHARED_DIRECTORY / "data" / "tables"
COURSE_FILES = {
    kind: SHARED_DIRECTORY / "data" / "courses" / f"{name}.tsv"
    for kind, name in {"academic": "grades", "plan": "plan", "prerequisites": "prerequisites"}.items()
}


def read_features_and_labels(path):
    """Return `X, y` with the Weka driver's types: a column is numeric if all its non-missing cells are numbers."""
    table = pd.read_csv(path, sep="\t", keep_default_na=False, na_values=[""])
    table = table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), "category"))
    return table.iloc[:, :-1], table.iloc[:, -1].astype(str).astype("category")


def read_benchmark_table(name):
    return read_features_and_labels(TABLES_DIRECTORY / f"{name}.tsv")


def build_file_options(files):
    """Return one `--KIND=PATH` option for each item of `files`."""
    return [f"--{kind}={path}" for kind, path in files.items()]


def build_backtest_arguments(method):
    """Return the command-line arguments that back-test `method` on `COURSES` and print JSON."""
    return ["backtest", *build_file_options(COURSE_FILES), "--pass-mark=5", f"--method={method}", "--json"]
