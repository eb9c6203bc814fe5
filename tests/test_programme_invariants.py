"""Invariants over all pages of a programme that has a row of every model."""

import re

from django.apps import apps
from django.conf import settings
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import resolve, reverse

from retention.programmes.models import AccessAction, AccessEntry
from tests import access
from tests.crawler import crawl_links, is_html_page
from tests.studies.factories import create_finished_study, simulate_students
from tests.test_access import RULES, build_url, create_fixtures

STUDENT_ID_PATTERN = re.compile(r"\bS0\d{4}\b|\bWEAK\b")
ACCOUNT_MODEL_LABELS = {"accounts.User", "programmes.Programme", "programmes.Membership"}


def check_viewer_pages_hide_student_ids(programme_fixture):
    visited_names = set()
    client = programme_fixture.create_client("viewer")
    for url, response in crawl_links(client, programme_fixture.programme.get_absolute_url(), max_visits_per_view=2):
        assert response.status_code < 400, url
        assert not STUDENT_ID_PATTERN.search(response.getvalue().decode("latin-1")), url
        match = resolve(url.partition("?")[0])
        visited_names |= {match.app_name, match.view_name}
    assert {"studies:tree", "studies:summary", "advising", "comparisons", "records"} <= visited_names


def check_student_access_is_logged(programme_fixture, fixtures):
    client, student_view_names = programme_fixture.create_client(), []
    for name, rule in RULES.items():
        if rule.min_rank != access.ANALYST or rule.method != "get":
            continue
        AccessEntry.objects.all().delete()
        response = client.get(build_url(name, fixtures), rule.query)
        if STUDENT_ID_PATTERN.search(response.getvalue().decode("latin-1")):
            assert AccessEntry.objects.filter(action__in=[AccessAction.VIEWED, AccessAction.DOWNLOADED]).exists(), name
            student_view_names.append(name)
    assert len(student_view_names) >= 4


def count_queries_by_view(programme_fixture, fixtures):
    client, counts = programme_fixture.create_client("owner"), {}
    for name, rule in RULES.items():
        is_for_members = rule.method == "get" and access.SIGNED_IN <= rule.min_rank <= access.OWNER
        if is_for_members and is_html_page(client.get(build_url(name, fixtures), rule.query)):
            with CaptureQueriesContext(connection) as queries:
                client.get(build_url(name, fixtures), rule.query)
            counts[name] = len(queries)
    return counts


def check_query_counts_are_constant(programme_fixture, fixtures):
    create_finished_study(programme_fixture)
    programme_fixture.programme.access_entries.create(action=AccessAction.VIEWED)
    initial_counts = count_queries_by_view(programme_fixture, fixtures)
    for row_count in (300, 400, 900):
        study = create_finished_study(
            programme_fixture,
            simulate_students(row_count),
            current_students=simulate_students(row_count // 2).drop(columns="outcome"),
        )
    for counts in (
        count_queries_by_view(programme_fixture, fixtures),
        count_queries_by_view(programme_fixture, fixtures | {"study": study}),
    ):
        increased_counts = {
            name: (initial_counts[name], count)
            for name, count in counts.items()
            if count > initial_counts.get(name, count)
        }
        assert increased_counts == {}


def check_deletion_removes_all_rows(programme_fixture):
    programme_fixture.create_client("owner").post(
        reverse("programmes:delete", args=[programme_fixture.programme.pk]), {"understood": "on"}
    )
    project_models = [model for model in apps.get_models() if model._meta.app_label in settings.OWN_APPS]
    assert {model._meta.label for model in project_models if model.objects.exists()} == ACCOUNT_MODEL_LABELS
    assert not programme_fixture.owner.memberships.exists()


def test_privacy_access_log_query_count_and_deletion_invariants(programme_fixture):
    fixtures = create_fixtures(programme_fixture)
    check_viewer_pages_hide_student_ids(programme_fixture)
    check_student_access_is_logged(programme_fixture, fixtures)
    check_query_counts_are_constant(programme_fixture, fixtures)
    check_deletion_removes_all_rows(programme_fixture)
