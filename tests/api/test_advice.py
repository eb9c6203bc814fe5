from django.urls import reverse

from retention.advising.selectors import hash_student_id
from tests.advising.factories import create_trained_adviser


def test_api_advice_matches_the_page_and_is_logged_without_the_student_id(programme_fixture, api_client):
    create_trained_adviser(programme_fixture)
    response_body = api_client.post_json("advice", {"student": "WEAK", "courses": ["MA2", "hu 2"]}).json()
    (entry,) = programme_fixture.programme.access_entries.values_list("actor", "subject")
    assert entry == (f"API: {programme_fixture.programme.tokens.get()}", "Course advice")

    query = {"record": hash_student_id("WEAK"), "load": 6, "course": ["MA2", "HU2"]}
    page_url = reverse("advising:student", args=[programme_fixture.programme.pk])
    page_advice = programme_fixture.create_client().get(page_url, query).context["term_plan"].advice
    expected_probabilities = [round(course.chance, 4) for course in page_advice.courses]
    assert [course["chance"] for course in response_body["courses"]] == expected_probabilities
    assert response_body["term"] == "2022-1"
    assert response_body["expected_credits"] == round(page_advice.expected_credits, 2)
    assert response_body["courses"][0]["warnings"][0]["text"].startswith("Prerequisites not yet passed: Calculus I.")


def test_a_null_student_gets_a_suggestion_for_a_new_student(programme_fixture, api_client):
    create_trained_adviser(programme_fixture)
    courses = api_client.post_json("suggestion", {"student": None, "load": 8}).json()["courses"]
    outlook_by_course = {course["course"]: course["outlook"] for course in courses}
    assert outlook_by_course == dict.fromkeys(["MA1", "PR1"], "little-to-go-on")


def test_each_kind_of_bad_request_returns_its_status_and_cause(programme_fixture, api_client):
    valid_body = {"student": "WEAK", "courses": ["MA1"]}
    assert api_client.post_json("advice", valid_body).status_code == 409
    create_trained_adviser(programme_fixture)
    for path, body, expected_status, expected_text in [
        ("advice", "{not json", 400, "JSON"),
        ("advice", "[1]", 422, "body"),
        ("advice", {"courses": ["MA1"]}, 422, "student"),
        ("advice", valid_body | {"courses": []}, 422, "courses"),
        ("advice", valid_body | {"courses": ["MA1"] * 51}, 422, "courses"),
        ("advice", valid_body | {"cots": 3}, 422, "cots"),
        ("advice", '{"student": "WEAK", "courses": ["MA1"], "cost": NaN}', 422, "cost"),
        ("advice", valid_body | {"courses": ["MA1", 404]}, 422, "404"),
        ("advice", valid_body | {"student": 12345}, 404, "No student"),
        ("suggestion", {"student": "WEAK", "load": 0}, 422, "load"),
        ("advice/", valid_body, 404, "no such address"),
    ]:
        response = api_client.post_json(path, body)
        assert response.status_code == expected_status, response.json()
        assert expected_text in response.json()["text"]
