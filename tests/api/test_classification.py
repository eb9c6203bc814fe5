import json

import pytest

from retention.api.services import create_api_token
from retention.studies.selectors import load_study_context
from tests.api.conftest import ApiClient
from tests.studies.factories import create_finished_study, simulate_students


def test_classification_matches_the_tree_and_rejects_invalid_students(programme_fixture, api_client):
    study = create_finished_study(programme_fixture)
    new_students = simulate_students(20, seed=3).drop(columns="outcome")
    assert [listed_study["id"] for listed_study in api_client.get("/api/v1/studies").json()] == [str(study.pk)]
    keys = [attribute["key"] for attribute in api_client.get(f"/api/v1/studies/{study.pk}").json()["attributes"]]
    students = json.loads(new_students[keys].to_json(orient="records"))
    response_body = api_client.post_json(f"studies/{study.pk}/classification", {"students": students}).json()
    expected = load_study_context(study).result.model.tree.predict_proba(new_students)[:, 0]
    assert [student["probabilities"]["leaves"] for student in response_body["students"]] == pytest.approx(expected)
    assert response_body["students"][0]["reasons"]
    assert programme_fixture.programme.access_entries.filter(actor__startswith="API", subject=str(study)).exists()

    for student, expected_text in [
        ({"grade": "high"}, "high"),
        ({"height": 2}, "grade"),
        ({"grade": [1]}, "students.0.grade"),
    ]:
        response = api_client.post_json(f"studies/{study.pk}/classification", {"students": [student]})
        assert response.status_code == 422, response.json()
        assert expected_text in response.json()["text"]


def test_a_token_of_another_programme_cannot_list_read_or_use_a_study(programme_fixture):
    study = create_finished_study(programme_fixture)
    non_member = programme_fixture.non_member
    other_client = ApiClient(create_api_token(non_member.memberships.get().programme, non_member, "Law"))
    assert other_client.get("/api/v1/studies").json() == []
    assert other_client.get(f"/api/v1/studies/{study.pk}").status_code == 404
    assert other_client.post_json(f"studies/{study.pk}/classification", {"students": [{"grade": 7}]}).status_code == 404
