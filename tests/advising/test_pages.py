import re

import pytest

from engine.core.serialization import to_json
from retention.advising.selectors import hash_student_id
from retention.storage.files import read_file_bytes
from tests.documents.pdf_inspection import extract_pdf_text
from tests.engine.advising import factories

pytestmark = pytest.mark.usefixtures("adviser")


def get_selected_courses(response):
    return [course.course for course in response.context["term_plan"].advice.courses]


def test_the_student_page_initially_shows_the_history_and_a_suggestion(programme_fixture, advising_url):
    response = programme_fixture.create_client().post(advising_url("students"), {"student": " weak"}, follow=True)
    assert "MA1" in get_selected_courses(response)
    assert "MA2" not in get_selected_courses(response)
    for text in ["WEAK: courses for 2022-1", "attempt number 2", "prerequisite missing", "Failed", "not a verdict"]:
        assert text in response.text
    assert programme_fixture.programme.access_entries.get().subject == "Course advice"


def test_an_unknown_course_is_reported_and_the_selection_is_kept(programme_fixture, advising_url):
    query = {"record": hash_student_id("WEAK"), "load": "10", "course": ["MA2", "HU2"], "add": "<b>Alchemy"}
    response = programme_fixture.create_client().get(advising_url("student"), query, headers={"HX-Request": "true"})
    assert get_selected_courses(response) == ["MA2", "HU2"]
    assert "have &lt;b&gt;Alchemy" in response.text
    assert "Prerequisites not yet passed: Calculus I." in response.text


@pytest.mark.parametrize(
    ("load", "expected_codes"), [("4,5", ["MA2"]), ("lots", ["HU2"]), ("-3", ["HU2"]), ("1e9", ["HU2"])]
)
def test_a_credit_load_is_parsed_and_an_invalid_one_keeps_the_selection(
    programme_fixture, advising_url, load, expected_codes
):
    response = programme_fixture.create_client().get(
        advising_url("student"), {"record": hash_student_id("STRONG"), "suggest": "", "load": load, "course": "HU2"}
    )
    assert get_selected_courses(response) == expected_codes
    assert ("errorlist" in response.text) == (expected_codes == ["HU2"])


def test_the_student_page_warns_if_the_auc_interval_includes_chance(programme_fixture, advising_url, adviser):
    adviser.refresh_from_db()
    for lower_bound in (0.45, 0.55):
        backtest = to_json(adviser.backtest)
        backtest["terms"][-1] |= {"auc": 0.7, "auc_interval": {"low": lower_bound, "high": 0.9}}
        adviser.backtest = backtest
        adviser.save()
        page = programme_fixture.create_client().get(advising_url("student"), {"record": hash_student_id("WEAK")}).text
        assert ("Do not rely on it" in page) == (lower_bound < 0.5)


def test_a_new_student_gets_an_insufficient_data_notice(programme_fixture, advising_url):
    page = programme_fixture.create_client(language="es").get(advising_url("student"), {"new": ""}).text
    assert "Hay pocos datos" in page
    assert "Probablemente aprueba" not in page


def test_part_of_an_id_lists_the_students_who_match(programme_fixture, advising_url):
    client = programme_fixture.create_client()
    students = client.post(advising_url("students"), {"student": "tron"}).context["students"]
    assert [student.id for student in students] == ["STRONG"]
    assert "No student on record" in client.post(advising_url("students"), {"student": "nobody"}).text


def test_no_url_contains_a_student_id(programme_fixture, advising_url):
    client = programme_fixture.create_client()
    student_url = client.post(advising_url("students"), {"student": "WEAK"}).url
    pages = client.post(advising_url("students"), {"student": "WEA"}).text + client.get(student_url).text
    assert student_url in pages
    assert "WEAK" not in student_url + "".join(re.findall(r'(?:href|action|hx-get|value)="([^"]*)"', pages))
    assert client.get(advising_url("student"), {"record": hash_student_id("GONE")}).url == advising_url("students")


def test_the_map_names_the_bottleneck_and_links_each_course(programme_fixture, advising_url):
    failure_rate = (factories.simulate_grades().query("course == 'MA1'")["grade"] < 6).mean()
    page = programme_fixture.create_client("viewer").get(advising_url("map")).text
    detail = f"{failure_rate:.0%} do not pass it, and it holds up 4 other courses."
    assert f"Calculus I is the tightest bottleneck: {detail}" in page
    assert f'xlink:href="{advising_url("course")}?code=MA2"' in page


def test_the_course_page_lists_each_term_and_suppresses_small_ones_for_viewers(programme_fixture, advising_url):
    enrolment_counts = factories.simulate_grades().query("course == 'HU3'").groupby("term").size()
    assert enrolment_counts.min() < 10
    for role, expected in {"analyst": enrolment_counts, "viewer": enrolment_counts[enrolment_counts >= 10]}.items():
        response = programme_fixture.create_client(role).get(advising_url("course"), {"code": "HU3"})
        performance_by_term = response.context["performance_by_term"]
        actual = {term: performance.attempt_count for term, performance in performance_by_term.items()}
        assert actual == expected.to_dict()
    assert programme_fixture.create_client().get(advising_url("course"), {"code": "XX"}).status_code == 404


def test_a_viewer_sees_no_student_on_the_home_page(programme_fixture, advising_url):
    assert len(programme_fixture.create_client().get(advising_url("home")).context["students"]) == 12
    assert "students" not in programme_fixture.create_client("viewer").get(advising_url("home")).context


def test_the_backtest_page_and_pdf_show_the_same_values(programme_fixture, advising_url, adviser, run_jobs):
    client = programme_fixture.create_client("viewer", language="es")
    page = client.get(advising_url("backtest")).text
    client.post(advising_url("backtest_pdf"))
    run_jobs()
    pdf_text = extract_pdf_text(read_file_bytes(programme_fixture.programme.downloads.get().file))
    for text in [
        f"{adviser.backtest.last_term_scores.auc:.3f}".replace(".", ","),
        "Todos aprueban",
        "Error absoluto medio",
        "(PPA)",
    ]:
        assert text in page
        assert text in " ".join(pdf_text.split())
