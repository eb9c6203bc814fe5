import json
from itertools import cycle

import pytest
from django.urls import reverse

from engine.advising.counsellor import Counsellor
from engine.advising.learning import train
from engine.advising.table import training_table
from engine.advising.transcript import transcript_of
from engine.records.ingest.loading import read_records
from engine.simulation.exports import write_simulated_files
from retention.advising.models import Adviser
from retention.advising.selectors import hash_student_id, load_counsellor
from retention.advising.services import start_adviser_training
from retention.api.services import create_api_token
from retention.jobs import dispatch, tasks
from tests.api.conftest import ApiClient
from tests.benchmarks.inputs import COURSE_FILES, build_backtest_arguments, build_file_options
from tests.records.factories import create_confirmed_exports
from tests.shared_data import needs_shared
from tests.studies.factories import create_finished_study, simulate_students

pytestmark = pytest.mark.benchmark

LARGE_INPUT_NAME = "250,000 simulated grades"


@pytest.fixture(scope="module")
def large_export_files(tmp_path_factory):
    files = write_simulated_files(tmp_path_factory.mktemp("grades"), student_count=8200, seed=7)
    assert files["academic"].read_bytes().count(b"\n") > 250_000
    return {kind: files[kind] for kind in ("academic", "plan", "equivalences", "prerequisites")}


@needs_shared
@pytest.mark.parametrize("method", ["forest", "c45", "bagging"])
def test_the_backtest_command_on_real_grades(figures, method):
    scores = json.loads(figures.measure_command(f"Back-test, {method}", "courses", *build_backtest_arguments(method)))
    figures.record_count(f"Back-test, {method}: rows scored", "command", "courses", scores["rows"], 1782)


def test_the_command_on_a_large_export(figures, large_export_files):
    figures.measure_command(
        "Back-test, forest",
        LARGE_INPUT_NAME,
        "backtest",
        *build_file_options(large_export_files),
        "--pass-mark=7",
        maximum=30,
        max_megabytes=2048,
    )


def test_python_from_file_to_advice(figures, large_export_files):
    trained_advisers = []

    def train_from_files():
        transcript = transcript_of(read_records(**large_export_files))
        trained_advisers.append(Counsellor(transcript, train(training_table(transcript))))

    figures.measure_call("File to trained adviser", "Python", LARGE_INPUT_NAME, train_from_files, repeats=1, maximum=30)
    (counsellor,) = trained_advisers
    advice_queries = cycle(build_advice_queries(counsellor))

    def request_advice():
        student, courses = next(advice_queries)
        counsellor.advise(counsellor.position(student), courses)

    figures.measure_call("Advice", "Python", LARGE_INPUT_NAME, request_advice, repeats=41, maximum=0.05)


def build_advice_queries(counsellor):
    """Return (student ID, five remaining courses) for recent students with at least 15 remaining courses."""
    student_ids = [
        counsellor.transcript.student_ids[student] for student in counsellor.transcript.search_students("", 300)
    ]
    remaining_courses = {
        student: counsellor.list_candidate_courses(counsellor.position(student)) for student in student_ids
    }
    return [(student, courses[:5]) for student, courses in remaining_courses.items() if len(courses) >= 15]


@pytest.mark.parametrize("input_name", [pytest.param("courses", marks=needs_shared), LARGE_INPUT_NAME])
def test_pages_and_api(figures, programme_fixture, large_export_files, input_name):
    start_adviser_training(
        create_confirmed_exports(
            programme_fixture.programme, large_export_files if input_name == LARGE_INPUT_NAME else COURSE_FILES
        ),
        programme_fixture.owner,
    )

    def run_next_part():
        tasks.execute_job_part(str(dispatch.select_ready_parts().first().pk))

    figures.measure_call("File to trained adviser", "page", input_name, run_next_part, repeats=1, maximum=30)
    client, caller = (
        programme_fixture.create_client(language="es"),
        ApiClient(create_api_token(programme_fixture.programme, programme_fixture.owner, "Enrolment")),
    )

    def get_page(name, query=None, **headers):
        assert (
            client.get(
                reverse(f"advising:{name}", args=[programme_fixture.programme.pk]), query, headers=headers
            ).status_code
            == 200
        )

    def call_api(path, **body):
        assert caller.post_json(path, body).status_code == 200

    figures.measure_call("Advice: first opening", "page", input_name, lambda: get_page("home"), repeats=1)
    advice_queries = cycle(build_advice_queries(load_counsellor(Adviser.objects.get())))
    requests = {
        ("Advice: open a student", "page"): lambda student, _: get_page(
            "student", {"record": hash_student_id(student)}
        ),
        ("Advice: tick a course", "page"): lambda student, courses: get_page(
            "student", {"record": hash_student_id(student), "course": courses, "load": 16}, hx_request="true"
        ),
        ("Advice: find a student", "page"): lambda student, _: client.post(
            reverse("advising:students", args=[programme_fixture.programme.pk]),
            {"student": student[:-2]},
            headers={"HX-Request": "true"},
        ),
        ("Advice", "API"): lambda student, courses: call_api("advice", student=student, courses=courses),
        ("Advice: suggestion", "API"): lambda student, _: call_api("suggestion", student=student),
    }
    for (feature, interface), request in requests.items():
        figures.measure_call(
            feature,
            interface,
            input_name,
            lambda request=request: request(*next(advice_queries)),
            repeats=41,
            maximum=0.05,
        )
    figures.measure_call("Curriculum map: first drawing", "page", input_name, lambda: get_page("map"), repeats=1)
    figures.measure_call("Curriculum map", "page", input_name, lambda: get_page("map"))
    figures.measure_call("Back-test of every term", "page", input_name, run_next_part, repeats=1)


@pytest.mark.parametrize("student_count", [1, 1000])
def test_classification_by_api(figures, programme_fixture, student_count):
    path, caller = (
        f"studies/{create_finished_study(programme_fixture).pk}/classification",
        ApiClient(create_api_token(programme_fixture.programme, programme_fixture.owner, "Enrolment")),
    )
    body = {"students": json.loads(simulate_students(1000, seed=2).head(student_count).to_json(orient="records"))}
    result_count = len(caller.post_json(path, body).json()["students"])
    figures.record_count(
        "Classification: results", "API", f"{student_count} simulated students", result_count, student_count
    )
    figures.measure_call(
        "Classification", "API", f"{student_count} simulated students", lambda: caller.post_json(path, body)
    )
