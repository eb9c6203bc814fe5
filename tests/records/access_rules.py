from tests.access import ANALYST, SIGNED_IN, VIEWER, AccessRule
from tests.records.factories import COHORT_FILES, create_confirmed_exports

RULES = {
    "records:example": AccessRule(SIGNED_IN, method="post", status=302),
    "records:template": AccessRule(SIGNED_IN, ("academic",)),
    "records:upload": AccessRule(ANALYST, ("programme",)),
    "records:overview": AccessRule(VIEWER, ("programme",)),
    "records:reading": AccessRule(ANALYST, ("export file",), "post", status=302),
    "records:add": AccessRule(ANALYST, ("exports",), "post", status=302),
    "records:run": AccessRule(ANALYST, ("exports",), "post", status=302),
    "records:exports": AccessRule(ANALYST, ("exports",), status=302),
    **{
        f"records:{name}": AccessRule(ANALYST, ("exports",))
        for name in ("columns", "meanings", "check", "plan", "questions", "delete")
    },
}


def create_fixtures(programme_fixture, fixtures):
    exports = create_confirmed_exports(programme_fixture.programme, COHORT_FILES)
    return {"exports": exports, "export file": exports.files.first()}
