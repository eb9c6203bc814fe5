from tests.access import VIEWER, AccessRule

RULES = {"reports:study": AccessRule(VIEWER, ("study",)), "reports:programme": AccessRule(VIEWER, ("programme",))}
