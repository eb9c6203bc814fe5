"""Benchmarks of the findings, their pages and their PDFs."""

import re

import pytest
from django.urls import reverse
from sklearn.inspection import permutation_importance
from sklearn.tree import DecisionTreeClassifier

from engine import read_table
from engine.evaluation.validation import Validation
from engine.findings.factors import compute_permutation_importances
from engine.findings.gathering import gather_findings
from engine.messages import discard_progress
from retention.studies.selectors import load_study_context
from tests.benchmarks.measuring import measure_seconds
from tests.documents.pdf_inspection import find_min_font_size
from tests.shared_data import SHARED_DIRECTORY, needs_shared
from tests.studies import factories

pytestmark = [pytest.mark.benchmark, needs_shared]


def create_finished_study(programme_fixture, name, learner="readable"):
    table = read_table(SHARED_DIRECTORY / "data" / "tables" / f"{name}.tsv")
    return factories.create_finished_study(
        programme_fixture, table, outcome=table.columns[-1], learner=learner, validation=Validation()
    )


def fetch_pdf(programme_fixture, client, url, **fields):
    status_url = client.post(url, fields).url
    programme_fixture.run_jobs()
    return client.get(re.search(r'id="download" href="(\S+)"', client.get(status_url).content.decode())[1]).getvalue()


@pytest.mark.parametrize(
    ("name", "learner"),
    [("dropout", "readable"), ("dropout", "c45"), ("graduation", "readable"), ("graduation", "c45")],
)
def test_findings_pages_and_report(figures, programme_fixture, name, learner):
    study, client, input_name = (
        create_finished_study(programme_fixture, name, learner),
        programme_fixture.create_client(language="es"),
        f"{name}, {learner}",
    )
    study_rows = load_study_context(study).finished_study
    figures.measure_call("Findings", "Python", input_name, lambda: gather_findings(study_rows), repeats=3)
    for page in ("summary", "factors", "trust"):
        url = reverse(f"studies:{page}", args=[study.pk])
        assert client.get(url).status_code == 200
        figures.measure_call(page.title(), "page", input_name, lambda url=url: client.get(url), maximum=0.2)
    report_url, pdfs = reverse("reports:study", args=[study.pk]), []
    figures.measure_call(
        "Study report",
        "page",
        input_name,
        lambda: pdfs.append(fetch_pdf(programme_fixture, client, report_url)),
        1,
        maximum=3,
    )
    assert find_min_font_size(pdfs[0]) >= 7


def test_a_programme_report_of_five_studies(figures, programme_fixture):
    names = ["dropout", "dropout-admission", "dropout-12", "school-mat", "graduation"]
    studies = [create_finished_study(programme_fixture, name).pk for name in names]
    client, url = (
        programme_fixture.create_client(language="es"),
        reverse("reports:programme", args=[programme_fixture.programme.pk]),
    )
    input_name = "the five benchmark tables"
    figures.measure_call(
        "Programme report", "page", input_name, lambda: fetch_pdf(programme_fixture, client, url, studies=studies), 1, 3
    )


def test_importance_speed_against_scikit_learn(figures, programme_fixture):
    study_rows = load_study_context(create_finished_study(programme_fixture, "dropout")).finished_study
    table = study_rows.table.iloc[:, :-1].apply(
        lambda column: column.cat.codes if column.dtype == "category" else column
    )
    y_true, peer_seconds = study_rows.y_true, 0
    for train, test in study_rows.held_out.rebuild_folds(len(table)):
        tree = DecisionTreeClassifier(max_leaf_nodes=30).fit(table.iloc[train], y_true[train])
        test_arguments = (tree, table.iloc[test], y_true[test])
        peer_seconds += measure_seconds(
            lambda arguments=test_arguments: permutation_importance(
                *arguments, scoring="roc_auc_ovr_weighted", n_repeats=2
            )
        )
    seconds = measure_seconds(lambda: compute_permutation_importances(study_rows, discard_progress))
    figures.record_speedup(
        "Held-out importance", "dropout", seconds, "scikit-learn's permutation_importance", peer_seconds, minimum=1
    )
