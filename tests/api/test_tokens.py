from django.urls import reverse

from retention.api import authentication
from retention.api.services import create_api_token
from tests.api.conftest import ApiClient


def test_a_token_is_shown_once_stored_hashed_and_rejected_once_revoked(programme_fixture):
    owner_client = programme_fixture.create_client("owner")
    tokens_url = reverse("api:tokens", args=[programme_fixture.programme.pk])
    secret = owner_client.post(tokens_url, {"name": "Enrolment"}).context["secret"]
    assert secret not in owner_client.get(tokens_url).text
    assert secret[4:-4] not in str(list(programme_fixture.programme.tokens.values()))
    assert ApiClient(secret).get("/api/v1/studies").status_code == 200
    assert ApiClient(secret[:-1]).get("/api/v1/studies").status_code == 401
    owner_client.post(reverse("api:revoke", args=[programme_fixture.programme.tokens.get().pk]))
    response = ApiClient(secret).get("/api/v1/studies")
    assert (response.status_code, response.json()["code"]) == (401, "api.bad_token")
    assert response["WWW-Authenticate"] == "Bearer"


def test_the_rate_limit_applies_per_token_and_per_minute(programme_fixture, api_client, settings, monkeypatch):
    settings.API_REQUESTS_PER_MINUTE = 2
    minute_start = authentication.time.time() // 60 * 60
    monkeypatch.setattr(authentication.time, "time", lambda: minute_start + 45)
    responses = [api_client.get("/api/v1/studies") for _ in range(3)]
    assert [response.status_code for response in responses] == [200, 200, 429]
    assert responses[-1]["Retry-After"] == "15"
    other_client = ApiClient(create_api_token(programme_fixture.programme, programme_fixture.owner, "Other"))
    assert other_client.get("/api/v1/studies").status_code == 200
    monkeypatch.setattr(authentication.time, "time", lambda: minute_start + 60)
    assert api_client.get("/api/v1/studies").status_code == 200


def test_a_wrong_method_returns_a_json_405_with_the_allowed_method(api_client):
    response = api_client.get("/api/v1/advice")
    assert (response.status_code, response.json()["code"], response["Allow"]) == (405, "api.wrong_method", "POST")
    assert "use GET" in api_client.delete("/api/v1/studies").json()["text"]


def test_the_openapi_document_lists_each_operation_with_its_security_and_errors(client):
    paths = client.get("/api/v1/", follow=True).json()["paths"]
    expected_paths = ["advice", "suggestion", "studies", "studies/{id}", "studies/{id}/classification"]
    assert list(paths) == [f"/api/v1/{path}" for path in expected_paths]
    for (operation,) in (methods.values() for methods in paths.values()):
        assert operation["security"]
        assert {"200", "401", "422", "429"} <= operation["responses"].keys()
