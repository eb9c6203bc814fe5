from engine.comparison.result import ComparisonOptions
from retention.comparisons.services import start_comparison
from retention.jobs import dispatch, tasks
from tests.studies.factories import create_finished_study


def test_a_method_that_times_out_does_not_fail_the_other_methods(programme_fixture, settings):
    comparison = start_comparison(
        create_finished_study(programme_fixture), programme_fixture.analyst, ComparisonOptions(["k2", "tan"])
    )
    timeouts = settings.JOB_TIMEOUT_SECONDS
    while part := dispatch.select_ready_parts().first():
        settings.JOB_TIMEOUT_SECONDS = {"long": -1} if part.arguments.get("key") == "k2" else timeouts
        tasks.execute_job_part(str(part.pk))
    comparison.refresh_from_db()
    assert [(failure.key, failure.reason.code) for failure in comparison.result.failures] == [("k2", "jobs.too_long")]
    assert "tan" in comparison.aucs
