from retention.advising.selectors import hash_student_id
from tests.access import ANALYST, VIEWER, AccessRule
from tests.advising.factories import create_trained_adviser, upload_grades

RULES = {
    "advising:home": AccessRule(VIEWER, ("programme",)),
    "advising:train": AccessRule(ANALYST, ("programme",), "post", status=302),
    "advising:settings": AccessRule(ANALYST, ("programme",)),
    "advising:backtest": AccessRule(VIEWER, ("programme",)),
    "advising:backtest_pdf": AccessRule(VIEWER, ("programme",), "post", status=302),
    "advising:students": AccessRule(ANALYST, ("programme",)),
    "advising:student": AccessRule(ANALYST, ("programme",), query={"record": hash_student_id("WEAK")}),
    "advising:map": AccessRule(VIEWER, ("programme",)),
    "advising:course": AccessRule(VIEWER, ("programme",), query={"code": "MA2"}),
}


def create_fixtures(programme_fixture, fixtures):
    return {"adviser": create_trained_adviser(programme_fixture, upload_grades(programme_fixture))}
