import pytest
from django.test import Client

from retention.api.services import create_api_token


class ApiClient(Client):
    """A test client that sends `secret` as a bearer token, requests English and enforces CSRF checks."""

    def __init__(self, secret):
        super().__init__(
            headers={"Authorization": f"Bearer {secret}", "Accept-Language": "en"}, enforce_csrf_checks=True
        )

    def post_json(self, path, body):
        return self.post(f"/api/v1/{path}", body, content_type="application/json")


@pytest.fixture
def api_client(programme_fixture):
    return ApiClient(create_api_token(programme_fixture.programme, programme_fixture.owner, "Enrolment"))
