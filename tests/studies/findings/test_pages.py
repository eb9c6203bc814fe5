import json
import re
from html import unescape

import numpy as np
from django.urls import reverse

from tests.studies.factories import create_finished_study, simulate_students


def get_page_html(programme_fixture, study, view_name, role="analyst", language="en", **query):
    response = programme_fixture.create_client(role, language).get(
        reverse(f"studies:{view_name}", args=[study.pk]), query
    )
    assert response.status_code == 200
    return unescape(response.content.decode())


def extract_statements(html):
    return re.findall(r"<div>\s*<p>([^<]+)", re.search(r'class="statements">(.*?)</ul>', html, re.DOTALL)[1])


def extract_slider_steps(html):
    return json.loads(re.search(r'id="contact-steps"[^>]*>(.*?)</script>', html)[1])


def test_the_summary_opens_with_true_sentences_in_either_language_and_then_the_verdict(programme_fixture):
    frame = simulate_students(400)
    study = create_finished_study(programme_fixture, frame)
    html = get_page_html(programme_fixture, study, "summary")
    statements = extract_statements(html)
    assert 3 <= len(statements) <= 5
    assert statements[0] == f"Of the 400 students studied, {(frame['outcome'] == 'leaves').mean():.0%} left."
    count, grade, share = re.match(
        r"Of the (\d+) students for whom “grade” is ([\d.]+) or less, (\S+)", statements[1]
    ).groups()
    group = frame[frame["grade"] <= float(grade)]
    assert (int(count), share) == (len(group), f"{(group['outcome'] == 'leaves').mean():.0%}")
    assert html.index(statements[0]) < html.index("A good guide")
    assert extract_statements(get_page_html(programme_fixture, study, "summary", language="es"))[0].endswith(
        "abandonó."
    )


def test_a_question_about_time_also_says_how_many_finished_late(programme_fixture):
    frame = simulate_students().assign(outcome=["not-finished"] * 60 + ["late"] * 120 + ["on-time"] * 60)
    statements = extract_statements(
        get_page_html(programme_fixture, create_finished_study(programme_fixture, frame), "summary")
    )
    assert statements[0] == "Of the 240 students studied, 25% did not finish; another 50% finished late."


def test_a_tree_no_better_than_the_baseline_says_so_first_and_names_no_group(programme_fixture):
    study = create_finished_study(
        programme_fixture, simulate_students().assign(outcome=simulate_students(seed=9)["outcome"])
    )
    html = get_page_html(programme_fixture, study, "summary")
    assert html.index("This tree is no better than the baseline") < html.index("What the data show")
    assert len(extract_statements(html)) == 3
    assert "for whom" not in html
    assert "Whom to call" not in html


def test_the_factors_page_names_the_correlated_feature_that_the_tree_skipped(programme_fixture):
    frame = simulate_students(400)
    html = get_page_html(
        programme_fixture, create_finished_study(programme_fixture, frame.assign(points=10 * frame["grade"])), "factors"
    )
    assert "The tree skipped “points” because “grade”, its near twin" in html
    assert "It appears in 3 of the 3 trees" in html


def test_each_slider_position_adds_up_and_is_ten_students_or_more_from_the_last(programme_fixture):
    study = create_finished_study(programme_fixture)
    count_keys = ("reached", "missed", "needless", "spared")
    step_counts = [
        [int(step[key]) for key in count_keys]
        for step in extract_slider_steps(get_page_html(programme_fixture, study, "trust", "viewer"))
    ]
    leaver_count = (simulate_students()["outcome"] == "leaves").sum()
    assert {
        (true_positives + false_negatives, false_positives + true_negatives)
        for true_positives, false_negatives, false_positives, true_negatives in step_counts
    } == {(leaver_count, 240 - leaver_count)}
    assert np.min(step_counts) == 0
    assert (
        np.diff([true_positives + false_positives for true_positives, _, false_positives, _ in step_counts]).min() >= 10
    )


def test_errors_can_be_shown_by_any_attribute_and_a_small_group_is_never_named(programme_fixture):
    frame = simulate_students()
    frame["region"] = ["Island"] * 4 + ["Coast"] * 25 + ["Valley"] * 211
    study = create_finished_study(programme_fixture, frame)
    default_html = get_page_html(programme_fixture, study, "trust", "viewer")
    assert "Coast (with rarer values)" in default_html
    assert "too few to tell</td>" in default_html
    assert "Island" not in default_html + get_page_html(programme_fixture, study, "factors", "viewer")
    assert "2016-1" not in default_html
    assert "2016-1" in get_page_html(programme_fixture, study, "trust", by="cohort")


def test_a_viewer_sees_nothing_of_fewer_than_ten_leavers_but_an_analyst_does(programme_fixture):
    study = create_finished_study(
        programme_fixture, simulate_students().assign(outcome=["leaves"] * 6 + ["continues"] * 234)
    )
    for name in ("summary", "factors", "trust"):
        assert "Too few students to show" in get_page_html(programme_fixture, study, name, "viewer")
        assert "Too few students to show" not in get_page_html(programme_fixture, study, name)


def test_each_page_says_when_the_tree_uses_a_sensitive_attribute_and_offers_a_rebuild(programme_fixture):
    study = create_finished_study(programme_fixture)
    rebuild_url = reverse("studies:rebuild", args=[study.pk])
    assert rebuild_url not in get_page_html(programme_fixture, study, "trust")
    study.sensitive_columns = ["grade"]
    study.save()
    for name in ("summary", "factors", "trust"):
        assert rebuild_url in get_page_html(programme_fixture, study, name)
