"""Checks that `Installation.evaluate_expression` runs inside a restored installation. Each returns JSON values."""

from datetime import timedelta
from unittest import mock

from django.apps import apps
from django.test import Client

from engine.simulation.exports import build_simulated_files
from retention.accounts.models import User
from retention.api.services import create_api_token
from retention.jobs.models import Job, JobState
from retention.jobs.recovery import recover_stalled_parts
from retention.jobs.services import retry_job
from retention.programmes.models import Programme
from tests.conftest import ProgrammeFixture
from tests.crawler import crawl_links
from tests.studies.factories import simulate_students

# The crawler stops after two objects of each model. These pages are opened for every object.
OBJECT_PAGES = {
    "advising.Adviser": [f"/programmes/{{0.programme_id}}/advice/{page}/" for page in ("back-test", "map", "methods")],
    "datasets.Dataset": ["/datasets/{0.pk}/steps/"],
    "jobs.Job": ["/jobs/{0.pk}/?log"],
    "records.Exports": [f"/exports/{{0.pk}}/{page}/" for page in ("columns", "meanings", "check")],
    "studies.Study": [f"/studies/{{0.pk}}/{page}/" for page in ("tree", "scores", "trust", "students", "methods")],
}


def create_client(**headers):
    return Client(headers={"Host": "localhost", **headers})


def call_api(call):
    """Return the probabilities of each student by class, or one dict of pass probabilities by course."""
    client = create_client(Authorization=f"Bearer {call['token']}")
    response = client.post(call["path"], call["body"], content_type="application/json")
    assert response.status_code == 200, response.text
    response_body = response.json()
    if "courses" in response_body:
        return [{course["course"]: course["chance"] for course in response_body["courses"]}]
    return [student["probabilities"] for student in response_body["students"]]


def convert_answers_to_calls(answers):
    """Return the API calls that produced `answers`, the contents of 0.1.0.json, which has no requests and no token."""
    token = create_api_token(Programme.objects.get(name="Engineering"), User.objects.get(name="owner"), "Check")
    rows = {"students": simulate_students(20, seed=7).drop(columns="outcome").to_dict("records")}
    advice = {"path": "/api/v1/advice", "body": {"student": "WEAK", "courses": ["MA2"]}}
    return [
        {"token": token, "probabilities": probabilities}
        | (advice if key == "advice" else {"path": f"/api/v1/studies/{key}/classification", "body": rows})
        for key, probabilities in answers.items()
    ]


def open_pages(email):
    """Follow links to every view, and open each object's pages. Return the URLs, and the status of each failed one."""
    client = create_client()
    user = User.objects.get(email=email)
    client.force_login(user, backend="django.contrib.auth.backends.ModelBackend")
    statuses = {url: response.status_code for url, response in crawl_links(client, "/", max_visits_per_view=2)}
    programmes = set(Programme.objects.filter(memberships__user=user))
    for model in apps.get_models():
        if hasattr(model, "get_absolute_url"):
            rows = [row for row in model.objects.all() if row.programme in programmes]
            patterns = OBJECT_PAGES.get(model._meta.label, [])
            urls = {row.get_absolute_url() for row in rows} | {url.format(row) for row in rows for url in patterns}
            statuses |= {url: client.get(url, follow=True).status_code for url in urls - set(statuses)}
    return sorted(statuses), {url: status for url, status in statuses.items() if status >= 400}


def get_unfinished_jobs():
    """Return the state and error of each job that is not done, by id."""
    return {str(job.pk): [job.state, job.error] for job in Job.objects.exclude(state=JobState.DONE)}


def run_all_jobs():
    """Requeue interrupted parts as `serve` does, retry failed and cancelled jobs, and run them all."""
    recover_stalled_parts(timedelta(0))
    for job in Job.objects.filter(state__in=[JobState.FAILED, JobState.CANCELLED]):
        retry_job(job)
    # The example programme's 2,000 students would take most of the time.
    with mock.patch.object(build_simulated_files, "__defaults__", (150, 1)):
        ProgrammeFixture.run_jobs()


def find_rows_without_results():
    """Return the labels of the models that have a row whose job has stored no result."""
    result_fields = {
        "advising.Adviser": "backtest",
        "comparisons.Comparison": "result",
        "documents.Download": "file",
        "studies.Study": "result",
    }
    return [
        label
        for label, field in result_fields.items()
        if apps.get_model(label).objects.filter(**{f"{field}__isnull": True}).exists()
    ]
