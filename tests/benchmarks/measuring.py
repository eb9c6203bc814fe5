"""Pytest plugin that records figures, enforces their targets and prints them as one table.

A test marked `benchmark` or `accuracy` fails if it records no target. Targets are checked after the test function
returns, so a missed target does not prevent later figures from being recorded.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.installation import ROOT
from tests.shared_data import SHARED_DIRECTORY

COLUMNS = ["Feature", "Interface", "Input", "Measured", "Target", "Peak MB", "Remark"]
FIGURES_PAGE = ROOT / "docs" / "figures.md"


@dataclass
class Figure:
    """A measured `value` with optional inclusive bounds. `interface` is "page", "API", "command" or "Python"."""

    feature: str
    interface: str
    input_name: str
    value: float
    unit: str
    maximum: float | None = None
    minimum: float | None = None
    megabytes: float | None = None
    remark: str = ""

    @property
    def has_target(self):
        return self.maximum is not None or self.minimum is not None

    @property
    def is_missed(self):
        """True if `value` is outside the bounds. NaN is outside every bound."""
        is_below_maximum = self.maximum is None or self.value <= self.maximum
        is_above_minimum = self.minimum is None or self.value >= self.minimum
        return not (is_below_maximum and is_above_minimum)

    def to_cells(self):
        bounds = {"≤": self.maximum, "≥": self.minimum}
        target = " ".join(f"{sign} {bound:g}" for sign, bound in bounds.items() if bound is not None)
        target += " **missed**" if self.is_missed else ""
        memory = f"{self.megabytes:.0f}" if self.megabytes else ""
        value = f"{self.value:.0f}" if abs(self.value) >= 100 else f"{self.value:.3g}"
        measurement = f"{value} {self.unit}".strip()
        return [self.feature, self.interface, self.input_name, measurement, target, memory, self.remark]


class FigureRecorder(list):
    """The figures of one test."""

    def record_value(self, feature, interface, input_name, value, unit="", **details):
        """Record and return `value`. `details` are `maximum`, `minimum`, `megabytes` and `remark`."""
        self.append(Figure(feature, interface, input_name, value, unit, **details))
        return value

    def record_count(self, feature, interface, input_name, actual, expected):
        """Record the count `actual`, with the target that it equals `expected`."""
        self.record_value(feature, interface, input_name, actual, minimum=expected, maximum=expected)

    def measure_call(self, feature, interface, input_name, call, repeats=5, maximum=None, server=None):
        """Record and return the median seconds of `call`, with the peak memory of `server` or of this process."""
        pid = server.pid if server else os.getpid()
        reset_peak_memory(pid)
        seconds = statistics.median(measure_seconds(call) for _ in range(repeats))
        megabytes = read_peak_megabytes(pid)
        return self.record_value(feature, interface, input_name, seconds, "s", maximum=maximum, megabytes=megabytes)

    def measure_command(self, feature, input_name, *arguments, repeats=1, maximum=None, max_megabytes=None):
        """Record the median seconds of `retention ARGUMENTS` from start to exit, and return its standard output."""
        runs = sorted(run_retention(*arguments) for _ in range(repeats))
        seconds, megabytes, output = runs[len(runs) // 2]
        self.record_value(feature, "command", input_name, seconds, "s", maximum=maximum, megabytes=megabytes)
        if max_megabytes:
            self.record_value(f"{feature}: memory", "command", input_name, megabytes, "MB", maximum=max_megabytes)
        return output

    def record_speedup(self, feature, input_name, seconds, peer, peer_seconds, minimum=None):
        """Record the ratio `peer_seconds / seconds`. Both durations must come from the same run."""
        feature, remark = f"{feature}, against {peer}", f"{seconds:.3g} s against {peer_seconds:.3g} s"
        self.record_value(feature, "Python", input_name, peer_seconds / seconds, "x", minimum=minimum, remark=remark)

    def check_targets(self):
        """Fail the test if no figure has a target, or if any figure misses its target."""
        if not any(figure.has_target for figure in self):
            pytest.fail("No target recorded: pass `minimum` or `maximum` for at least one figure.", pytrace=False)
        if missed_rows := [format_row(figure.to_cells()) for figure in self if figure.is_missed]:
            pytest.fail("\n".join(["Missed targets:", *missed_rows]), pytrace=False)

    def check_documentation(self):
        """Fail the test unless docs/figures.md has a row with the value and target of each figure."""
        page = FIGURES_PAGE.read_text("utf-8")
        rows = [format_row(figure.to_cells()[: COLUMNS.index("Target") + 1]) for figure in self]
        if missing_rows := [row for row in rows if row not in page]:
            pytest.fail("\n".join(["Figures that differ from docs/figures.md:", *missing_rows]), pytrace=False)


def format_row(cells):
    return f"| {' | '.join(cells)} |"


def measure_fastest(call, repeats=7):
    """Return the minimum seconds of `call` over `repeats` runs, the statistic that the Weka driver reports."""
    return min(measure_seconds(call) for _ in range(repeats))


def measure_seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def reset_peak_memory(pid):
    if sys.platform == "linux":
        Path(f"/proc/{pid}/clear_refs").write_text("5")


def read_peak_megabytes(pid):
    if sys.platform != "linux":
        return None
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def run_retention(*arguments):
    """Run `retention ARGUMENTS`, and return its seconds, peak megabytes and standard output."""
    with tempfile.TemporaryFile("w+", encoding="utf-8") as output:
        start, megabytes = time.perf_counter(), 0
        process = subprocess.Popen([sys.executable, ROOT / "manage.py", *map(str, arguments)], stdout=output)
        while process.poll() is None:
            # Poll /proc: the child's ru_maxrss would include this process's memory at the fork.
            try:
                megabytes = read_peak_megabytes(process.pid)
            except OSError, TypeError:
                continue
            time.sleep(0.01)
        seconds = time.perf_counter() - start
        assert process.returncode == 0
        output.seek(0)
        return seconds, megabytes, output.read()


def run_weka(*arguments):
    """Run ../shared/peers/weka.py with `arguments`, and return its parsed JSON output."""
    command = [sys.executable, SHARED_DIRECTORY / "peers" / "weka.py", *map(str, arguments)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


FIGURES_KEY = pytest.StashKey[FigureRecorder]()


@pytest.fixture
def figures(request):
    return request.node.stash.setdefault(FIGURES_KEY, FigureRecorder())


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    figures = item.stash.setdefault(FIGURES_KEY, FigureRecorder())
    try:
        result = yield
    finally:
        # Report properties reach the terminal summary from xdist workers too.
        item.user_properties.extend(("figure", format_row(figure.to_cells())) for figure in figures)
    is_accuracy_test = item.get_closest_marker("accuracy") is not None
    if figures or is_accuracy_test or item.get_closest_marker("benchmark"):
        figures.check_targets()
    if is_accuracy_test:
        figures.check_documentation()
    return result


def pytest_terminal_summary(terminalreporter):
    reports = [*terminalreporter.getreports("passed"), *terminalreporter.getreports("failed")]
    reports.sort(key=lambda report: report.start)
    if rows := [row for report in reports for name, row in report.user_properties if name == "figure"]:
        terminalreporter.write_sep("=", "figures")
        terminalreporter.write_line("\n".join([format_row(COLUMNS), format_row(["---"] * len(COLUMNS)), *rows]))
