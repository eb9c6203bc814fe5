from retention.api.services import create_api_token
from tests.access import OWNER, PUBLIC, TOKEN, AccessRule

RULES = {
    "api:tokens": AccessRule(OWNER, ("programme",)),
    "api:revoke": AccessRule(OWNER, ("api token",), "post", status=302),
    "api:api-root": AccessRule(PUBLIC, status=302),
    "api:openapi-json": AccessRule(PUBLIC),
    "api:advice": AccessRule(TOKEN, method="post"),
    "api:suggestion": AccessRule(TOKEN, method="post"),
    "api:studies": AccessRule(TOKEN),
    "api:study": AccessRule(TOKEN, ("study",)),
    "api:classification": AccessRule(TOKEN, ("study",), "post"),
    "api:unknown": AccessRule(TOKEN, ("elsewhere",)),
}


def create_fixtures(programme_fixture, fixtures):
    create_api_token(programme_fixture.programme, programme_fixture.owner, "Enrolment")
    return {"api token": programme_fixture.programme.tokens.get()}
