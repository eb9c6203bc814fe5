from tests.access import ADMINISTRATOR, PUBLIC, SIGNED_IN, AccessRule

RULES = {
    "accounts:sign_in": AccessRule(PUBLIC),
    "accounts:sign_out": AccessRule(SIGNED_IN, method="post", status=302),
    "accounts:first": AccessRule(PUBLIC, ("wrong-token",), status=410),
    "accounts:password": AccessRule(SIGNED_IN),
    "accounts:forgot": AccessRule(PUBLIC),
    "accounts:reset": AccessRule(PUBLIC, ("MQ", "wrong-token")),
    "accounts:list": AccessRule(ADMINISTRATOR),
}
