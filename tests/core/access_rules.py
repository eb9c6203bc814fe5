from tests.access import PUBLIC, AccessRule

RULES = {
    "core:guide": AccessRule(PUBLIC),
    "core:language": AccessRule(PUBLIC, method="post", status=302),
    "core:chart_library": AccessRule(PUBLIC, ("any-version",)),
}
