"""Benchmarks of studies through the pages and the command line."""

import re

import pytest
from playwright.sync_api import expect

from tests.benchmarks.inputs import TABLES_DIRECTORY
from tests.shared_data import needs_shared
from tests.studies.browser_steps import upload_table

pytestmark = [pytest.mark.benchmark, needs_shared]


def read_outcome_name(name):
    with (TABLES_DIRECTORY / f"{name}.tsv").open(encoding="utf-8") as file:
        return file.readline().rstrip("\n").split("\t")[-1]


@pytest.mark.parametrize(
    ("name", "max_study_seconds", "max_search_seconds"), [("dropout", 3, 30), ("graduation", None, None)]
)
def test_study_and_result_page_durations(figures, browser_session, name, max_study_seconds, max_search_seconds):
    page, server = browser_session.page, browser_session.installation.server
    form_url = upload_table(browser_session, TABLES_DIRECTORY / f"{name}.tsv")

    def submit_study(button):
        page.get_by_role("button", name=button).click()
        page.wait_for_url(re.compile("/studies/"))
        # The page reloads itself, so the duration includes the delay until its next poll.
        page.wait_for_selector("main:has(nav.pills):not(:has([data-job-state]))", timeout=600_000)

    for feature, button, target in [
        ("First study after start", "Build the tree", None),
        ("Study", "Build the tree", max_study_seconds),
        ("Study with the nested search", "Find the best attributes", max_search_seconds),
    ]:
        page.goto(form_url)
        expect(page.get_by_label("Outcome", exact=True)).to_have_value(read_outcome_name(name))
        figures.measure_call(feature, "page", name, lambda button=button: submit_study(button), 1, target, server)
    megabytes = figures[-1].megabytes
    figures.record_value(
        "Study with the nested search: the server's memory", "page", name, megabytes, "MB", maximum=1000
    )

    study_url = re.search(r"/studies/[\w-]+/", page.url)[0]
    pages = {
        "Study form": form_url,
        "List of studies": f"/programmes/{browser_session.programme_id}/studies/",
        "Scores": f"{study_url}scores/",
        "Best attributes": f"{study_url}best-attributes/",
    }
    for feature, url in pages.items():
        assert page.request.get(url).ok
        figures.measure_call(feature, "page", name, lambda url=url: page.request.get(url), 9, 0.2, server)


@pytest.mark.parametrize(("name", "max_seconds"), [("dropout", 6), ("graduation", 20)])
def test_the_command(figures, tmp_path, name, max_seconds):
    arguments = ["study", TABLES_DIRECTORY / f"{name}.tsv", "--outcome", read_outcome_name(name)]
    figures.measure_command("Study", name, *arguments, "--json")
    figures.measure_command(
        "Study with its PDF", name, *arguments, "--pdf", tmp_path / "study.pdf", maximum=max_seconds
    )
    assert (tmp_path / "study.pdf").read_bytes().startswith(b"%PDF")


def test_the_command_with_a_search(figures):
    arguments = ["study", TABLES_DIRECTORY / "dropout.tsv", "--outcome", "Target", "--search", "auto", "--json"]
    figures.measure_command("Study with the nested search", "dropout", *arguments, max_megabytes=1000)
