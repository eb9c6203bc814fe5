from tests.access import ANALYST, VIEWER, AccessRule
from tests.comparisons.factories import create_finished_comparison
from tests.engine.advising.factories import limit_tree_count

RULES = {
    "comparisons:study": AccessRule(VIEWER, ("study",)),
    "comparisons:study_start": AccessRule(ANALYST, ("study",), "post"),
    "comparisons:study_network": AccessRule(VIEWER, ("study", "tan")),
    "comparisons:adviser": AccessRule(VIEWER, ("programme",)),
    "comparisons:adviser_start": AccessRule(ANALYST, ("programme",), "post"),
    "comparisons:adviser_network": AccessRule(VIEWER, ("programme", "tan")),
    "comparisons:programme": AccessRule(VIEWER, ("programme",)),
    "comparisons:programme_start": AccessRule(ANALYST, ("programme",), "post", status=302),
}


def create_fixtures(programme_fixture, fixtures):
    with limit_tree_count():
        return {
            f"{name} comparison": create_finished_comparison(programme_fixture, fixtures[name], ["tan"])
            for name in ("study", "adviser")
        }
