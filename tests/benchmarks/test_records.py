"""Benchmarks of preparing studies from exports: reference counts on MIDFIELD, and duration per interface."""

import gzip
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from engine.records.derived import derive
from engine.records.histories import follow
from engine.records.ingest.loading import read_records
from engine.records.mapping import Mapping, parse_column_assignments
from engine.records.questions import Question, Topic
from engine.simulation.exports import write_simulated_files
from tests.shared_data import SHARED_DIRECTORY, needs_shared

pytestmark = pytest.mark.benchmark

TIMEOUT_MS = 600_000
MIDFIELD_DIRECTORY = SHARED_DIRECTORY / "data" / "midfield"
MIDFIELD_FILES = {
    "academic": MIDFIELD_DIRECTORY / "term.tsv.gz",
    "admission": MIDFIELD_DIRECTORY / "student.tsv.gz",
    "degrees": MIDFIELD_DIRECTORY / "degree.tsv.gz",
}
TOY_FILES = [
    MIDFIELD_DIRECTORY / f"{name}.tsv"
    for name in ("toy_student", "toy_course", "toy_term", "toy_degree", "grade_scale")
]


def build_export_options(files):
    return [argument for kind, path in files.items() if kind != "prerequisites" for argument in (f"--{kind}", path)]


def build_graduation_table(files, **mapping):
    return derive(follow(read_records(Mapping(plan_terms=8, **mapping), **files)), Question(Topic.GRADUATION)).table


@needs_shared
def test_prepare_on_midfield_gives_the_published_counts(figures, tmp_path):
    arguments = [
        "prepare",
        *build_export_options(MIDFIELD_FILES),
        "--question",
        "graduation",
        "--plan-terms",
        8,
        "--out",
        tmp_path / "out.tsv",
    ]
    limits = {"maximum": 10, "max_megabytes": 1500}
    figures.measure_command("Prepare, after two terms", "MIDFIELD", *arguments, "--checkpoint", 2, **limits)
    figures.measure_command("Prepare, at admission", "MIDFIELD", *arguments, "--checkpoint", 0, **limits)

    first_terms = pd.read_csv(MIDFIELD_FILES["academic"], sep="\t", usecols=["mcid", "term", "level"]).drop_duplicates(
        "mcid"
    )
    degree_terms = pd.read_csv(MIDFIELD_FILES["degrees"], sep="\t").groupby("mcid")["term_degree"].min()
    baseline = pd.read_csv(MIDFIELD_DIRECTORY / "baseline_mcid.tsv.gz")["mcid"]
    first_terms = first_terms[first_terms["level"] == "01 First-year"]
    expected = first_terms[first_terms["mcid"].isin(baseline)]
    is_degree_before_entry = expected["mcid"].map(degree_terms) < expected["term"]
    table = pd.read_csv(tmp_path / "out.tsv", sep="\t", usecols=["student", "outcome"])
    table = table[table["student"].isin(first_terms["mcid"])]
    assert len(expected) == 75_946
    assert set(expected["mcid"][~is_degree_before_entry]) <= set(table["student"]) <= set(expected["mcid"])
    # Both counts are taken before excluding the degrees that are dated before entry.
    assert (table["outcome"] != "not-finished").sum() + len(expected) - len(table) == 39_824


@needs_shared
def test_engineering_graduates_52_per_cent_and_pooled_institutions_are_noticed(figures, tmp_path):
    assert (
        build_graduation_table(MIDFIELD_FILES, programmes=["14"])["outcome"] != "not-finished"
    ).mean() == pytest.approx(0.52, abs=0.005)
    tables = []
    figures.measure_call(
        "Prepare, at admission",
        "Python",
        "MIDFIELD",
        lambda: tables.append(build_graduation_table(MIDFIELD_FILES)),
        repeats=1,
    )
    for kind, path in MIDFIELD_FILES.items():
        pd.read_csv(path, sep="\t", dtype="str").drop(columns="institution").to_csv(
            tmp_path / kind, sep="\t", index=False
        )
    pooled_table = build_graduation_table({kind: tmp_path / kind for kind in MIDFIELD_FILES})
    unmapped_table = build_graduation_table(
        MIDFIELD_FILES, columns=parse_column_assignments(["academic.campus=", "admission.campus="])
    )
    assert unmapped_table[["student", "outcome"]].equals(tables[0][["student", "outcome"]])

    # Without the institution column, only students in Institution C's first term (1990-1) are mistaken for entrants.
    extra_rows = pooled_table[~pooled_table["student"].isin(tables[0]["student"])]
    mislabelled_count = int((extra_rows["cohort"] != "1990-1").sum())
    figures.record_value(
        "Labelled past their records, no institution column",
        "Python",
        "MIDFIELD",
        mislabelled_count,
        "students",
        maximum=0,
    )


@pytest.mark.parametrize("student_count", [500, 8000])
def test_prepare_on_simulated_course_rows(figures, tmp_path, student_count):
    arguments = [
        *build_export_options(write_simulated_files(tmp_path, student_count)),
        "--question",
        "year-2",
        "--checkpoint",
        2,
    ]
    figures.measure_command(
        "Prepare, after two terms",
        f"{student_count} simulated students",
        "prepare",
        *arguments,
        "--out",
        tmp_path / "out.tsv",
    )
    student_ids = pd.read_csv(tmp_path / "out.tsv", sep="\t")["student"]
    assert student_ids.is_unique
    # The most recent cohorts are censored, so the table has fewer rows than there are students.
    figures.record_value(
        "Prepare: rows",
        "command",
        f"{student_count} simulated students",
        len(student_ids),
        minimum=student_count / 2,
        maximum=student_count,
    )


def wait_for_five_studies(browser_session):
    expect(browser_session.page.locator(".studies > li dl")).to_have_count(5, timeout=TIMEOUT_MS)


def test_the_example_gives_five_studies_within_a_minute(figures, browser_session):
    def load_example():
        browser_session.page.get_by_role("button", name="Try it with example data").click()
        wait_for_five_studies(browser_session)

    browser_session.page.goto("/")
    figures.measure_call(
        "Example to five studies",
        "page",
        "simulated",
        load_example,
        1,
        maximum=60,
        server=browser_session.installation.server,
    )


@needs_shared
@pytest.mark.parametrize(
    ("name", "files"), [("MIDFIELD toy", TOY_FILES), ("MIDFIELD", list(MIDFIELD_FILES.values()))], ids=["toy", "whole"]
)
def test_from_upload_to_finished_studies_in_the_browser(figures, browser_session, name, files):
    page = browser_session.page
    page.set_default_timeout(TIMEOUT_MS)

    def submit_step(label, next_step):
        page.get_by_text(label, exact=True).click()
        page.wait_for_url(re.compile(f"/{next_step}/"))

    def measure_page(feature, call, repeats=1, maximum=None):
        figures.measure_call(feature, "page", name, call, repeats, maximum, server=browser_session.installation.server)

    page.goto(f"/programmes/{browser_session.programme_id}/exports/upload/")
    page.get_by_label("Files", exact=True).set_input_files(files)
    measure_page("Upload to proposed columns", lambda: submit_step("Upload and continue", "columns"))
    for label, next_step in [
        ("Confirm the columns", "meanings"),
        ("Confirm and check the data", "check"),
        ("Continue to the plan", "plan"),
        ("Continue to the questions", "questions"),
    ]:
        browser_session.check_page()
        submit_step(label, next_step)
    measure_page("Questions and funnel", lambda: page.request.get(page.url), 5, 0.2)
    measure_page(
        "Cohort overview",
        lambda: page.request.get(f"/programmes/{browser_session.programme_id}/cohorts/?split=split 0"),
        5,
        0.2,
    )
    measure_page(
        "Five studies from the exports",
        lambda: (page.get_by_text("Run all five studies").click(), wait_for_five_studies(browser_session)),
    )


@needs_shared
def test_prepare_on_ten_times_midfield(figures, tmp_path):
    scaled_files = {kind: tmp_path / path.name for kind, path in MIDFIELD_FILES.items()}
    for kind, path in MIDFIELD_FILES.items():
        header, _, rows = gzip.decompress(path.read_bytes()).partition(b"\n")
        with gzip.open(scaled_files[kind], "wb", compresslevel=1) as file:
            file.write(header + b"\n")
            file.writelines(rows.replace(b"MCID3", b"MCID%d" % copy) for copy in range(10))
    question_options = ["--question", "graduation", "--plan-terms", 8, "--checkpoint", 2, "--out", tmp_path / "out.tsv"]
    figures.measure_command(
        "Prepare, after two terms", "10 x MIDFIELD", "prepare", *build_export_options(scaled_files), *question_options
    )
    row_count = len(pd.read_csv(tmp_path / "out.tsv", sep="\t", usecols=["student"]))
    figures.record_value("Prepare: rows", "command", "10 x MIDFIELD", row_count, minimum=600_001)
