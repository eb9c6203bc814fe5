import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from django.urls import reverse
from django.utils import translation

from engine.evaluation.validation import Validation
from engine.studies.settings import SearchSettings
from engine.tables.steps import Filter
from retention.documents.blocks import HeadingBlock, ParagraphBlock, TableBlock
from retention.documents.rendering import render_pdf
from retention.reports.presenters import model
from retention.reports.presenters.documents import build_study_document, render_study_pdf
from tests.comparisons.factories import create_finished_comparison
from tests.documents.pdf_inspection import extract_pdf_pages, extract_pdf_text, find_min_font_size
from tests.studies.factories import build_study_context, create_finished_study, simulate_students

STUMP_OPTIONS = {"max_leaves": 2}
EXPECTED_SECTIONS = [
    "Summary",
    "Who was studied and who was left out",
    "Factors",
    "The tree",
    "Rules",
    "Scores by outcome",
    "Confusion matrix",
    "ROC curves",
    "Calibration",
    "Errors by group",
    "Comparison",
    "Method and limits",
    "Glossary",
    "How to reproduce it",
]


def download_report(programme_fixture, run_jobs, view_name, pk, **fields):
    """Post `fields` to `view_name` as a viewer, run the job and return the PDF bytes."""
    client = programme_fixture.create_client("viewer")
    status_url = client.post(reverse(view_name, args=[pk]), fields).url
    run_jobs()
    return client.get(re.search(r'id="download" href="(\S+)"', client.get(status_url).content.decode())[1]).getvalue()


def get_rule_student_counts(document):
    """Return the student count of each row in the rules table of `document`."""
    remaining_blocks = document.blocks[document.blocks.index(HeadingBlock("Rules")) :]
    return [float(row[3]) for row in next(block for block in remaining_blocks if isinstance(block, TableBlock)).rows]


def test_a_studys_report_has_every_section_in_its_contents_and_names_no_student():
    steps = [Filter("student", "not_among", ["S00007"])]
    study_context = replace(
        build_study_context(steps=steps, search=SearchSettings("forward"), options=STUMP_OPTIONS),
        sensitive_columns=["grade"],
    )
    pages = extract_pdf_pages(render_study_pdf(study_context))
    text = " ".join(pages)
    assert [section for section in EXPECTED_SECTIONS if section not in pages[0]] == []
    assert "All attributes against optimal attributes" in pages[0]
    assert "“grade”, which is marked as sensitive" in text
    assert "Choose rows by “student”" in text
    assert not re.search(r"S\d{5}", text)


def test_a_wide_tree_with_long_labels_spans_pages_with_no_small_group_or_small_text():
    frame = simulate_students(200)[["failed", "outcome"]]
    rng = np.random.default_rng(1)
    towns = [f"{'A town with a very long name ' * 4}{index}" for index in range(12)]
    town_indices = rng.integers(0, 12, 200)
    frame["Place_of_residence_" * 6] = np.array(towns)[town_indices]
    frame["outcome"] = np.where(rng.random(200) < town_indices % 3 * 0.4, "leaves", frame["outcome"])
    study_context = build_study_context(frame, learner="id3")
    document = build_study_document(study_context)
    pdf_bytes = render_pdf(document)
    assert "Continues in part 2" in extract_pdf_text(pdf_bytes, 6)
    assert find_min_font_size(pdf_bytes) >= 7
    assert len(get_rule_student_counts(document)) < study_context.result.leaf_count
    assert min(get_rule_student_counts(document)) >= 10
    assert sum(get_rule_student_counts(document)) == 200


def test_a_large_tree_is_pooled_further_and_the_report_states_the_threshold(monkeypatch):
    monkeypatch.setattr(model, "MAX_PRINTED_LEAF_COUNT", 6)
    document = build_study_document(build_study_context(simulate_students(600), learner="id3"))
    paragraph_text = " ".join(block.text for block in document.blocks if isinstance(block, ParagraphBlock))
    assert len(get_rule_student_counts(document)) <= 6
    stated_group_size = int(re.search(r"groups of fewer than (\d+) students", paragraph_text)[1])
    assert min(get_rule_student_counts(document)) >= stated_group_size > 10


@pytest.mark.parametrize("method", ["cross-validation", "split", "repeated", "cohorts"])
def test_a_report_is_built_for_each_validation_method_with_missing_values_and_dates(method):
    frame = simulate_students(90).assign(born=pd.date_range("1999-01-01", periods=90), empty=np.nan)
    frame.loc[::3, ["grade", "school"]] = np.nan
    with translation.override("es"):
        document = build_study_document(build_study_context(frame, validation=Validation(method, folds=3, repeats=3)))
    assert HeadingBlock("Glosario") in document.blocks
    text_blocks = [block for block in document.blocks if isinstance(block, ParagraphBlock | TableBlock)]
    assert not re.search(r"\bnan\b|None", repr(text_blocks))


def test_a_viewer_downloads_both_reports_with_the_selected_language_and_studies(programme_fixture, run_jobs):
    table = simulate_students()[["grade", "outcome"]]
    first_study = create_finished_study(programme_fixture, table, options=STUMP_OPTIONS)
    second_study = create_finished_study(programme_fixture, learner="c45")
    create_finished_comparison(programme_fixture, first_study, methods=["stump"])
    second_study.name = "Left unticked"
    second_study.save()
    study_pdf = download_report(programme_fixture, run_jobs, "reports:study", first_study.pk, language="es")
    assert "Informe del estudio" in extract_pdf_text(study_pdf, 1)
    programme_pdf = download_report(
        programme_fixture, run_jobs, "reports:programme", programme_fixture.programme.pk, studies=[first_study.pk]
    )
    text = extract_pdf_text(programme_pdf)
    expected_sections = [*EXPECTED_SECTIONS, "The studies compared", "Other methods", str(first_study)]
    assert [section for section in expected_sections if section not in text] == []
    assert second_study.name not in text


def test_an_empty_programme_shows_a_notice_and_starts_no_job(programme_fixture):
    response = programme_fixture.create_client().post(
        reverse("reports:programme", args=[programme_fixture.programme.pk])
    )
    assert "Nothing to report yet" in response.content.decode()
    assert not programme_fixture.programme.jobs.exists()
