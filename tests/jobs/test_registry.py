import pytest

from engine.messages import build_message
from retention.jobs.models import JobState
from retention.jobs.registry import load_tasks, register_task
from retention.jobs.services import start_job
from tests.jobs import tasks

# Queued jobs store these names and keys. Changing one requires a data migration.
EXPECTED_TASKS = {
    "advising.backtest": ("pk",),
    "advising.train": ("pk",),
    "advising.write_backtest_pdf": ("pk", "adviser"),
    "comparisons.evaluate_method": ("pk", "model", "options", "key"),
    "comparisons.merge_parts": ("pk", "model", "options"),
    "comparisons.plan": ("pk", "options"),
    "datasets.build": ("pk",),
    "datasets.write_download": ("pk",),
    "records.answer": ("pk", "questions", "with_studies"),
    "records.examine": ("pk", "is_trusted"),
    "records.load_example": (),
    "reports.write_programme_pdf": ("pk", "programme", "studies"),
    "reports.write_study_pdf": ("pk", "study"),
    "students.classify_file": ("pk",),
    "students.write_spreadsheet": ("pk", "roster", "search", "node"),
    "studies.fit_part": ("pk", "number"),
    "studies.merge_parts": ("pk",),
    "studies.run": ("pk",),
}


@register_task("tests.concatenate", keys=["first", "second"])
def concatenate_texts(job_context, prefix, suffix):
    tasks.save_completion_marker(job_context, prefix + suffix)


def test_task_names_and_argument_keys_are_pinned():
    assert {name: task.keys for name, task in load_tasks().items() if not name.startswith("tests.")} == EXPECTED_TASKS


def test_arguments_are_passed_by_key_whatever_the_parameter_names_and_the_stored_order(run_jobs):
    job = tasks.start_test_job(concatenate_texts, second="b", first="a")
    run_jobs()
    assert job.parts.get().task_name == "tests.concatenate"
    assert tasks.get_completion_markers(job.pk) == ["ab"]


@pytest.mark.parametrize("changes", [{"task_name": "tests.removed"}, {"arguments": {"unknown": 1}}])
def test_an_unknown_name_or_key_fails_the_job_and_names_the_task(programme_fixture, changes):
    job = tasks.start_test_job(tasks.record_completion, programme=programme_fixture.programme)
    job.parts.update(**changes)
    programme_fixture.run_jobs()
    job.refresh_from_db()
    assert (job.state, job.error.code) == (JobState.FAILED, "jobs.unknown_task")
    page = programme_fixture.create_client().get(job.get_absolute_url()).text
    assert f"does not know the task {job.parts.get().task_name}" in page


def test_a_job_with_the_wrong_keys_is_not_queued(programme_fixture):
    title = build_message("core.text", text="A job")
    with pytest.raises(TypeError, match="takes the keys"):
        start_job(
            programme_fixture.programme, None, title=title, owner=None, task=concatenate_texts, arguments={"first": "a"}
        )
    assert not programme_fixture.programme.jobs.exists()


def test_a_duplicate_name_or_a_wrong_key_count_is_refused():
    with pytest.raises(ValueError, match="already registered"):
        register_task("tests.concatenate", keys=[])(lambda job_context: None)
    with pytest.raises(TypeError, match="one parameter for each"):
        register_task("tests.without_parameters", keys=["pk"])(lambda job_context: None)
