from tests.access import ANALYST, VIEWER, AccessRule
from tests.studies.factories import create_finished_study, simulate_students

RULES = {
    "studies:list": AccessRule(VIEWER, ("programme",)),
    "studies:new": AccessRule(ANALYST, ("dataset",)),
    "studies:dashboard": AccessRule(VIEWER, ("study",)),
    "studies:search": AccessRule(VIEWER, ("study",), status=302),
    "studies:copy": AccessRule(ANALYST, ("study",)),
    "studies:edit": AccessRule(ANALYST, ("study",)),
    "studies:rerun": AccessRule(ANALYST, ("study",), "post", status=302),
    "studies:rebuild": AccessRule(ANALYST, ("study",), "post", status=302),
    "studies:delete": AccessRule(ANALYST, ("study",)),
    "studies:tree": AccessRule(VIEWER, ("study",)),
    "studies:scene": AccessRule(VIEWER, ("study",), query={"node": 1}),
    "studies:picture": AccessRule(VIEWER, ("study", "svg")),
    "studies:rules": AccessRule(VIEWER, ("study",)),
    "studies:classify": AccessRule(VIEWER, ("study",)),
    "studies:summary": AccessRule(VIEWER, ("study",)),
    "studies:factors": AccessRule(VIEWER, ("study",)),
    "studies:trust": AccessRule(VIEWER, ("study",)),
}


def create_fixtures(programme_fixture, fixtures):
    return {
        "study": create_finished_study(
            programme_fixture, current_students=simulate_students(40, seed=1).drop(columns="outcome")
        )
    }
