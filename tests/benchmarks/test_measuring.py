"""The plugin's pass and fail decisions, tested through a pytest subprocess."""

import math
import subprocess
import sys

import pytest

from tests.benchmarks.measuring import Figure
from tests.installation import ROOT

TEST_MODULE = """
import pytest

@pytest.mark.benchmark
def test_met(figures):
    figures.record_value("At the bound", "Python", "none", 1, maximum=1)

@pytest.mark.benchmark
def test_missed(figures):
    figures.record_value("Too slow", "Python", "none", 2, "s", maximum=1)
    figures.record_value("After the miss", "Python", "none", 3)

@pytest.mark.benchmark
def test_no_target(figures):
    figures.record_value("Unbounded", "Python", "none", 1)

@pytest.mark.benchmark
def test_no_figure():
    pass

@pytest.mark.accuracy
def test_undocumented(figures):
    figures.record_value("Advice AUC, forest", "command", "courses", 0.999, minimum=0.88)
"""


def test_a_missed_missing_or_undocumented_target_fails_and_every_row_is_printed(tmp_path, monkeypatch):
    (tmp_path / "test_sample.py").write_text(TEST_MODULE)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    command = [sys.executable, "-X", "utf8", "-m", "pytest", "-v", "-p", "tests.benchmarks.measuring"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")

    assert process.returncode == pytest.ExitCode.TESTS_FAILED, process.stderr
    assert "test_met PASSED" in process.stdout
    for name in ("test_missed", "test_no_target", "test_no_figure", "test_undocumented"):
        assert f"{name} FAILED" in process.stdout
    table = process.stdout.partition("= figures =")[2]
    assert "| Too slow | Python | none | 2 s | ≤ 1 **missed** |" in table
    assert "| After the miss |" in table


@pytest.mark.parametrize(("value", "expected"), [(0.9, True), (1, False), (2, False), (2.1, True), (math.nan, True)])
def test_bounds_are_inclusive_and_exclude_nan(value, expected):
    assert Figure("Feature", "Python", "none", value, "", minimum=1, maximum=2).is_missed == expected
