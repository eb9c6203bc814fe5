import pandas as pd
import pytest
from django.urls import reverse

from engine.records.mapping import Mapping
from retention.advising.models import Adviser
from retention.advising.selectors import hash_student_id, load_counsellor
from retention.jobs import dispatch, tasks
from retention.jobs.models import Job, JobQueue
from retention.jobs.services import cancel_job
from retention.records.models import exports_ready
from retention.storage.files import delete_unreferenced_files
from tests.advising.factories import create_trained_adviser, upload_grades
from tests.engine.advising import factories


@pytest.fixture(autouse=True)
def limit_tree_count():
    with factories.limit_tree_count():
        yield


@pytest.fixture
def run_training(db):
    """Return a function that runs the queued training, cancels its back-test and returns the adviser."""

    def run_quick_parts():
        while part := dispatch.select_ready_parts().filter(job__queue=JobQueue.QUICK).first():
            tasks.execute_job_part(str(part.pk))
        for job in Job.objects.filter(queue=JobQueue.LONG):
            cancel_job(job)
        return Adviser.objects.get()

    return run_quick_parts


def upload_and_signal_exports(programme_fixture, **table_overrides):
    exports = upload_grades(programme_fixture, **table_overrides)
    exports_ready.send(type(exports), exports=exports, user=programme_fixture.analyst)
    return exports


def test_the_home_page_shows_the_next_setup_step(programme_fixture, advising_url):
    assert "It starts from the grades" in programme_fixture.create_client().get(advising_url("home")).text
    upload_and_signal_exports(programme_fixture)
    assert "Train the adviser" in programme_fixture.create_client().get(advising_url("home")).text
    assert "Train the adviser" not in programme_fixture.create_client("viewer").get(advising_url("home")).text
    assert programme_fixture.create_client().get(advising_url("map")).url == advising_url("home")


def test_a_new_export_retrains_the_adviser_and_the_old_model_is_used_meanwhile(
    programme_fixture, advising_url, adviser, run_training
):
    grades = factories.simulate_grades()
    shifted_grades = grades.replace({"term": dict(zip(factories.TERMS, [*factories.TERMS[1:], "2022-1"], strict=True))})
    exports = upload_and_signal_exports(programme_fixture, academic=shifted_grades)
    assert "Course advice for 2022-1" in programme_fixture.create_client().get(advising_url("home")).text
    retrained_adviser = run_training()
    assert "Course advice for 2022-2" in programme_fixture.create_client().get(advising_url("home")).text
    assert (retrained_adviser.exports, retrained_adviser.backtest) == (exports, None)
    assert not programme_fixture.programme.files.filter(pk__in=[adviser.model_id, adviser.transcript_id]).exists()


def test_a_failed_retraining_shows_its_error_and_keeps_the_old_model(
    programme_fixture, advising_url, adviser, run_training
):
    upload_and_signal_exports(programme_fixture, academic=factories.simulate_grades().query("term == '2021-2'"))
    assert run_training().model_id == adviser.model_id
    page = programme_fixture.create_client().get(advising_url("home")).text
    assert "No student has results in two regular terms" in page
    assert "the earlier adviser still answers" in page


def test_a_second_export_cancels_the_queued_training_job(programme_fixture, adviser):
    exports = upload_and_signal_exports(programme_fixture)
    exports_ready.send(type(exports), exports=exports, user=programme_fixture.analyst)
    assert sorted(programme_fixture.programme.jobs.values_list("state", flat=True)) == ["cancelled", "queued"]


def test_changing_the_method_retrains_and_changing_the_cost_does_not(
    programme_fixture, advising_url, adviser, run_training
):
    upload_grades(programme_fixture)
    programme_fixture.create_client().post(advising_url("settings"), {"cost": 10, "method": "forest"})
    assert not programme_fixture.programme.jobs.exists()
    assert "from a chance of 91%" in programme_fixture.create_client().get(advising_url("backtest")).text
    programme_fixture.create_client().post(advising_url("settings"), {"cost": 10, "method": "c45"})
    assert load_counsellor(run_training()).model.metadata.method == "c45"


def test_two_terms_give_advice_with_a_warning_that_it_is_untested(programme_fixture, advising_url, run_jobs):
    upload_grades(
        programme_fixture, academic=factories.simulate_grades().query("term >= '2021-1'"), plan=None, prerequisites=None
    )
    programme_fixture.create_client().post(advising_url("train"))
    run_jobs()
    page = programme_fixture.create_client().get(advising_url("student"), {"record": hash_student_id("STRONG")}).text
    assert all(text in page for text in ("expect to earn", "nobody knows yet", "each course counts as 1"))
    assert "cannot be tested yet" in programme_fixture.create_client().get(advising_url("backtest")).text
    assert "is the course with the most failures" in programme_fixture.create_client().get(advising_url("map")).text


def test_letter_grades_are_shown_with_their_points(programme_fixture, advising_url, run_training):
    grades = factories.simulate_grades()
    grades["grade"] = pd.cut(grades["grade"], [0, 6, 7.5, 9, 11], right=False, labels=["F", "C", "B+", "A"])
    upload_grades(programme_fixture, Mapping(), academic=grades)
    programme_fixture.create_client().post(advising_url("train"))
    run_training()
    page = programme_fixture.create_client().get(advising_url("student"), {"new": ""}).text
    assert "as points: A = 4; B+ = 3.3; C = 2; F = 0." in page


def test_deleting_the_exports_deletes_the_advisers_copy_of_the_grades(programme_fixture, adviser):
    adviser.exports.delete()
    delete_unreferenced_files(programme_fixture.programme)
    assert not programme_fixture.programme.files.exists()


def test_a_prerequisite_cycle_and_an_unknown_course_are_reported_by_name(programme_fixture, advising_url, run_training):
    prerequisites = factories.build_export_tables()["prerequisites"]
    prerequisites.loc[len(prerequisites)], prerequisites.loc[len(prerequisites) + 1] = ["MA1", "MA3"], ["PR2", "GHOST9"]
    upload_grades(programme_fixture, prerequisites=prerequisites)
    programme_fixture.create_client().post(advising_url("train"))
    run_training()
    page = programme_fixture.create_client().get(advising_url("map")).text
    notices = [line for line in page.splitlines() if "notice warning" in line]
    assert all(name in "".join(notices) for name in ("Calculus I", "Calculus III", "GHOST9"))


def test_deleting_the_exports_deletes_the_backtest_pdf(programme_fixture):
    adviser, client = create_trained_adviser(programme_fixture), programme_fixture.create_client()
    client.post(reverse("advising:backtest_pdf", args=[programme_fixture.programme.pk]))
    assert programme_fixture.programme.downloads.exists()
    client.post(reverse("records:delete", args=[adviser.exports_id]), {"understood": "on"})
    assert not programme_fixture.programme.downloads.exists()
