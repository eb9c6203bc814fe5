from django.core.files.uploadedfile import SimpleUploadedFile

from engine.tables.io.writing import to_tsv
from retention.students.services import create_student_file, start_spreadsheet_download
from tests.access import ANALYST, AccessRule
from tests.studies.factories import simulate_students

RULES = {
    "students:list": AccessRule(ANALYST, ("study",)),
    "students:upload": AccessRule(ANALYST, ("study",)),
    "students:find": AccessRule(ANALYST, ("study",), "post", {"q": "S0001"}),
    "students:record": AccessRule(ANALYST, ("study", "current", 0)),
    "students:group": AccessRule(ANALYST, ("study", 1)),
    "students:file": AccessRule(ANALYST, ("student file",)),
    "students:delete": AccessRule(ANALYST, ("student file",), "post", status=302),
    "students:spreadsheet": AccessRule(ANALYST, ("spreadsheet",)),
}


def create_fixtures(programme_fixture, fixtures):
    student_file = create_student_file(
        fixtures["study"],
        programme_fixture.analyst,
        SimpleUploadedFile("new.tsv", to_tsv(simulate_students(20, seed=2))),
    )
    spreadsheet = start_spreadsheet_download(
        fixtures["study"], programme_fixture.analyst, "Current students", "current", "", 0
    )
    programme_fixture.run_jobs()
    return {"student file": student_file, "spreadsheet": spreadsheet}
