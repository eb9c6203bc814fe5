from dataclasses import replace

import pytest
from django.urls import reverse
from django.utils import translation
from sklearn.tree import DecisionTreeClassifier

from engine.comparison.result import REFERENCE_METHOD_KEY, ComparisonOptions
from engine.evaluation.scores import Interval, ScoreDifference
from engine.learners.registry import COMPARISON_LEARNERS, LEARNERS, LearnerSpec
from retention.comparisons.messages import get_method_name_and_description
from retention.comparisons.models import Comparison
from retention.comparisons.presenters import report, sentences
from retention.comparisons.selectors import build_study_subject
from retention.comparisons.services import start_comparison
from retention.documents.blocks import PdfDocument
from retention.documents.rendering import render_pdf
from retention.jobs.models import PartStage
from retention.studies.presenters.names import LEARNER_TEXTS
from retention.studies.selectors import load_study_context
from tests.advising.factories import create_trained_adviser
from tests.comparisons.factories import create_finished_comparison
from tests.documents.pdf_inspection import extract_pdf_text
from tests.engine.advising.factories import limit_tree_count
from tests.studies.factories import create_finished_study, simulate_students


@pytest.fixture
def study(programme_fixture):
    return create_finished_study(programme_fixture, learner="c45")


def build_url(view_name, *arguments):
    """Reverse `comparisons:<view_name>`. A model instance in `arguments` is replaced by its primary key."""
    return reverse(f"comparisons:{view_name}", args=[getattr(argument, "pk", argument) for argument in arguments])


def test_every_method_has_a_description_in_both_languages():
    assert set(LEARNERS) == set(LEARNER_TEXTS)
    english_texts = [get_method_name_and_description(key)[1] for key in COMPARISON_LEARNERS]
    with translation.override("es"):
        assert all(get_method_name_and_description(key)[1] not in english_texts for key in COMPARISON_LEARNERS)


def test_a_comparison_starts_one_job_with_a_part_per_method_and_shows_a_ranking(programme_fixture, study):
    client, form_data = programme_fixture.create_client(), {"methods": ["stump", "bag-e"], "miss_cost": "2,5"}
    assert "Would another method" in client.get(build_url("study", study)).text
    client.post(build_url("study_start", study), form_data)
    client.post(build_url("study_start", study), form_data)
    assert 'data-job-state="queued"' in client.get(build_url("study", study)).text
    programme_fixture.run_jobs()
    (job,) = programme_fixture.programme.jobs.filter(title__code="comparisons.study_title")
    keys = job.parts.filter(stage=PartStage.BRANCH).order_by("branch_index").values_list("arguments__key", flat=True)
    assert list(keys) == [REFERENCE_METHOD_KEY, "stump", "bag-e", "windows"]
    page = client.get(build_url("study", study))
    expected_auc = load_study_context(study).result.scores.weighted_auc
    assert page.context["result"].auc_by_method[REFERENCE_METHOD_KEY] == expected_auc
    assert all(text in page.text for text in ("Cost per case", "costs 2.5 other errors", "Dropping the oldest terms"))


@pytest.mark.parametrize("form_data", [{}, {"methods": "magic"}, {"methods": "tan", "miss_cost": "0"}])
def test_invalid_options_show_form_errors_and_start_no_comparison(programme_fixture, study, form_data):
    assert programme_fixture.create_client().post(build_url("study_start", study), form_data).context["form"].errors
    assert not Comparison.objects.exists()


def test_a_failed_method_is_reported_with_the_results_of_the_others(programme_fixture, study, monkeypatch):
    monkeypatch.setitem(COMPARISON_LEARNERS, "stump", LearnerSpec(DecisionTreeClassifier))
    create_finished_comparison(programme_fixture, study)
    page = programme_fixture.create_client().get(build_url("study", study))
    assert "“Decision stump” could not be scored" in page.text
    assert len(page.context["ranking_rows"]) == 2


def test_a_cancelled_run_keeps_the_last_result_and_a_finished_one_replaces_it(programme_fixture, study):
    first_comparison, client = create_finished_comparison(programme_fixture, study), programme_fixture.create_client()
    job = start_comparison(study, programme_fixture.analyst, ComparisonOptions(["k2"])).job
    client.post(reverse("jobs:cancel", args=[job.pk]))
    assert "Decision stump" in client.get(build_url("study", study)).context["ranking_rows"][-1]["cells"][0]
    assert set(create_finished_comparison(programme_fixture, study, ["k2"]).aucs) == {REFERENCE_METHOD_KEY, "k2"}
    assert not programme_fixture.programme.files.filter(pk=first_comparison.networks_id).exists()
    assert client.get(build_url("study_network", study, "tan")).status_code == 404


def test_the_conclusion_depends_on_the_p_value_and_the_report_includes_the_comparison(programme_fixture, study):
    result = create_finished_comparison(programme_fixture, study).result
    subject = build_study_subject(study, load_study_context(study))
    tan_entry = next(entry for entry in result.entries if entry.trial.key == "tan")

    def build_conclusion(p_value):
        reference_entry = replace(
            result.reference_entry, auc_gap=p_value and ScoreDifference(-0.02, Interval(-0.04, 0), p_value)
        )
        return sentences.format_comparison_conclusion(replace(result, entries=[tan_entry, reference_entry]), subject)

    assert build_conclusion(0.2) == "The tree is within chance of the best method, TAN."
    assert build_conclusion(0.01) == "TAN does better than the study's tree, by more than chance."
    assert "too few students" in build_conclusion(None)
    reference_first_result = replace(result, entries=[result.reference_entry, tan_entry])
    assert sentences.format_comparison_conclusion(reference_first_result, subject).startswith("No method did better")
    text = extract_pdf_text(render_pdf(PdfDocument("Report", "", report.build_study_comparison_blocks(study))))
    assert all(phrase in text for phrase in ("Decision stump", "Analysis of variance", "Asks a single question"))


def test_a_viewer_sees_a_node_table_without_small_groups(programme_fixture):
    table = simulate_students()
    table["school"] = table["school"].cat.add_categories("<b>abroad</b>")
    table.loc[:2, "school"] = "<b>abroad</b>"
    study = create_finished_study(programme_fixture, table, learner="c45")
    create_finished_comparison(programme_fixture, study, ["naive-bayes"])
    network_url = build_url("study_network", study, "naive-bayes")
    analyst_html, viewer_html = (
        programme_fixture.create_client(role).get(network_url, {"node": "1"}).text for role in ("analyst", "viewer")
    )
    assert "&lt;b&gt;abroad" in analyst_html and "Cases" in analyst_html
    assert "abroad" not in viewer_html and "Cases" not in viewer_html and "technical" in viewer_html
    assert programme_fixture.create_client().get(network_url, {"node": "99"}).status_code == 404


def test_methods_are_ranked_across_the_studies_that_were_compared(programme_fixture, study):
    client = programme_fixture.create_client()
    other_study = create_finished_study(programme_fixture, simulate_students(seed=1), learner="c45")
    create_finished_comparison(programme_fixture, study)
    assert "on the study that is left" in client.get(build_url("programme", programme_fixture.programme)).text
    create_finished_comparison(programme_fixture, other_study, ["stump"])
    ranking = client.get(build_url("programme", programme_fixture.programme)).context["ranking"]
    assert ranking.conclusion == "Across 2 studies, the order of the methods could be due to chance."
    assert {row[0] for row in ranking.table.rows} == {"The study's tree", "Decision stump"}
    third_study = create_finished_study(programme_fixture, learner="c45")
    client.post(build_url("programme_start", programme_fixture.programme))
    assert Comparison.objects.get(job__state="queued").study == third_study


def test_the_adviser_is_compared_on_later_terms_and_its_tables_are_for_analysts(programme_fixture):
    programme = programme_fixture.programme
    analyst_client, viewer_client = programme_fixture.create_client(), programme_fixture.create_client("viewer")
    comparison_url = build_url("adviser", programme)
    assert analyst_client.get(comparison_url).status_code == 302
    with limit_tree_count():
        adviser = create_trained_adviser(programme_fixture)
        comparison = create_finished_comparison(programme_fixture, adviser, ["bag-e", "tan"])
    assert set(comparison.aucs) == {REFERENCE_METHOD_KEY, "bag-e", "tan"}
    assert "The adviser&#x27;s model" in viewer_client.get(comparison_url).text
    network_url = build_url("adviser_network", programme, "tan")
    assert analyst_client.get(network_url).context["table"]
    assert not viewer_client.get(network_url).context["table"]
    assert report.build_adviser_comparison_blocks(programme)
    Comparison.objects.update(adviser_model=None)
    assert "has been trained again" in analyst_client.get(comparison_url).text
    assert not report.build_adviser_comparison_blocks(programme)
