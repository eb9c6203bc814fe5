from engine.messages import build_message
from retention.jobs.registry import register_task
from retention.jobs.services import start_job
from tests.access import ANALYST, PUBLIC, VIEWER, AccessRule

RULES = {
    "jobs:list": AccessRule(ANALYST, ("programme",)),
    "jobs:detail": AccessRule(VIEWER, ("job",)),
    "jobs:poll": AccessRule(VIEWER, ("job",)),
    "jobs:cancel": AccessRule(ANALYST, ("job",), "post"),
    "jobs:retry": AccessRule(ANALYST, ("job",), "post"),
    # No worker runs in this test, so the unfiltered health check would return 503.
    "jobs:health": AccessRule(PUBLIC, query={"of": "database"}),
}


@register_task("tests.do_nothing", keys=[])
def run_empty_task(job_context):
    pass


def create_fixtures(programme_fixture, fixtures):
    title = build_message("core.text", text="A job")
    return {
        "job": start_job(
            programme_fixture.programme,
            programme_fixture.analyst,
            title=title,
            owner=None,
            task=run_empty_task,
            arguments={},
        )
    }
