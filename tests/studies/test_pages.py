import json

import numpy as np
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from engine.studies.settings import SearchSettings
from retention.studies.presenters import charts, sentences, tables
from retention.studies.services import start_study
from tests.datasets.factories import create_ready_dataset
from tests.studies.factories import build_fast_settings, build_study_context, create_finished_study, simulate_students


def get_study_page(programme_fixture, view_name, instance, role="analyst", **options):
    return programme_fixture.create_client(role).get(reverse(f"studies:{view_name}", args=[instance.pk]), **options)


def test_an_empty_programme_leads_to_uploading_and_then_to_a_study(programme_fixture):
    upload_url = reverse("datasets:upload", args=[programme_fixture.programme.pk])
    assert upload_url in get_study_page(programme_fixture, "list", programme_fixture.programme).text
    assert upload_url not in get_study_page(programme_fixture, "list", programme_fixture.programme, "viewer").text
    dataset = create_ready_dataset(programme_fixture)
    assert (
        reverse("studies:new", args=[dataset.pk])
        in get_study_page(programme_fixture, "list", programme_fixture.programme).text
    )


def test_the_list_takes_as_many_queries_for_five_studies_as_for_one(programme_fixture):
    def count_queries():
        client = programme_fixture.create_client()
        with CaptureQueriesContext(connection) as captured_queries:
            client.get(reverse("studies:list", args=[programme_fixture.programme.pk]))
        return len(captured_queries)

    create_finished_study(programme_fixture)
    single_study_count = count_queries()
    for _ in range(2):
        start_study(create_finished_study(programme_fixture).dataset, programme_fixture.analyst, build_fast_settings())
    assert count_queries() == single_study_count


def test_the_list_reloads_only_when_a_job_has_ended(programme_fixture, run_jobs):
    start_study(
        create_ready_dataset(programme_fixture, simulate_students()), programme_fixture.analyst, build_fast_settings()
    )
    poll_options = {
        "data": {
            "working": get_study_page(programme_fixture, "list", programme_fixture.programme).context[
                "jobs_fingerprint"
            ]
        },
        "headers": {"HX-Request": "true"},
    }
    assert get_study_page(programme_fixture, "list", programme_fixture.programme, **poll_options).status_code == 204
    run_jobs()
    assert (
        get_study_page(programme_fixture, "list", programme_fixture.programme, **poll_options)["HX-Refresh"] == "true"
    )


def test_the_programmes_chart_has_a_bar_for_each_study_and_two_for_a_search(programme_fixture):
    plain_study = create_finished_study(programme_fixture)
    search_study = create_finished_study(programme_fixture, search=SearchSettings("forward"))
    bars = charts.build_study_scores_chart([plain_study, search_study], "accuracy")["data"]["values"]
    expected = [plain_study.headline.scores, search_study.headline.scores, search_study.headline.all_attributes_scores]
    assert [bar["value"] for bar in bars] == [scores.accuracy for scores in expected]
    assert len({bar["name"] for bar in bars}) == 3


def test_a_viewer_sees_no_score_of_a_small_class_nor_the_size_of_a_small_group_that_was_left_out(programme_fixture):
    frame = simulate_students().assign(
        outcome=lambda frame: ["moved"] * 4 + [None] * 3 + list(frame["outcome"].iloc[7:])
    )
    study = create_finished_study(programme_fixture, frame, search=SearchSettings("forward"))
    analyst_response = get_study_page(programme_fixture, "dashboard", study)
    viewer_response = get_study_page(programme_fixture, "dashboard", study, "viewer")
    assert [response.context["exclusion_tables"][0].rows[0][1] for response in (analyst_response, viewer_response)] == [
        "3",
        "< 10",
    ]
    assert analyst_response.context["class_scores_table"].rows[2][:3] == ["moved", "4", "0.000"]
    assert viewer_response.context["class_scores_table"].rows[2] == ["moved", "4", *"–––––"]
    assert viewer_response.context["confusion_table"].rows[2] == ["moved", *"–––"]
    assert "moved" not in json.dumps(viewer_response.context["roc_chart"])
    assert "moved" in get_study_page(programme_fixture, "search", study).text
    assert "moved" not in get_study_page(programme_fixture, "search", study, "viewer").text


def test_the_tables_show_the_stored_scores():
    study_context = build_study_context()
    scores = study_context.result.scores
    assert [row[1:] for row in tables.build_confusion_table(study_context, False).rows] == [
        list(map(str, matrix_row)) for matrix_row in scores.confusion_matrix
    ]
    first_row, _, average_row = tables.build_class_scores_table(study_context).rows
    assert first_row[:3] == ["leaves", str(scores.per_class[0].count), f"{scores.per_class[0].tp_rate:.3f}"]
    assert average_row[-1] == f"{scores.weighted_auc:.3f}"


def test_a_tree_no_better_than_guessing_says_so():
    study_context = build_study_context(
        simulate_students().assign(outcome=np.random.default_rng(0).permutation(simulate_students()["outcome"]))
    )
    assert "not clearly more often right" in sentences.describe_accuracy(study_context)
    assert "no better than chance" in sentences.describe_auc(study_context)


def test_the_selection_score_is_labelled_as_optimistic(programme_fixture):
    study = create_finished_study(programme_fixture, search=SearchSettings())
    response = get_study_page(programme_fixture, "search", study)
    assert f"(Weighted AUC: {response.context['search'].selection_score:.3f}) is optimistic" in response.text
    assert f"is {study.headline.scores.weighted_auc:.3f} with the optimal attributes" in response.text
