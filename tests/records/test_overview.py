import pytest
from django.urls import reverse

from engine.simulation.exports import write_simulated_files
from retention.records.presenters import build_programme_overview
from tests.records.factories import COHORT_FILES, create_confirmed_exports


def get_overview_page(programme_fixture, role, **query):
    return programme_fixture.create_client(role).get(
        reverse("records:overview", args=[programme_fixture.programme.pk]), query
    )


def test_with_no_exports_only_analysts_are_offered_the_upload(programme_fixture):
    upload_url = reverse("records:upload", args=[programme_fixture.programme.pk])
    assert upload_url in get_overview_page(programme_fixture, "analyst").text
    assert upload_url not in get_overview_page(programme_fixture, "viewer").text
    assert build_programme_overview(programme_fixture.programme) is None


def test_a_cohort_curve_covers_only_the_observed_terms(programme_fixture):
    create_confirmed_exports(programme_fixture.programme, COHORT_FILES)
    overview = get_overview_page(programme_fixture, "analyst").context["overview"]
    # One row per term for the six entrants of 2015-1. Columns: not enrolled, enrolled, other programme, graduated.
    assert overview.curves_by_cohort["2015-1"].state_counts[:4].tolist() == [
        [0, 6, 0, 0],
        [2, 4, 0, 0],
        [2, 3, 0, 1],
        [1, 2, 0, 3],
    ]
    assert len(overview.curves_by_cohort["2020-1"].state_counts) == 2
    assert [(row.title, row.affected_count) for row in overview.top_repeated_courses] == [
        ("MA1", 3),
        ("QU1", 2),
        ("MA2", 1),
    ]
    assert "No cohort is large enough" in get_overview_page(programme_fixture, "viewer").text


@pytest.mark.parametrize("cohort", ["", "2015-1"])
def test_a_viewer_sees_no_group_under_ten(programme_fixture, tmp_path, cohort):
    exports = create_confirmed_exports(programme_fixture.programme, write_simulated_files(tmp_path, 300))
    assert "estado_actual" not in [split.name.params.get("text") for split in exports.data_check.cohort_splits]
    total_count = get_overview_page(programme_fixture, "viewer", cohort=cohort).context["group_charts"][0][1]
    for split in exports.data_check.cohort_splits[:4]:
        context = get_overview_page(programme_fixture, "viewer", cohort=cohort, split=split.column).context
        sizes = [student_count for _, student_count, _ in context["group_charts"]]
        assert min(sizes) >= 10
        assert sum(sizes) == total_count
    overview = context["overview"]
    assert min(curve.state_counts.sum(axis=1).min() for curve in overview.curves_by_cohort.values()) >= 10
    assert min(row.affected_count for row in overview.top_failed_courses + overview.top_repeated_courses) >= 10
    assert len(get_overview_page(programme_fixture, "analyst").context["overview"].curves_by_cohort) > len(
        overview.curves_by_cohort
    )
