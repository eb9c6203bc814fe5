import urllib.request
from statistics import median

import pytest
from playwright.sync_api import expect

from tests.benchmarks.measuring import measure_seconds, read_peak_megabytes
from tests.browser_session import BrowserSession
from tests.installation import Installation

pytestmark = pytest.mark.benchmark


def test_help(figures):
    assert "serve" in figures.measure_command("Help", "", "--help", repeats=5, maximum=1)


def test_cold_and_warm_start_durations(figures, browser, tmp_path):
    with Installation(tmp_path, XDG_CACHE_HOME=str(tmp_path / "empty cache"), NUMBA_CACHE_DIR="") as installation:

        def run_first_start():
            browser_session = BrowserSession.from_installation(browser, installation.start())
            browser_session.sign_in()
            browser_session.page.get_by_role("button", name="Try it with example data").click()
            expect(browser_session.page.locator(".chart svg")).to_have_count(2)
            while installation.evaluate_expression("Study.objects.filter_finished().count()") < 5:
                browser_session.page.wait_for_timeout(500)

        def run_warm_start():
            installation.start_server()
            assert urllib.request.urlopen(installation.base_url).status == 200

        seconds = measure_seconds(run_first_start)
        megabytes = read_peak_megabytes(installation.server.pid)
        figures.record_value(
            "First start to five studies",
            "page",
            "example, nothing compiled",
            seconds,
            "s",
            maximum=90,
            megabytes=megabytes,
        )
        durations = []
        for _ in range(5):
            installation.kill_process(installation.server)
            durations.append(measure_seconds(run_warm_start))
        remark = f"{min(durations):.3g} to {max(durations):.3g} s"
        figures.record_value(
            "Start to first page", "command", "example", median(durations), "s", maximum=3, remark=remark
        )

        backup = tmp_path / "backup"
        figures.measure_command("Backup", "example", "backup", backup, "--data-dir", tmp_path / "data")
        figures.measure_command("Restore", "example", "restore", backup, "--data-dir", tmp_path / "restored")
